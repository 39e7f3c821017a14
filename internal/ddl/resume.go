package ddl

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// resumeEvery is how often a proxy looks for jobs that nobody is running.
const resumeEvery = time.Second

// Resume ends the jobs that were cut short, on whichever proxy, for as long as ctx lasts.
func Resume(ctx context.Context, c *services.Services) {
	var reported string
	for {
		err := resumeAll(ctx, c)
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
		case <-c.Member.NextExpulsion():
		case <-time.After(resumeEvery):
		}
	}
}

func resumeAll(ctx context.Context, c *services.Services) error {
	unfinished, err := jobs.ListUnfinished(ctx, c.Catalog)
	for _, stored := range unfinished {
		if isMoving(stored) && isUnattended(ctx, c, stored.ID) {
			go carry(ctx, c, stored.ID)
		}
	}
	if !slices.ContainsFunc(unfinished, func(stored *jobs.Job) bool { return !isMoving(stored) }) {
		return err
	}
	// A job that is running has the cluster's one change, so resuming waits and then finds nothing.
	refused, err := resumeJobs(ctx, c)
	for _, refusal := range refused {
		return refusal
	}
	return err
}

// resumeJobs ends the jobs that are not being moved. It passes over any that a node refuses, and returns why.
func resumeJobs(ctx context.Context, c *services.Services) (refused map[int64]error, err error) {
	refused = map[int64]error{}
	return refused, c.Locks.Change(ctx, func(change *mdl.Change) error {
		unfinished, err := jobs.Unfinished(ctx, change.Store())
		if err != nil {
			return err
		}
		for _, stored := range slices.DeleteFunc(unfinished, isMoving) {
			err := resume(ctx, c, change, stored)
			if err == nil {
				slog.Info("resumed a schema change", "job", stored.ID, "outcome", stored.Phase)
				continue
			}
			_ = jobs.NoteFailure(ctx, change.Change, stored, err) // the client and the log are told anyway
			cause := sqlerr.From(err)
			refused[stored.ID] = sqlerr.New(cause.Code,
				"Job %d in shoal.jobs must end before the schema can change again, and cannot yet: %s", stored.ID,
				cause.Message)
			if !isRefusal(cause) {
				return refused[stored.ID]
			}
		}
		return nil
	})
}

// revive returns a stored job, which has yet to be given a change and connections.
func revive(c *services.Services, snapshot *schema.Snapshot, stored *jobs.Job) (*job, error) {
	future := *snapshot
	future.Tables = maps.Clone(future.Tables)
	j := &job{services: c, snapshot: snapshot, future: &future, stored: stored}
	if err := json.Unmarshal(stored.Plan, &j.plan); err != nil {
		return nil, fmt.Errorf("the plan of job %d is damaged: %w", stored.ID, err)
	}
	j.Settings = j.plan.Settings
	return j, nil
}

func resume(ctx context.Context, c *services.Services, change *mdl.Change, stored *jobs.Job) error {
	j, err := revive(c, change.Snapshot(), stored)
	if err != nil {
		return err
	}
	j.change, j.Conns = change, c.Catalog.NewConns()
	defer j.Conns.Finish()
	return j.fenced(ctx, func() error {
		for _, name := range append(j.plan.Touched, j.stored.Closed...) {
			j.change.Touch(name)
		}
		return j.settle(ctx)
	})
}

// reservation is what an unfinished job keeps later ones from changing, and what those are told.
type reservation struct {
	names []schema.Name
	err   error
}

// reservations returns those of the unfinished jobs, or errUnfinished if one should be resumed first.
func reservations(
	ctx context.Context, c *services.Services, change *mdl.Change, refused map[int64]error,
) (list []reservation, err error) {
	unfinished, err := jobs.Unfinished(ctx, change.Store())
	for _, stored := range unfinished {
		j, err := revive(c, change.Snapshot(), stored)
		switch {
		case err != nil:
			return nil, err
		case isMoving(stored) && j.plan.Reshaping != nil:
			list = append(list, reservation{j.plan.Reshaping.Family, mdl.ErrBusy})
		case isMoving(stored):
			return nil, mdl.ErrBusy
		case refused[stored.ID] == nil:
			return nil, errUnfinished
		case len(stored.Closed)+len(j.plan.Touched) == 0:
			return nil, refused[stored.ID] // nothing says what it is about
		default:
			list = append(list, reservation{slices.Concat(stored.Closed, j.plan.Touched), refused[stored.ID]})
		}
	}
	return list, err
}

// requireFree fails if an earlier job has reserved one of some tables or databases. The zero name means all.
func (j *job) requireFree(names ...schema.Name) error {
	overlap := func(a, b schema.Name) bool {
		a, b = j.snapshot.Fold(a), j.snapshot.Fold(b)
		return a == schema.Name{} || a.Database == b.Database && (a.Table == "" || b.Table == "" || a.Table == b.Table)
	}
	for _, r := range j.reserved {
		for _, name := range names {
			if slices.ContainsFunc(r.names, func(reserved schema.Name) bool { return overlap(name, reserved) }) {
				return r.err
			}
		}
	}
	return nil
}
