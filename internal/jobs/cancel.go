package jobs

import (
	"context"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// ErrCancelled is the failure of a job that was cancelled.
var ErrCancelled = sqlerr.New(mysql.ER_QUERY_INTERRUPTED, "Query execution was interrupted: the job was cancelled")

// Cancel has a job undone, and returns when it has been. It fails if the job has committed.
func Cancel(ctx context.Context, c *catalog.Catalog, id int64) error {
	state, err := readState(ctx, c, id)
	if err == nil && !state.Ended && !state.Phase.IsCommitted() {
		state, err = CancelAndAwait(ctx, c, id)
	}
	if err == nil && state.Phase.IsCommitted() {
		return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "Job %d is past its cut-over, and cannot be cancelled", id)
	}
	return err
}

// CancelAndAwait asks the proxy that runs a job to undo it, and returns how the job ends, which may still be as done.
func CancelAndAwait(ctx context.Context, c *catalog.Catalog, id int64) (State, error) {
	if err := exec(ctx, c, progressSQL(id, "cancelled = TRUE")); err != nil {
		return State{}, err
	}
	return Await(ctx, c, id)
}

// IsCancelled reports whether someone has asked for a job to be undone.
func IsCancelled(ctx context.Context, c *catalog.Catalog, id int64) bool {
	state, _ := readState(ctx, c, id) // without the metadata store the job fails by itself
	return state.Cancelled
}

// WatchForCancel calls cancel with [ErrCancelled] if a job is cancelled before ctx ends. It waits before its first
// check, so a short job costs no query.
func WatchForCancel(ctx context.Context, c *catalog.Catalog, id int64, cancel context.CancelCauseFunc) {
	for ticks := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if IsCancelled(context.WithoutCancel(ctx), c, id) {
			cancel(ErrCancelled)
		}
	}
}
