package ddl

import (
	"context"
	"errors"
	"slices"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// TakeOver guards the triggers and events that the home node can no longer run by itself.
func TakeOver(ctx context.Context, s *services.Services) error {
	conns := s.Nodes.NewConns()
	defer conns.Close()
	conns.Use(jobs.OwnSettings)
	return takeOver(ctx, s, Request{
		Conns: conns, Settings: jobs.OwnSettings, Input: syntax.Input{Text: new(lex.Text)},
	}, nil)
}

// afterTakeovers runs a schema change, and repeats it after each takeover that it asks for.
func afterTakeovers(ctx context.Context, s *services.Services, request Request, change func() error) error {
	const attempts = 3 // more than one is needed only if others define programs meanwhile
	err := change()
	for range attempts {
		wanted, ok := errors.AsType[*programs.Takeover](err)
		if !ok {
			break
		}
		err = takeOver(ctx, s, request, wanted)
		if err == nil {
			err = change()
		}
	}
	return err
}

// takeOver guards some triggers and events in a job of its own. With nil, it guards those that need it now.
func takeOver(ctx context.Context, s *services.Services, request Request, wanted *programs.Takeover) error {
	request.Shown = "Take over triggers and events from the home node"
	_, err := runJob(ctx, s, request, func(ctx context.Context, j *jobs.Job) error {
		inventory, err := programs.Read(ctx, j.Nodes, j.Snapshot)
		t := wanted
		if t == nil && err == nil {
			t, err = inventory.Unguarded(ctx, j.Nodes.Conns)
		}
		if err != nil || t.IsEmpty() {
			return err
		}
		steps, err := takeoverSteps(ctx, j, inventory, t)
		if err != nil {
			return err
		}
		j.Touch(slices.Concat(t.Tables, t.Events)...)
		return j.Commit(ctx, nil, steps...)
	})
	return err
}

func takeoverSteps(
	ctx context.Context, j *jobs.Job, inventory *programs.Inventory, t *programs.Takeover,
) (steps []jobs.Step, err error) {
	if len(t.Tables) > 0 {
		if err := j.RequireFree(t.Tables...); err != nil {
			return nil, err
		}
		if err := tabledef.LockExclusive(ctx, j, t.Tables...); err != nil {
			return nil, err
		}
	}
	for _, table := range t.Tables {
		drop, create, err := inventory.TriggerSteps(ctx, j, table, table, table, true)
		if err != nil {
			return nil, err
		}
		steps = slices.Concat(steps, drop, create)
	}
	for _, event := range t.Events {
		more, err := inventory.EventSteps(ctx, j, event)
		if err != nil {
			return nil, err
		}
		steps = append(steps, more...)
	}
	return steps, nil
}
