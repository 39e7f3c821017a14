package rbo

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
)

// limitIntoInputs pushes a limit into each branch of a union, and into the left input of a left join if the order uses
// only that input. The offset stays on top, because only the combined result shows which rows come first.
var limitIntoInputs = on("LimitIntoInputs", func(_ *Planner, l *rel.Limit) rel.Node {
	if l.End() == rel.Unlimited || l.Per != nil || l.Props().Volatile() {
		return nil
	}
	inputs := l.Input.Inputs()
	switch below := l.Input.(type) {
	case *rel.Union:
		for i, branch := range below.Branches {
			order := slices.Clone(l.Order)
			for n, key := range order {
				order[n].Col = branch.Cols[slices.Index(below.Cols, key.Col)]
			}
			inputs[i] = capped(branch.Plan, order, l.End())
		}
	case *rel.Join:
		if below.Kind == rel.Left && l.Reads().SubsetOf(below.Left.Props().Cols) {
			inputs[0] = capped(below.Left, l.Order, l.End())
		}
	}
	if slices.Equal(inputs, l.Input.Inputs()) {
		return nil
	}
	return rel.WithInputs(l, rel.WithInputs(l.Input, inputs...))
})

func capped(n rel.Node, order rel.Order, count uint64) rel.Node {
	below := n
	for project, ok := below.(*rel.Project); ok; project, ok = below.(*rel.Project) {
		below = project.Input
	}
	if _, limited := below.(*rel.Limit); limited {
		return n
	}
	return rel.NewLimit(rel.Limit{Input: n, Order: order, Count: count})
}
