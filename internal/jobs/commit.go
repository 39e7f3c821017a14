package jobs

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/sequence"
)

// Commit ends the preparations, and finishes the job with steps, which run before those that the plan already has. If
// there is a decision, the metadata store runs it first, and the job is undone if that node refuses it.
func (j *Job) Commit(ctx context.Context, decision *Step, steps ...Step) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	j.Plan.Decision, j.Plan.Steps = decision, slices.Concat(steps, j.Plan.Steps)
	if decision != nil {
		if err := j.enter(ctx, Deciding); err != nil {
			return err
		}
		if err := j.decide(ctx); err != nil {
			return err
		}
	}
	ctx = context.WithoutCancel(ctx)
	if err := j.enter(ctx, Finishing); err != nil {
		return err
	}
	return j.finish(ctx)
}

func (j *Job) decide(ctx context.Context) error {
	decision := j.Plan.Decision
	if decision.Watch != nil {
		return j.Forward(ctx, decision.SQL)
	}
	// Nothing would show afterwards whether this statement has run, so it must not be interrupted.
	err := j.Forward(context.WithoutCancel(ctx), decision.SQL)
	if IsRefusal(err) {
		j.record.Phase = Preparing
	}
	return err
}

func (j *Job) finish(ctx context.Context) error {
	if err := j.RunSteps(ctx, j.Plan.Steps); err != nil {
		return err
	}
	return j.storeOutcome(ctx)
}

// storeOutcome changes the catalog, once all steps have run.
func (j *Job) storeOutcome(ctx context.Context) error {
	if err := j.Log(ctx); err != nil {
		return err
	}
	for _, counter := range j.Plan.Counters {
		if err := j.storeCounter(ctx, counter); err != nil {
			return err
		}
	}
	if j.Plan.IsMove() {
		return j.Advance(ctx, Cleaning, j.Plan.Edits...)
	}
	return j.End(ctx, Done, j.Plan.Edits...)
}

func (j *Job) storeCounter(ctx context.Context, c Counter) error {
	if c.Next == 0 {
		return sequence.Drop(ctx, j.Change.Change, c.Name)
	}
	return sequence.Set(ctx, j.Change.Change, c.Name, c.Next)
}

// finishOrUndo takes an interrupted job to its end, or to the next phase of its move.
func (j *Job) finishOrUndo(ctx context.Context) error {
	// A proxy that lost the DDL lock while it was stalled fails here, before it can disturb its successor.
	if err := j.save(ctx); err != nil {
		return err
	}
	if j.Phase() == Deciding {
		if err := j.learnDecision(ctx); err != nil {
			return err
		}
	}
	switch {
	case j.Phase().IsMoving():
		return nil
	case j.Phase() == Finishing:
		return j.finish(ctx)
	}
	if err := j.RunSteps(ctx, j.Plan.Undo); err != nil {
		return err
	}
	return j.End(ctx, Undone)
}

// learnDecision stores the job as finishing if the metadata store has accepted the decision. Otherwise the job goes
// back to the phase before.
func (j *Job) learnDecision(ctx context.Context) error {
	switch accepted, err := j.wasAccepted(ctx); {
	case err != nil:
		return err
	case accepted:
		return j.enter(ctx, Finishing)
	case j.Plan.Fallback != nil:
		return j.fallBack(ctx)
	}
	return j.enter(ctx, Preparing)
}

// wasAccepted looks at what the decision watches. One that watches nothing is idempotent, and is sent again.
func (j *Job) wasAccepted(ctx context.Context) (bool, error) {
	if j.Plan.Decision.Watch != nil {
		due, err := j.Nodes.dueOn(ctx, *j.Plan.Decision)
		return len(due) == 0, err
	}
	err := j.decide(ctx)
	if IsRefusal(err) {
		return false, nil
	}
	return true, err
}
