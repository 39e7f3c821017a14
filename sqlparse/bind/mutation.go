package bind

import (
	"fmt"
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
)

// An UPDATE or DELETE that no node can run as it stands is bound as a [rel.Mutation] above a query. That query is a
// block with the statement's own FROM, WHERE, ORDER BY and LIMIT.

var errMutationForm = sqlerr.Unsupported("this form of UPDATE or DELETE across nodes")

// mutationBinder binds one UPDATE or DELETE.
type mutationBinder struct {
	*binder
	// block is the query, whose select list grows as the targets are bound.
	block *ast.SelectStmt
	from  relation
	scope *scope
	// items has the tables, views and derived tables that the statement joins.
	items   []fromItem
	targets []*mutationTarget
}

// mutationTarget is a base table that the statement changes.
type mutationTarget struct {
	rel.MutationTarget
	*baseTable
	item   fromItem
	values []*assignedValue
	// sequential says that an assignment sees the values of those before it, and not the row as it was.
	sequential bool
	// inputs has the expression of each of the Inputs.
	inputs []ast.ExprNode
}

func (b *binder) updateMutation(stmt *ast.UpdateStmt) relation {
	m := b.newMutation(stmt.With, &ast.SelectStmt{
		From: stmt.TableRefs, Where: stmt.Where, OrderBy: stmt.Order, Limit: stmt.Limit,
	})
	m.assign(stmt.List)
	return m.finish(&rel.Mutation{Ignore: stmt.IgnoreErr})
}

func (b *binder) deleteMutation(stmt *ast.DeleteStmt) relation {
	m := b.newMutation(stmt.With, &ast.SelectStmt{
		From: stmt.TableRefs, Where: stmt.Where, OrderBy: stmt.Order, Limit: stmt.Limit,
	})
	for _, item := range m.items {
		isNamed := stmt.Tables == nil || slices.ContainsFunc(stmt.Tables.Tables, func(name *ast.TableName) bool {
			return b.inTable(field{database: item.database, table: item.alias}, name.Schema.O, name.Name.O)
		})
		if isNamed && len(item.tables) > 0 {
			m.target(item, item.tables[0])
		}
	}
	mutation := &rel.Mutation{Deletes: true, Ignore: stmt.IgnoreErr}
	query := m.finish(mutation)
	if len(m.targets) == 1 && stmt.Tables == nil && len(m.keysInCycle(m.targets[0])) > 0 {
		mutation.Cycle = m.cycleOf(m.targets[0], stmt, query.plan)
	}
	return query
}

func (b *binder) newMutation(with *ast.WithClause, block *ast.SelectStmt) *mutationBinder {
	if b.Settings.MariaDB {
		b.checkTextForMariaDB()
	}
	m, outer := &mutationBinder{binder: b, block: block}, b.with(with, nil)
	block.Fields, b.root = &ast.FieldList{}, block
	m.from = b.from(block.From.TableRefs, fromContext{outer: outer, lateral: outer, items: &m.items})
	m.scope = &scope{parent: outer, names: m.from}
	return m
}

// target returns the target for one of an item's base tables, which it adds if need be.
func (m *mutationBinder) target(item fromItem, table *baseTable) *mutationTarget {
	for _, t := range m.targets {
		if t.baseTable == table {
			return t
		}
	}
	t := &mutationTarget{baseTable: table, item: item}
	t.Table, t.Optional = table.cols[0].Table, m.scope.mayBeUnmatched(table.cols[0])
	m.targets = append(m.targets, t)
	// MySQL changes the tables in the order in which the statement lists them.
	slices.SortStableFunc(m.targets, func(x, y *mutationTarget) int { return x.item.position - y.item.position })
	return t
}

func (m *mutationBinder) joins() bool { return len(m.items) > 1 || len(m.items[0].tables) > 1 }

// finish binds the query.
func (m *mutationBinder) finish(mutation *rel.Mutation) relation {
	if len(m.targets) == 0 {
		return m.failed(errMutationForm)
	}
	mutation.Joins = m.joins()
	for _, t := range m.targets {
		if !mutation.Deletes {
			t.Views = t.views
			m.checkPartitions(t)
		}
		t.MayVanish = m.mayChangeUnreached(t)
		t.Fields, t.Complete = m.fieldsOf(t, mutation.Deletes)
		for _, column := range t.Fields {
			if t.exact[column] == nil {
				m.selects(m.named(t.cols[column]))
			} else {
				m.selects(m.named(t.exact[column]))
			}
		}
		for _, input := range t.inputs {
			m.selects(input)
		}
		mutation.Targets = append(mutation.Targets, &t.MutationTarget)
	}
	if m.env.SeesChanges {
		m.bound.Testing = m.testAsMySQL()
	}
	if m.bound.Testing != BetweenChanges {
		m.orderAsRead()
	}
	m.bound.Mutation = mutation
	// Only a value's type reaches the statement that stores it, so a literal in the select list can be a parameter.
	defer set(&m.parameterize, true)()
	return m.selectFrom(m.from, m.block, m.scope.parent)
}

// checkPartitions refuses an UPDATE that may move a row out of the partitions that it names, which MySQL would not do.
// The columns that choose a partition are in every unique key.
func (m *mutationBinder) checkPartitions(t *mutationTarget) {
	isLimited := false
	rel.Walk(m.from.plan, func(n rel.Node) {
		scan, ok := n.(*rel.Scan)
		isLimited = isLimited || ok && len(scan.Partitions) > 0 && slices.Contains(scan.Cols, t.cols[0])
	})
	key := t.Table.RowKey()
	mayMove := func(a rel.Assignment) bool {
		isGenerated := func(column int) bool { return t.Table.Columns[column].Generated }
		return key == nil || slices.Contains(key, a.Column) || slices.ContainsFunc(key, isGenerated)
	}
	if isLimited && slices.ContainsFunc(t.Assignments, mayMove) {
		m.refuse("an UPDATE across nodes that may move a row out of the partitions that it names")
	}
}

func (m *mutationBinder) selects(e ast.ExprNode) {
	list := m.block.Fields
	list.Fields = append(list.Fields, &ast.SelectField{
		Expr: e, AsName: ast.NewCIStr(hiddenName(-len(list.Fields) - 1)),
	})
}

// named makes a column of the FROM clause reachable, and returns its name.
func (m *mutationBinder) named(column *rel.Column) ast.ExprNode {
	name := hiddenName(len(m.from.fields))
	m.from.fields = append(slices.Clip(m.from.fields), field{name: name, col: column, invisible: true})
	return &ast.ColumnNameExpr{Name: &ast.ColumnName{Name: ast.NewCIStr(name)}}
}

// hiddenName returns a name that no column has, since none ends in a space.
func hiddenName(n int) string { return fmt.Sprint(n, " ") }

// fieldsOf chooses the columns that the query gives of a target's rows. It gives all that the change needs if it can,
// which saves reading the rows again.
func (m *mutationBinder) fieldsOf(t *mutationTarget, deletes bool) (fields []int, complete bool) {
	table := t.Table
	locating := sortedSet(table.Identity(), table.ShardKey)
	if deletes {
		locating = sortedSet(locating, m.nulledByCycle(t))
	}
	needed := slices.Clone(locating)
	for column := 0; column < len(table.Columns) && !deletes; column++ {
		needed = append(needed, column)
	}
	for _, index := range table.GlobalIndexes {
		for _, part := range index.Parts {
			if !part.IsWhole() {
				return locating, false
			}
			needed = append(needed, part.Column)
		}
	}
	for _, key := range table.Children {
		needed = append(needed, key.ParentColumns...)
	}
	for i := 0; i < len(table.Parents) && len(table.Children) > 0; i++ {
		needed = append(needed, table.Parents[i].Columns...) // a cascade may come back to the row
	}
	if table.RowKey() == nil || t.MayVanish || slices.ContainsFunc(needed, func(column int) bool {
		return !travelsExactly(&table.Columns[column]) || table.Columns[column].Large && m.joins()
	}) {
		return locating, false
	}
	return sortedSet(needed), true
}

// travelsExactly reports whether a column's stored form survives whatever a node's plan does to it, and does not depend
// on the client's settings.
func travelsExactly(column *schema.Column) bool {
	kind := column.Type.Kind
	return !column.Virtual && kind != types.JSON && kind != types.Geometry && kind.Storage() != types.InFloats
}

// mayChangeUnreached reports whether the statement could change or delete a target's row before it reaches that row.
func (m *mutationBinder) mayChangeUnreached(t *mutationTarget) bool {
	return slices.ContainsFunc(m.targets, func(other *mutationTarget) bool {
		cascades := slices.ContainsFunc(other.Table.Children, schema.ForeignKey.HasAction)
		return other != t && other.Table == t.Table || cascades || other.Table.HasTriggers ||
			other.Table.GuardedTriggers
	})
}

func sortedSet(lists ...[]int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// orderAsRead completes the ORDER BY of a statement on one table. MySQL leaves the order of the other rows to its plan.
// Shoal takes the commonest one: by an index that the condition names, and then by the rows' key.
func (m *mutationBinder) orderAsRead() {
	t, block := m.targets[0], m.block
	if len(m.items) > 1 || t.Table.RowKey() == nil {
		return
	}
	order, columns := &ast.OrderByClause{}, t.Table.RowKey()
	switch {
	case block.OrderBy != nil:
		order.Items = slices.Clone(block.OrderBy.Items)
	case block.Where == nil:
	case block.Limit != nil && len(sqlparse.Find[*ast.MatchAgainst](block.Where)) > 0:
		return // MySQL takes the most relevant rows
	default:
		columns = slices.Concat(t.indexFor(m.namedIn(block.Where)), columns)
	}
	for _, column := range columns {
		order.Items = append(order.Items, &ast.ByItem{Expr: m.named(t.cols[column])})
	}
	block.OrderBy = order
}

// indexFor returns the columns of the first index whose leading column is among some, or nil.
func (t *mutationTarget) indexFor(columns rel.ColSet) []int {
	for _, index := range t.Table.Indexes {
		if len(index.Columns) > 0 && columns.Has(t.cols[index.Columns[0]]) {
			return index.Columns
		}
	}
	return nil
}

// namedIn returns the columns of the FROM clause that the names in a clause may mean.
func (m *mutationBinder) namedIn(clause ast.Node) (columns rel.ColSet) {
	for _, name := range sqlparse.Find[*ast.ColumnName](clause) {
		for _, f := range m.matches(name, m.from.qualified) {
			columns = columns.With(f.col)
		}
	}
	return columns
}
