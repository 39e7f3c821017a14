package jobs

import (
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Step is a statement for some nodes. It is safe to run twice: either it is idempotent, or it changes what it watches.
// The zero step does nothing.
type Step struct {
	SQL   []byte
	Nodes []int
	// AsClient gives the statement the client's settings rather than Shoal's own.
	AsClient bool `json:",omitempty"`
	// Variables, as literals, take the place of those of Shoal's own settings.
	Variables map[string]string `json:",omitempty"`
	// InTurn runs it on one node at a time. If it waited on several nodes at once for tables that clients are using,
	// it could complete a deadlock that no node sees.
	InTurn bool `json:",omitempty"`
	// Copies says that the rows which it writes must be left out of the cluster's binary log.
	Copies bool `json:",omitempty"`
	// Program is the kind of stored program that Watch names, or empty.
	Program string `json:",omitempty"`
	// OfTablespace says that the step watches which tablespace a table has, instead of its definition.
	OfTablespace bool `json:",omitempty"`
	// Watch is a table, view or database. The step is due on a node while that exists there or, if Before is set,
	// while its definition has the digest that Before gives for the node.
	Watch  *schema.Name   `json:",omitempty"`
	Before map[int]string `json:",omitempty"`
	// Reverts inverts the test of Before, for a step that brings the definition back to that digest.
	Reverts bool `json:",omitempty"`
	// Tolerates lists errors that count as success. After one of them a node runs Otherwise, if that is set.
	Tolerates []uint16 `json:",omitempty"`
	Otherwise []byte   `json:",omitempty"`
}

// OwnStep returns a step with Shoal's own settings.
func OwnStep(nodes []int, sql string) Step { return Step{SQL: []byte(sql), Nodes: nodes} }

// ClientStep returns a step with the client's settings, such as its character set and sql_mode.
func ClientStep(nodes []int, sql string) Step {
	return Step{SQL: []byte(sql), Nodes: nodes, AsClient: true}
}

// DropTables returns the step that drops those of some tables that exist.
func DropTables(nodes []int, names ...schema.Name) Step {
	if len(names) == 0 {
		return Step{}
	}
	return OwnStep(nodes, "DROP TABLE IF EXISTS "+Quote(names...))
}

// DropDatabase returns the step that drops a database if it exists.
func DropDatabase(nodes []int, database string) Step {
	return OwnStep(nodes, "DROP DATABASE "+lex.QuoteName(database)).While(schema.Name{Database: database})
}

// While returns the step, due for as long as a table, view or database exists.
func (s Step) While(name schema.Name) Step {
	s.Watch = &name
	return s
}

// isDue reports whether a node, on which the watched definition has a digest, has yet to run the step.
func (s Step) isDue(node int, digest string) bool {
	if s.Before == nil {
		return digest != ""
	}
	return (digest == s.Before[node]) != s.Reverts
}

func (s Step) tolerates(err error) bool {
	return err != nil && slices.Contains(s.Tolerates, sqlerr.From(err).Code)
}

// Quote returns the full names of tables as SQL for Shoal's own settings, with commas between them.
func Quote(names ...schema.Name) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = lex.QuoteName(name.Database) + "." + lex.QuoteName(name.Table)
	}
	return strings.Join(quoted, ", ")
}
