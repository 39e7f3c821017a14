package catalog

import (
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

// Access is a way of using a table. Whatever keeps out readers keeps out writers too.
type Access uint8

// The kinds of access.
const (
	Read Access = iota
	Write
	// Unlogged is writing that the binary log does not show row by row.
	Unlogged
	// rehearsal is more than anyone asks for, so a bar to it keeps nobody out.
	rehearsal
)

var errLockWait = sqlerr.New(mysql.ER_LOCK_WAIT_TIMEOUT, "Lock wait timeout exceeded; try restarting transaction")

// holds are Shoal's metadata locks. A holder looks for claims and notes a table under its own lock; a
// claimant shows its claim and then looks at each holder. So one sees the other, and holders share no lock.
type holds struct {
	view atomic.Pointer[claimView]

	mu      sync.Mutex
	holders map[*Holder]struct{}
	// owners has this proxy's claims, each with the holder that it does not apply to, or nil.
	owners map[int64]*Holder
}

// claimView is the claims in force at one time.
type claimView struct {
	claims []*claim
	// number grows with each view.
	number uint64
	// replaced is closed when there is a newer view.
	replaced chan struct{}
}

func (h *holds) init() {
	h.holders, h.owners = map[*Holder]struct{}{}, map[int64]*Holder{}
	h.view.Store(&claimView{replaced: make(chan struct{})})
}

func (h *holds) setClaims(claims []*claim) {
	h.mu.Lock()
	defer h.mu.Unlock()
	old := h.view.Load()
	if slices.EqualFunc(old.claims, claims, func(a, b *claim) bool { return a.id == b.id }) {
		return
	}
	for _, claim := range claims {
		claim.exempt, claim.since = h.owners[claim.id], old.number+1
		for _, known := range old.claims {
			if known.id == claim.id {
				claim.since = known.since
			}
		}
	}
	h.view.Store(&claimView{claims, old.number + 1, make(chan struct{})})
	close(old.replaced)
}

func (h *holds) own(id int64, exempt *Holder) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.owners[id] = exempt
}

func (h *holds) owns(id int64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, ok := h.owners[id]
	return ok
}

func (h *holds) disown(id int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.owners, id)
}

// inTheWay returns this proxy's holders that a claim must wait for.
func (h *holds) inTheWay(claim *claim) (holders []*Holder) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for holder := range h.holders {
		holder.mu.Lock()
		if holder != h.owners[claim.id] && claim.awaits(holder) {
			holders = append(holders, holder)
		}
		holder.mu.Unlock()
	}
	return holders
}

// Holder is a client, as the user of tables that must not change under it. Only its own goroutine
// calls its methods.
type Holder struct {
	// Patience bounds each wait for a table.
	Patience time.Duration

	catalog *Catalog
	evict   func()
	// lock is its claim for LOCK TABLES. The first locked entries of held belong to that.
	lock   *claim
	locked int

	// unconfirmed says that the client logged in while the catalog was out of reach.
	unconfirmed atomic.Bool

	mu   sync.Mutex
	held []hold
	// since is the number of the view in which it took the first of them.
	since uint64
}

type hold struct {
	name   schema.Name
	access Access
}

// NewHolder returns a holder, which must be closed. If the proxy loses its place in the cluster while
// the holder has tables, any goroutine may call evict, which must make it let go of them.
func (c *Catalog) NewHolder(evict func()) *Holder {
	h := &Holder{catalog: c, evict: evict}
	c.holds.mu.Lock()
	defer c.holds.mu.Unlock()
	c.holds.holders[h] = struct{}{}
	return h
}

// Close lets go of everything.
func (h *Holder) Close() {
	h.Unlock()
	h.Release()
	h.catalog.holds.mu.Lock()
	defer h.catalog.holds.mu.Unlock()
	delete(h.catalog.holds.holders, h)
}

// Distrust has the holder evicted even if it has no tables, should the proxy turn out to have been expelled.
func (h *Holder) Distrust() { h.unconfirmed.Store(true) }

func (h *holds) evictDistrusted() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for holder := range h.holders {
		if holder.unconfirmed.Load() {
			holder.evict()
		}
	}
}

type holderKey struct{}

// In returns a context in which changes do not wait for this holder, and have its patience.
func (h *Holder) In(ctx context.Context) context.Context {
	return context.WithValue(ctx, holderKey{}, h)
}

func holderOf(ctx context.Context) *Holder {
	holder, _ := ctx.Value(holderKey{}).(*Holder)
	return holder
}

// Hold returns a snapshot in which the named table stays as it is until [Holder.Release]. If the
// snapshot has no such table, neither has the home node.
func (h *Holder) Hold(ctx context.Context, name schema.Name, access Access) (*schema.Snapshot, error) {
	snapshot := h.catalog.Snapshot()
	if snapshot.IsSystem(name.Database) {
		return snapshot, nil
	}
	wanted := hold{snapshot.Fold(name), access}
	if !slices.ContainsFunc(h.held, func(had hold) bool { return had.name == wanted.name && had.access >= access }) {
		if err := h.take(ctx, wanted); err != nil {
			return nil, err
		}
	}
	if err := h.catalog.Discover(ctx, name); err != nil {
		return nil, err
	}
	return h.catalog.Snapshot(), nil
}

// Enter holds the cluster's layout alone, for a statement that names no table or only takes a snapshot.
func (h *Holder) Enter(ctx context.Context, access Access) error {
	if slices.ContainsFunc(h.held, func(had hold) bool { return had.access >= access }) {
		return nil
	}
	return h.take(ctx, hold{access: access})
}

func (h *Holder) take(ctx context.Context, wanted hold) error {
	var timeout <-chan time.Time
	for {
		h.mu.Lock()
		view := h.catalog.holds.view.Load()
		blocker, awaited := h.blocker(view, wanted)
		if blocker == nil {
			if len(h.held) == 0 {
				h.since = view.number
			}
			h.held = append(h.held, wanted)
		}
		h.mu.Unlock()
		if blocker == nil {
			return nil
		} else if blocker.bars[0].Access == Unlogged {
			return sqlerr.Unsupported(
				"writing while rows are being moved, with sql_log_bin off or a binlog_format other than ROW")
		} else if blocker.ofChange && awaited {
			return txn.ErrDeadlock
		} else if timeout == nil {
			timeout = time.After(h.Patience)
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

// blocker returns a claim that keeps the holder from a table, and whether a change waits for the
// holder. A claim that waits for it anyway does not also make it wait.
func (h *Holder) blocker(view *claimView, wanted hold) (blocker *claim, awaited bool) {
	for _, claim := range view.claims {
		switch {
		case claim.exempt == h:
		case claim.barsAny(h.held):
			awaited = awaited || claim.ofChange
		case claim.barsAny([]hold{wanted}):
			blocker = claim
		}
	}
	return blocker, awaited
}

// Release lets go of the tables, except those that are locked.
func (h *Holder) Release() {
	if len(h.held) > h.locked {
		h.mu.Lock()
		h.held = h.held[:h.locked]
		h.mu.Unlock()
	}
}
