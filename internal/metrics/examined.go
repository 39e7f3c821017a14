package metrics

import (
	"sync/atomic"
	"time"
)

// examined counts the rows that the nodes examined for those calls of a statement that were measured: a sample of the
// quick ones, and all slow ones.
type examined struct {
	quickCalls, quickRows, slowCalls, slowRows atomic.Uint64
	// sampledAt is the second of the latest sample.
	sampledAt atomic.Int64
}

// firstSamples is how many of a statement's first calls are all measured.
const firstSamples = 4

// WantsSample reports whether a quick call that has been recorded should be measured. After the first few, one in each
// second is.
func (c *Counter) WantsSample(start time.Time) bool {
	last, now := c.examined.sampledAt.Load(), start.Unix()
	return now > last && c.examined.sampledAt.CompareAndSwap(last, now) || c.calls.Load() <= firstSamples
}

// AddExamined counts the rows of one call.
func (c *Counter) AddExamined(rows uint64, wasSlow bool) {
	e := &c.examined
	if wasSlow {
		e.slowRows.Add(rows)
		e.slowCalls.Add(1)
		return
	}
	e.quickRows.Add(rows)
	e.quickCalls.Add(1)
}

// total estimates the rows of all calls. One that was not measured counts as the mean of the quick ones, if there are
// any. It reports false if none was measured.
func (e *examined) total(calls uint64) (rows uint64, known bool) {
	quickCalls, quickRows := e.quickCalls.Load(), e.quickRows.Load()
	measured, rows := quickCalls+e.slowCalls.Load(), quickRows+e.slowRows.Load()
	if measured == 0 {
		return 0, false
	}
	mean := float64(rows) / float64(measured)
	if quickCalls > 0 {
		mean = float64(quickRows) / float64(quickCalls)
	}
	return rows + uint64(mean*float64(calls-min(calls, measured))+0.5), true
}
