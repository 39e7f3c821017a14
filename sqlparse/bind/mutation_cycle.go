package bind

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
)

// keysInCycle returns the foreign keys by which a DELETE from a table can change other rows of that table.
func (m *mutationBinder) keysInCycle(t *mutationTarget) []schema.ForeignKey {
	reached := m.env.Schema.WithCascades(t.Table)
	return slices.DeleteFunc(slices.Clone(t.Table.Parents), func(key schema.ForeignKey) bool {
		return !key.HasAction() || !slices.Contains(reached, m.env.Schema.Table(key.Parent))
	})
}

// nulledByCycle returns the columns that those keys can set to NULL. A NULL in another table can return as an update.
func (m *mutationBinder) nulledByCycle(t *mutationTarget) (columns []int) {
	for _, key := range m.keysInCycle(t) {
		if key.OnDelete == schema.SetNull || key.OnUpdate != schema.Restrict && key.Parent != key.Child {
			columns = sortedSet(columns, key.Columns)
		}
	}
	return slices.DeleteFunc(columns, func(column int) bool {
		return t.Table.Columns[column].NotNull || t.exact[column] == nil
	})
}

func (m *mutationBinder) cycleOf(t *mutationTarget, stmt *ast.DeleteStmt, query rel.Node) *rel.DeleteCycle {
	cycle := &rel.DeleteCycle{Ordered: stmt.Order != nil}
	_, cycle.Limit = m.bounds(stmt.Limit)
	var conds []rel.Expr
	rel.Walk(query, func(n rel.Node) {
		if filter, ok := n.(*rel.Filter); ok {
			conds = append(conds, filter.Conds...)
		}
	})
	read, rejected := rel.FactsOf(conds...).Cols, rel.NullRejected(conds)
	// A view or a generated column may hide what is read, and a row without a key is found by all its columns.
	readsAll := len(t.views) > 0 || t.Table.RowKey() == nil
	for i, column := range t.Table.Columns {
		readsAll = readsAll || column.Generated && read.Has(t.cols[i])
	}
	for _, column := range m.nulledByCycle(t) {
		if readsAll || read.Has(t.cols[column]) {
			cycle.Watched = append(cycle.Watched, column)
			cycle.MayGain = cycle.MayGain || !rejected.Has(t.cols[column]) || len(rel.Subqueries(conds...)) > 0
		}
	}
	return cycle
}
