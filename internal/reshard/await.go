package reshard

import (
	"cmp"
	"context"
	"time"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// undoTimeout is how long the client of a killed ALTER TABLE waits for it to be undone.
const undoTimeout = time.Minute

// Await starts a move that has been handed over, waits until it has ended on whichever proxy, and completes the job's
// result. If ctx ends first, a repartition is cancelled, and any other move goes on.
func Await(ctx context.Context, j *jobs.Job) error {
	go run(context.Background(), j.Services, j.ID())
	state, err := jobs.Await(ctx, j.Services.Catalog, j.ID())
	if err != nil && j.Plan.Repartition != nil {
		// As in MySQL, an ALTER TABLE that is killed changes nothing, unless it is too late for that.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
		defer cancel()
		state, _ = jobs.CancelAndAwait(ctx, j.Services.Catalog, j.ID()) // the client is told of the first error
		if state.Phase == jobs.Done {
			err = nil
		}
	}
	if err != nil || state.Phase != jobs.Done {
		return cmp.Or(err, state.Failure, error(jobs.ErrCancelled))
	}
	if j.Result.CountsCopiedRows {
		_ = j.LoadWarnings(context.WithoutCancel(ctx)) // the change has been made, so the client must not get an error
		ok := &j.Result.OK
		ok.AffectedRows, ok.Info = state.RowsCopied, jobs.RecordsInfo(state.RowsCopied, ok.Warnings)
	}
	if state.Failure != nil {
		j.Result.Warn(sqlerr.From(state.Failure).Message)
	}
	return nil
}
