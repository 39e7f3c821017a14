package rbo

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
)

// inferThroughEquality copies a restriction across a join's equality, so that both sides are
// filtered, and routed.
//
//	a.id = 5 AND a.id = b.id  =>  also b.id = 5
var inferThroughEquality = on("InferThroughEquality", func(p *Planner, j *rel.Join) rel.Node {
	left, right := j.Left, j.Right
	for _, cond := range j.On {
		eq, _ := rel.AsEquality(cond, j.Left.Props().Cols)
		l, r, ok := eq.Columns()
		if !ok || !j.Right.Props().Cols.Has(r) {
			continue
		}
		right = p.copyRestrictions(left, l, right, r)
		if !j.Kind.KeepsUnmatched() {
			left = p.copyRestrictions(right, r, left, l)
		}
	}
	if left == j.Left && right == j.Right {
		return nil
	}
	return rel.WithInputs(j, left, right)
})

func (p *Planner) copyRestrictions(source rel.Node, from *rel.Column, target rel.Node, to *rel.Column) rel.Node {
	for _, known := range restrictions(source, from) {
		args, _ := rel.Map(known.Args, renaming([]*rel.Column{from}, []*rel.Column{to}).Expr)
		copied := p.Call(known.Fn.Name, args...)
		if !slices.ContainsFunc(restrictions(target, to), func(c *rel.Call) bool { return rel.Equal(c, copied) }) {
			target = attach(target, copied)
		}
	}
	return target
}

// restrictions returns comparisons with fixed values that the column passes in every row of n.
func restrictions(n rel.Node, column *rel.Column) []*rel.Call {
	var found []*rel.Call
	switch n := n.(type) {
	case *rel.Filter:
		for _, cond := range n.Conds {
			call, ok := cond.(*rel.Call)
			if ok && !call.Facts().Volatile() && !call.Facts().HasSubquery &&
				restricted(cond, n.Props().Cols) == column {
				found = append(found, call)
			}
		}
	case *rel.Join:
		if n.Kind == rel.Inner && n.Right.Props().Cols.Has(column) {
			return restrictions(n.Right, column)
		}
	case *rel.Aggregate:
		if !slices.Contains(n.Keys, column) {
			return nil
		}
	case *rel.Project, *rel.Limit, *rel.Window, *rel.Apply:
	default:
		return nil
	}
	if input := n.Inputs()[0]; input.Props().Cols.Has(column) {
		found = append(found, restrictions(input, column)...)
	}
	return found
}

// attach filters a tree of joins at the lowest input that has the condition's columns, unless the
// condition is there already.
func attach(n rel.Node, cond rel.Expr) rel.Node {
	switch n := n.(type) {
	case *rel.Join:
		for side, input := range n.Inputs() {
			inputs := n.Inputs()
			if !reads(cond, inputs[1-side]) && (side == 0 || n.Kind == rel.Inner) {
				inputs[side] = attach(input, cond)
				if inputs[side] == input {
					return n
				}
				return rel.WithInputs(n, inputs...)
			}
		}
	case *rel.Filter:
		if rel.Contains(n.Conds, cond) {
			return n
		}
		return rel.NewFilter(n.Input, append(slices.Clip(n.Conds), cond)...)
	}
	return rel.NewFilter(n, cond)
}
