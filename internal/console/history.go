package console

import (
	"context"
	"sync"
	"time"

	"github.com/shoal-sql/shoal/internal/metrics"
)

const (
	historyStep   = 2 * time.Second
	historyLength = 150
)

// history is the last minutes of this proxy's statements, for the page's charts.
type history struct {
	mu   sync.Mutex
	kept []point
}

// point is one step. Counts are per second, and times in milliseconds.
type point struct {
	At      int64   `json:"at"`
	All     float64 `json:"all"`
	Several float64 `json:"several"`
	Failed  float64 `json:"failed"`
	Median  float64 `json:"p50"`
	Tail    float64 `json:"p99"`
}

// keep adds a point at each step until ctx is done.
func (h *history) keep(ctx context.Context, statements *metrics.Statements) {
	before, then := statements.Totals(), time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(historyStep):
		}
		totals, now := statements.Totals(), time.Now()
		h.add(pointBetween(before, totals, then, now))
		before, then = totals, now
	}
}

func pointBetween(before, after metrics.Totals, start, end time.Time) point {
	const several = len(metrics.Reaches) - 1
	step := after.Since(before)
	seconds := end.Sub(start).Seconds()
	return point{
		At:      end.UnixMilli(),
		All:     float64(step.Count()) / seconds,
		Several: float64(after.ByReach[several].Count()-before.ByReach[several].Count()) / seconds,
		Failed:  float64(after.Failed-before.Failed) / seconds,
		Median:  step.Quantile(0.5).Seconds() * 1000,
		Tail:    step.Quantile(0.99).Seconds() * 1000,
	}
}

func (h *history) add(p point) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.kept = append(h.kept[max(len(h.kept)+1-historyLength, 0):], p)
}

func (h *history) points() []point {
	h.mu.Lock()
	defer h.mu.Unlock()
	return append([]point{}, h.kept...)
}
