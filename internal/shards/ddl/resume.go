package ddl

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// resumeEvery is how often a proxy looks for jobs that nobody is running.
const resumeEvery = time.Second

// Resume ends the jobs that were cut short, on whichever proxy, for as long as ctx lasts.
func Resume(ctx context.Context, c *catalog.Catalog) {
	var reported string
	for {
		// A job that is running has the cluster's one change, so resuming waits and then finds nothing.
		unfinished, err := c.HasUnfinishedJobs(ctx)
		if unfinished {
			err = resumeJobs(ctx, c)
		}
		if err == nil {
			err = dropAbandonedFillings(ctx, c)
		}
		if err != nil && ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			slog.Warn("cannot resume schema changes yet", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-c.ProxyLost():
		case <-time.After(resumeEvery):
		}
	}
}

func resumeJobs(ctx context.Context, c *catalog.Catalog) error {
	return c.Change(ctx, func(change *catalog.Change) error {
		jobs, err := change.UnfinishedJobs(ctx)
		if err != nil {
			return err
		}
		for _, stored := range jobs {
			j := &job{catalog: c, change: change, snapshot: change.Snapshot(), stored: stored}
			if err := j.resume(ctx); err != nil {
				_ = change.NoteFailure(ctx, stored, err) // the client and the log are told anyway
				cause := sqlerr.From(err)
				return sqlerr.New(cause.Code, "Job %d in shoal.jobs must end before the schema can change again, and cannot yet: %s",
					stored.ID, cause.Message)
			}
			slog.Info("resumed a schema change", "job", stored.ID, "outcome", stored.Phase)
		}
		return nil
	})
}

func (j *job) resume(ctx context.Context) error {
	if err := json.Unmarshal(j.stored.Plan, &j.plan); err != nil {
		return fmt.Errorf("its plan is damaged: %w", err)
	}
	j.Conns, j.Settings = j.catalog.NewConns(), j.plan.Settings
	defer j.Conns.Finish()
	return j.fenced(ctx, func() error {
		for _, name := range append(j.plan.Touched, j.stored.Closed...) {
			j.change.Touch(name)
		}
		return j.settle(ctx)
	})
}
