package rowcopy

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

const (
	// maxDuplicates is how many rows may collide in one round before a new unique key is given up.
	maxDuplicates = 2000
	// maxInexact allows for clients that change copies before they are read back, as a cascade does.
	maxInexact = 20
)

// ErrBehind says that the copies could not be brought up to date in the time that clients may wait.
var ErrBehind = errors.New("the copies are behind")

// gather takes the clues to all changes that have been committed so far.
func (m *Mirror) gather(ctx context.Context) error {
	m.busy = false
	return shards.Each(m.followed(), func(node int) error {
		return m.followers[node].collect(ctx, m.writers, func(found clues) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.pending.merge(found)
			m.busy = m.busy || len(found) > 0
		})
	})
}

// CatchUp copies again the rows that have changed, as far as the logs say which.
func (m *Mirror) CatchUp(ctx context.Context) error {
	m.use()
	defer func() { m.caughtUp = time.Now() }()
	if err := m.gather(ctx); err != nil {
		return err
	}
	return m.refresh(ctx, func() bool { return true })
}

// Doubted returns the flows in which rows may have changed that the logs did not name. [Mirror.Compare] finds them.
func (m *Mirror) Doubted() []*Flow {
	return slices.DeleteFunc(slices.Clone(m.flows), func(f *Flow) bool {
		_, doubted := m.pending[clue{flow: f}]
		return !doubted
	})
}

// Settle makes the copies equal to their originals, which nobody may be changing. It gives up with
// [ErrBehind] after limit, or at once if there is more to compare than fits in that.
func (m *Mirror) Settle(ctx context.Context, limit time.Duration) error {
	m.use()
	deadline := time.Now().Add(limit)
	timed, cancel := context.WithDeadlineCause(ctx, deadline, ErrBehind)
	defer cancel()
	if err := RequireDecided(timed, m.readers, m.all()); err != nil {
		return err
	}
	if err := m.gather(timed); err != nil {
		return err
	}
	var comparing time.Duration
	for _, f := range m.Doubted() {
		comparing += m.compareTime[f]
	}
	if comparing > limit/2 {
		return ErrBehind
	}
	for _, f := range m.Doubted() {
		if err := m.compare(ctx, f, false); err != nil {
			return err
		}
	}
	// The first round removes every stale copy, so a row that collides in the second really is a duplicate.
	for range 2 {
		if err := m.refresh(ctx, func() bool { return time.Now().Before(deadline) }); err != nil {
			return err
		}
	}
	if len(m.pending) == 0 {
		return nil
	} else if m.obstacle == nil || IsLockConflict(m.obstacle) || len(m.Doubted()) > 0 {
		return ErrBehind
	}
	return m.obstacle
}

// RequireDecided returns [ErrBehind] if a node has a prepared transaction, which may yet change rows.
func RequireDecided(ctx context.Context, conns *shards.Conns, nodes []int) error {
	return shards.Each(nodes, func(node int) error {
		return scan(ctx, conns, node, "XA RECOVER", func([][]byte) error { return ErrBehind })
	})
}

// refresh deals with the pending clues once, for as long as there is time.
func (m *Mirror) refresh(ctx context.Context, inTime func() bool) error {
	m.obstacle, m.duplicates = nil, 0
	type batch struct {
		flow *Flow
		via  *key
	}
	for _, referring := range []bool{true, false} {
		values := map[batch][]string{}
		for c := range m.pending {
			if c.value != "" && (c.via != nil) == referring {
				values[batch{c.flow, c.via}] = append(values[batch{c.flow, c.via}], c.value)
			}
		}
		for b, list := range values {
			slices.Sort(list)
			for some := range slices.Chunk(list, batchKeys) {
				if !inTime() {
					return ErrBehind
				}
				for _, value := range some {
					delete(m.pending, clue{b.flow, b.via, value})
				}
				if err := m.refreshSome(ctx, b.flow, b.via, some); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (m *Mirror) refreshSome(ctx context.Context, f *Flow, via *key, values []string) error {
	if via != nil {
		return m.noteReferring(ctx, f, via, values)
	}
	if err := m.erase(ctx, f, values); IsLockConflict(err) {
		return m.postpone(f, values, err)
	} else if err != nil {
		return err
	}
	var want tally
	earlier := m.obstacle
	m.obstacle = nil
	err := m.carry(ctx, f, f.key.among(values), true, func(rows []row) error {
		for _, r := range rows {
			want.add(tally{1, r.checksum})
		}
		return m.store(ctx, f, rows)
	})
	if err != nil {
		return err
	} else if m.obstacle != nil {
		return m.readBackStored(ctx, f, values)
	}
	m.obstacle = earlier
	for _, group := range f.groups {
		if got, err := m.tally(ctx, f, f.copies(group), f.key.among(values)); err != nil {
			return err
		} else if got != want {
			m.inexact[f]++
			if m.inexact[f] > maxInexact {
				return errInexact(f)
			}
			return m.postpone(f, values, errInexact(f))
		}
	}
	m.inexact[f] = 0
	return nil
}

// readBackStored checks a batch row by row, since some of it was postponed.
func (m *Mirror) readBackStored(ctx context.Context, f *Flow, keys []string) error {
	for _, group := range f.groups {
		if err := m.noteDifferences(ctx, f, group, f.key.among(keys)); err != nil {
			return err
		}
	}
	return nil
}

// noteReferring takes the rows and copies whose foreign key has one of some values to have changed.
func (m *Mirror) noteReferring(ctx context.Context, f *Flow, via *key, values []string) error {
	for _, e := range []end{f.originals(), f.copies(f.targets())} {
		for _, node := range e.nodes {
			sql := "SELECT " + f.key.outputs() + " FROM " + e.table + " WHERE " + via.among(values) + " AND " +
				f.selects(node)
			err := scan(ctx, m.readers, node, sql, func(fields [][]byte) error {
				m.pending.add(clue{flow: f, value: f.key.value(fields)})
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// postpone leaves some keys for the next round.
func (m *Mirror) postpone(f *Flow, keys []string, obstacle error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range keys {
		m.pending.add(clue{flow: f, value: key})
	}
	m.obstacle = obstacle
	if f.Doubtful && sqlerr.Is(obstacle, mysql.ER_DUP_ENTRY) {
		m.duplicates++
		if m.duplicates > maxDuplicates {
			return obstacle
		}
	}
	return nil
}
