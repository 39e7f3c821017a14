package rbo

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
)

// applyTakesFilter moves a filter over exactly one row, such as the HAVING of an aggregate without keys, into the
// Apply's conditions. Other rules can then match the aggregate.
var applyTakesFilter = on("ApplyTakesFilter", func(_ *Planner, a *rel.Apply) rel.Node {
	f, ok := a.Right.(*rel.Filter)
	if !ok || f.Props().Volatile() || !f.Input.Props().NeverEmpty || !f.Input.Props().AtMostOneRow() {
		return nil
	}
	return rel.NewApply(a.Kind, a.Left, f.Input, slices.Concat(f.Conds, a.On)...)
})
