package cbo

import (
	"math"
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/physical"
)

// A row goal says that a LIMIT or EXISTS will stop a plan early. It is a fraction of the rows, so that it passes
// unchanged through filters and joins. Operators that need their whole input do not pass it on.

// mostWanted caps a row goal. A cached plan also serves literals that select far more rows than the estimate, so even
// a limit that seems to keep every row prefers a plan that can stop early.
const mostWanted = 0.5

// neededShare returns the share of its input's rows that a limit needs. It may exceed 1.
func neededShare(l *rel.Limit, input *group) float64 { return (float64(l.End()) + 1) / input.rows }

// rowGoal returns the fraction that a limit requires of its input, or 0 for none.
func rowGoal(l *rel.Limit, input *group) float64 {
	if l.End() > physical.MaxPage || input.props().AtMostOneRow() {
		return 0
	}
	return min(rounded(neededShare(l, input)), mostWanted)
}

// throughJoin returns what is required of the input that streams through a join. There are no statistics for a HAVING
// in the other input, so the row goal may be far off. It is kept only if an index makes the attempt cheap.
func throughJoin(r required, build *group) required {
	if r.fraction > 0 && len(r.order) > 0 && !r.order[0].Col.LeadsIndex() && filtersGroups(build) {
		r.fraction = 0
	}
	return r
}

func filtersGroups(g *group) bool {
	first := g.exprs[0]
	if f, ok := first.node.(*rel.Filter); ok {
		if _, grouped := f.Input.(*rel.Aggregate); grouped {
			return true
		}
	}
	return slices.ContainsFunc(first.inputs, filtersGroups)
}

// consumed returns the number of a goal's rows that are read before the plan stops.
func (m *memo) consumed(g *goal) float64 {
	if g.fraction == 0 {
		return m.wanted(g)
	}
	return max(m.wanted(g)*g.fraction, 1)
}

// page describes the limit from which a row goal comes.
type page struct {
	rows float64
	// scale undoes the rounding and the cap of the goal's fraction.
	scale float64
}

// firstBatch returns the number of rows that an operator fetches first for a row goal. Estimates of filters are often
// far too low, so it lies between the limit and the estimate, and the nearer to the estimate the more a trip costs.
func (m *memo) firstBatch(g *goal, p page) int {
	const slack = 1.2 // a few rows without a match then cost no further trip
	expected := m.wanted(g) * g.fraction * p.scale
	rows := min(expected, math.Sqrt(p.rows*expected)+m.Latency/nodeListedKey)
	return int(min(max(math.Ceil(m.perturbed(slack*rows)), 1), physical.MaxPage))
}

// isPaged reports whether a Gather can ask the nodes for only their first rows.
func isPaged(g *goal, p placement) bool { return g.fraction > 0 && g.lookup == nil && !p.unrepeatable }

// paging returns the first limit of a paged Gather, and how that grows.
func (m *memo) paging(gather *candidate, p page) *physical.Paging {
	// The first rows are spread over the nodes at random, so each node needs a margin over its share.
	const margin, spare = 2, 24
	rows := m.firstBatch(gather.goal, p)
	perNode := margin*rows/int(m.nodesOf(gather.placement)) + spare
	if keys := gather.placement.groupKeys; keys != nil { // several nodes may each send a part of the same group
		parts := gather.goal.group.rows / m.combinations(gather.goal.group, rel.SetOf(keys...))
		perNode = min(perNode, int(math.Ceil(float64(rows)/parts)))
	}
	paging := &physical.Paging{Rows: rows, Limit: min(rows, perNode), Growth: 4, GroupKeys: gather.placement.groupKeys}
	if !gather.placement.streams(gather.goal.order) {
		paging.Limit, paging.Growth = max(8*paging.Limit, 8*spare), 32 // each statement costs the nodes a whole scan
	}
	return paging
}
