package mdl

import (
	"context"
	"errors"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
)

// ErrPauseTimeout says that a client's statement or transaction did not end in time for a pause.
var ErrPauseTimeout = errors.New("a transaction is in the way")

// PauseClients blocks all clients of all proxies on all tables until the change is published. It first waits up to
// timeout for every open transaction. Locking only the moved tables would not do: a transaction that has not used them
// yet may have a snapshot from before their rows arrived on a node.
func (c *Change) PauseClients(ctx context.Context, timeout time.Duration) error {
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
	err := c.tryLock(ctx, request{targets: onEverything(Read), forChange: true, timeout: timeout})
	if err == nil {
		c.Announce(catalog.LayoutTopic)
	}
	return asPauseError(err)
}

// ProbePause returns [ErrPauseTimeout] unless the transactions that are open now end within the timeout. It blocks
// nobody, so a long transaction does not make all other clients sit through one failed pause after another.
func (m *Manager) ProbePause(ctx context.Context, timeout time.Duration) error {
	db := m.catalog.NewStore()
	defer db.Close()
	lock, err := m.tryLock(ctx, db, request{targets: onEverything(probe), timeout: timeout})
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

func onEverything(blocked Access) []target { return []target{{catalog.Everything, blocked}} }

// asPauseError replaces [ErrBusy], which would restart the whole change.
func asPauseError(err error) error {
	if errors.Is(err, ErrBusy) {
		return ErrPauseTimeout
	}
	return err
}
