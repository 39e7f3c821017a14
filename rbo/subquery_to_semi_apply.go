package rbo

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
)

// subqueryToSemiApply turns an EXISTS, IN or ANY subquery, or its negation, into a semi or anti Apply. The subquery
// must be a whole condition of a filter, because only there do NULL and false have the same effect.
//
// NOT IN rejects a row if any comparison is true or NULL, so its anti join matches on IS NOT FALSE.
var subqueryToSemiApply = on("SubqueryToSemiApply", func(p *Planner, f *rel.Filter) rel.Node {
	if rel.FactsOf(f.Conds...).Volatile() {
		return nil
	}
	for i, cond := range f.Conds {
		kind := rel.Semi
		for not := rel.AsCall(cond, "NOT"); not != nil; not = rel.AsCall(cond, "NOT") {
			cond = not.Args[0]
			kind = rel.Semi + rel.Anti - kind // swaps the two
		}
		s, ok := cond.(*rel.Subquery)
		if !ok || s.Kind == rel.Scalar || !canHoist(s, f.Input) {
			continue
		}
		notNull := f.Input.Props().NotNull.Union(s.Plan.Props().NotNull)
		on := make([]rel.Expr, len(s.Tests))
		for n, test := range s.Tests {
			on[n] = rel.NewCall(test, []rel.Expr{s.Left[n], s.Cols[n]}, false)
			left, isColumn := s.Left[n].(*rel.Column)
			if kind == rel.Anti && (!isColumn || !rel.SetOf(left, s.Cols[n]).SubsetOf(notNull)) {
				on[n] = p.Call("NOT", p.Call("IS FALSE", on[n]))
			}
		}
		others := slices.Delete(slices.Clone(f.Conds), i, i+1)
		plain, later := rel.Split(others, func(c rel.Expr) bool { return !needsJoin(c, f) })
		return rel.NewFilter(rel.NewApply(kind, rel.NewFilter(f.Input, plain...), s.Plan, on...), later...)
	}
	return nil
})

// canHoist reports whether a subquery can be joined to the input. A subquery that does not read the input is cheaper to
// evaluate once, as a value.
func canHoist(s *rel.Subquery, input rel.Node) bool {
	return reads(s, input) && !s.Facts().Volatile() && !s.Plan.Props().Cols.Overlaps(input.Props().Cols)
}
