package metrics

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
)

// The counters form a set-associative cache, in which the hash of a digest picks the set. In a full set, a new counter
// replaces the one with the least total time.
const counterSets, counterWays = 256, 8

// Counter counts the statements that differ only in their literals.
type Counter struct {
	hash           uint64
	database, text string

	calls, failed, rows, nodes atomic.Uint64
	took, longest, lastSecond  atomic.Int64
	examined                   examined
}

// Find returns the counter of a statement's digest in a default database. If the counter is new, format is called for
// the text to show.
func (s *Statements) Find(database string, text []byte, format func([]byte) string) *Counter {
	hash := xxhash.Sum64(text) + 31*xxhash.Sum64String(database)
	set := &s.counters[hash%counterSets]
	for {
		var place int
		var cheapest *Counter
		for i := range set {
			counter := set[i].Load()
			if counter == nil {
				place, cheapest = i, nil
				break
			}
			if counter.hash == hash {
				return counter
			}
			if cheapest == nil || counter.took.Load() < cheapest.took.Load() {
				place, cheapest = i, counter
			}
		}
		counter := &Counter{hash: hash, database: database, text: format(text)}
		if set[place].CompareAndSwap(cheapest, counter) {
			return counter
		}
	}
}

// Text returns the statement without its literals.
func (c *Counter) Text() string { return c.text }

func (c *Counter) record(sample Sample) {
	c.calls.Add(1)
	c.took.Add(int64(sample.Took))
	c.rows.Add(sample.Rows)
	c.nodes.Add(uint64(sample.Nodes))
	if sample.Failed {
		c.failed.Add(1)
	}
	raise(&c.longest, int64(sample.Took))
	raise(&c.lastSecond, sample.Start.Unix())
}

func raise(most *atomic.Int64, value int64) {
	for old := most.Load(); value > old && !most.CompareAndSwap(old, value); {
		old = most.Load()
	}
}

// Summary is the counts of one counter.
type Summary struct {
	Digest                     uint64
	Database, Text             string
	Calls, Failed, Rows, Nodes uint64
	Took, Longest              time.Duration
	LastSeen                   time.Time
	// Examined is the rows that the nodes have examined, as far as KnowsExamined says that calls were measured.
	Examined      uint64
	KnowsExamined bool
}

func (c *Counter) summary() Summary {
	examined, known := c.examined.total(c.calls.Load())
	return Summary{
		Examined: examined, KnowsExamined: known,
		Digest: c.hash, Database: c.database, Text: c.text,
		Calls: c.calls.Load(), Failed: c.failed.Load(), Rows: c.rows.Load(), Nodes: c.nodes.Load(),
		Took: time.Duration(c.took.Load()), Longest: time.Duration(c.longest.Load()),
		LastSeen: time.Unix(c.lastSecond.Load(), 0),
	}
}

// Summaries returns a summary of each counter that has counted a statement.
func (s *Statements) Summaries() (list []Summary) {
	for set := range s.counters {
		for way := range s.counters[set] {
			if counter := s.counters[set][way].Load(); counter != nil && counter.calls.Load() > 0 {
				list = append(list, counter.summary())
			}
		}
	}
	return list
}

// Rank merges summaries of the same digest, such as those from several proxies, and sorts them by total time, largest
// first.
func Rank(summaries []Summary) (ranked []Summary) {
	places := map[uint64]int{}
	for _, s := range summaries {
		place, seen := places[s.Digest]
		if !seen {
			places[s.Digest] = len(ranked)
			ranked = append(ranked, s)
			continue
		}
		sum := &ranked[place]
		sum.Calls += s.Calls
		sum.Failed += s.Failed
		sum.Rows += s.Rows
		sum.Examined += s.Examined
		sum.KnowsExamined = sum.KnowsExamined || s.KnowsExamined
		sum.Nodes += s.Nodes
		sum.Took += s.Took
		sum.Longest = max(sum.Longest, s.Longest)
		if s.LastSeen.After(sum.LastSeen) {
			sum.LastSeen = s.LastSeen
		}
	}
	slices.SortFunc(ranked, func(a, b Summary) int { return cmp.Compare(b.Took, a.Took) })
	return ranked
}
