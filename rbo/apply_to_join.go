package rbo

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
)

// applyToJoin decorrelates: it lifts the conditions that read the left side out of the right, and
// joins on them.
//
// If none of them is an equality, the join would have to try every pair of rows. The Apply then stays, because it
// queries the nodes only for the outer values that occur.
var applyToJoin = on("ApplyToJoin", func(p *Planner, a *rel.Apply) rel.Node {
	right, conds, ok := p.lift(a.Right, a.Left.Props().Cols)
	if !ok {
		return nil
	}
	on := slices.Concat(a.On, conds)
	equates := func(cond rel.Expr) bool {
		eq, ok := rel.AsEquality(cond, right.Props().Cols)
		return ok && reads(eq.Right, a.Left) && !reads(eq.Left, a.Left)
	}
	if len(conds) > 0 && !slices.ContainsFunc(on, equates) {
		return nil
	}
	return rel.NewJoin(a.Kind, a.Left, right, on...)
})

// lift splits n into a plan that does not read the outer columns, and the correlated conditions that, applied to that
// plan, give the rows of n. It reports false if n cannot be split.
func (p *Planner) lift(n rel.Node, outer rel.ColSet) (rel.Node, []rel.Expr, bool) {
	correlated := func(e rel.Expr) bool { return e.Facts().Cols.Overlaps(outer) }
	if n.Props().Cols.Overlaps(outer) {
		return nil, nil, false
	}
	if !n.Props().Outer.Overlaps(outer) {
		return n, nil, true
	}
	if n.Props().Volatile() {
		return nil, nil, false
	}
	switch n := n.(type) {
	case *rel.Filter:
		if input, conds, ok := p.lift(n.Input, outer); ok {
			lifted, local := rel.Split(n.Conds, correlated)
			return rel.NewFilter(input, local...), append(conds, lifted...), true
		}
	case *rel.Project:
		// The projection now sees more rows, and a subquery in it could fail on a row that the filter would drop.
		if input, conds, ok := p.lift(n.Input, outer); ok && !slices.ContainsFunc(n.Exprs(), correlated) &&
			!rel.FactsOf(n.Exprs()...).HasSubquery {
			return rel.NewProject(input, n.Defs...), conds, true
		}
	case *rel.Join:
		left, leftConds, leftOK := p.lift(n.Left, outer)
		right, rightConds, rightOK := p.lift(n.Right, outer)
		lifted, local := rel.Split(n.On, correlated)
		if leftOK && rightOK && (n.Kind == rel.Inner || len(rightConds)+len(lifted) == 0) {
			return rel.NewJoin(n.Kind, left, right, local...), slices.Concat(leftConds, rightConds, lifted), true
		}
	case *rel.Aggregate:
		if len(n.Keys) > 0 {
			return p.liftAboveAggregate(n, outer)
		}
	}
	return nil, nil, false
}

// liftAboveAggregate adds to the keys each column that is equated with an outer value.
func (p *Planner) liftAboveAggregate(a *rel.Aggregate, outer rel.ColSet) (*rel.Aggregate, []rel.Expr, bool) {
	input, conds, ok := p.lift(a.Input, outer)
	if !ok {
		return nil, nil, false
	}
	keys := rel.SetOf(a.Keys...)
	for _, cond := range conds {
		eq, _ := rel.AsEquality(cond, input.Props().Cols)
		if column, exact := eq.Column(); exact {
			keys = keys.With(column)
		} else if len(a.Keys) == 0 || !p.sameForGroup(cond, rel.NewAggregate(input, a.Keys, a.Aggs, false)) {
			return nil, nil, false
		}
	}
	_, aggs := rel.Split(a.Aggs, func(agg rel.Agg) bool { return keys.Has(agg.Col) })
	return rel.NewAggregate(input, p.Columns(keys), aggs, false), conds, true
}
