package cbo

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
)

// aggregates proposes a hash aggregate, and the aggregates that give groups before their input has ended.
func (m *memo) aggregates(g *goal, a *rel.Aggregate, e *expr) (candidates []*candidate) {
	keys := rel.SetOf(a.Keys...)
	if !g.order.Cols().SubsetOf(keys) || g.lookup != nil && !keys.Has(g.lookup) {
		return nil
	}
	propose := func(op *physical.HashAggregate, r required) {
		input := e.inputs[0].goal(r)
		cost := m.consumed(input) * (shoalProbe + shoalExpr*float64(len(a.Aggs)+len(op.Sorted)))
		if a.Partial {
			cost /= lanes
		}
		cost += m.wanted(g) * m.consumed(input) / m.wanted(input) * shoalBuild
		candidates = append(candidates, &candidate{node: a, op: op, cost: cost, inputs: []*goal{input}})
	}
	if len(g.order) == 0 {
		whole := g.required
		whole.fraction = 0
		propose(&physical.HashAggregate{Aggregate: a}, whole)
	}
	if a.Partial || g.lookup != nil || a.Props().Volatile() {
		return candidates
	}
	if g.fraction > 0 && len(g.order) == 0 && len(a.Aggs) == 0 && len(a.Keys) > 0 {
		propose(&physical.HashAggregate{Aggregate: a, Eager: true}, g.required)
	}
	for _, order := range m.groupingOrders(g.required, a) {
		sorted := required{order: order}
		if g.fraction > 0 {
			// The last group that is wanted is complete only when the sorted keys change.
			sorted.fraction = min(rounded(g.fraction+1/m.combinations(e.inputs[0], order.Cols())), 1)
		}
		propose(&physical.HashAggregate{Aggregate: a, Sorted: order}, sorted)
	}
	return candidates
}

// groupingOrders returns the orders of its input that are worth trying for a streaming aggregate.
func (m *memo) groupingOrders(r required, a *rel.Aggregate) (orders []rel.Order) {
	// Sorting by whole values takes a hint. MariaDB ignores it, and it is only worth its cost for a first page.
	mayHint := r.fraction > 0 && !m.Rules.Settings.MariaDB
	isUnfit := func(c *rel.Column) bool { return sortsApart(c) || !mayHint && physical.SortsByPrefix(c) }
	if len(r.order) > 0 && !slices.ContainsFunc(r.order.Columns(), isUnfit) {
		return []rel.Order{r.order}
	}
	for _, key := range a.Keys {
		if r.fraction > 0 && len(r.order) == 0 && key.LeadsIndex() && !isUnfit(key) {
			orders = append(orders, rel.Order{{Col: key}})
		}
	}
	return orders
}

// sortsApart reports whether sorting might separate values that group together.
func sortsApart(c *rel.Column) bool {
	t := c.Type()
	switch t.Kind {
	case types.String:
		return c.Table == nil || c.Table.Columns[c.Ordinal].Large || t.Length > physical.LongestExactSortKey
	case types.JSON, types.Geometry:
		return true
	case types.Timestamp: // a node sorts it by its instant, and two instants can have the same local time
		return true
	}
	return t.Has(types.Tolerant) || t.Has(types.Unrounded)
}
