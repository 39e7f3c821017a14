package ddl

import (
	"cmp"
	"context"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/failpoint"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// The global variable that limits the rows which a move deals with in a second, and its default.
const (
	RateVariable = "shoal_move_rate"
	DefaultRate  = "1000000"
)

// lookEvery is how often a job shows its progress, and looks whether it has been cancelled.
const lookEvery = 250 * time.Millisecond

// gauge is the progress of a mover's pass.
type gauge struct {
	progress       jobs.Progress
	started, shown time.Time
	// written counts the rows that were copied since it was last shown.
	written int64
}

func (m *mover) rate() int {
	return int(min(max(number([]byte(cmp.Or(m.services.Catalog.Variables()[RateVariable], DefaultRate))), 1), 1<<30))
}

// start begins a pass over the rows of some flows.
func (m *mover) start(ctx context.Context, stage string, flows []*rowcopy.Flow) error {
	total, err := m.mirror.Estimate(ctx, flows)
	if err != nil {
		return err
	}
	if m.progress.Stage == copying && stage != copying {
		total = cmp.Or(m.progress.Done, total) // they have just been counted
	}
	m.progress, m.started = jobs.Progress{Stage: stage, Total: total}, time.Now()
	return m.show(ctx)
}

func (m *mover) count(ctx context.Context, rows, written int) error {
	m.progress.Done, m.written = m.progress.Done+int64(rows), m.written+int64(written)
	failpoint.Reach("move.step")
	if written == 0 && time.Since(m.shown) < lookEvery {
		return nil
	}
	return m.show(ctx)
}

func (m *mover) show(ctx context.Context) error {
	written := m.written
	m.progress.Spent, m.shown, m.written = time.Since(m.started), time.Now(), 0
	return jobs.ShowProgress(ctx, m.services.Catalog, m.stored.ID, m.progress, written)
}

var errCancelled = sqlerr.New(mysql.ER_QUERY_INTERRUPTED, "Query execution was interrupted: the job was cancelled")

// watchForCancelling ends a job's context if the job is cancelled.
func watchForCancelling(ctx context.Context, c *services.Services, id int64, cancel context.CancelCauseFunc) {
	for rowcopy.Sleep(ctx, lookEvery) == nil {
		if isCancelled(context.WithoutCancel(ctx), c, id) {
			cancel(errCancelled)
		}
	}
}

func isCancelled(ctx context.Context, c *services.Services, id int64) bool {
	state, _ := jobs.ReadState(ctx, c.Catalog, id) // without the home node no job gets far
	return state.Cancelled
}

// awaitMove sees a client's move through, and adds its outcome to the result.
func awaitMove(ctx context.Context, c *services.Services, j *job) (Result, error) {
	id := j.stored.ID
	go carry(context.Background(), c, id)
	state, err := awaitJob(ctx, c, id)
	if err != nil && j.plan.Reshaping != nil {
		// As in MySQL, an ALTER TABLE that is killed changes nothing, unless it is too late for that.
		const patience = time.Minute
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		if jobs.Cancel(ctx, c.Catalog, id) == nil {
			state, _ = awaitJob(ctx, c, id)
			if state.Phase == done {
				err = nil
			}
		}
	}
	if err != nil || state.Phase != done {
		return Result{}, cmp.Or(err, state.Failure, error(errCancelled))
	}
	if state.Failure != nil {
		j.warn(sqlerr.From(state.Failure).Message)
	}
	result := j.result
	if result.countsRows {
		result.OK.AffectedRows, result.OK.Info = state.RowsCopied, records(state.RowsCopied)
	}
	return result, nil
}

// awaitJob returns once a job has ended, on whichever proxy. It outlasts a restart of the home node.
func awaitJob(ctx context.Context, c *services.Services, id int64) (jobs.State, error) {
	for pause := 10 * time.Millisecond; ; pause = min(pause+pause/8, lookEvery) {
		state, err := jobs.ReadState(ctx, c.Catalog, id)
		if state.Ended || sqlerr.Is(err, mysql.ER_WRONG_ARGUMENTS) {
			return state, err
		}
		if err := rowcopy.Sleep(ctx, pause); err != nil {
			return state, err
		}
	}
}

// Cancel has a job undone, and returns when it has been. It fails if the job was too far on for that.
func Cancel(ctx context.Context, c *services.Services, id int64) error {
	state, err := jobs.ReadState(ctx, c.Catalog, id)
	if err != nil {
		return err
	}
	tooLate := func() bool { return state.Phase == finishing || state.Phase == cleaning || state.Phase == done }
	if !state.Ended && !tooLate() {
		if err := jobs.Cancel(ctx, c.Catalog, id); err != nil {
			return err
		}
		state, err = awaitJob(ctx, c, id)
		if err != nil {
			return err
		}
	}
	if tooLate() {
		return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "Job %d is past its cut-over, and cannot be cancelled", id)
	}
	return nil
}
