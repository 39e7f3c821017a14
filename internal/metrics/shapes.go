package metrics

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
)

// A shape's digest picks a set. In a full set, a new shape replaces the one that has taken the least time.
const shapeSets, shapeWays = 256, 8

// Shape counts the statements that differ only in their literals.
type Shape struct {
	digest         uint64
	database, text string

	calls, failed, rows, nodes atomic.Uint64
	took, longest, lastSecond  atomic.Int64
}

// Find returns the shape of a text in a default database. If the shape is new, spell gives the text to show.
func (s *Statements) Find(database string, text []byte, spell func([]byte) string) *Shape {
	digest := xxhash.Sum64(text) + 31*xxhash.Sum64String(database)
	set := &s.shapes[digest%shapeSets]
	for {
		var place int
		var cheapest *Shape
		for i := range set {
			shape := set[i].Load()
			if shape == nil {
				place, cheapest = i, nil
				break
			} else if shape.digest == digest {
				return shape
			} else if cheapest == nil || shape.took.Load() < cheapest.took.Load() {
				place, cheapest = i, shape
			}
		}
		if shape := (&Shape{digest: digest, database: database, text: spell(text)}); set[place].CompareAndSwap(cheapest,
			shape) {
			return shape
		}
	}
}

// Text returns the statement without its literals.
func (s *Shape) Text() string { return s.text }

func (s *Shape) record(sample Sample) {
	s.calls.Add(1)
	s.took.Add(int64(sample.Took))
	s.rows.Add(sample.Rows)
	s.nodes.Add(uint64(sample.Nodes))
	if sample.Failed {
		s.failed.Add(1)
	}
	raise(&s.longest, int64(sample.Took))
	raise(&s.lastSecond, sample.Start.Unix())
}

func raise(most *atomic.Int64, value int64) {
	for old := most.Load(); value > old && !most.CompareAndSwap(old, value); {
		old = most.Load()
	}
}

// Summary is the counts of one shape.
type Summary struct {
	Digest                     uint64
	Database, Text             string
	Calls, Failed, Rows, Nodes uint64
	Took, Longest              time.Duration
	LastSeen                   time.Time
}

// Summaries returns the shapes that have been counted.
func (s *Statements) Summaries() (list []Summary) {
	for set := range s.shapes {
		for way := range s.shapes[set] {
			if shape := s.shapes[set][way].Load(); shape != nil && shape.calls.Load() > 0 {
				list = append(list, Summary{
					shape.digest, shape.database, shape.text, shape.calls.Load(), shape.failed.Load(),
					shape.rows.Load(), shape.nodes.Load(),
					time.Duration(shape.took.Load()), time.Duration(shape.longest.Load()),
					time.Unix(shape.lastSecond.Load(), 0),
				})
			}
		}
	}
	return list
}

// Rank adds up the summaries of each shape, as from several proxies, and puts the dearest first.
func Rank(summaries []Summary) (ranked []Summary) {
	places := map[uint64]int{}
	for _, s := range summaries {
		place, seen := places[s.Digest]
		if !seen {
			places[s.Digest], ranked = len(ranked), append(ranked, s)
			continue
		}
		sum := &ranked[place]
		sum.Calls, sum.Failed, sum.Rows, sum.Nodes = sum.Calls+s.Calls, sum.Failed+s.Failed, sum.Rows+s.Rows,
			sum.Nodes+s.Nodes
		sum.Took, sum.Longest = sum.Took+s.Took, max(sum.Longest, s.Longest)
		if s.LastSeen.After(sum.LastSeen) {
			sum.LastSeen = s.LastSeen
		}
	}
	slices.SortFunc(ranked, func(a, b Summary) int { return cmp.Compare(b.Took, a.Took) })
	return ranked
}
