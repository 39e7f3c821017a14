package jobs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// UntilChanged makes steps due on each of their nodes for as long as a definition stays as it is now.
func (e *Executor) UntilChanged(ctx context.Context, name schema.Name, steps ...*Step) error {
	for _, step := range steps {
		step.Watch, step.Before = &name, make(map[int]string)
		for _, node := range step.Nodes {
			digest, err := e.digestOfWatched(ctx, shards.On(node), *step)
			if err != nil {
				return err
			}
			step.Before[node] = digest
		}
	}
	return nil
}

// dueOn returns the nodes that have yet to run a step.
func (e *Executor) dueOn(ctx context.Context, step Step) ([]int, error) {
	if step.Watch == nil {
		return step.Nodes, nil
	}
	var due []int
	for _, node := range step.Nodes {
		digest, err := e.digestOfWatched(ctx, shards.On(node), step)
		if err != nil {
			return nil, err
		}
		if step.isDue(node, digest) {
			due = append(due, node)
		}
	}
	return due, nil
}

// missingProgramErrors say that a node has no such program.
var missingProgramErrors = []uint16{
	mysql.ER_SP_DOES_NOT_EXIST, mysql.ER_TRG_DOES_NOT_EXIST, mysql.ER_EVENT_DOES_NOT_EXIST, mysql.ER_BAD_DB_ERROR,
}

func (e *Executor) digestOfWatched(ctx context.Context, on shards.Target, step Step) (string, error) {
	if step.OfTablespace {
		return e.tablespaceOf(ctx, on, *step.Watch)
	}
	if step.Program == "" {
		return e.Digest(ctx, on, *step.Watch)
	}
	shown, err := e.Query(ctx, on, "SHOW CREATE "+step.Program+" "+Quote(*step.Watch))
	switch {
	case err == nil:
		return digestOf(bytes.Join(shown[0], nil), step.Watch.Database), nil
	case slices.Contains(missingProgramErrors, sqlerr.From(err).Code):
		return "", nil
	}
	return "", err
}

// tablespaceOf returns InnoDB's id of the tablespace that a table has to itself, or nothing. The name must be folded.
func (e *Executor) tablespaceOf(ctx context.Context, on shards.Target, name schema.Name) (string, error) {
	rows, err := e.Query(ctx, on, "SELECT space FROM information_schema.innodb_tablespaces_brief "+
		"WHERE CAST(name AS BINARY) = CAST("+types.TextSQL(name.Database+"/"+name.Table)+" AS BINARY)")
	if len(rows) == 0 {
		return "", err
	}
	return rows[0].Text(0), nil
}

// Exists reports whether a node has a table, view or database.
func (e *Executor) Exists(ctx context.Context, on shards.Target, name schema.Name) (bool, error) {
	sql := "SELECT 1 FROM information_schema.tables WHERE " + WhereTable(name)
	if name.Table == "" {
		sql = "SELECT 1 FROM information_schema.schemata WHERE schema_name = " + types.TextSQL(name.Database)
	}
	rows, err := e.Query(ctx, on, sql)
	return len(rows) > 0, err
}

// WhereTable returns the predicate that finds a table in information_schema.
func WhereTable(name schema.Name) string {
	return "table_schema = " + types.TextSQL(name.Database) + " AND table_name = " + types.TextSQL(name.Table)
}

// Digest returns a short text that changes with a definition, or nothing if the node has no such object.
func (e *Executor) Digest(ctx context.Context, on shards.Target, name schema.Name) (string, error) {
	if exists, err := e.Exists(ctx, on, name); !exists {
		return "", err
	}
	if name.Table == "" {
		return "database", nil
	}
	shown, err := e.Query(ctx, on, "SHOW CREATE TABLE "+Quote(name))
	if catalog.IsBrokenView(ctx, err) {
		stored, _ := e.Query(ctx, on, "SELECT view_definition FROM information_schema.views WHERE "+WhereTable(name))
		if len(stored) > 0 { // otherwise it is no view, and the first error stands
			return digestOf(stored[0][0], name.Database), nil
		}
	}
	if err != nil {
		return "", err
	}
	return digestOf(shown[0][1], name.Database), nil
}

// digestOf leaves out what changes without DDL: the counter, and the database in a view's names, which a node prints
// or not by the connection's default database. It also leaves out a move's own index. Digests are stored, so the
// computation must never change.
func digestOf(definition []byte, database string) string {
	definition = trackingIndex.ReplaceAll(definition, nil)
	text := strings.ReplaceAll(string(WithCounter(definition, 0)), lex.QuoteName(database)+".", "")
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// TrackingIndex returns the name of the index by which the job finds the rows of a table without a key.
func (j *Job) TrackingIndex() string { return schema.ScratchPrefix + strconv.FormatInt(j.ID(), 10) }

var trackingIndex = regexp.MustCompile(",\n  KEY `" + schema.ScratchPrefix + "\\d+` (?s:.*?) INVISIBLE \\*/")

var counterOption = regexp.MustCompile(`(\n\) (?:/\*.*?\*/ )?ENGINE=\w+)(?: AUTO_INCREMENT=\d+)?`)

// WithCounter returns a SHOW CREATE TABLE with another AUTO_INCREMENT value, or with none if next is at most 1.
func WithCounter(definition []byte, next uint64) []byte {
	if next <= 1 {
		return counterOption.ReplaceAll(definition, []byte("${1}"))
	}
	return counterOption.ReplaceAll(definition, strconv.AppendUint([]byte("${1} AUTO_INCREMENT="), next, 10))
}
