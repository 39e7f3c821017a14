package bind

import (
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// row binds an operand that may have several values: a row constructor or a subquery.
func (b *binder) row(node ast.ExprNode, sc *scope) []rel.Expr {
	switch node := bare(node).(type) {
	case *ast.RowExpr:
		var values []rel.Expr
		for _, value := range node.Values {
			values = append(values, b.row(value, sc)...)
		}
		return values
	case *ast.SubqueryExpr:
		// A scalar subquery gives one column, so a row subquery is bound once for each.
		r := b.query(node, sc)
		values := make([]rel.Expr, len(r.fields))
		for i := 0; i < len(values) && b.Err() == nil; i++ {
			if i > 0 {
				r = b.query(node, sc)
			}
			values[i] = b.subquery(rel.Subquery{Kind: rel.Scalar, Plan: r.plan, Cols: r.columns()[i : i+1]})
		}
		if b.Err() != nil {
			return []rel.Expr{rel.Null}
		}
		return values
	}
	return []rel.Expr{b.expr(node, sc)}
}

func (b *binder) single(values []rel.Expr) rel.Expr {
	if len(values) != 1 {
		return b.wrongWidth(1)
	}
	return values[0]
}

func (b *binder) wrongWidth(want int) rel.Expr {
	return b.Fail(sqlerr.New(mysql.ER_OPERAND_COLUMNS, "Operand should contain %d column(s)", want))
}

func (b *binder) compareRows(operator string, left, right []rel.Expr) rel.Expr {
	if len(left) != len(right) {
		return b.wrongWidth(len(left))
	}
	last := len(left) - 1
	if last == 0 || operator == "=" || operator == "<=>" || operator == "<>" {
		pairs := make([]rel.Expr, len(left))
		for i := range pairs {
			operands := []rel.Expr{b.inSessionZone(left[i], right[i]), b.inSessionZone(right[i], left[i])}
			pairs[i] = b.Call(operator, b.withFractions(operands)...)
		}
		if operator == "<>" {
			return b.Or(pairs...)
		}
		return b.And(pairs...)
	}
	// The first pair decides unless it is equal; a NULL in it makes the result NULL.
	rest := b.compareRows(operator, left[1:], right[1:])
	return b.Call("IF", b.Call("=", left[0], right[0]), rest, b.Call(operator, left[0], right[0]))
}

func (b *binder) in(node *ast.PatternInExpr, sc *scope) rel.Expr {
	left := b.row(node.Expr, sc)
	switch {
	case node.Sel != nil:
		return b.anyRow("=", left, node.Sel, sc)
	case len(node.List) == 1 && isSubquery(node.List[0]): // more parentheses do not make it a list
		return b.anyRow("=", left, bare(node.List[0]), sc)
	case len(left) == 1 && len(node.List) > 1:
		return b.Call("IN", append(left, b.padded(b.exprs(node.List, sc))...)...)
	}
	alternatives := make([]rel.Expr, len(node.List))
	for i, value := range node.List {
		alternatives[i] = b.compareRows("=", left, b.row(value, sc))
	}
	return b.Or(alternatives...)
}

func isSubquery(node ast.ExprNode) bool {
	_, ok := bare(node).(*ast.SubqueryExpr)
	return ok
}

var opposites = map[string]string{"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

func (b *binder) quantified(node *ast.CompareSubqueryExpr, sc *scope) rel.Expr {
	operator, left := comparisons[node.Op], b.row(node.L, sc)
	if node.All {
		return b.Call("NOT", b.anyRow(opposites[operator], left, node.R, sc))
	}
	return b.anyRow(operator, left, node.R, sc)
}

func (b *binder) anyRow(operator string, left []rel.Expr, query ast.ExprNode, sc *scope) rel.Expr {
	r := b.query(query, sc)
	if len(r.fields) != len(left) {
		return b.wrongWidth(len(left))
	}
	tests := make([]*functions.Call, len(left))
	for i, column := range r.columns() {
		test, ok := b.Call(operator, left[i], column).(*rel.Call)
		if !ok || test.Fn.NewKernel == nil {
			return b.anyRowOnNodes(operator, left, r)
		}
		tests[i] = test.Fn
	}
	return b.subquery(rel.Subquery{Kind: rel.Any, Plan: r.plan, Cols: r.columns(), Left: left, Tests: tests})
}

// anyRowOnNodes is for comparisons that only a node can make. It takes the best outcome of any row,
// ranking true above NULL above false.
func (b *binder) anyRowOnNodes(operator string, left []rel.Expr, r relation) rel.Expr {
	const unknown, found = 1, 2
	if rel.FactsOf(left...).Volatile() {
		return b.Fail(sqlerr.Unsupported("comparing a volatile %s with a subquery across shards", left[0].Type()))
	}
	holds := b.compareRows(operator, left, rel.Exprs(r.columns()))
	p := b.projector(r.plan)
	best := b.Agg("MAX", p.column(b.Call("IFNULL", b.Call("*", holds, integer(found)), integer(unknown))))
	plan := rel.NewAggregate(p.flush(), nil, []rel.Agg{best}, false)
	outcome := b.Call("IFNULL", b.subquery(rel.Subquery{Kind: rel.Scalar, Plan: plan, Cols: []*rel.Column{best.Col}}),
		integer(0))
	return b.Call("=", b.Call("NULLIF", outcome, integer(unknown)), integer(found))
}

func (b *binder) exists(query ast.ExprNode, sc *scope) rel.Expr {
	plan := b.query(query, sc).plan
	for { // the select list is never evaluated, even if it has effects
		project, ok := plan.(*rel.Project)
		if !ok {
			return b.subquery(rel.Subquery{Kind: rel.Exists, Plan: plan})
		}
		plan = project.Input
	}
}

func (b *binder) subquery(s rel.Subquery) rel.Expr {
	s.Repeated = b.Repeating
	return rel.NewSubquery(s)
}
