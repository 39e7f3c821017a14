package rbo

import (
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// pruneShards records on a scan the shard keys that its filter allows. The route holds expressions rather than nodes,
// because a cached plan runs again with other literals, which may belong to other nodes.
var pruneShards = on("PruneShards", func(_ *Planner, f *rel.Filter) rel.Node {
	scan, ok := f.Input.(*rel.Scan)
	if !ok || scan.Route != nil || scan.Table.Placement != schema.Sharded {
		return nil
	}
	key, ok := scan.Columns(scan.Table.ShardKey)
	if !ok {
		return nil
	}
	// A condition that follows one with side effects must not prune rows that the earlier one would see.
	conds, _ := movable(f.Conds, func(cond rel.Expr) bool { return rel.Pushable(cond, scan.Props().Cols) })
	route := make(rel.Route, len(key))
	for i, column := range key {
		route[i] = allowedValues(conds, column, scan.Props().Cols)
		if route[i] == nil {
			return nil
		}
	}
	return rel.WithInputs(f, scan.Routed(route))
})

// allowedValues returns the shortest list of values to which one of the conditions limits a column.
func allowedValues(conds []rel.Expr, column *rel.Column, local rel.ColSet) []rel.Expr {
	var shortest []rel.Expr
	for _, cond := range conds {
		if values := valuesFor(cond, column, local); values != nil && (shortest == nil || len(values) < len(shortest)) {
			shortest = values
		}
	}
	return shortest
}

func valuesFor(cond rel.Expr, column *rel.Column, local rel.ColSet) []rel.Expr {
	call, ok := cond.(*rel.Call)
	if !ok || !call.Facts().Cols.Has(column) {
		return nil
	}
	switch call.Fn.Name {
	case "=", "IN":
		if restricted(call, local) == column {
			_, values := rel.Split(call.Args, func(arg rel.Expr) bool { return arg == rel.Expr(column) })
			return values
		}
	case "IS NULL":
		// A zero date IS NULL too.
		kind := column.Type().Kind
		if call.Args[0] == rel.Expr(column) && (!kind.IsTemporal() || kind == types.Time) {
			return []rel.Expr{rel.Null}
		}
	case "OR":
		var values []rel.Expr
		for _, alternative := range call.Args {
			more := allowedValues(rel.Conjuncts(alternative), column, local)
			if more == nil {
				return nil
			}
			values = append(values, more...)
		}
		return values
	}
	return nil
}
