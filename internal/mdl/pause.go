package mdl

import (
	"context"
	"errors"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
)

// ErrPauseTimeout says that a client's statement or transaction did not end in time for a pause.
var ErrPauseTimeout = errors.New("a transaction is in the way")

// PauseClients blocks the clients of all proxies on some tables, or on all if none are named, until the change is
// published. It first waits up to timeout for the transactions that use them.
//
// A transaction that has not used a named table yet goes on, perhaps with a snapshot from before the table's rows
// arrived on a node. So rows may change their place only after [Change.OutdateSnapshots], or in a pause of all tables.
func (c *Change) PauseClients(ctx context.Context, timeout time.Duration, names ...schema.Name) error {
	// An empty version makes all proxies answer first, so a dead one is expelled before any client is blocked.
	m, db := c.manager, c.Store()
	if err := db.Commit(ctx, catalog.LogChange(catalog.LayoutTopic.Scope())...); err != nil {
		return err
	}
	if err := m.Sync(ctx, db); err != nil {
		return err
	}
	if err := m.awaitVersion(ctx, db); err != nil {
		return err
	}
	err := c.tryLock(ctx, request{targets: m.pauseTargets(Read, names), forChange: true, timeout: timeout})
	if err == nil {
		c.Announce(catalog.LayoutTopic)
	}
	return asPauseError(err)
}

// OutdateSnapshots makes the transactions that have a snapshot now get error 1412 if they go on to use one of some
// tables, which the change must have locked. MySQL does the same after it has rebuilt a table.
func (c *Change) OutdateSnapshots(ctx context.Context, names ...schema.Name) error {
	r := c.request(outdating, names)
	r.timeout = attemptTimeout
	return c.tryLock(ctx, r)
}

// ProbePause returns [ErrPauseTimeout] unless the open transactions that a pause would wait for end within the timeout.
// It blocks nobody, so a long transaction does not make other clients sit through one failed pause after another.
func (m *Manager) ProbePause(ctx context.Context, timeout time.Duration, names ...schema.Name) error {
	db := m.catalog.NewStore()
	defer db.Close()
	lock, err := m.tryLock(ctx, db, request{targets: m.pauseTargets(probe, names), timeout: timeout})
	if err == nil {
		m.unlock(db, lock)
	}
	return asPauseError(err)
}

// RequireLogging refuses [Unlogged] access to all clients until release is called. After an error there is nothing to
// release, and it must not be called.
func (m *Manager) RequireLogging(ctx context.Context) (release func(), err error) {
	var lock *exclusiveLock
	err = retryWhileBusy(ctx, func() (err error) {
		db := m.catalog.NewStore()
		defer db.Close()
		lock, err = m.tryLock(ctx, db, request{targets: onEverything(Unlogged), timeout: attemptTimeout})
		return err
	})
	return func() {
		db := m.catalog.NewStore()
		defer db.Close()
		m.unlock(db, lock)
	}, err
}

func onEverything(blocked Access) []target {
	return []target{{Scope: catalog.Everything, Blocked: blocked}}
}

func (m *Manager) pauseTargets(blocked Access, names []schema.Name) (targets []target) {
	if len(names) == 0 {
		return onEverything(blocked)
	}
	for _, name := range names {
		scope := catalog.Scope(m.catalog.Snapshot().Fold(name))
		targets = append(targets, target{Scope: scope, Blocked: blocked, Pauses: blocked == Read})
	}
	return targets
}

// asPauseError replaces [ErrBusy], which would restart the whole change.
func asPauseError(err error) error {
	if errors.Is(err, ErrBusy) {
		return ErrPauseTimeout
	}
	return err
}
