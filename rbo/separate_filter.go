package rbo

import "github.com/shoal-sql/shoal/internal/rel"

// separateFilter moves the conditions that MySQL can evaluate into a filter of their own, below the rest.
var separateFilter = on("SeparateFilter", func(_ *Planner, f *rel.Filter) rel.Node {
	pushable, rest := movable(f.Conds, func(cond rel.Expr) bool { return rel.Pushable(cond, f.Props().Cols) })
	if len(pushable) == 0 || len(rest) == 0 {
		return nil
	}
	return rel.NewFilter(rel.NewFilter(f.Input, pushable...), rest...)
})
