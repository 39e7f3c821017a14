package ddl

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// plan is what the catalog keeps of a job, and all that it takes to end one.
type plan struct {
	// Settings are the client's.
	Settings *shards.Settings
	// Version is the server's, by which versioned comments are read.
	Version int `json:",omitempty"`
	// Touched lists what proxies must read again.
	Touched []schema.Name
	// Undo takes back the preparations.
	Undo []step
	// Decision is a statement of the client's for the home node.
	Decision *step
	// Steps, Counters and Edits are what is left to do past the point of no return.
	Steps    []step
	Counters []counter
	Edits    []catalog.Edit
	// One of these is set if the job is a move.
	Reshaping   *reshaping   `json:",omitempty"`
	Rebalancing *rebalancing `json:",omitempty"`
	Joining     *joining     `json:",omitempty"`
	// Advanced is when a move last stored a step forward or back.
	Advanced time.Time `json:",omitzero"`
}

// step is a statement for some nodes. Either it can be repeated, or it changes what it watches.
type step struct {
	SQL   []byte
	Nodes []int
	// AsClient gives the statement the client's settings rather than Shoal's own.
	AsClient bool `json:",omitempty"`
	// InTurn has one node at a time run it. Statements that wait on several nodes at once for tables
	// which clients are using could close a cycle of waits that no node sees.
	InTurn bool `json:",omitempty"`
	// Watch is a table, view or database. The step is due on a node while that exists there or, if Before
	// is set, while its definition has the digest which Before has for that node.
	Watch  *schema.Name   `json:",omitempty"`
	Before map[int]string `json:",omitempty"`
	// Tolerates lists errors that count as success, after which a node runs Otherwise, if there is one.
	Tolerates []uint16 `json:",omitempty"`
	Otherwise []byte   `json:",omitempty"`
}

// own returns a step of Shoal's own.
func own(nodes []int, sql string) step { return step{SQL: []byte(sql), Nodes: nodes} }

// asClient returns a step in the client's character set and sql_mode.
func asClient(nodes []int, sql string) step {
	return step{SQL: []byte(sql), Nodes: nodes, AsClient: true}
}

// while returns the step, due for as long as something exists.
func (s step) while(name schema.Name) step {
	s.Watch = &name
	return s
}

func (s step) inTurn(on bool) step {
	s.InTurn = on
	return s
}

// untilChanged makes steps due for as long as a definition stays as it is now.
func (j *job) untilChanged(ctx context.Context, name schema.Name, steps ...*step) error {
	for _, s := range steps {
		s.Watch, s.Before = &name, make(map[int]string)
		for _, node := range s.Nodes {
			digest, err := j.digest(ctx, shards.On(node), name)
			if err != nil {
				return err
			}
			s.Before[node] = digest
		}
	}
	return nil
}

// take runs steps wherever they are still due.
func (j *job) take(ctx context.Context, steps []step) error {
	for _, s := range steps {
		due, err := j.dueOn(ctx, s)
		if err != nil {
			return err
		}
		s.Nodes = due
		if len(due) == 0 {
			continue
		}
		replies, err := j.send(ctx, s)
		if err != nil {
			return err
		}
		if s.AsClient && j.result.sumsNodes {
			j.result.add(replies...)
		}
	}
	return nil
}

func (j *job) dueOn(ctx context.Context, s step) ([]int, error) {
	if s.Watch == nil {
		return s.Nodes, nil
	}
	var due []int
	for _, node := range s.Nodes {
		digest, err := j.digest(ctx, shards.On(node), *s.Watch)
		if err != nil {
			return nil, err
		}
		if s.Before == nil && digest != "" || s.Before != nil && digest == s.Before[node] {
			due = append(due, node)
		}
	}
	return due, nil
}

// counterOption is the part of a table's definition that its rows change.
var counterOption = regexp.MustCompile(`(\n\) (?:/\*.*?\*/ )?ENGINE=\w+)(?: AUTO_INCREMENT=(\d+))?`)

// digest returns a short text that changes with a definition, or nothing if the node has no such thing.
func (j *job) digest(ctx context.Context, node shards.Target, name schema.Name) (string, error) {
	if exists, err := j.exists(ctx, node, name); !exists {
		return "", err
	} else if name.Table == "" {
		return "database", nil
	}
	shown, err := j.ask(ctx, node, "SHOW CREATE TABLE "+quoteTable(name))
	if err != nil {
		return "", err
	}
	// A view's names are qualified or not by the connection's database.
	text := strings.ReplaceAll(counterOption.ReplaceAllString(string(shown[0][1]), "$1"),
		lex.QuoteName(name.Database)+".", "")
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12]), nil
}

func (s step) tolerates(err error) bool {
	return err != nil && slices.Contains(s.Tolerates, sqlerr.From(err).Code)
}
