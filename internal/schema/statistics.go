package schema

import (
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/shoal-sql/shoal/internal/types"
)

// ColumnStats is what was found in a column when its table was last measured. It is zero until then.
type ColumnStats struct {
	Distinct int64
	Nulls    int64
	// Min and Max are positions as [types.Value.Position] gives them; equal if the type has none.
	Min, Max float64
	Distribution
}

// Distribution says how the values that are not NULL are spread. Its JSON form is stored.
type Distribution struct {
	// Bounds is a histogram: positions in ascending order, with equally many rows from each to the next.
	Bounds []float64 `json:"bounds,omitempty"`
	// Common maps the [ValueHash] of each of the most common values to its share of the rows.
	Common map[uint64]float64 `json:"common,omitempty"`
}

// ValueHash returns a hash that is the same for equal values of one type. It reports false for NULL, and for a type
// that Shoal cannot compare.
func ValueHash(v types.Value) (uint64, bool) {
	key, err := types.EqualityKey(v.Type)
	if err != nil || v.Null {
		return 0, false
	}
	return xxhash.Sum64(key(nil, types.ConstVector(v), 0)), true
}

// Below estimates the share of the values that lie before a position, or with orAt also at it.
func (s ColumnStats) Below(position float64, orAt bool) (float64, bool) {
	bounds := s.Bounds
	if len(bounds) < 2 {
		bounds = []float64{s.Min, s.Max}
		if s.Max <= s.Min {
			return 0, false
		}
	}
	next := sort.Search(len(bounds), func(i int) bool { return bounds[i] > position || !orAt && bounds[i] == position })
	if next == 0 || next == len(bounds) {
		return float64(min(next, 1)), true
	}
	// The operands are halved so that their differences cannot overflow a float64.
	within := (position/2 - bounds[next-1]/2) / (bounds[next]/2 - bounds[next-1]/2)
	if math.IsNaN(within) {
		within = 0
	}
	return (float64(next-1) + within) / float64(len(bounds)-1), true
}

// Share estimates the share of the values that have a [ValueHash]. It reports false if nothing is known.
func (s ColumnStats) Share(hash uint64) (float64, bool) {
	if share, ok := s.Common[hash]; ok || len(s.Common) == 0 {
		return share, ok
	}
	rest, rarest := 1.0, 1.0
	for _, share := range slices.Sorted(maps.Values(s.Common)) { // in one order, so that plans repeat
		rest, rarest = rest-share, min(rarest, share)
	}
	return min(max(rest, 0)/float64(max(s.Distinct-int64(len(s.Common)), 1)), rarest), true
}
