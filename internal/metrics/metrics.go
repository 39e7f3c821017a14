// Package metrics counts the statements of one proxy, in total and for each statement digest.
//
// Counting is on the path of every statement, so it takes no lock, and allocates only for a new digest. Readers get
// copies, which may include only part of a statement that is being counted.
package metrics

import (
	"sync/atomic"
	"time"
)

// Sample is one statement that has ended.
type Sample struct {
	Start time.Time
	Took  time.Duration
	// Nodes counts the nodes that were asked, and Rows the rows that they sent.
	Nodes  int
	Rows   uint64
	Failed bool
}

// Reaches names the classes of statements by the number of nodes that they ask: 0, 1 or more.
var Reaches = [...]string{"none", "one", "several"}

// Bounds are the upper ends of the buckets of a [Histogram]. One more bucket has no end.
var Bounds = [...]time.Duration{
	100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond,
	50 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2500 * time.Millisecond, 5 * time.Second, 10 * time.Second, time.Minute,
}

// Statements is safe for concurrent use. Its zero value is ready.
type Statements struct {
	// Measuring counts the calls whose examined rows are still being asked for.
	Measuring atomic.Int64

	byReach [len(Reaches)]struct {
		buckets [len(Bounds) + 1]atomic.Uint64
		sum     atomic.Int64
	}
	failed, rows atomic.Uint64
	counters     [counterSets][counterWays]atomic.Pointer[Counter]
}

// Record counts a statement. Its counter may be nil.
func (s *Statements) Record(counter *Counter, sample Sample) {
	reach := &s.byReach[min(sample.Nodes, len(Reaches)-1)]
	bucket := 0
	for bucket < len(Bounds) && sample.Took > Bounds[bucket] {
		bucket++
	}
	reach.buckets[bucket].Add(1)
	reach.sum.Add(int64(sample.Took))
	s.rows.Add(sample.Rows)
	if sample.Failed {
		s.failed.Add(1)
	}
	if counter != nil {
		counter.record(sample)
	}
}

// Totals is all statements since the proxy started.
type Totals struct {
	ByReach      [len(Reaches)]Histogram
	Failed, Rows uint64
}

// Totals returns the counts as they are now.
func (s *Statements) Totals() Totals {
	totals := Totals{Failed: s.failed.Load(), Rows: s.rows.Load()}
	for i := range s.byReach {
		from, to := &s.byReach[i], &totals.ByReach[i]
		to.Sum = time.Duration(from.sum.Load())
		for bucket := range from.buckets {
			to.Buckets[bucket] = from.buckets[bucket].Load()
		}
	}
	return totals
}

// Histogram counts statements by the time that they took.
type Histogram struct {
	Buckets [len(Bounds) + 1]uint64
	Sum     time.Duration
}

// Count returns the number of statements.
func (h Histogram) Count() (n uint64) {
	for _, count := range h.Buckets {
		n += count
	}
	return n
}

// Since returns the statements of any reach that were counted after an earlier reading.
func (t Totals) Since(earlier Totals) (h Histogram) {
	for i, reach := range t.ByReach {
		h.Sum += reach.Sum - earlier.ByReach[i].Sum
		for bucket, count := range reach.Buckets {
			h.Buckets[bucket] += count - earlier.ByReach[i].Buckets[bucket]
		}
	}
	return h
}

// Quantile estimates the time within which a share of the statements ended. Without any it is 0.
func (h Histogram) Quantile(share float64) time.Duration {
	rank, lower := share*float64(h.Count()), time.Duration(0)
	for i, upper := range Bounds {
		count := float64(h.Buckets[i])
		if rank <= count {
			return lower + time.Duration(float64(upper-lower)*rank/max(count, 1))
		}
		rank, lower = rank-count, upper
	}
	return lower
}
