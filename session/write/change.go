package write

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/sqlparse/bind"
)

// planChange plans the query that finds the rows of an UPDATE or DELETE.
func (w *writer) planChange(p *planner.Plan) (source, error) {
	// The statement's tokens alone do not tell which of its joined tables it changes.
	w.FunctionsReadTarget = w.FunctionsReadTarget &&
		slices.ContainsFunc(p.Snapshot.WithCascades(p.Bound.Write.Tables...), func(t *schema.Table) bool {
			return t.HasTriggers || t.GuardedTriggers ||
				slices.Contains(w.c.Programs.ReadByFunctions, p.Snapshot.Fold(t.Name))
		})
	where := w.Text.Find(0, "WHERE")
	seesChanges := w.FunctionsReadTarget && where >= 0 && w.c.Programs.NeedsInterpreter(w.Text, w.Text.From(where))
	s, err := w.planAs(&w.c, planner.Source{LocksGaps: w.LocksGaps, SeesChanges: seesChanges})
	if err != nil || !seesChanges || s.plan.Logical.Plan.Props().AtMostOneRow() {
		return s, err
	}
	switch testing := s.plan.Bound.Testing; {
	case testing == bind.BeforeChanges:
	case testing == bind.BetweenChanges && len(s.plan.Targets) <= 1: // a join with a subquery might read ahead
		s.oneLane = true
	default:
		return s, sqlerr.Unsupported("a stored function that reads the table being written, in a WHERE beside a " +
			"join, a subquery or an index that MySQL may sort by or change")
	}
	return s, nil
}

// change changes the rows that a source finds. If that has one lane, each is changed before the next is tested.
func (w *writer) change(s source) (total dml.Result, err error) {
	changing, plan := w.Writer, s.plan.Change
	changing.Text, changing.Snapshot = s.c.Input(), s.plan.Snapshot
	if !s.oneLane {
		return changing.Change(w.c.Ctx, plan, func(_ context.Context, emit func([]types.Value) error) error {
			return w.read(s, plan.Ignore, emit)
		})
	}
	// A change of no rows gives the warnings about the text, and the reply if nothing matches.
	total, err = changing.Change(w.c.Ctx, plan, func(context.Context, func([]types.Value) error) error { return nil })
	if err != nil {
		return total, err
	}
	err = w.read(s, plan.Ignore, func(row []types.Value) error {
		defer s.c.AsEngine()
		w.c.AsClient()
		one, err := changing.Change(w.c.Ctx, plan, func(_ context.Context, emit func([]types.Value) error) error {
			return emit(row)
		})
		warnings := slices.DeleteFunc(one.Warnings, dml.IsAboutText)
		one.OK.Warnings -= uint16(len(one.Warnings) - len(warnings))
		dml.Add(&total.OK, one.OK)
		if len(total.Warnings) < w.MaxWarnings {
			total.Warnings = append(total.Warnings, warnings...)
		}
		return err
	})
	total.SetWarningCount(uint64(total.OK.Warnings))
	return total, err
}
