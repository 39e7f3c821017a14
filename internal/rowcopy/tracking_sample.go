package rowcopy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

// The time that a node takes to look up a value grows with the columns of a tracking index. So the index keeps only
// those that a sample of the rows needs.

const (
	sampledRows = 10_000
	// leastParts allows for a column whose values repeat only after the rows of the sample.
	leastParts = 2
)

// SampleSQL returns the query whose rows [Tracking.Narrow] takes.
func (t *Tracking) SampleSQL(from *schema.Table) string {
	return fmt.Sprintf("SELECT CRC32(%s) FROM %s LIMIT %d",
		strings.Join(pick(columnNames(from), t.Columns), "), CRC32("), quote(from.Name), sampledRows)
}

// Narrow keeps few of the columns, which tell some rows apart as well as all do.
func (t *Tracking) Narrow(sample []shards.Row) {
	if len(sample) == 0 {
		return
	}
	left := firstNodes(len(t.Columns))
	wanted, kept := distinctIn(sample, left), []int{}
	for len(left) > 0 && (len(kept) < leastParts || distinctIn(sample, kept) < wanted) {
		scores := make([]int, len(left))
		for i, part := range left {
			// Of the columns that add as much, the one with the most values is the likeliest to help in other rows.
			scores[i] = distinctIn(sample, append(kept, part))*(len(sample)+1) + distinctIn(sample, []int{part})
		}
		best := slices.Index(scores, slices.Max(scores))
		kept = append(kept, left[best])
		left = slices.Delete(left, best, best+1)
	}
	t.Columns = pick(t.Columns, kept)
	if t.CopyColumns != nil {
		t.CopyColumns = pick(t.CopyColumns, kept)
	}
}

func distinctIn(rows []shards.Row, parts []int) int {
	seen := make(map[string]bool, len(rows))
	for _, row := range rows {
		var value []byte
		for _, part := range parts {
			value = append(append(value, row[part]...), ',')
		}
		seen[string(value)] = true
	}
	return len(seen)
}
