package dml

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// target is the base table that an INSERT writes, under the names by which the statement knows it.
type target struct {
	*layout
	// named is the table itself or a view of it, and alias what qualifies its columns.
	named      *schema.Table
	alias      string
	foldsNames bool
	// columns gives the table's column for each of named's, or -1.
	columns []int
	views   viewChain
}

func tableTarget(snapshot *schema.Snapshot, table *schema.Table, alias string) target {
	return target{
		layout: newLayout(table), named: table, alias: alias, foldsNames: snapshot.FoldsNames,
		columns: consecutive(0, len(table.Columns)),
	}
}

// insertTarget returns the base table that is written through a table or view. If a view has several tables, it is the
// one that has the first listed column.
func insertTarget(snapshot *schema.Snapshot, ins *syntax.Insert) (target, error) {
	named := snapshot.Table(ins.Target)
	if named == nil {
		return target{}, syntax.ErrInsertForm
	}
	t, mode := tableTarget(snapshot, named, ins.Target.Table), ins.Text.Mode
	// The node of the single tables resolves a view of them itself.
	distributed, _ := isDistributed(snapshot, named.Name, snapshot.HasSpanningKeys)
	if named.View == "" || !distributed {
		return t, nil
	}
	column := 0
	if len(ins.ColumnNames) > 0 {
		column = max(named.Column(ins.ColumnNames[0].Name), 0)
	}
	return t.resolved(snapshot, column, mode)
}

// resolved returns the target for a view's base table that has one of the view's columns.
func (t target) resolved(snapshot *schema.Snapshot, column int, mode lex.Mode) (target, error) {
	views, table, columns, err := resolveView(snapshot, t.named, column, mode)
	if err == nil {
		t.layout, t.views, t.columns = newLayout(table), views, columns
	}
	return t, err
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
	return name == t.alias || t.foldsNames && strings.EqualFold(name, t.alias)
}

// needsPlan reports whether the node of the single tables cannot add rows to a table or view by itself. changesRows
// says that the statement also updates or deletes duplicates.
func (w *Writer) needsPlan(name schema.Name, changesRows bool) (bool, error) {
	return isDistributed(w.Snapshot, name, func(t *schema.Table) bool {
		return (w.Snapshot.HasSpanningParent(t) || changesRows && w.Snapshot.HasSpanningKeys(t)) && w.checksKeys()
	})
}

// isDistributed reports whether a table, or any base table of a view, is sharded or broadcast, has triggers that
// Shoal runs, or is tied to such tables. It refuses a write to a system database.
func isDistributed(snapshot *schema.Snapshot, name schema.Name, isTied func(*schema.Table) bool) (bool, error) {
	bases, err := syntax.BaseTables(snapshot, name)
	for _, base := range bases {
		err = cmp.Or(err, snapshot.CheckWritable(base.Database))
	}
	return slices.ContainsFunc(bases,
		func(t *schema.Table) bool { return t.Placement != schema.Single || t.GuardedTriggers || isTied(t) }), err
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
