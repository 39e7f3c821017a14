package rowcopy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

const (
	// maxDuplicates is how many rows may collide in one round before a new unique key is given up.
	maxDuplicates = 2000
	// maxInexact is how often in a row copies may read back wrong. It can happen by chance, when a client's cascade
	// changes them in between.
	maxInexact = 20
)

// ErrBehind says that the copies could not be brought up to date in the time that clients may wait.
var ErrBehind = errors.New("the copies are behind")

// collectDirty adds the keys of all changes that have been committed so far to the dirty ones.
func (a *Applier) collectDirty(ctx context.Context) error {
	a.busy = false
	return shards.Each(a.watched(), func(node int) error {
		return a.binlogs[node].collect(ctx, a.writers, func(found dirtySet) {
			a.mu.Lock()
			defer a.mu.Unlock()
			for c := range found {
				if r := c.transfer.parentOf; r != nil {
					r.noteParent(c, a.dirty)
				} else {
					a.dirty.add(c)
				}
			}
			a.busy = a.busy || len(found) > 0
		})
	})
}

// CatchUp copies the rows with dirty keys again.
func (a *Applier) CatchUp(ctx context.Context) error {
	a.use(a.inUTC)
	defer func() { a.caughtUp = time.Now() }()
	if err := a.collectDirty(ctx); err != nil {
		return err
	}
	start := time.Now()
	if err := a.recopy(ctx, func() bool { return true }); err != nil {
		return err
	}
	return a.checkKeepingUp(time.Since(start))
}

// WhollyDirty returns the transfers with changes whose keys are not known. [Applier.Compare] finds those keys.
func (a *Applier) WhollyDirty() []*Transfer {
	return slices.DeleteFunc(slices.Clone(a.transfers), func(t *Transfer) bool {
		_, dirty := a.dirty[dirtyKey{transfer: t}]
		return !dirty
	})
}

// FinalCatchUp makes the copies equal to their originals, which nobody may be changing. It gives up with
// [ErrBehind] after limit, or at once if there is more to compare than fits in that.
func (a *Applier) FinalCatchUp(ctx context.Context, limit time.Duration) error {
	a.use(a.inUTC)
	deadline := time.Now().Add(limit)
	timed, cancel := context.WithDeadlineCause(ctx, deadline, ErrBehind)
	defer cancel()
	a.isFinal = true
	defer func() { a.isFinal = false }()
	if err := AwaitPrepared(timed, a.readers, a.all()); err != nil {
		return err
	}
	if err := a.collectDirty(timed); err != nil {
		return err
	}
	var comparing time.Duration
	for _, t := range a.WhollyDirty() {
		comparing += a.compareTime[t]
	}
	if comparing > limit/2 {
		return ErrBehind
	}
	for _, t := range a.WhollyDirty() {
		if err := a.compare(ctx, t, false); err != nil {
			return err
		}
	}
	if err := a.retryRejected(ctx); err != nil {
		return err
	}
	// The first round removes every stale copy, so a row that collides in the second really is a duplicate.
	for range 2 {
		if err := a.recopy(ctx, func() bool { return time.Now().Before(deadline) }); err != nil {
			return err
		}
	}
	if len(a.dirty) == 0 {
		return a.requireParents()
	}
	if a.postponedBy == nil || IsLockConflict(a.postponedBy) || len(a.WhollyDirty()) > 0 {
		return ErrBehind
	}
	return a.postponedBy
}

// HasChanges reports whether the logs show a change since the last catching up. It reads no table.
func (a *Applier) HasChanges(ctx context.Context) (bool, error) {
	err := a.collectDirty(ctx)
	return a.busy, err
}

// AwaitPrepared waits for the end of the transactions that are prepared on some nodes now, since those may yet change
// rows. It returns [ErrBehind] if that is not soon.
func AwaitPrepared(ctx context.Context, conns *shards.Conns, nodes []int) error {
	const limit = 200 * time.Millisecond
	deadline := time.Now().Add(limit)
	return shards.Each(nodes, func(node int) error {
		var awaited []string
		return poll.Until(ctx, poll.Every(2*time.Millisecond), func() (bool, error) {
			var left []string
			err := scan(ctx, conns, node, "XA RECOVER", func(fields shards.Row) error {
				if xid := string(bytes.Join(fields, []byte(","))); awaited == nil || slices.Contains(awaited, xid) {
					left = append(left, xid)
				}
				return nil
			})
			awaited = left
			if err == nil && left != nil && time.Now().After(deadline) {
				err = ErrBehind
			}
			return left == nil, err
		})
	})
}

// recopy makes one round over the dirty keys, and fails with [ErrBehind] when the time is up.
func (a *Applier) recopy(ctx context.Context, inTime func() bool) error {
	a.stale = max(len(a.dirty)-a.duplicates, 0)
	a.postponedBy, a.duplicates = nil, 0
	type batch struct {
		transfer *Transfer
		via      *key
	}
	// Values of foreign keys come first, because they turn into more dirty keys.
	for _, referring := range []bool{true, false} {
		values := map[batch][]string{}
		for c := range a.dirty {
			if c.value != "" && (c.via != nil) == referring {
				values[batch{c.transfer, c.via}] = append(values[batch{c.transfer, c.via}], c.value)
			}
		}
		for b, list := range values {
			slices.Sort(list)
			if err := a.turnTo(ctx, b.transfer); err != nil {
				return err
			}
			for _, some := range a.keyBatches(cmp.Or(b.via, b.transfer.key), list) {
				if !inTime() {
					return ErrBehind
				}
				for _, value := range some {
					delete(a.dirty, dirtyKey{b.transfer, b.via, value})
				}
				if err := a.recopyKeys(ctx, b.transfer, b.via, some); err != nil {
					return err
				}
			}
		}
	}
	return a.verifySuspects(ctx, inTime)
}

// recopyKeys deletes the copies that have some keys, copies those rows again and reads them back. If via is set, the
// values are of that foreign key, and only the rows that have them are marked as dirty.
func (a *Applier) recopyKeys(ctx context.Context, t *Transfer, via *key, values []string) error {
	if via != nil {
		return a.noteReferring(ctx, t, via, values)
	}
	if t.converter != nil {
		_, err := a.convert(ctx, t, selection{values: values})
		return err
	}
	err := a.deleteKeys(ctx, t, values)
	if IsLockConflict(err) {
		return a.postpone(t, values, err)
	}
	if err != nil {
		return err
	}
	var want summary
	// postponedBy is cleared to learn whether store postpones any of these rows.
	earlier := a.postponedBy
	a.postponedBy = nil
	err = a.readBatches(ctx, t, t.originals(), t.key.among(values), true, func(rows []row) error {
		for _, r := range rows {
			want.add(summary{1, r.checksum})
		}
		return a.store(ctx, t, rows)
	})
	if err != nil {
		return err
	}
	if a.postponedBy != nil {
		return a.readBackStored(ctx, t, values)
	}
	a.postponedBy = earlier
	for _, group := range t.targetGroups {
		got, err := a.summarize(ctx, t, t.copies(group), t.key.among(values))
		if err != nil {
			return err
		}
		if got != want {
			a.inexact[t]++
			if a.inexact[t] > maxInexact {
				return errInexact(t)
			}
			return a.postpone(t, values, errInexact(t))
		}
	}
	a.inexact[t] = 0
	return nil
}

// readBackStored compares a batch row by row. Its total cannot match, because some of its rows were postponed.
func (a *Applier) readBackStored(ctx context.Context, t *Transfer, keys []string) error {
	for _, mirror := range t.mirrors() {
		if err := a.noteDifferences(ctx, t, mirror, t.key.among(keys)); err != nil {
			return err
		}
	}
	return nil
}

// noteReferring marks as dirty the rows and copies whose foreign key has one of some values.
func (a *Applier) noteReferring(ctx context.Context, t *Transfer, via *key, values []string) error {
	for _, s := range append(t.mirrors(), t.originals()) {
		for _, node := range s.nodes {
			sql := "SELECT " + t.key.outputs() + " FROM " + s.table + " WHERE " + via.among(values) + " AND " +
				t.selects(node)
			err := scan(ctx, a.readers, node, sql, func(fields shards.Row) error {
				a.dirty.add(dirtyKey{transfer: t, value: t.key.value(fields)})
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// postpone leaves some keys dirty for the next round.
func (a *Applier) postpone(t *Transfer, keys []string, postponedBy error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, key := range keys {
		a.dirty.add(dirtyKey{transfer: t, value: key})
	}
	a.postponedBy = postponedBy
	if t.AddsUnique && sqlerr.Is(postponedBy, mysql.ER_DUP_ENTRY) {
		a.duplicates++
		// A collision with a stale copy is no duplicate.
		if a.duplicates > maxDuplicates+a.stale {
			return postponedBy
		}
	}
	return nil
}
