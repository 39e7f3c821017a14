package sqlparse

import (
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/internal/functions"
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
			pairs[i] = b.Call(operator, left[i], right[i])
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
	case len(left) == 1 && len(node.List) > 1:
		return b.Call("IN", append(left, b.exprs(node.List, sc)...)...)
	}
	alternatives := make([]rel.Expr, len(node.List))
	for i, value := range node.List {
		alternatives[i] = b.compareRows("=", left, b.row(value, sc))
	}
	return b.Or(alternatives...)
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
			return b.Fail(sqlerr.Unsupported("comparing %s with %s across shards", left[i].Type(), column.Type()))
		}
		tests[i] = test.Fn
	}
	return b.subquery(rel.Subquery{Kind: rel.Any, Plan: r.plan, Cols: r.columns(), Left: left, Tests: tests})
}

func (b *binder) exists(query ast.ExprNode, sc *scope) rel.Expr {
	return b.subquery(rel.Subquery{Kind: rel.Exists, Plan: b.query(query, sc).plan})
}

func (b *binder) subquery(s rel.Subquery) rel.Expr {
	s.Repeated = b.Repeating
	return rel.NewSubquery(s)
}
