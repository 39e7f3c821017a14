package proxy

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-sql/shoal/internal/wire"
)

// watchInterval is half the time that a statement may outlive its client.
const watchInterval = 20 * time.Millisecond

// watcher kills the session of a client that disconnects while its command runs. It polls a socket only if the same
// command was running at its last visit, and visits only clients that were active lately. So quick commands and idle
// clients cost almost nothing.
type watcher struct {
	active sync.Map // a set of *client
}

// activity is a client as the watcher sees it.
type activity struct {
	// step counts the starts and ends of commands, so it is odd while one runs.
	step    atomic.Uint64
	watched atomic.Bool
	// seen is the step at the watcher's last visit.
	seen uint64
}

func (a *activity) busy() bool { return a.step.Load()%2 == 1 }

// begin notes the start of a command.
func (w *watcher) begin(c *client) {
	c.step.Add(1)
	w.add(c)
}

func (w *watcher) add(c *client) {
	if !c.watched.Load() && c.watched.CompareAndSwap(false, true) {
		w.active.Store(c, nil)
	}
}

func (w *watcher) run(ctx context.Context) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for key := range w.active.Range {
			w.visit(key.(*client))
		}
	}
}

func (w *watcher) visit(c *client) {
	switch step := c.step.Load(); {
	case step != c.seen:
		c.seen = step
	case step%2 == 0:
		w.active.Delete(c)
		// A command that began just now may have found the client still watched.
		c.watched.Store(false)
		if c.step.Load() != step {
			w.add(c)
		}
	case wire.HungUp(c.socket):
		if s := c.session.Load(); s != nil {
			s.Kill()
		}
	}
}
