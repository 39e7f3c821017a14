package txn

import (
	"context"
	"time"

	"github.com/shoal-sql/shoal/shards/window"
)

// Hold describes a query that [Tx.HoldCommits] protects.
type Hold struct {
	Nodes []int
	// ReadsSingle says that it may read the tables that procedures can write.
	ReadsSingle bool
	// Limit is how long commits may be held off.
	Limit time.Duration
}

// HoldCommits keeps commits off some nodes while a query runs. At READ COMMITTED each request takes a new view, so
// nothing else gives a query one state that includes its own transaction's changes. It reports whether the query has
// seen one state.
func (t *Tx) HoldCommits(ctx context.Context, h Hold, query func() error) (consistent bool, err error) {
	windows, spec := t.coordinator.windows, window.Spec{Kind: window.Read, Nodes: h.Nodes, Steady: true}
	w, err := t.openWindow(ctx, spec)
	if err != nil {
		return false, err
	}
	begun := windows.Now()
	overlaps, _ := w.Overlaps(h.Nodes)
	inTime, err := within(w, h.Limit, query)
	if err != nil || inTime && !overlaps {
		return true, err
	}
	// A commit may have got through. Opening another window collects the other proxies' latest counts.
	w, err = windows.Open(ctx, spec)
	if err != nil {
		return false, err
	}
	defer w.Close()
	// A procedure's commits are counted only when it ends.
	if _, repeating := w.Overlaps(h.Nodes); repeating && h.ReadsSingle {
		return false, nil
	}
	return !windows.CommittedSince(begun, h.Nodes), nil
}
