package dml

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// target is a base table that a statement writes, under the names by which the statement knows it.
type target struct {
	*tableWriter
	// named is the table itself or a view of it, and alias what qualifies its columns.
	named *schema.Table
	alias string
	// columns gives the table's column for each of named's, or -1.
	columns []int
	// view is the definition of a view, and inner the table's place in it.
	view  syntax.Input
	inner syntax.TableRef
}

// target returns the base table that is written through a table or view. If a view has several tables, it is the one
// that has the view's given column.
func (w *Writer) target(text syntax.Input, named *schema.Table, alias string, column int) (*target, error) {
	t := &target{named: named, alias: alias, columns: consecutive(0, len(named.Columns))}
	if named.View == "" {
		t.tableWriter = w.newTableWriter(text, named)
		return t, nil
	}
	refusal := sqlerr.Unsupported("writing to a sharded or broadcast table through the view %s, "+
		"as it has a check option or is defined on another view", named.Name)
	view, err := syntax.Scan(named.View, named.Database, lex.Mode{Version: text.Mode.Version})
	from := view.Find(0, "FROM")
	misreadsEscapes := text.Mode.NoBackslashEscapes && strings.Contains(named.View, `\`)
	if err != nil || from < 0 || named.ViewChecked || misreadsEscapes {
		return nil, cmp.Or(err, error(refusal))
	}
	items := view.Split(lex.Span{From: 1, To: from})
	shown := func(i int) syntax.Reference {
		const aliasTokens = 2 // a node ends each item with AS and a name
		reference, _ := view.ReferenceIn(lex.Span{From: items[i].From, To: items[i].To - aliasTokens})
		return reference
	}
	refs := view.TableRefs(lex.Span{From: from + 1, To: view.FindClause(from, "WHERE", "ORDER")})
	at := slices.IndexFunc(refs, func(ref syntax.TableRef) bool {
		return len(refs) == 1 || ref.Alias == shown(column).Qualifier
	})
	if at < 0 || w.Snapshot.Table(refs[at].Name) == nil || w.Snapshot.Table(refs[at].Name).View != "" {
		return nil, refusal
	}
	t.tableWriter = w.newTableWriter(text, w.Snapshot.Table(refs[at].Name))
	t.view = view
	t.inner = refs[at]
	for i := range t.columns {
		t.columns[i] = -1
		if shown(i).Qualifier == t.inner.Alias {
			t.columns[i] = t.table.Column(shown(i).Name)
		}
	}
	return t, nil
}

// column returns the table's column that a reference means, or -1.
func (t *target) column(reference syntax.Reference) int {
	at := t.named.Column(reference.Name)
	if at < 0 || reference.Qualifier != "" && !t.isCalled(reference.Qualifier) {
		return -1
	}
	return t.columns[at]
}

func (t *target) isCalled(name string) bool {
	return name == t.alias || t.Snapshot.FoldsNames && strings.EqualFold(name, t.alias)
}

// requalify makes an expression mean the same for the table of that name.
func (t *target) requalify(edits *rewrite.Editor, span lex.Span, table string) {
	for _, reference := range t.text.References(span) {
		// A bare name is left alone where it can be, as it may be a keyword.
		column := t.column(reference)
		if column >= 0 &&
			(reference.Qualifier != "" || !strings.EqualFold(reference.Name, t.table.Columns[column].Name)) {
			edits.Replace(reference.Span, table+"."+t.name(column))
		}
	}
}

// operand returns SQL for one of the table's columns, in a query that has the target as [target.exposed].
func (t *target) operand(column int) string {
	if t.named == t.table {
		return t.text.Quote(t.alias) + "." + t.name(column)
	}
	return fmt.Sprint(t.text.Quote(t.alias), ".shoal_", column)
}

// exposed returns a view as a derived table that also has all its table's columns.
func (t *target) exposed() string {
	from := t.view.Find(0, "FROM")
	sql := t.view.Source(lex.Span{To: from})
	names := joined(t.named.Columns, ", ", func(c schema.Column) string { return lex.QuoteName(c.Name) })
	for i, column := range t.table.Columns {
		sql += ", " + lex.QuoteName(t.inner.Alias) + "." + lex.QuoteName(column.Name)
		names += fmt.Sprint(", shoal_", i)
	}
	return t.text.InClientCharset("(" + sql + " " + t.view.Source(t.view.From(from)) + ") AS " +
		lex.QuoteName(t.alias) + " (" + names + ")")
}

// assignment is `column = value`, with the column of a base table.
type assignment struct {
	column int
	value  lex.Span
}

// isDistributed reports whether a table, or any base table of a view, is sharded or broadcast. It refuses a write to a
// system database.
func isDistributed(snapshot *schema.Snapshot, name schema.Name) (bool, error) {
	bases, err := syntax.BaseTables(snapshot, name)
	for _, base := range bases {
		err = cmp.Or(err, snapshot.CheckWritable(base.Database))
	}
	return slices.ContainsFunc(bases, func(t *schema.Table) bool { return t.Placement != schema.Single }), err
}

// readsAny reports whether the queries in a span may read a table of one of the placements.
func readsAny(snapshot *schema.Snapshot, text syntax.Input, span lex.Span, placements ...schema.Placement) bool {
	if !text.HasQuery(span) {
		return false
	}
	tables, err := text.Reads(span, snapshot)
	return err != nil || slices.ContainsFunc(tables, func(t *schema.Table) bool {
		return slices.Contains(placements, t.Placement)
	})
}
