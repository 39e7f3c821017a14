package stats

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

const (
	histogramSteps = 64
	commonValues   = 32
)

// describe estimates the statistics of a column from one field of a sample. The whole table has the given number of
// rows.
func describe(column *schema.Column, sample []shards.Row, field int, rows int64) (s schema.ColumnStats) {
	counts, values := map[uint64]int{}, 0
	var positions []float64
	for _, row := range sample {
		if row[field] == nil {
			continue
		}
		values++
		value, ok := parse(column, row[field])
		if !ok {
			continue
		}
		if fingerprint, ok := schema.ValueHash(value); ok {
			counts[fingerprint]++
		}
		if at, ok := value.Position(); ok {
			positions = append(positions, at)
		}
	}
	if len(sample) == 0 {
		return s
	}
	share := min(float64(len(sample))/float64(max(rows, 1)), 1)
	s.Nulls = int64(float64(len(sample)-values) / share)
	s.Distinct = distinctOf(counts, values, share)
	s.Common = mostCommon(counts, values)
	slices.Sort(positions)
	if len(positions) > 0 {
		s.Min, s.Max = positions[0], positions[len(positions)-1]
	}
	for step, steps := 0, min(histogramSteps, len(positions)-1); steps > 0 && step <= steps; step++ {
		s.Bounds = append(s.Bounds, positions[step*(len(positions)-1)/steps])
	}
	return s
}

func parse(column *schema.Column, text []byte) (types.Value, bool) {
	t := column.Type
	if t.Kind == types.Bit {
		t = types.Type{Kind: types.Uint}
	} else if t.Kind.IsText() && t.Collation != types.Binary {
		text = types.Transcode(text, types.Utf8mb4Default, t.Collation)
	}
	vector := types.NewVector(t, 1)
	if isOpaque(column) || vector.ParseText(0, text) != nil {
		return types.Value{}, false
	}
	return vector.Value(0), true
}

// distinctOf is Haas and Stokes's estimate for a sample that is a share of the rows: the more of its
// values were seen only once, the more were missed.
func distinctOf(counts map[uint64]int, values int, share float64) int64 {
	once := 0.0
	for _, count := range counts {
		if count == 1 {
			once++
		}
	}
	return int64(math.Round(float64(len(counts)) / (1 - (1-share)*once/float64(max(values, 1)))))
}

// mostCommon keeps all values if they are few, and otherwise those that stand out by more than chance.
func mostCommon(counts map[uint64]int, values int) map[uint64]float64 {
	const deviations = 5
	mean := float64(values) / float64(max(len(counts), 1))
	ranked := slices.SortedFunc(maps.Keys(counts), func(a, b uint64) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	common := map[uint64]float64{}
	for _, fingerprint := range ranked[:min(len(ranked), commonValues)] {
		count := float64(counts[fingerprint])
		if len(ranked) <= commonValues || count > mean+deviations*(math.Sqrt(mean)+1) {
			common[fingerprint] = count / float64(values)
		}
	}
	return common
}
