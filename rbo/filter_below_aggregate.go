package rbo

import (
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// filterBelowAggregate pushes below an aggregate the conditions that keep or drop whole groups.
var filterBelowAggregate = on("FilterBelowAggregate", func(p *Planner, f *rel.Filter) rel.Node {
	a, ok := f.Input.(*rel.Aggregate)
	if !ok || len(a.Keys) == 0 || a.Props().Volatile() {
		return nil
	}
	move, stay := movable(f.Conds, func(cond rel.Expr) bool { return p.sameForGroup(cond, a) })
	if len(move) == 0 {
		return nil
	}
	return rel.NewFilter(rel.WithInputs(a, rel.NewFilter(a.Input, move...)), stay...)
})

// sameForGroup reports whether a condition has one outcome for all rows of a group. Reading only
// keys is not enough: 'a' and 'A' may be one group, and HEX tells them apart.
func (p *Planner) sameForGroup(cond rel.Expr, a *rel.Aggregate) bool {
	read := cond.Facts().Cols.Intersect(a.Props().Cols.Union(a.Input.Props().Cols))
	if !read.SubsetOf(rel.SetOf(a.Keys...)) {
		return false
	}
	for _, key := range p.Columns(read) {
		if key.Type().Kind.Storage() == types.InBytes && restricted(cond, read) != key {
			return false
		}
	}
	return true
}

// restricted returns the column that cond compares, in the column's own collation, with values that
// do not depend on the local columns; or nil.
func restricted(cond rel.Expr, local rel.ColSet) *rel.Column {
	call, ok := cond.(*rel.Call)
	if !ok || !comparisons[call.Fn.Name] || call.Fn.NewKernel == nil && call.Fn.NewLazy == nil {
		return nil
	}
	at := 0
	if len(call.Args) == 2 && !call.Args[0].Facts().Cols.Overlaps(local) && call.Fn.Name != "IN" {
		at = 1
	}
	column, ok := call.Args[at].(*rel.Column)
	if !ok || !local.Has(column) {
		return nil
	}
	own := column.Type()
	for i, arg := range call.Args {
		if i != at && arg.Facts().Cols.Overlaps(local) {
			return nil
		}
		as := call.Fn.ArgTypes[i]
		sameCollation := own.Kind == types.String && as.Kind == types.String && as.Collation == own.Collation
		if own.Kind.Storage() == types.InBytes && !sameCollation {
			return nil
		}
	}
	return column
}

var comparisons = map[string]bool{"=": true, "<": true, "<=": true, ">": true, ">=": true, "BETWEEN": true, "IN": true}
