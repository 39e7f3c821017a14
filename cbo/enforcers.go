package cbo

import (
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/physical"
)

// enforcers proposes the operators that only change a group's physical properties. Gather brings rows from the nodes,
// and merges them if an order is required. Sort orders rows that are already in Shoal.
func (m *memo) enforcers(g *goal) []*candidate {
	if g.site != inShoal {
		return nil
	}
	candidates := []*candidate{{inputs: []*goal{g.group.goal(required{site: onNodes})}, finish: m.costGather}}
	if g.metBy(nil) && isPartial(g.group.sample()) {
		candidates = append(candidates, &candidate{
			inputs: []*goal{g.group.goal(required{site: withShipped})}, finish: m.costGather,
		})
	}
	if len(g.order) > 0 {
		unordered := g.required
		unordered.order, unordered.early = nil, 0
		candidates = append(candidates, &candidate{
			op: &physical.Sort{Order: g.order}, inputs: []*goal{g.group.goal(unordered)},
			cost: sortCost(m.wanted(g), shoalCompare),
		})
	}
	return candidates
}

// wanted returns the number of rows that a goal asks for.
func (m *memo) wanted(g *goal) float64 { return max(g.group.rows*m.share(g), 1) }

// share returns the part of a group's rows that a goal asks for.
func (m *memo) share(g *goal) float64 {
	if g.lookup == nil {
		return 1
	}
	return min(g.keys/m.surviving(g.lookup), 1)
}

func (m *memo) costGather(c *candidate) bool {
	g, pushed := c.goal, c.inputs[0].best
	c.placement = pushed.placement
	nodes := m.nodesOf(c.placement)
	rows, work, trips := m.wanted(g), pushed.cost, nodes
	if g.lookup != nil {
		chunks, copies := g.runs, nodes
		if c.placement.isShardKey(g.lookup) {
			copies, nodes = 1, min(nodes, g.keys)
		}
		trips = chunks * nodes
		work = chunks * (work + g.group.rows*nodeKeyTest)
		if c.placement.indexed.Has(g.lookup) {
			work = (pushed.cost+c.placement.indexOverhead(g.lookup))*m.share(g) + g.keys*copies*nodeListedKey
		}
		work += g.keys * copies * sendKey
	}
	if len(g.order) > 0 && c.placement.sortedBy != g.order[0].Col {
		work += sortCost(rows, nodeCompare)
	}
	c.cost = trips*roundTrip + work + rows*(pullRow+pullField*float64(g.group.needs.Len()))
	return true
}

// nodesOf returns the number of nodes that a fragment goes to.
func (m *memo) nodesOf(p placement) float64 {
	if p.kind() != schema.Sharded {
		return 1
	}
	return min(float64(len(m.Schema.Nodes)), p.routedKeys())
}
