package rbo

import "github.com/shoal-sql/shoal/internal/rel"

// scalarSubqueryToApply turns a correlated subquery of at most one row into an Apply.
//
// It never reaches into a lazy argument: IF(c, (SELECT ...), 0) must not run for the rows where c is
// false, and BENCHMARK must run its argument again and again.
var scalarSubqueryToApply = on("ScalarSubqueryToApply", func(_ *Planner, n rel.Node) rel.Node {
	var input rel.Node
	exprs := n.Exprs()
	switch n := n.(type) {
	case *rel.Filter:
		var plain []rel.Expr
		plain, exprs = movable(exprs, func(cond rel.Expr) bool { return !needsJoin(cond, n) })
		input = rel.NewFilter(n.Input, plain...)
	case *rel.Project:
		input = n.Input
	default:
		return nil
	}
	s := eagerScalar(exprs, input)
	if s == nil {
		return nil
	}
	var replace func(rel.Expr) rel.Expr
	replace = func(e rel.Expr) rel.Expr {
		if e == s {
			return s.Cols[0]
		}
		return rel.MapOperands(e, replace)
	}
	exprs, _ = rel.Map(exprs, replace)
	kind := rel.Left
	if s.Plan.Props().NeverEmpty {
		kind = rel.Inner
	}
	return n.With([]rel.Node{rel.NewApply(kind, input, s.Plan)}, exprs)
})

func eagerScalar(exprs []rel.Expr, input rel.Node) *rel.Subquery {
	for _, e := range exprs {
		if !e.Facts().HasSubquery {
			continue
		}
		if s, ok := e.(*rel.Subquery); ok && s.Kind == rel.Scalar && s.Plan.Props().AtMostOneRow() &&
			canHoist(s, input) {
			return s
		}
		operands := rel.Operands(e)
		if call, ok := e.(*rel.Call); ok && call.Fn.NewKernel == nil {
			operands = operands[:1]
		}
		if s := eagerScalar(operands, input); s != nil {
			return s
		}
	}
	return nil
}
