package cbo

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// distinctMatches drops duplicates from the right side of a semi or anti join before they travel,
// since one match is as good as many.
func distinctMatches(m *memo, g *group) []*expr {
	j, ok := g.sample().(*rel.Join)
	if !ok || j.Kind.KeepsRight() || j.Props().Volatile() {
		return nil
	}
	left, right := g.exprs[0].inputs[0], g.exprs[0].inputs[1]
	read := rel.FactsOf(j.On...).Cols.Intersect(right.props().Cols)
	keys := m.Columns(read)
	if len(keys) == 0 || right.props().UniqueOn(read) || slices.ContainsFunc(keys, inexact) {
		return nil
	}
	distinct := m.newGroup(rel.NewAggregate(right.sample(), keys, nil, true), right)
	return []*expr{{rel.WithInputs(j, left.sample(), distinct.sample()), []*group{left, distinct}}}
}

// inexact reports whether values that are one group may still differ to an expression, as strings may.
func inexact(c *rel.Column) bool {
	return c.Type().Kind.Storage() == types.InBytes || c.Type().Has(types.Unrounded)
}
