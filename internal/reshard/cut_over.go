package reshard

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/failpoint"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/tabledef"
)

// The limits of the parts of a pause. Together they keep a client waiting for less than two seconds.
const (
	// firstGrace is the time that open transactions get to end. It grows with each attempt, up to longestGrace.
	firstGrace, longestGrace = 400 * time.Millisecond, time.Second
	// finalCatchUpLimit is the time for copying the last changes.
	finalCatchUpLimit = 400 * time.Millisecond
	// directUserLimit is the time that someone who uses a node directly gets to let go of a table.
	directUserLimit = 200 * time.Millisecond
)

// maxDirtyAttempts is how many attempts may fail for a wholly dirty table, before its writers are blocked.
const maxDirtyAttempts = 3

var errCutOverTimeout = sqlerr.New(mysql.ER_LOCK_WAIT_TIMEOUT,
	"Lock wait timeout exceeded; a transaction stayed in the way of the cut-over")

// cutOverAttempts is the attempts of one mover to make clients use the copies.
//
// Invariant: the catalog changes only while no open or prepared transaction has used the paused tables, and every
// change that was committed to an original is in its copy. The pause lasts until every proxy has loaded the new
// catalog, so no write is lost. An attempt that cannot get there in time changes nothing.
type cutOverAttempts struct {
	mover *mover
	// number is that of the present attempt.
	number    int
	transfers []*rowcopy.Transfer
	// blocking has the transfers that are still to be copied, with their writers blocked.
	blocking []*rowcopy.Transfer
	// dirtyAttempts counts the attempts that failed while the transfers in dirty were wholly dirty, which means that
	// they had changes whose keys no log gave.
	dirtyAttempts int
	dirty         []*rowcopy.Transfer
	// directAttempts counts those that failed because of a write that did not come through Shoal.
	directAttempts int
}

func (c *cutOverAttempts) try(ctx context.Context, attempt int) error {
	c.number, c.mover.pace.holdsLocks = attempt, true
	defer func() { c.mover.pace.holdsLocks = false }()
	return c.mover.underDDLLock(ctx, func(j *jobs.Job) error {
		kind, _ := kindOf(&j.Plan)
		return kind.cutOver(ctx, j, c)
	})
}

// pauseAndComplete establishes the invariant. The slow work comes before the pause.
func (c *cutOverAttempts) pauseAndComplete(ctx context.Context, j *jobs.Job) error {
	m := c.mover
	if err := c.copyBlocking(ctx, j); err != nil {
		return err
	}
	if c.dirtyAttempts >= maxDirtyAttempts {
		// These tables change faster than they can be compared.
		if err := blockWriters(ctx, j, c.dirty); err != nil {
			return err
		}
		if err := m.catchUpAndCompare(ctx); err != nil {
			return err
		}
	}
	if err := m.catchUp(ctx); err != nil {
		return err
	}
	graceEnds := time.Now().Add(gracePeriod(c.number))
	if err := m.pauseClients(ctx, j, c.number); err != nil {
		return err
	}
	// The time that the open transactions did not need goes to the last changes.
	if err := m.applier.FinalCatchUp(ctx, finalCatchUpLimit+max(time.Until(graceEnds), 0)); err != nil {
		if dirty := m.applier.WhollyDirty(); len(dirty) > 0 {
			c.dirtyAttempts++
			c.dirty = append(c.dirty, dirty...)
		}
		return err
	}
	if jobs.IsCancelled(ctx, m.services.Catalog, j.ID()) {
		return jobs.ErrCancelled
	}
	if paused, err := m.pace.isPaused(ctx); !paused || err != nil {
		return err
	}
	return rowcopy.ErrBehind // the job waits before its next attempt
}

// copyBlocking copies the tables whose changes no log gives. Their writers stay blocked until the attempt ends, so
// each attempt copies them anew.
func (c *cutOverAttempts) copyBlocking(ctx context.Context, j *jobs.Job) error {
	if len(c.blocking) == 0 {
		return nil
	}
	m := c.mover
	if err := blockWriters(ctx, j, c.blocking); err != nil {
		return err
	}
	if err := rowcopy.AwaitPrepared(ctx, m.readers, j.Nodes.All()); err != nil {
		return err
	}
	if err := m.progress.start(ctx, stageCopying, c.blocking); err != nil {
		return err
	}
	for _, t := range c.blocking {
		if err := m.applier.DeleteCopies(ctx, t); err != nil {
			return err
		}
		if _, err := m.applier.Fill(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func blockWriters(ctx context.Context, j *jobs.Job, transfers []*rowcopy.Transfer) error {
	var names []schema.Name
	for _, t := range transfers {
		names = append(names, t.WatchedTables()...)
	}
	return tabledef.BlockWriters(ctx, j, names...)
}

// gracePeriod returns the time that open transactions get to end in an attempt. The first attempt is number 0.
func gracePeriod(attempt int) time.Duration {
	return min(firstGrace+time.Duration(attempt)*firstGrace/2, longestGrace)
}

// pausedTables returns the tables whose clients wait during a pause. It returns none, which means all, for a move of
// nodes or buckets: any open transaction may have a snapshot or a branch by the old layout.
func (m *mover) pausedTables() []schema.Name {
	if plan := m.job.Plan.Repartition; plan != nil {
		return plan.Relatives
	}
	return nil
}

func (m *mover) pauseClients(ctx context.Context, j *jobs.Job, attempt int) error {
	if err := j.Change.PauseClients(ctx, gracePeriod(attempt), m.pausedTables()...); err != nil {
		return err
	}
	failpoint.Reach("move.step")
	return nil
}

// retryPause calls try, which pauses the clients, until it no longer fails for lack of time. The clients get a longer
// rest after each attempt. No attempt is made, or counted, while a long transaction is open that would spoil it.
func (m *mover) retryPause(ctx context.Context, try func(ctx context.Context, attempt int) error) error {
	attempt, start, pausedBefore := 0, time.Now(), m.pace.pausedFor
	for {
		rest := firstRest
		err := m.pace.awaitResumed(ctx)
		if err == nil {
			err = m.catchUpAndCompare(ctx)
		}
		if err == nil {
			err = m.services.Locks.ProbePause(ctx, longestGrace, m.pausedTables()...)
		}
		if err == nil {
			err = try(ctx, attempt)
			rest = restAfter(attempt)
			attempt++
		}
		if !errors.Is(err, mdl.ErrPauseTimeout) && !errors.Is(err, rowcopy.ErrBehind) {
			return err
		}
		waited := time.Since(start) - (m.pace.pausedFor - pausedBefore)
		if plan := m.job.Plan.Repartition; plan != nil && plan.LockTimeout > 0 && waited > plan.LockTimeout {
			return errCutOverTimeout
		}
		if err := m.progress.start(ctx, stageWaiting, nil); err != nil {
			return err
		}
		if err := poll.Sleep(ctx, rest); err != nil {
			return err
		}
	}
}

// firstRest and longestRest bound the time for which the clients run between two attempts.
const firstRest, longestRest = 200 * time.Millisecond, 5 * time.Second

// restAfter doubles with each attempt.
func restAfter(attempt int) time.Duration {
	const maxDoublings = 8 // keeps the shift from overflowing
	return min(firstRest<<min(attempt, maxDoublings), longestRest)
}

// whilePaused runs f under the DDL lock while the clients wait.
func (m *mover) whilePaused(ctx context.Context, f func(*jobs.Job) error) error {
	return m.retryPause(ctx, func(ctx context.Context, attempt int) error {
		return m.underDDLLock(ctx, func(j *jobs.Job) error {
			if err := m.pauseClients(ctx, j, attempt); err != nil {
				return err
			}
			return f(j)
		})
	})
}

// catchUp copies changed rows again for as long as the rounds get shorter, so that little is left for the pause.
func (m *mover) catchUp(ctx context.Context) error {
	for last := time.Duration(math.MaxInt64); ; {
		start := time.Now()
		if err := m.applier.CatchUp(ctx); err != nil {
			return err
		}
		took := time.Since(start)
		if took < finalCatchUpLimit/10 || took >= last {
			return nil
		}
		last = took
	}
}

// catchUpAndCompare is like catchUp, and also finds the changes whose keys no log gave.
func (m *mover) catchUpAndCompare(ctx context.Context) error {
	if err := m.catchUp(ctx); err != nil {
		return err
	}
	if dirty := m.applier.WhollyDirty(); len(dirty) > 0 {
		return m.compare(ctx, dirty)
	}
	return nil
}
