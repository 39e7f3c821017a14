package mdl

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// lockTable is what one proxy knows of the locks: its own clients, and the exclusive locks of the whole cluster.
//
// An owner reads the view and records a shared lock under its own mutex. An exclusive lock is put into the view first,
// and each owner is then examined under that mutex. So either the owner sees the exclusive lock or is seen by it, and
// owners share no mutex with each other.
type lockTable struct {
	view atomic.Pointer[lockView]

	mu     sync.Mutex
	owners map[*Owner]struct{}
	// requested has this proxy's exclusive locks by id, each with the owner that requested it, or nil.
	requested map[int64]*Owner
	// While suspended is set, the latest locks wait in withheld rather than enter the view.
	suspended bool
	withheld  []*exclusiveLock
}

// lockView is the exclusive locks, granted or not, that existed at one time. It is immutable.
type lockView struct {
	locks []*exclusiveLock
	// number grows with each view.
	number uint64
	// replaced is closed when there is a newer view.
	replaced chan struct{}
}

func (t *lockTable) init() {
	t.owners, t.requested = map[*Owner]struct{}{}, map[int64]*Owner{}
	t.view.Store(&lockView{replaced: make(chan struct{})})
}

// setExclusive replaces the view if the locks differ from it, which wakes the blocked owners.
func (t *lockTable) setExclusive(locks []*exclusiveLock) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.suspended {
		t.withheld = locks
		return
	}
	t.replaceView(locks)
}

// suspend makes one lock the whole view until resume. A sync can succeed meanwhile, since the proxy may not have been
// fenced on the metadata store yet.
func (t *lockTable) suspend(lock *exclusiveLock) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.suspended = true
	t.replaceView([]*exclusiveLock{lock})
}

func (t *lockTable) resume() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.replaceView(t.withheld)
	t.suspended, t.withheld = false, nil
}

func (t *lockTable) replaceView(locks []*exclusiveLock) {
	old := t.view.Load()
	if slices.EqualFunc(old.locks, locks, func(a, b *exclusiveLock) bool { return a.id == b.id }) {
		return
	}
	next := &lockView{locks: locks, number: old.number + 1, replaced: make(chan struct{})}
	for _, lock := range locks {
		lock.requester = t.requested[lock.id]
		if at := slices.IndexFunc(old.locks, func(known *exclusiveLock) bool { return known.id == lock.id }); at >= 0 {
			lock.firstView, lock.firstSeen = old.locks[at].firstView, old.locks[at].firstSeen
			continue
		}
		lock.firstView, lock.firstSeen = next.number, time.Now()
		if lock.mode() == outdating {
			for owner := range t.owners {
				owner.outdate(lock.targets)
			}
		}
	}
	t.view.Store(next)
	close(old.replaced)
}

func (t *lockTable) addOwner(o *Owner) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.owners[o] = struct{}{}
}

func (t *lockTable) removeOwner(o *Owner) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.owners, o)
}

func (t *lockTable) addRequest(id int64, requester *Owner) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requested[id] = requester
}

func (t *lockTable) removeRequest(id int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.requested, id)
}

func (t *lockTable) isRequested(id int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, ok := t.requested[id]
	return ok
}

// conflictingOwners returns this proxy's owners that an exclusive lock must wait for.
func (t *lockTable) conflictingOwners(lock *exclusiveLock) (owners []*Owner) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for owner := range t.owners {
		owner.mu.Lock()
		if owner != t.requested[lock.id] && lock.waitsFor(owner) {
			owners = append(owners, owner)
		}
		owner.mu.Unlock()
	}
	return owners
}

func (t *lockTable) evictUnconfirmed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for owner := range t.owners {
		if owner.unconfirmed.Load() {
			owner.evict()
		}
	}
}

func (t *lockTable) ownersOfGlobalLocks() (owners []*Owner) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for owner := range t.owners {
		if owner.globalLocks.Load() > 0 {
			owners = append(owners, owner)
		}
	}
	return owners
}
