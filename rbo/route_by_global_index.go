package rbo

import (
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
)

// maxIndexedKeys limits the keys of a global index lookup. More keys would probably reach every node anyway.
const maxIndexedKeys = 16

// routeByGlobalIndex routes a scan through a global index, if the scan has no route and its filter allows only a few
// values of the index's key. The index lookup may wait for a lock, so NOWAIT and SKIP LOCKED scans are left alone.
var routeByGlobalIndex = on("RouteByGlobalIndex", func(_ *Planner, f *rel.Filter) rel.Node {
	scan, ok := f.Input.(*rel.Scan)
	if !ok || scan.Route != nil || scan.Via != nil {
		return nil
	}
	if strings.HasSuffix(scan.Lock, "NOWAIT") || strings.HasSuffix(scan.Lock, "LOCKED") {
		return nil
	}
	conds, _ := movable(f.Conds, func(cond rel.Expr) bool { return rel.Pushable(cond, scan.Props().Cols) })
	for i := range scan.Table.GlobalIndexes {
		index := &scan.Table.GlobalIndexes[i]
		if keys := indexedKeys(conds, scan, index); keys != nil && keys.Size() <= maxIndexedKeys {
			routed := *scan
			routed.Via = &rel.IndexRoute{Index: index, Keys: keys, Lock: scan.Lock}
			return rel.WithInputs(f, &routed)
		}
	}
	return nil
})

func indexedKeys(conds []rel.Expr, scan *rel.Scan, index *schema.GlobalIndex) (keys rel.Route) {
	unknown := func(e rel.Expr) bool {
		return !e.Facts().Constant() || e.Facts().HasSubquery || e == rel.Expr(rel.Null)
	}
	for _, part := range index.Parts {
		columns, ok := scan.Columns([]int{part.Column})
		if !ok || part.Prefix > 0 {
			return nil
		}
		values := allowedValues(conds, columns[0], scan.Props().Cols)
		if values == nil || slices.ContainsFunc(values, unknown) {
			return nil
		}
		keys = append(keys, values)
	}
	return keys
}
