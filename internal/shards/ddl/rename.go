package ddl

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

type renaming struct{ from, to schema.Name }

func (j *job) renameTables(ctx context.Context, i int) error {
	var steps []renaming
	for more := true; more; more = j.Is(i-1, ",") {
		from, _, next, err := j.target(ctx, i)
		if err != nil {
			return err
		}
		if !j.Is(next, "TO") {
			return j.SyntaxError(next)
		}
		to, _, next, err := j.target(ctx, next+1)
		if err != nil {
			return err
		}
		steps, i = append(steps, renaming{from, to}), next+1
	}
	return j.rename(ctx, steps)
}

// rename runs a statement that does nothing but these steps. The catalog learns the new names first
// and forgets the old ones last, so that it is right whenever the home node renames.
func (j *job) rename(ctx context.Context, steps []renaming) error {
	var names []schema.Name
	var back []string
	before, after := make(map[schema.Name]*schema.Table), make(map[schema.Name]*schema.Table)
	for _, step := range steps {
		from, to := j.snapshot.Fold(step.from), j.snapshot.Fold(step.to)
		for _, name := range []schema.Name{from, to} {
			if slices.Contains(names, name) {
				continue
			}
			table, err := j.change.Find(ctx, name)
			if err = errors.Join(err, j.change.Exclude(ctx, name)); err != nil {
				return err
			}
			names, before[name], after[name] = append(names, name), table, table
		}
		if after[from] == nil || after[to] != nil {
			return j.onHome(ctx, string(j.SQL)) // for its error, unless ALTER TABLE keeps the name
		}
		after[from], after[to] = nil, after[from]
		back = slices.Insert(back, 0, j.QuoteTable(step.to)+" TO "+j.QuoteTable(step.from))
	}
	for _, name := range names {
		if was, will := before[name], after[name]; was != nil && will != nil && Clause(was) != Clause(will) {
			return sqlerr.Unsupported("giving the name %s to a table of another placement in one RENAME: use two statements", name)
		}
	}
	return errors.Join(j.renameOnNodes(ctx, before, after, "RENAME TABLE "+strings.Join(back, ", ")), j.sweep(ctx, names...))
}

func (j *job) renameOnNodes(ctx context.Context, before, after map[schema.Name]*schema.Table, back string) error {
	tolerated := absent
	for name, table := range after {
		if table == nil {
			continue
		}
		if table.Placement != schema.Single {
			tolerated = nil
		}
		if before[name] != nil {
			continue
		}
		renamed := *table
		renamed.Name = name
		if err := j.checkWaitingChildren(ctx, &renamed); err != nil {
			return err
		}
		if err := j.change.Place(ctx, name, table); err != nil {
			return err
		}
	}
	if err := j.onHome(ctx, string(j.SQL)); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if done, err := j.on(ctx, j.others(), string(j.SQL), tolerated...); err != nil {
		return j.undo(ctx, err, done, back)
	}
	for name, table := range after {
		if table == nil {
			continue
		}
		if err := j.change.SetStatistics(ctx, name, table); err != nil {
			return err
		}
	}
	return nil
}
