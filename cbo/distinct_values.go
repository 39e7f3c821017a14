package cbo

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
)

// groupsOf estimates the rows of an aggregate over a group.
func (m *memo) groupsOf(input *group, a *rel.Aggregate) float64 {
	spread := a.Partial && !slices.ContainsFunc(a.Keys, isShardKey)
	return min(input.rows, m.combinations(input, rel.SetOf(a.Keys...))*copies(spread, len(m.Schema.Nodes)))
}

func isShardKey(c *rel.Column) bool {
	return c.Table != nil && slices.Equal(c.Table.ShardKey, []int{c.Ordinal})
}

// valuesIn estimates the number of values that an expression takes in a group's rows.
func (m *memo) valuesIn(g *group, x rel.Expr) float64 {
	return min(m.combinations(g, x.Facts().Cols), m.distinct(x))
}

// combinations estimates the number of distinct combinations of the columns' values in a group's rows. Columns from one
// input cannot have more combinations than that input has rows.
func (m *memo) combinations(g *group, cols rel.ColSet) float64 {
	count := 1.0
	for _, input := range g.exprs[0].inputs {
		if own := cols.Intersect(input.props().Cols); !own.Empty() {
			count *= m.combinations(input, own)
			cols = cols.Minus(own)
		}
	}
	for _, c := range m.Columns(cols) {
		count *= m.surviving(c)
	}
	return min(count, g.rows)
}
