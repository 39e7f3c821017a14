package sqlparse

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
)

// Write describes an UPDATE or DELETE. Nodes get its own text, so the plan serves only to route it.
type Write struct {
	// Tables lists the tables that the statement may change.
	Tables []*schema.Table
	// MovesRows says that a column of a shard key is assigned.
	MovesRows bool
	// Plain says that it names one table, and has no subquery and no LIMIT.
	Plain bool
}

func (b *binder) update(stmt *ast.UpdateStmt) relation {
	r, sc := b.written(stmt, stmt.TableRefs, stmt.Where, stmt.Limit, b.with(stmt.With, nil))
	var subqueries []rel.Expr
	b.bound.Write.Tables = nil
	for _, assignment := range stmt.List {
		if column, ok := b.column(assignment.Column, sc).(*rel.Column); ok && column.Table != nil {
			moves := slices.ContainsFunc(column.Table.ShardKey, func(key int) bool {
				return key == column.Ordinal || column.Table.Columns[key].Generated
			})
			b.bound.Write.MovesRows = b.bound.Write.MovesRows || moves
			b.bound.Write.Tables = append(b.bound.Write.Tables, column.Table)
		} else {
			b.refuse("assigning to %s", assignment.Column.Name.O)
		}
		for _, subquery := range find[*ast.SubqueryExpr](assignment.Expr) {
			subqueries = append(subqueries, b.subquery(rel.Subquery{Kind: rel.Exists, Plan: b.query(subquery, sc).plan}))
		}
		for _, value := range find[*literal](assignment.Expr) {
			if index, ok := b.stmt.literalAt[value.position]; ok && len(subqueries) == 0 {
				b.uses[index] |= asParameter
			}
		}
	}
	return b.reading(r, subqueries)
}

func (b *binder) delete(stmt *ast.DeleteStmt) relation {
	r, _ := b.written(stmt, stmt.TableRefs, stmt.Where, stmt.Limit, b.with(stmt.With, nil))
	return b.reading(r, nil)
}

// written binds the rows that a statement changes.
func (b *binder) written(stmt ast.Node, refs *ast.TableRefsClause, where ast.ExprNode, limit *ast.Limit, sc *scope) (relation, *scope) {
	r := b.from(refs.TableRefs, fromContext{outer: sc, lateral: sc})
	write := &Write{}
	rel.Walk(r.plan, func(n rel.Node) {
		if scan, ok := n.(*rel.Scan); ok {
			write.Tables = append(write.Tables, scan.Table)
		}
	})
	_, oneTable := r.plan.(*rel.Scan)
	write.Plain = oneTable && limit == nil && len(find[*ast.SubqueryExpr](stmt)) == 0
	b.bound.Write = write
	sc = &scope{parent: sc, names: r}
	if where != nil {
		r.plan = rel.NewFilter(r.plan, b.condition(where, sc))
	}
	for _, order := range find[*ast.OrderByClause](stmt) {
		if len(find[*ast.SubqueryExpr](order)) > 0 {
			return b.refuse("a subquery in the ORDER BY of an UPDATE or DELETE on sharded tables"), sc
		}
	}
	return r, sc
}

// reading makes the plan read what the subqueries do, so that they take part in routing.
func (b *binder) reading(r relation, subqueries []rel.Expr) relation {
	p := b.projector(r.plan)
	var fields []field
	for _, column := range p.columns(subqueries) {
		fields = append(fields, field{col: column})
	}
	return relation{plan: p.flush(), fields: fields}
}
