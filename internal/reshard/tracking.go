package reshard

import (
	"context"
	"errors"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/rebuild"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// This file builds and drops the index by which a move finds the rows of a table without a key.

// tracking returns nil if the move needs no such index.
func (p repartition) tracking() *rowcopy.Tracking {
	if p.Alteration == nil {
		return nil
	}
	return p.Alteration.Conversion.Tracking
}

// planUntracking has the index dropped from the old table if the job is undone. Otherwise it goes with that table.
func planUntracking(ctx context.Context, r *rebuild.Rebuild, c *rowcopy.Conversion) error {
	if c == nil || c.Tracking == nil || c.Tracking.Columns == nil {
		return nil
	}
	drop := jobs.OwnStep(rowcopy.Holders(r.Job.Snapshot, r.Old), c.Tracking.DropSQL(r.Old.Name))
	drop.InTurn, drop.Tolerates = true, []uint16{mysql.ER_CANT_DROP_FIELD_OR_KEY}
	return r.Job.UndoWith(ctx, drop.While(r.Old.Name))
}

// track builds the index where an earlier mover has not. Clients go on writing meanwhile.
func (p repartition) track(ctx context.Context, m *mover, r *rebuild.Rebuild) error {
	t := p.tracking()
	if t == nil {
		return nil
	}
	var steps []jobs.Step
	if t.CopyColumns != nil {
		steps = append(steps, jobs.OwnStep(m.job.Nodes.All(), t.AddSQL(r.New, t.CopyColumns)))
	}
	if t.Columns != nil {
		if err := m.awaitLongTransactions(ctx, p.LockTimeout); err != nil {
			return err
		}
		steps = append(steps, jobs.OwnStep(rowcopy.Holders(r.Job.Snapshot, r.Old), t.AddSQL(r.Old, t.Columns)))
	}
	for i := range steps {
		steps[i].InTurn, steps[i].Tolerates = true, []uint16{mysql.ER_DUP_KEYNAME}
	}
	err := m.job.RunSteps(ctx, steps)
	if err != nil && ctx.Err() == nil && isPermanent(err) {
		return sqlerr.Unsupported("moving the rows of %s while clients write, since it has no key and cannot get "+
			"an index: %s", p.Table.Table, sqlerr.From(err).Message)
	}
	return err
}

// awaitLongTransactions returns once the transactions on the move's tables end quickly. On a node, a statement that
// waits for a transaction holds up all later ones. A limit of 0 is none.
func (m *mover) awaitLongTransactions(ctx context.Context, limit time.Duration) error {
	start := time.Now()
	return poll.Until(ctx, poll.Every(firstRest), func() (bool, error) {
		err := m.services.Locks.ProbePause(ctx, longestGrace, m.pausedTables()...)
		switch {
		case !errors.Is(err, mdl.ErrPauseTimeout):
			return err == nil, err
		case limit > 0 && time.Since(start) > limit:
			return false, errCutOverTimeout
		}
		return false, nil
	})
}
