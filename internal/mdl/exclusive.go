package mdl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/schema"
)

const (
	// attemptTimeout bounds one attempt to get an exclusive lock, and so how long clients queue behind one that is not
	// granted.
	attemptTimeout = time.Second
	// retryPause lets the clients run that have queued behind a failed attempt.
	retryPause = 150 * time.Millisecond
	// releaseTimeout bounds the deletion of a lock's row.
	releaseTimeout = 5 * time.Second
)

// ErrBusy says that an attempt to get an exclusive lock has timed out or met another. [Manager.Change] then lets other
// clients run, and tries again.
var ErrBusy = errors.New("the tables are in use")

// exclusiveLock is a row of shoal.catalog_claims.
type exclusiveLock struct {
	id int64
	// epoch is that of the requester's proxy.
	epoch uint64
	// forChange says that the lock belongs to a [Change].
	forChange bool
	targets   []target
	// activities has what a global lock blocks.
	activities activities
	// requester is the owner that the lock does not block, if that is a client of this proxy.
	requester *Owner
	// firstView is the number of this proxy's first view that has the lock, and firstSeen the time of that.
	firstView uint64
	firstSeen time.Time
}

// target is some tables that an exclusive lock is on. It is stored as JSON.
type target struct {
	Scope catalog.Scope
	// Blocked is the least mode that others may not have: [Read] keeps out everybody, and [Write] only writers.
	Blocked Access `json:"Access"`
	// Pauses says that the lock is for a cut-over, which also holds up the clients that use these tables late.
	Pauses bool `json:",omitempty"`
}

// storedTarget is a target as it is stored. A global lock has one, with its activities.
type storedTarget struct {
	target
	Activities activities `json:",omitempty"`
}

func (l *exclusiveLock) encodeTargets() ([]byte, error) {
	stored := make([]storedTarget, len(l.targets))
	for i, t := range l.targets {
		stored[i] = storedTarget{t, l.activities}
	}
	return json.Marshal(stored)
}

func (l *exclusiveLock) decodeTargets(encoded []byte) error {
	var stored []storedTarget
	err := json.Unmarshal(encoded, &stored)
	for _, s := range stored {
		l.targets, l.activities = append(l.targets, s.target), s.Activities
	}
	return err
}

// mode returns what the lock blocks. If that mode is greater than [Write], all its targets have it.
func (l *exclusiveLock) mode() Access {
	if len(l.targets) == 0 {
		return Read
	}
	return l.targets[0].Blocked
}

func (l *exclusiveLock) blocks(shared sharedLock) bool {
	return slices.ContainsFunc(l.targets, func(t target) bool {
		return shared.access >= t.Blocked && t.Scope.Contains(shared.name)
	})
}

// waitsFor reports whether an owner keeps the lock from being granted. The caller holds the owner's mutex.
func (l *exclusiveLock) waitsFor(o *Owner) bool {
	if l.mode() == probe {
		isOlder := o.lockedSince < l.firstView
		return isOlder && slices.ContainsFunc(o.held, func(held sharedLock) bool {
			return slices.ContainsFunc(l.targets, func(t target) bool { return t.Scope.Contains(held.name) })
		})
	}
	return slices.ContainsFunc(o.held, l.blocks) || o.active&l.activities != 0 || l.expectsLateUse(o)
}

// conflictsWith reports whether two exclusive locks cannot be granted together. That is so if they overlap and one
// blocks readers, which means that its requester will change the table. Locks that only block writers can coexist.
// Those in greater modes conflict with none: a move must be able to pause clients while it holds one.
func (l *exclusiveLock) conflictsWith(other *exclusiveLock) bool {
	sameClient := l.requester != nil && l.requester == other.requester
	sameChange := l.forChange && other.forChange && l.epoch == other.epoch
	if l.id == other.id || sameClient || sameChange {
		return false
	}
	for _, a := range l.targets {
		for _, b := range other.targets {
			overlap := a.Scope.Contains(schema.Name(b.Scope)) || b.Scope.Contains(schema.Name(a.Scope))
			blocksReaders := a.Blocked == Read || b.Blocked == Read
			if overlap && blocksReaders && a.Blocked <= Write && b.Blocked <= Write {
				return true
			}
		}
	}
	return false
}

func (l *exclusiveLock) deleteSQL() string {
	return fmt.Sprint("DELETE FROM shoal.catalog_claims WHERE id = ", l.id)
}

// request is one attempt to get an exclusive lock.
type request struct {
	targets    []target
	activities activities
	forChange  bool
	timeout    time.Duration
}

// tryLock stores an exclusive lock and waits until it is granted. It returns [ErrBusy] after the request's timeout.
func (m *Manager) tryLock(ctx context.Context, db catalog.Store, r request) (*exclusiveLock, error) {
	lock := &exclusiveLock{
		id: rand.Int64(), epoch: m.member.Epoch(), forChange: r.forChange, targets: r.targets, activities: r.activities,
		requester: ownerOf(ctx), firstView: m.table.view.Load().number + 1,
	}
	encoded, err := lock.encodeTargets()
	if err != nil {
		return nil, err
	}
	m.table.addRequest(lock.id, lock.requester)
	err = db.Exec(ctx, fmt.Sprintf("INSERT INTO shoal.catalog_claims VALUES (%d, %d, %t, X'%X')",
		lock.id, lock.epoch, lock.forChange, encoded))
	if err == nil {
		err = m.awaitGrant(ctx, db, lock, r.timeout)
	}
	if err != nil {
		m.unlock(db, lock)
		return nil, err
	}
	return lock, nil
}

func (m *Manager) awaitGrant(ctx context.Context, db catalog.Store, lock *exclusiveLock, timeout time.Duration) error {
	if err := m.Sync(ctx, db); err != nil {
		return err
	}
	// Each requester inserts its row before it reads the others, so of two rivals at least one gives way.
	if slices.ContainsFunc(m.table.view.Load().locks, lock.conflictsWith) {
		return ErrBusy
	}
	lock.firstSeen = time.Now() // no earlier than in the view, so that no owner is let through after the grant
	deadline := time.Now().Add(timeout)
	interval := poll.Interval{First: time.Millisecond, Longest: 20 * time.Millisecond}
	err := poll.Until(ctx, interval, func() (bool, error) {
		free := len(m.table.conflictingOwners(lock)) == 0
		if !free && ctx.Err() == nil && time.Now().After(deadline) {
			return false, ErrBusy
		}
		return free, nil
	})
	if err != nil {
		return err
	}
	// A proxy without its lease does not time the attempt out, since it is about to be expelled.
	timedOut := false
	err = m.member.AwaitOthers(ctx, db, func(p cluster.Progress) bool {
		acknowledged := slices.Contains(p.Locks, lock.id)
		timedOut = timedOut || !acknowledged && p.HasLease && time.Now().After(deadline)
		return acknowledged || timedOut
	})
	if timedOut {
		return ErrBusy
	}
	return err
}

// unlock deletes an exclusive lock. If that fails, [Manager.Acknowledge] deletes it later.
func (m *Manager) unlock(db catalog.Store, lock *exclusiveLock) {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	if db.Exec(ctx, lock.deleteSQL()) == nil {
		_ = m.Sync(ctx, db) // the next poll does the same
	}
	m.table.removeRequest(lock.id)
}

// retryWhileBusy repeats an attempt to get exclusive locks until the timeout of the context's owner, if it has one.
func retryWhileBusy(ctx context.Context, attempt func() error) error {
	owner, start := ownerOf(ctx), time.Now()
	interval := poll.Interval{First: retryPause, Longest: retryPause, Jitter: 2.0 / 3}
	return poll.Until(ctx, interval, func() (bool, error) {
		err := attempt()
		switch {
		case !errors.Is(err, ErrBusy):
			return true, err
		case owner != nil && time.Since(start) >= owner.Timeout:
			return false, errLockWait
		}
		return false, nil
	})
}
