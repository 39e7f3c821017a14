package bind

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse"
)

// Write describes an UPDATE or DELETE. The plan serves only to find the nodes that it concerns.
type Write struct {
	// Tables lists the tables that the statement may change, and Assigned the columns that an UPDATE sets.
	Tables   []*schema.Table
	Assigned []*rel.Column
	// OneTable says that the statement joins nothing. HasWhere and HasLimit say that it has those clauses.
	OneTable, HasWhere, HasLimit bool
	Ignore                       bool
	// Scans counts the mentions of tables that are not broadcast. A rewrite may drop one whose rows
	// matter to the statement but not to this plan.
	Scans int
}

func (b *binder) update(stmt *ast.UpdateStmt) relation {
	r, sc := b.written(stmt.TableRefs, stmt.Where, b.with(stmt.With, nil))
	write, subqueries := b.bound.Write, b.subqueriesOfOrder(stmt.Order, sc)
	write.Tables, write.HasLimit, write.Ignore = nil, stmt.Limit != nil, stmt.IgnoreErr
	b.noteRankedChoice(stmt.Where, stmt.Order, stmt.Limit)
	for _, assignment := range stmt.List {
		if column, ok := b.column(assignment.Column, sc).(*rel.Column); ok && column.Table != nil {
			write.Tables, write.Assigned = append(write.Tables, column.Table), append(write.Assigned, column)
		} else {
			b.refuse("assigning to %s", assignment.Column.Name.O)
		}
		subqueries = append(subqueries, b.subqueriesOf(assignment.Expr, sc)...)
		b.noteRanking(assignment.Expr)
		for _, value := range sqlparse.Find[*sqlparse.Literal](assignment.Expr) {
			if index, ok := b.stmt.LiteralIndex(value); ok && len(subqueries) == 0 {
				b.uses[b.stmt.Text.SlotOf(index)] |= asParameter
			}
		}
	}
	return b.reading(r, subqueries)
}

func (b *binder) delete(stmt *ast.DeleteStmt) relation {
	r, sc := b.written(stmt.TableRefs, stmt.Where, b.with(stmt.With, nil))
	b.bound.Write.HasLimit, b.bound.Write.Ignore = stmt.Limit != nil, stmt.IgnoreErr
	b.noteRankedChoice(stmt.Where, stmt.Order, stmt.Limit)
	return b.reading(r, b.subqueriesOfOrder(stmt.Order, sc))
}

// noteRanking keeps a statement from the nodes if a part of it that is not bound here may need a rank.
func (b *binder) noteRanking(part ast.Node) {
	for s := range b.searches {
		if s.forText && slices.Contains(sqlparse.Find[*ast.MatchAgainst](part), s.node) {
			b.bound.NeedsEngine = true
		}
	}
}

// noteRankedChoice is noteRanking for the clause that orders a statement's rows.
func (b *binder) noteRankedChoice(where ast.ExprNode, order *ast.OrderByClause, limit *ast.Limit) {
	if order != nil {
		b.noteRanking(order)
	} else if where != nil && limit != nil {
		b.noteRanking(where)
	}
}

// written binds the rows that a statement changes.
func (b *binder) written(refs *ast.TableRefsClause, where ast.ExprNode, sc *scope) (relation, *scope) {
	r := b.from(refs.TableRefs, fromContext{outer: sc, lateral: sc})
	write := &Write{HasWhere: where != nil}
	rel.Walk(r.plan, func(n rel.Node) {
		if scan, ok := n.(*rel.Scan); ok {
			write.Tables = append(write.Tables, scan.Table)
		}
	})
	_, write.OneTable = r.plan.(*rel.Scan)
	b.bound.Write = write
	sc = &scope{parent: sc, names: r}
	if where != nil {
		r.plan = rel.NewFilter(r.plan, b.condition(where, sc))
	}
	return r, sc
}

func (b *binder) subqueriesOfOrder(order *ast.OrderByClause, sc *scope) []rel.Expr {
	if order == nil {
		return nil
	}
	return b.subqueriesOf(order, sc)
}

// subqueriesOf binds the outermost subqueries of a clause.
func (b *binder) subqueriesOf(clause ast.Node, sc *scope) (bound []rel.Expr) {
	var nested []*ast.SubqueryExpr
	for _, subquery := range sqlparse.Find[*ast.SubqueryExpr](clause) {
		if !slices.Contains(nested, subquery) {
			nested = sqlparse.Find[*ast.SubqueryExpr](subquery)
			bound = append(bound, b.subquery(rel.Subquery{Kind: rel.Exists, Plan: b.query(subquery, sc).plan}))
		}
	}
	return bound
}

// reading makes the plan read what the subqueries do, so that they take part in routing.
func (b *binder) reading(r relation, subqueries []rel.Expr) relation {
	p := b.projector(r.plan)
	var fields []field
	for _, column := range p.columns(subqueries) {
		fields = append(fields, field{col: column})
	}
	r = relation{plan: p.flush(), fields: fields}
	rel.Walk(r.plan, func(n rel.Node) {
		if scan, ok := n.(*rel.Scan); ok && scan.Table.Placement != schema.Broadcast {
			b.bound.Write.Scans++
		}
	})
	return r
}
