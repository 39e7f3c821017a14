// Package tabledef reads, copies and records the definitions of tables for a job.
//
// The metadata store's definition of a table is the authority. The package reads it ([Read]), gives it to other nodes
// and to scratch tables ([Spread], [Clone]), adds what only Shoal knows ([Place], [GlobalIndexes]), and collects the
// outcome for the catalog in a [Draft]. Which change a statement asks for is package ddl's concern.
package tabledef

import (
	"context"
	"fmt"
	"strings"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Definition is a node's SHOW CREATE TABLE. Its Items are the columns in order, and then the keys and constraints.
type Definition struct {
	*syntax.CreateTable
	Name schema.Name
}

// Read returns the metadata store's definition of a table.
func Read(ctx context.Context, j *jobs.Job, name schema.Name) (Definition, error) {
	rows, err := j.Nodes.Query(ctx, shards.MetadataStore, "SHOW CREATE TABLE "+jobs.Quote(name))
	if err != nil {
		return Definition{}, err
	}
	return Parse(name, rows[0].Text(1), j.Plan.Version)
}

// Parse reads the SHOW CREATE TABLE of a server of some version.
func Parse(name schema.Name, sql string, version int) (Definition, error) {
	in, err := syntax.Scan(sql, name.Database, lex.Mode{Version: version})
	if err != nil {
		return Definition{}, err
	}
	create, ok := syntax.Parse(in).(*syntax.CreateTable)
	if !ok || len(create.Items) == 0 {
		return Definition{}, fmt.Errorf("the definition of %s is not that of a table", name)
	}
	return Definition{create, name}, nil
}

// Lines returns the SQL of each item.
func (d Definition) Lines() []string {
	lines := make([]string, len(d.Items))
	for i, item := range d.Items {
		lines[i] = d.Input.Source(item.Span)
	}
	return lines
}

// ForeignKeyClauses returns the ALTER TABLE clauses that give another table the same foreign keys. Those that refer
// to the table from refer to the table to instead.
func (d Definition) ForeignKeyClauses(from, to schema.Name) []string {
	editor := RenameParents(d.Input, d.Parents, d.Name.Database, func(parent schema.Name) schema.Name {
		if parent == from {
			return to
		}
		return parent
	})
	var clauses []string
	for _, item := range d.Items {
		if item.Constraint == "FOREIGN" {
			clauses = append(clauses, "ADD "+editor.Span(item.Span))
		}
	}
	return clauses
}

// RenameParents returns an editor that has the full name which rename gives in place of each parent. A parent without
// a database is in the given one.
func RenameParents(
	in syntax.Input, parents []syntax.ObjectName, database string, rename func(schema.Name) schema.Name,
) *rewrite.Editor {
	editor := rewrite.New(in.Text)
	for _, parent := range parents {
		editor.Replace(parent.Span, in.QuoteTable(rename(parent.In(database))))
	}
	return editor
}

// AlterSQL returns an ALTER TABLE for Shoal's own settings.
func AlterSQL(name schema.Name, clauses ...string) string {
	return "ALTER TABLE " + jobs.Quote(name) + " " + strings.Join(clauses, ", ")
}
