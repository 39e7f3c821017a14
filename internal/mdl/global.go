package mdl

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// A global lock is an exclusive lock on no table. It blocks activities instead, which an owner notes in the same way as
// its shared locks. The backup lock blocks changes. The global read lock blocks changes, writes and their commits, but
// as in MySQL it does not wait for a transaction that has written and is now idle.

// activities is a set of things that a global lock can block. The values are stored.
type activities uint8

const (
	// changing is a [Change]. No owner notes it, because the DDL lock keeps a change and a global lock in order.
	changing activities = 1 << iota
	// firstWrite is the start of a transaction's first write. It takes no time, so no lock waits for it.
	firstWrite
	// writing lasts from a write's first lock until its statement ends, and for all of a LOCK TABLES ... WRITE.
	writing
	// committing is the commit of a transaction that has written.
	committing
)

var errOwnReadLock = sqlerr.New(mysql.ER_CANT_UPDATE_WITH_READLOCK,
	"Can't execute the query because you have a conflicting read lock")

func globalRequest(blocked activities, timeout time.Duration) request {
	return request{targets: onEverything(noAccess), activities: blocked, timeout: timeout}
}

// Settled reports whether no schema change is part done. It is called under the DDL lock.
type Settled func(context.Context, catalog.Store) (bool, error)

// LockForBackup is LOCK INSTANCE FOR BACKUP. It blocks all changes until [Owner.UnlockBackup].
func (o *Owner) LockForBackup(ctx context.Context, settled Settled) (err error) {
	if o.backupLock != nil {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(WithOwner(ctx, o), o.Timeout, errLockWait)
	defer cancel()
	o.backupLock, err = o.blockChanges(ctx, settled)
	return causeOf(ctx, err)
}

// UnlockBackup ends [Owner.LockForBackup].
func (o *Owner) UnlockBackup() {
	if o.backupLock != nil {
		o.unlockGlobal(o.backupLock)
		o.backupLock = nil
	}
}

// LockForReading is FLUSH TABLES WITH READ LOCK. Until [Owner.UnlockReading], no client changes the schema, writes or
// commits. The owner must have no shared locks. drain is called last, to wait for the commits that no client runs.
func (o *Owner) LockForReading(ctx context.Context, settled Settled, drain func(context.Context) error) error {
	if o.HasReadLock() {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(WithOwner(ctx, o), o.Timeout, errLockWait)
	defer cancel()
	keep := func(lock *exclusiveLock, err error) error {
		if err == nil {
			o.readLocks = append(o.readLocks, lock)
		}
		return err
	}
	err := keep(o.blockChanges(ctx, settled))
	if err == nil {
		// This lets the writing transactions run out, since a write that waits for their rows holds up the last lock.
		err = keep(o.lockGlobal(ctx, firstWrite))
	}
	if err == nil {
		err = o.manager.letWritersEnd(ctx)
	}
	if err == nil {
		err = keep(o.lockGlobal(ctx, writing|committing))
	}
	if err == nil {
		err = drain(ctx)
	}
	if err != nil {
		o.UnlockReading()
	}
	return causeOf(ctx, err)
}

// HasReadLock reports whether the owner has the global read lock.
func (o *Owner) HasReadLock() bool { return len(o.readLocks) > 0 }

// HasGlobalLock reports whether the owner has the global read lock or the backup lock.
func (o *Owner) HasGlobalLock() bool { return o.HasReadLock() || o.backupLock != nil }

// UnlockReading ends [Owner.LockForReading].
func (o *Owner) UnlockReading() {
	for _, lock := range slices.Backward(o.readLocks) {
		o.unlockGlobal(lock)
	}
	o.readLocks = nil
}

func causeOf(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (o *Owner) blockChanges(ctx context.Context, settled Settled) (lock *exclusiveLock, err error) {
	err = o.manager.Configure(ctx, func(change *Change) error {
		ok, err := settled(ctx, change.Store())
		if err != nil {
			return err
		}
		if !ok {
			return ErrBusy
		}
		lock, err = o.tryLockGlobal(ctx, change.Store(), globalRequest(changing, attemptTimeout))
		return err
	})
	return lock, err
}

// letWritersEnd waits briefly for a moment in which none of this proxy's clients writes. An attempt to lock would fail
// for as long as one waits for the rows of another.
func (m *Manager) letWritersEnd(ctx context.Context) error {
	wanted := &exclusiveLock{activities: writing | committing}
	deadline := time.Now().Add(2 * firstTimeout)
	return poll.Until(ctx, poll.Every(2*time.Millisecond), func() (bool, error) {
		return len(m.table.conflictingOwners(wanted)) == 0 || time.Now().After(deadline), nil
	})
}

// lockGlobal gives up each attempt after a while, since a running write may need a commit that the attempt blocks.
func (o *Owner) lockGlobal(ctx context.Context, blocked activities) (lock *exclusiveLock, err error) {
	timeout := 2 * firstTimeout
	err = poll.Until(ctx, poll.Every(retryPause), func() (bool, error) {
		db := o.manager.catalog.NewClientStore()
		defer db.Close()
		lock, err = o.tryLockGlobal(ctx, db, globalRequest(blocked, timeout))
		timeout = min(2*timeout, attemptTimeout)
		if errors.Is(err, ErrBusy) {
			return false, nil
		}
		return true, err
	})
	return lock, err
}

func (o *Owner) tryLockGlobal(ctx context.Context, db catalog.Store, r request) (*exclusiveLock, error) {
	o.globalLocks.Add(1)
	lock, err := o.manager.tryLock(ctx, db, r)
	if err != nil {
		o.globalLocks.Add(-1)
	}
	return lock, err
}

func (o *Owner) unlockGlobal(lock *exclusiveLock) {
	db := o.manager.catalog.NewStore()
	defer db.Close()
	o.manager.unlock(db, lock)
	o.globalLocks.Add(-1)
}

// BeginWriting is called before a statement takes the first lock of a write. It waits for a global read lock.
func (o *Owner) BeginWriting(ctx context.Context) error {
	switch {
	case o.HasReadLock():
		return errOwnReadLock
	case o.active&writing != 0:
	case o.hasWritten:
		return o.begin(ctx, writing, writing)
	default:
		if err := o.begin(ctx, writing, firstWrite|writing); err != nil {
			return err
		}
	}
	o.hasWritten = true
	return nil
}

// BeginCommitting is called before a transaction commits. If that has written, it waits for a global read lock.
func (o *Owner) BeginCommitting(ctx context.Context) error {
	if !o.hasWritten || o.active != 0 {
		return nil
	}
	return o.begin(ctx, committing, committing)
}

// EndStatement is called when a statement ends and its transaction goes on.
func (o *Owner) EndStatement() {
	if o.active != o.explicitActive {
		o.mu.Lock()
		o.active = o.explicitActive
		o.mu.Unlock()
	}
}

// begin notes an activity once no lock blocks any of the needed ones.
func (o *Owner) begin(ctx context.Context, activity, needed activities) error {
	return awaitView(ctx, o, func() (*lockView, bool) {
		o.mu.Lock()
		defer o.mu.Unlock()
		view := o.manager.table.view.Load()
		free := !view.blocks(needed)
		if free {
			o.active |= activity
		}
		return view, free
	})
}

func (v *lockView) blocks(a activities) bool {
	return slices.ContainsFunc(v.locks, func(l *exclusiveLock) bool { return l.activities&a != 0 })
}

// awaitChangesAllowed waits until this proxy knows of no global lock.
func (m *Manager) awaitChangesAllowed(ctx context.Context) error {
	owner := ownerOf(ctx)
	switch {
	case owner == nil:
	case owner.HasReadLock():
		return errOwnReadLock
	case owner.backupLock != nil:
		// The change could need a cut-over in the background, which would wait for this client.
		return sqlerr.Unsupported("this statement in the session that has run LOCK INSTANCE FOR BACKUP")
	}
	return awaitView(ctx, owner, func() (*lockView, bool) {
		view := m.table.view.Load()
		return view, !view.blocks(changing)
	})
}

// awaitView repeats an attempt whenever the view that it has used is replaced. It waits no longer than the timeout of
// the owner, which may be nil.
func awaitView(ctx context.Context, o *Owner, attempt func() (used *lockView, done bool)) error {
	var timeout <-chan time.Time
	for {
		view, done := attempt()
		if done {
			return nil
		}
		if timeout == nil && o != nil {
			timeout = time.After(o.Timeout)
		}
		select {
		case <-view.replaced:
		case <-timeout:
			return errLockWait
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
