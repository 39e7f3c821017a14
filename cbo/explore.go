package cbo

import (
	"github.com/shoal-sql/shoal/internal/rel"
)

// An exploration returns other expressions for a group.
type exploration func(*memo, *group) []*expr

var explorations = []exploration{splitAggregate, splitLimit, distinctMatches, postponeSemiJoins, reorderJoins}

// splitLimit caps the rows that each node sends. The offset stays on top, because only the merged stream shows which
// rows come first.
//
//	Limit 10 skip 5  =>  Limit 10 skip 5 <- partial Limit 15
func splitLimit(m *memo, g *group) []*expr {
	l, ok := g.sample().(*rel.Limit)
	if !ok || l.Partial || l.Per != nil || l.End() == rel.Unlimited {
		return nil
	}
	input := g.exprs[0].inputs[0]
	perNode := rel.NewLimit(rel.Limit{Input: input.sample(), Order: l.Order, Count: l.End(), Partial: true})
	partial := m.newGroup(perNode, input)
	partial.needs = input.needs
	return []*expr{{rel.WithInputs(l, partial.sample()), []*group{partial}}}
}
