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

func (h *history) keep(ctx context.Context, statements *metrics.Statements) {
	for before, then := statements.Totals(), time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(historyStep):
		}
		totals, now := statements.Totals(), time.Now()
		step, seconds, several := totals.Since(before), now.Sub(then).Seconds(), len(metrics.Reaches)-1
		h.mu.Lock()
		h.kept = append(h.kept[max(len(h.kept)+1-historyLength, 0):], point{
			At: now.UnixMilli(), All: float64(step.Count()) / seconds,
			Failed:  float64(totals.Failed-before.Failed) / seconds,
			Several: float64(totals.ByReach[several].Count()-before.ByReach[several].Count()) / seconds,
			Median:  step.Quantile(0.5).Seconds() * 1000, Tail: step.Quantile(0.99).Seconds() * 1000,
		})
		h.mu.Unlock()
		before, then = totals, now
	}
}

func (h *history) points() []point {
	h.mu.Lock()
	defer h.mu.Unlock()
	return append([]point{}, h.kept...)
}
