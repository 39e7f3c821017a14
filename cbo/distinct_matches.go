package cbo

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// distinctMatches removes duplicates from the right input of a semi or anti join before its rows leave the nodes,
// because such a join needs only one match.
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

// inexact reports whether an expression can tell apart values that group together, such as 'a' and 'A'.
func inexact(c *rel.Column) bool {
	return c.Type().Kind.Storage() == types.InBytes || c.Type().Has(types.Unrounded)
}
