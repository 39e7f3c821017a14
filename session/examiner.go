package session

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/shoal-sql/shoal/internal/metrics"
	"github.com/shoal-sql/shoal/shards"
)

const (
	// alwaysExamined is the time from which every call is measured, and not only a sample.
	alwaysExamined = 100 * time.Millisecond
	// samplesPerSecond bounds the work that samples give the nodes, after a burst of sampleBurst.
	samplesPerSecond, sampleBurst = 20, 200
	examinerBacklog               = 64
	examinerTimeout               = 500 * time.Millisecond
)

// examiner asks the nodes how many rows a statement has examined, after the statement has ended. So no client waits.
type examiner struct {
	engine  *Engine
	samples *rate.Limiter
	// An examination is in one of these, or with whoever fills or works on it. None is allocated later.
	free, due chan *examination
}

// examination is one call of a statement.
type examination struct {
	counter *metrics.Counter
	trails  []shards.Trail
	wasSlow bool
	// logged is the call's entry in the slow log, or nil.
	logged []slog.Attr
}

func newExaminer(e *Engine) *examiner {
	x := &examiner{engine: e, samples: rate.NewLimiter(samplesPerSecond, sampleBurst)}
	x.free, x.due = make(chan *examination, examinerBacklog), make(chan *examination, examinerBacklog)
	for range examinerBacklog {
		x.free <- &examination{trails: make([]shards.Trail, 0, e.Nodes.Size())}
	}
	return x
}

// submit has a call measured if it is slow or is due as a sample. It reports whether it has taken the call, and will
// then write its entry to the slow log.
func (x *examiner) submit(
	counter *metrics.Counter, sample metrics.Sample, usage shards.Usage, logged []slog.Attr,
) bool {
	wasSlow := sample.Took >= alwaysExamined || logged != nil
	switch {
	case !wasSlow && !counter.WantsSample(sample.Start),
		usage.Untraced || !x.engine.Nodes.Dialect().Features().PerformanceSchema,
		!wasSlow && len(usage.Trails) > 0 && !x.samples.Allow():
		return false
	}
	select {
	case call := <-x.free:
		*call = examination{counter, append(call.trails[:0], usage.Trails...), wasSlow, logged}
		x.engine.Statements.Measuring.Add(1)
		x.due <- call
		return true
	default:
		return false
	}
}

// run works until ctx is done.
func (x *examiner) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case call := <-x.due:
			rows, known := x.measure(ctx, call)
			if known {
				call.counter.AddExamined(rows, call.wasSlow)
			}
			if call.logged != nil && known {
				x.engine.SlowLog.write(append(call.logged, slog.Uint64("rows_examined", rows)))
			} else if call.logged != nil {
				x.engine.SlowLog.write(call.logged)
			}
			x.engine.Statements.Measuring.Add(-1)
			x.free <- call
		}
	}
}

func (x *examiner) measure(ctx context.Context, call *examination) (total uint64, known bool) {
	ctx, cancel := context.WithTimeout(ctx, examinerTimeout)
	defer cancel()
	conns := x.engine.Aside.NewConns().FailFast()
	defer conns.Finish()
	for _, trail := range call.trails {
		rows, found, err := conns.RowsExamined(ctx, trail, call.wasSlow)
		if err == nil && !found {
			// A node records a statement only after it has replied.
			time.Sleep(2 * time.Millisecond)
			rows, found, _ = conns.RowsExamined(ctx, trail, call.wasSlow)
		}
		if !found {
			return 0, false
		}
		total += rows
	}
	return total, true
}
