package rbo

import "github.com/shoal-sql/shoal/internal/rel"

// filterBelowSort filters before a sort that keeps every row.
var filterBelowSort = on("FilterBelowSort", func(_ *Planner, f *rel.Filter) rel.Node {
	sort, ok := f.Input.(*rel.Limit)
	if !ok || sort.Count != rel.Unlimited || sort.Offset > 0 || sort.Props().Volatile() {
		return nil
	}
	move, stay := movable(f.Conds, func(rel.Expr) bool { return true })
	if len(move) == 0 {
		return nil
	}
	return rel.NewFilter(rel.WithInputs(sort, rel.NewFilter(sort.Input, move...)), stay...)
})
