package mdl

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards/txn"
)

// Access is the mode of a shared lock. An exclusive lock blocks one mode and all greater ones. The values are stored.
type Access uint8

// The modes.
const (
	Read Access = iota
	Write
	// Unlogged is writing that the binary log does not show row by row.
	Unlogged
	// probe is greater than any mode that an owner asks for. An exclusive lock in this mode blocks nobody, and only
	// waits for the transactions that are older than it.
	probe
	// noAccess is the mode of a global lock, which blocks no shared lock.
	noAccess
	// outdating is the mode of [Change.OutdateSnapshots]. It blocks nobody, and only waits for each proxy to see it.
	outdating
)

var errLockWait = sqlerr.New(mysql.ER_LOCK_WAIT_TIMEOUT, "Lock wait timeout exceeded; try restarting transaction")

type sharedLock struct {
	// name is folded. The zero name stands for the cluster's layout alone.
	name   schema.Name
	access Access
}

// Owner is one client's locks. Only the client's goroutine calls its methods.
type Owner struct {
	// Timeout bounds each wait for a lock.
	Timeout time.Duration
	// HasSnapshot, if set, reports whether the client's transaction reads from a snapshot that it has already taken.
	HasSnapshot func() bool

	manager *Manager
	evict   func()
	// explicitLock is the exclusive lock of LOCK TABLES, or nil. The first explicitCount shared locks belong to it.
	explicitLock  *exclusiveLock
	explicitCount int
	// explicitActive has the activities that last as long as that lock.
	explicitActive activities
	// readLocks and backupLock are the owner's global locks. globalLocks counts them and any attempt at another.
	readLocks   []*exclusiveLock
	backupLock  *exclusiveLock
	globalLocks atomic.Int32
	// hasWritten says that the transaction has begun a write.
	hasWritten bool
	// unconfirmed is set by [Owner.MarkUnconfirmed].
	unconfirmed atomic.Bool

	// mu lets other goroutines read the fields below.
	mu     sync.Mutex
	held   []sharedLock
	active activities
	// lockedSince is the number of the view under which the first of the held locks was taken.
	lockedSince uint64
	// outdated has the tables that were replaced during the transaction, and late those that earlier ones came to
	// with a snapshot.
	outdated []target
	late     []schema.Name
}

// NewOwner returns an owner, which must be closed. If the proxy is expelled while the owner has locks, any goroutine
// may call evict, which must make the client release them.
func (m *Manager) NewOwner(evict func()) *Owner {
	o := &Owner{manager: m, evict: evict}
	m.table.addOwner(o)
	return o
}

// Close releases all locks.
func (o *Owner) Close() {
	o.UnlockAll()
	o.Release()
	o.manager.table.removeOwner(o)
}

// UnlockAll ends LOCK TABLES and the global locks.
func (o *Owner) UnlockAll() {
	o.UnlockTables()
	o.UnlockReading()
	o.UnlockBackup()
}

// MarkUnconfirmed says that the client logged in while the catalog was unreachable, so its account may be gone. If the
// proxy turns out to have been expelled, the owner is evicted even if it has no locks.
func (o *Owner) MarkUnconfirmed() { o.unconfirmed.Store(true) }

type ownerKey struct{}

// WithOwner returns a context for changes that a client asks for. They use the owner's timeout, and do not wait for
// the owner's own locks.
func WithOwner(ctx context.Context, o *Owner) context.Context {
	return context.WithValue(ctx, ownerKey{}, o)
}

func ownerOf(ctx context.Context) *Owner {
	owner, _ := ctx.Value(ownerKey{}).(*Owner)
	return owner
}

// Acquire takes a shared lock on a table, and returns a snapshot in which that table stays as it is until
// [Owner.Release]. If the snapshot has no such table, none exists.
func (o *Owner) Acquire(ctx context.Context, name schema.Name, access Access) (*schema.Snapshot, error) {
	catalog := o.manager.catalog
	snapshot := catalog.Snapshot()
	if snapshot.IsSystem(name.Database) {
		return snapshot, nil
	}
	wanted := sharedLock{snapshot.Fold(name), access}
	isFirstUse := !o.holds(sharedLock{wanted.name, Read})
	if isFirstUse || !o.holds(wanted) {
		if err := o.acquire(ctx, wanted); err != nil {
			return nil, err
		}
	}
	if err := o.checkSnapshot(wanted.name, isFirstUse); err != nil {
		return nil, err
	}
	if err := catalog.Discover(ctx, name); err != nil {
		return nil, err
	}
	return catalog.Snapshot(), nil
}

// Holds reports whether the owner has a shared lock on a table, in at least some mode.
func (o *Owner) Holds(name schema.Name, access Access) bool {
	return o.holds(sharedLock{o.manager.catalog.Snapshot().Fold(name), access})
}

func (o *Owner) holds(wanted sharedLock) bool {
	return slices.ContainsFunc(o.held, func(held sharedLock) bool {
		return held.name == wanted.name && held.access >= wanted.access
	})
}

// AcquireLayout keeps the list of nodes and the bucket map from changing, for a statement that names no table. A lock
// on any table does that too.
func (o *Owner) AcquireLayout(ctx context.Context, access Access) error {
	if slices.ContainsFunc(o.held, func(held sharedLock) bool { return held.access >= access }) {
		return nil
	}
	return o.acquire(ctx, sharedLock{access: access})
}

func (o *Owner) acquire(ctx context.Context, wanted sharedLock) error {
	var refusal error
	err := awaitView(ctx, o, func() (*lockView, bool) {
		view, blocker, blocksChange := o.tryAcquire(wanted)
		switch {
		case blocker == nil:
		case blocker.mode() == Unlogged:
			refusal = sqlerr.Unsupported(
				"writing while rows are being moved, with sql_log_bin off or a binlog_format other than ROW")
		case blocker.forChange && blocksChange:
			// One change runs at a time, so it waits for this owner and this owner would wait for it.
			refusal = txn.ErrDeadlock
		default:
			return view, false
		}
		return view, true
	})
	return cmp.Or(err, refusal)
}

// tryAcquire records a shared lock, or else returns the exclusive lock that blocks it. blocksChange says that a change
// is waiting for a lock that the owner already has.
func (o *Owner) tryAcquire(wanted sharedLock) (view *lockView, blocker *exclusiveLock, blocksChange bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	view = o.manager.table.view.Load()
	for _, lock := range view.locks {
		switch {
		case lock.requester == o:
		case slices.ContainsFunc(o.held, lock.blocks), lock.expectsLateUse(o):
			// This lock is waiting for the owner already, so making the owner wait for it would deadlock.
			blocksChange = blocksChange || lock.forChange
		case lock.blocks(wanted), len(o.held) == 0 && lock.pausesLateTable(o):
			blocker = lock
		}
	}
	if blocker == nil {
		if len(o.held) == 0 {
			o.lockedSince = view.number
		}
		o.held = append(o.held, wanted)
	}
	return view, blocker, blocksChange
}

// Release releases the shared locks, except those of LOCK TABLES.
func (o *Owner) Release() {
	o.EndStatement()
	o.hasWritten = false
	o.releaseShared()
}

func (o *Owner) releaseShared() {
	if len(o.held) > o.explicitCount {
		o.mu.Lock()
		o.held, o.outdated = o.held[:o.explicitCount], nil
		o.mu.Unlock()
	}
}
