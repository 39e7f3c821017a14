package advice

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// A table is large if it has largeRows, or leastRows and a part of the database's rows. So a copy of the data at a
// smaller scale gets the same advice.
const (
	largeRows = 100_000
	leastRows = 1_000
	largePart = 20
)

// A shard key spreads rows evenly if it has leastValues, or one for every rowsPerValue, and if none has more than
// largestShare of the rows.
const (
	leastValues  = 100
	rowsPerValue = 20
	largestShare = 0.2
)

func (s *search) isLarge(t *schema.Table) bool {
	rows := s.rows[t]
	return rows >= largeRows || rows >= leastRows && rows*largePart >= s.allRows
}

func canLeaveHome(t *schema.Table) bool { return !t.Unversioned && t.Opaque == "" }

// candidates returns the placements that a table may get. Its current one is first, if it is among them.
func (s *search) candidates(t *schema.Table) []*schema.Table {
	if !canLeaveHome(t) {
		return []*schema.Table{t}
	}
	var all []*schema.Table
	add := func(placement schema.Placement, key ...int) {
		placed := *t
		placed.Placement, placed.ShardKey = placement, key
		if !slices.ContainsFunc(all, func(other *schema.Table) bool { return samePlacement(other, &placed) }) {
			all = append(all, &placed)
		}
	}
	if !s.isLarge(t) {
		add(t.Placement, t.ShardKey...)
		add(schema.Single)
		add(schema.Broadcast)
	}
	for _, key := range indexedKeys(t) {
		if isShardKey(t, key) {
			add(schema.Sharded, key...)
		}
	}
	if len(all) == 0 {
		return []*schema.Table{t}
	}
	return all
}

// indexedKeys returns the lists of columns that rows are found by.
func indexedKeys(t *schema.Table) [][]int {
	keys := [][]int{t.ShardKey}
	for _, index := range t.Indexes {
		if index.Unique {
			keys = append(keys, index.Columns)
		}
		keys = append(keys, index.Columns[:min(len(index.Columns), 1)])
	}
	for _, key := range t.Parents {
		keys = append(keys, key.Columns)
	}
	return keys
}

// isShardKey reports whether some columns are allowed as a key, and would spread the rows.
func isShardKey(t *schema.Table, key []int) bool {
	spreads := false
	for _, ordinal := range key {
		c := &t.Columns[ordinal]
		// A lookup by a TIMESTAMP goes to all nodes.
		if schema.KeyKind(c.Type) == "" || c.Large || c.Generated || c.OnUpdateNow || c.Type.Kind == types.Timestamp {
			return false
		}
		spreads = spreads || hasManyValues(t, c)
	}
	return spreads || len(key) > 0 && slices.ContainsFunc(t.Indexes, func(index schema.Index) bool {
		return index.Unique && slices.Equal(index.Columns, key) && t.Columns[key[0]].NotNull
	})
}

// hasManyValues goes by the column's statistics, or by its type if it has none.
func hasManyValues(t *schema.Table, c *schema.Column) bool {
	if t.Rows <= 0 || c.Stats.Distinct+c.Stats.Nulls == 0 {
		return c.Bits != 8 && !slices.Contains([]types.Kind{types.Enum, types.Bit, types.Year}, c.Type.Kind)
	}
	largest := float64(c.Stats.Nulls) / float64(t.Rows)
	for _, share := range c.Stats.Common {
		largest = max(largest, share)
	}
	return c.Stats.Distinct >= min(leastValues, t.Rows/rowsPerValue) && largest <= largestShare
}
