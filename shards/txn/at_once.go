package txn

import (
	"context"
	"maps"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// Two writes that lock their nodes in the same order cannot deadlock unless they could on one MySQL, but they take a
// trip for each node. Two that go to all nodes at once can deadlock, and a node cannot be told not to wait for the
// locks of a write. So a write goes to all at once only if it can give up all its locks and start again. It does that
// as soon as the deadlock detector sees it on a cycle, which is usually before any victim is chosen. If its proxy is
// late, the victim may be a write that has kept to the order, so that starts again too.

// contendedTime is how long the writers of a table keep to the order after one has had to start again.
const contendedTime = 10 * time.Second

// LockAtOnce runs a write or a locking read of a table, and tells it whether it may lock rows on all its nodes at once.
// It must have no effects outside the transaction, since it may be called again.
func (t *Tx) LockAtOnce(ctx context.Context, table schema.Name, write func(context.Context, bool) error) error {
	if t.HasBranches() {
		return write(ctx, false)
	}
	atOnce := !t.coordinator.isContended(table)
	for range maxRestarts {
		attempt, cancel := context.WithCancelCause(ctx)
		t.attempt.Store(&restartable{cancel, atOnce})
		err := write(attempt, atOnce)
		t.attempt.Store(nil)
		backedOff := attempt.Err() != nil
		cancel(nil)
		if !sqlerr.Is(err, mysql.ER_LOCK_DEADLOCK) || ctx.Err() != nil || !atOnce && !backedOff {
			return err
		}
		if atOnce {
			t.coordinator.markContended(table)
		}
		atOnce = false
		if t.open {
			t.Restart()
		}
	}
	return write(ctx, false)
}

// maxRestarts keeps a write from starting again for ever.
const maxRestarts = 3

// restartable is an attempt of [Tx.LockAtOnce].
type restartable struct {
	// backOff makes it start again.
	backOff context.CancelCauseFunc
	atOnce  bool
}

func (r *restartable) isAtOnce() bool { return r != nil && r.atOnce }

// HasBranches reports whether the transaction has used a node.
func (t *Tx) HasBranches() bool { return len(t.branches) > 0 }

func (c *Coordinator) isContended(table schema.Name) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	until, listed := c.contended[table]
	return listed && time.Now().Before(until)
}

func (c *Coordinator) markContended(table schema.Name) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(c.contended, func(_ schema.Name, until time.Time) bool { return until.Before(now) })
	c.contended[table] = now.Add(contendedTime)
}
