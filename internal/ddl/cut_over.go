package ddl

import (
	"context"
	"errors"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/failpoint"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// A client should wait for less than two seconds in all: while open transactions end, while the last
// changes are copied, and while someone who uses a node directly lets go of the table.
const (
	firstDrain, longestDrain = 400 * time.Millisecond, time.Second
	settleLimit              = 400 * time.Millisecond
	unusedLimit              = 200 * time.Millisecond
)

// maxDoubts is how many cut-overs may fail for changes that the logs do not name, before writers must wait.
const maxDoubts = 3

func drainLimit(attempt int) time.Duration {
	return min(firstDrain+time.Duration(attempt)*firstDrain/2, longestDrain)
}

var errImpatient = sqlerr.New(mysql.ER_LOCK_WAIT_TIMEOUT,
	"Lock wait timeout exceeded; a transaction stayed in the way of the cut-over")

// persist repeats an attempt to pause the clients, and leaves them more time after each failure. No
// attempt is made while a transaction is open that would spoil it.
func (m *mover) persist(ctx context.Context, try func(attempt int) error) error {
	const firstRest, longestRest = 200 * time.Millisecond, 5 * time.Second
	for attempt, start := 0, time.Now(); ; {
		rest, err := firstRest, m.catchUpFully(ctx)
		if err == nil {
			err = m.services.Locks.ProbePause(ctx, longestDrain)
		}
		if err == nil {
			err = try(attempt)
			rest, attempt = min(firstRest<<min(attempt, 8), longestRest), attempt+1
		}
		if !errors.Is(err, mdl.ErrPauseTimeout) && !errors.Is(err, rowcopy.ErrBehind) {
			return err
		} else if r := m.plan.Reshaping; r != nil && r.Patience > 0 && time.Since(start) > r.Patience {
			return errImpatient
		}
		if err := m.start(ctx, "waiting", nil); err != nil {
			return err
		}
		if err := rowcopy.Sleep(ctx, rest); err != nil {
			return err
		}
	}
}

func (j *job) pause(ctx context.Context, attempt int) error {
	err := j.change.PauseClients(ctx, drainLimit(attempt))
	if err == nil {
		failpoint.Reach("move.step")
	}
	return err
}

// inPause runs f while all clients wait.
func (m *mover) inPause(ctx context.Context, f func(*job) error) error {
	return m.persist(ctx, func(attempt int) error {
		return m.asChange(ctx, func(j *job) error {
			if err := j.pause(ctx, attempt); err != nil {
				return err
			}
			return f(j)
		})
	})
}

func (m *mover) cutOver(ctx context.Context, attempt int, frozen []*rowcopy.Flow) error {
	return m.asChange(ctx, func(j *job) error {
		return j.plan.course().cutOver(ctx, j, func() error {
			if err := m.fill(ctx, j, frozen); err != nil {
				return err
			}
			if err := m.endDoubts(ctx, j); err != nil {
				return err
			}
			if err := m.catchUp(ctx); err != nil {
				return err
			}
			drained := time.Now().Add(drainLimit(attempt))
			if err := j.pause(ctx, attempt); err != nil {
				return err
			}
			// What the open transactions did not need is left for the last changes.
			if err := m.mirror.Settle(ctx, settleLimit+max(time.Until(drained), 0)); err != nil {
				if doubted := m.mirror.Doubted(); len(doubted) > 0 {
					m.doubts, m.elusive = m.doubts+1, append(m.elusive, doubted...)
				}
				return err
			}
			if isCancelled(ctx, m.services, m.stored.ID) {
				return errCancelled
			}
			return nil
		})
	})
}

// catchUpFully also finds the changes that the logs did not name.
func (m *mover) catchUpFully(ctx context.Context) error {
	if err := m.catchUp(ctx); err != nil {
		return err
	}
	if doubted := m.mirror.Doubted(); len(doubted) > 0 {
		return m.compare(ctx, doubted)
	}
	return nil
}

// endDoubts keeps out the writers of tables that are changed unseen faster than they can be compared.
func (m *mover) endDoubts(ctx context.Context, j *job) error {
	if m.doubts < maxDoubts {
		return nil
	}
	if err := j.freeze(ctx, m.elusive); err != nil {
		return err
	}
	return m.catchUpFully(ctx)
}

// freeze keeps clients from changing the rows of some flows, until the change is published.
func (j *job) freeze(ctx context.Context, flows []*rowcopy.Flow) error {
	var names []schema.Name
	for _, f := range flows {
		names = append(names, f.From.Name)
	}
	names, err := j.withRelatives(ctx, names...)
	if err != nil {
		return err
	}
	return j.change.BlockWriters(ctx, names...)
}

// catchUp goes on for as long as the rounds get shorter, since the last is made with clients waiting.
func (m *mover) catchUp(ctx context.Context) error {
	for last := time.Duration(1<<63 - 1); ; {
		start := time.Now()
		if err := m.mirror.CatchUp(ctx); err != nil {
			return err
		}
		took := time.Since(start)
		if took < settleLimit/10 || took >= last {
			return nil
		}
		last = took
	}
}

// fill copies the tables whose changes cannot be followed, and keeps their writers out from then on.
func (m *mover) fill(ctx context.Context, j *job, flows []*rowcopy.Flow) error {
	if len(flows) == 0 {
		return nil
	}
	err := j.freeze(ctx, flows)
	if err == nil {
		err = rowcopy.RequireDecided(ctx, m.readers, j.all())
	}
	if err == nil {
		err = m.start(ctx, copying, flows)
	}
	for i := 0; i < len(flows) && err == nil; i++ {
		err = m.mirror.Sweep(ctx, flows[i])
		if err == nil {
			_, err = m.mirror.Fill(ctx, flows[i])
		}
	}
	return err
}
