package ddl

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/failpoint"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// The phases of a job.
const (
	preparing = "preparing" // an interruption undoes the job
	deciding  = "deciding"  // the home node has been given the decision
	finishing = "finishing" // past the point of no return
	copying   = "copying"   // a mover is at it, or will go on with it
	cleaning  = "cleaning"  // a move is past its cut-over
	undoing   = "undoing"   // a move has failed or was cancelled
	done      = "done"
	undone    = "undone"
)

// job is a request being carried out. One that was resumed has only the request's connections and settings.
type job struct {
	Request
	services *services.Services
	change   *mdl.Change
	// snapshot is the catalog before the job, and future is what the job will make of it.
	snapshot, future *schema.Snapshot
	// spreads says that the future has a new view, or table on several nodes, which a program might name.
	spreads bool
	stored  *jobs.Job
	plan    plan
	result  Result
	// reserved is what earlier jobs that have not ended keep this one from.
	reserved []reservation
	// begun is called when the job gets its id, if it is set.
	begun func()
}

func newJob(c *services.Services, change *mdl.Change, request Request) *job {
	future := *change.Snapshot()
	future.Tables = maps.Clone(future.Tables)
	text := types.Transcode(request.SQL, request.Charsets.Client, types.Utf8mb4Default)
	return &job{
		Request: request, services: c, change: change, snapshot: change.Snapshot(), future: &future,
		stored: &jobs.Job{Statement: cmp.Or(request.Shown, string(text)), Phase: preparing},
		plan:   plan{Version: request.Mode.Version},
	}
}

// run does the work, and leaves the job ended if the nodes allow it.
func (j *job) run(ctx context.Context, work func(context.Context, *job) error) error {
	working, cancel := context.WithCancelCause(ctx)
	j.begun = func() { go watchForCancelling(working, j.services, j.stored.ID, cancel) }
	err := j.fenced(working, func() error { return work(working, j) })
	cancel(nil)
	if err == nil || j.stored.ID == 0 {
		return err
	}
	// The client's connections may be lost, or still busy with a statement that the fence must end.
	ctx = context.WithoutCancel(ctx)
	j.Conns = j.services.Catalog.NewConns()
	defer j.Conns.Finish()
	unsettled := jobs.NoteFailure(ctx, j.change.Change, j.stored, err)
	if unsettled == nil {
		unsettled = j.fenced(ctx, func() error { return j.settle(ctx) })
	}
	switch {
	case unsettled != nil:
		fate := map[string]string{preparing: "undo", deciding: "finish or undo", finishing: "finish"}[j.stored.Phase]
		cause := sqlerr.From(err)
		return sqlerr.New(cause.Code, "%s. Shoal will %s the statement as soon as it can: see job %d in shoal.jobs",
			cause.Message, fate, j.stored.ID)
	case j.stored.Phase == done || isMoving(j.stored):
		return nil
	}
	return err
}

// save stores the job as it stands, giving it an id the first time.
func (j *job) save(ctx context.Context) (err error) {
	isNew := j.stored.ID == 0
	j.plan.Settings = j.Settings
	j.stored.Plan, err = json.Marshal(j.plan)
	if err == nil {
		err = jobs.Save(context.WithoutCancel(ctx), j.change.Change, j.stored)
	}
	if isNew && err == nil {
		j.begun()
	}
	failpoint.Reach("ddl.step")
	return err
}

// handOver leaves a job that is a move to whichever proxy takes it up.
func (j *job) handOver(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	j.stored.Phase = copying
	return j.save(ctx)
}

// advance takes a move to another phase, and makes edits with that.
func (j *job) advance(ctx context.Context, phase string, edits []catalog.Edit) (err error) {
	next := *j.stored
	next.Phase, next.Closed, j.plan.Advanced = phase, nil, time.Now()
	next.Plan, err = json.Marshal(j.plan)
	if err == nil {
		err = jobs.Advance(context.WithoutCancel(ctx), j.change.Change, &next, edits)
	}
	if err == nil {
		*j.stored = next
	}
	failpoint.Reach("move.step")
	return err
}

func (j *job) warn(message string) {
	j.result.OK.Warnings++
	j.result.Warnings = append(j.result.Warnings, sqlerr.Warning{
		Level: "Warning", Code: mysql.ER_UNKNOWN_ERROR, Message: message,
	})
}

// begin gives the job its id, from which its scratch objects take their names.
func (j *job) begin(ctx context.Context) error {
	if j.stored.ID != 0 {
		return nil
	}
	return j.save(ctx)
}

// undoWith stores how to take back something that the job is about to do.
func (j *job) undoWith(ctx context.Context, steps ...step) error {
	j.plan.Undo = append(steps, j.plan.Undo...)
	return j.save(ctx)
}

// exclude keeps everyone from tables and from those that foreign keys tie to them, until the job has
// ended. That holds even if this proxy dies.
func (j *job) exclude(ctx context.Context, names ...schema.Name) error {
	names, err := j.withRelatives(ctx, names...)
	if err == nil {
		err = j.change.LockExclusive(ctx, names...)
	}
	if err == nil {
		j.stored.Closed = append(j.stored.Closed, names...)
	}
	return err
}

// record says what a name will stand for once the job is done: a table, or nothing.
func (j *job) record(name schema.Name, table *schema.Table) {
	j.touch(name)
	j.plan.Edits = append(j.plan.Edits, j.change.Record(name, table)...)
	j.foresee(name, table)
}

func (j *job) foresee(name schema.Name, table *schema.Table) {
	j.spreads = j.spreads || table != nil && (table.Placement != schema.Single || table.View != "")
	delete(j.future.Tables, j.future.Fold(name))
	if table != nil {
		named := *table
		named.Name = name
		j.future.Tables[j.future.Fold(name)] = &named
	}
}

func (j *job) touch(names ...schema.Name) {
	for _, name := range names {
		j.change.Touch(name)
	}
	j.plan.Touched = append(j.plan.Touched, names...)
}

// commit ends the preparations. If there is a decision, the home node's verdict on it says whether the
// steps run or the job is undone.
func (j *job) commit(ctx context.Context, decision *step, steps ...step) error {
	if err := j.vetPrograms(ctx); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	j.plan.Decision, j.plan.Steps = decision, slices.Concat(steps, j.plan.Steps)
	if decision != nil {
		j.stored.Phase = deciding
		if err := j.save(ctx); err != nil {
			return err
		}
		if err := j.decide(ctx); err != nil {
			return err
		}
	}
	ctx = context.WithoutCancel(ctx)
	j.stored.Phase = finishing
	if err := j.save(ctx); err != nil {
		return err
	}
	return j.finish(ctx)
}

func (j *job) decide(ctx context.Context) error {
	decision := j.plan.Decision
	if decision.Watch != nil {
		return j.onHome(ctx, string(decision.SQL))
	}
	// Nothing shows whether such a statement has run, so it must not be cut short.
	err := j.onHome(context.WithoutCancel(ctx), string(decision.SQL))
	if isRefusal(err) {
		j.stored.Phase = preparing
	}
	return err
}

// settle takes an interrupted job to its end.
func (j *job) settle(ctx context.Context) error {
	// A proxy that was replaced while it stood still fails here, before it can disturb its successor's work.
	if err := j.save(ctx); err != nil {
		return err
	}
	if isMoving(j.stored) {
		return nil
	} else if j.stored.Phase == deciding {
		taken, err := j.wasTaken(ctx)
		if err != nil {
			return err
		}
		j.stored.Phase = preparing
		if taken {
			j.stored.Phase = finishing
		}
		if err := j.save(ctx); err != nil {
			return err
		}
	}
	if j.stored.Phase == finishing {
		return j.finish(ctx)
	}
	if err := j.take(ctx, j.plan.Undo); err != nil {
		return err
	}
	return j.end(ctx, undone, nil)
}

// wasTaken reports whether the home node has accepted the decision, putting it again if that cannot be seen.
func (j *job) wasTaken(ctx context.Context) (bool, error) {
	if j.plan.Decision.Watch != nil {
		due, err := j.dueOn(ctx, *j.plan.Decision)
		return len(due) == 0, err
	}
	err := j.decide(ctx)
	if isRefusal(err) {
		return false, nil
	}
	return true, err
}

func (j *job) finish(ctx context.Context) error {
	if err := j.take(ctx, j.plan.Steps); err != nil {
		return err
	}
	for _, counter := range j.plan.Counters {
		if err := counter.store(ctx, j.change); err != nil {
			return err
		}
	}
	if j.plan.course() != nil {
		return j.advance(ctx, cleaning, j.plan.Edits)
	}
	return j.end(ctx, done, j.plan.Edits)
}

func (j *job) end(ctx context.Context, phase string, edits []catalog.Edit) error {
	ended := *j.stored
	ended.Phase = phase
	if phase == done && j.plan.course() != nil {
		edits = append([]catalog.Edit{jobs.ForgetFailure(j.stored)}, edits...)
	}
	err := jobs.End(ctx, j.change.Change, &ended, edits)
	if err == nil {
		*j.stored = ended
	}
	failpoint.Reach("ddl.step")
	return err
}
