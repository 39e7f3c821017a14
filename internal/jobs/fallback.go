package jobs

import (
	"context"
	"encoding/json"
	"slices"
)

// Decision is how a move commits if its copies are right only while its connections hold their locks.
type Decision struct {
	// Step makes the originals unusable. It must watch a table.
	Step Step
	// Lead runs before it, and Revert takes that back.
	Lead, Revert []Step
}

// Fallback takes a move back to [Copying], if it is interrupted before its decision has run.
type Fallback struct {
	Steps []Step `json:",omitempty"`
	// Plan is the move's [Plan] as it was stored before the cut-over.
	Plan json.RawMessage
}

// CommitOrFallBack is like [Job.Commit] for a move, which an interruption before the decision sends back to copying.
func (j *Job) CommitOrFallBack(ctx context.Context, d Decision, steps ...Step) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx = context.WithoutCancel(ctx)
	j.Plan.Fallback = &Fallback{Steps: d.Revert, Plan: j.record.Plan}
	j.Plan.Decision = &d.Step
	j.Plan.Steps = slices.Concat(steps, j.Plan.Steps)
	if err := j.enter(ctx, Deciding); err != nil {
		return err
	}
	if err := j.RunSteps(ctx, append(slices.Clip(d.Lead), d.Step)); err != nil {
		return err
	}
	if err := j.enter(ctx, Finishing); err != nil {
		return err
	}
	return j.finish(ctx)
}

func (j *Job) fallBack(ctx context.Context) (err error) {
	if err := j.RunSteps(ctx, j.Plan.Fallback.Steps); err != nil {
		return err
	}
	j.record.Plan = j.Plan.Fallback.Plan
	if j.Plan, err = j.record.decodePlan(); err != nil {
		return err
	}
	return j.Advance(ctx, Copying)
}
