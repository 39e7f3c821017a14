package rel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/types"
)

// TestColSetAgreesWithLists draws sets of every density, across the boundaries of words.
func TestColSetAgreesWithLists(t *testing.T) {
	random, b := rand.New(rand.NewPCG(1, 2)), new(Builder)
	for range 200 {
		b.NewColumn("c", types.IntType)
	}
	where := func(test func(*Column) bool) []*Column {
		columns, _ := Split(b.columns, test)
		return columns
	}
	draw := func() []*Column {
		highest, oneIn := random.IntN(len(b.columns)+1), 1<<random.IntN(8)
		return where(func(c *Column) bool { return c.ID <= highest && random.IntN(oneIn) == 0 })
	}
	check := func(what string, got ColSet, want []*Column) {
		require.True(t, slices.Equal(want, b.Columns(got)), what)
		require.True(t, slices.Equal(want, got.Keep(b.columns)), what)
		require.Equal(t, len(want), got.Len(), what)
		require.Equal(t, len(want) == 0, got.Empty(), what)
	}
	for range 1000 {
		x, y := draw(), draw()
		s, u := SetOf(x...), SetOf(y...)
		either := where(func(c *Column) bool { return slices.Contains(x, c) || slices.Contains(y, c) })
		both, onlyX := Split(x, func(c *Column) bool { return slices.Contains(y, c) })
		check("Union", s.Union(u), either)
		check("With", s.With(y...), either)
		check("Intersect", s.Intersect(u), both)
		check("Minus", s.Minus(u), onlyX)
		require.Equal(t, len(onlyX) == 0, s.SubsetOf(u))
		require.Equal(t, len(both) > 0, s.Overlaps(u))
		check("the receiver is unchanged", s, x)
		check("the argument is unchanged", u, y)
	}
}
