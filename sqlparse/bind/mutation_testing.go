package bind

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/sqlparse"
)

// Testing says when MySQL tests the rows of an UPDATE or DELETE against its WHERE.
type Testing uint8

// The times of testing.
const (
	// ByPlan says that it depends on MySQL's plan.
	ByPlan Testing = iota
	// BeforeChanges says that MySQL chooses all rows first.
	BeforeChanges
	// BetweenChanges says that it changes each row before it tests the next. The query then tests a row only when the
	// one before has been taken.
	BetweenChanges
)

// testAsMySQL finds when MySQL tests the rows. For [BetweenChanges] it sorts them before they are tested.
func (m *mutationBinder) testAsMySQL() Testing {
	t := m.targets[0]
	key := t.Table.RowKey()
	if m.joins() || key == nil {
		return ByPlan
	}
	isAssigned := func(column int) bool { return t.assigned(len(t.values)).Has(t.cols[column]) }
	switch order := m.block.OrderBy; {
	case slices.ContainsFunc(key, isAssigned):
		return BeforeChanges // every index has the key, and MySQL does not change one while it reads it
	case order == nil:
	case t.indexFor(m.namedIn(order.Items[0].Expr)) == nil:
		return BeforeChanges // it sorts the chosen rows
	default:
		return ByPlan
	}
	index := t.indexFor(m.searchedIn(m.block.Where))
	if slices.ContainsFunc(index, isAssigned) {
		return ByPlan
	}
	var columns []*rel.Column
	for _, column := range slices.Concat(index, key) {
		if !slices.Contains(columns, t.cols[column]) {
			columns = append(columns, t.cols[column])
		}
	}
	m.from.plan = m.inStableOrder(m.from.plan, rel.Ascending(columns))
	m.from.order, m.from.natural = nil, nil // a later sort would test all rows first
	return BetweenChanges
}

// searchedIn returns the columns of those conjuncts that an index may serve, since they pass no column to a function.
func (m *mutationBinder) searchedIn(condition ast.ExprNode) rel.ColSet {
	if and, ok := bare(condition).(*ast.BinaryOperationExpr); ok && and.Op == opcode.LogicAnd {
		return m.searchedIn(and.L).Union(m.searchedIn(and.R))
	}
	takesColumn := func(call *ast.FuncCallExpr) bool { return len(sqlparse.Find[*ast.ColumnName](call)) > 0 }
	if slices.ContainsFunc(sqlparse.Find[*ast.FuncCallExpr](condition), takesColumn) {
		return rel.ColSet{}
	}
	return m.namedIn(condition)
}
