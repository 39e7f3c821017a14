package mdl

import (
	"context"
	"errors"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/schema"
)

// Change is a change of the catalog together with its exclusive locks. It holds the cluster's DDL lock, so only one
// exists at a time. Wherever a method takes a name, one without a table stands for a whole database.
type Change struct {
	*catalog.Change
	manager *Manager
	locks   []*exclusiveLock
	begun   time.Time
	// timeout bounds each attempt to get a lock, and failed attempts are repeated until retryUntil.
	timeout    time.Duration
	retryUntil time.Time
	// busy has the targets of the latest attempt, if that failed.
	busy []target
}

// firstTimeout bounds the first wait for a table under the DDL lock. Each later one may be twice as long, up to
// attemptTimeout.
const firstTimeout = 125 * time.Millisecond

// Change runs f under the DDL lock, and then publishes what f has touched, even if f has failed part of the way. When
// it returns, every proxy has loaded the change or has been expelled.
//
// A table that stays in use must not hold up the changes of all other tables. So a method that locks may fail with
// [ErrBusy], which f returns. The change then waits for that table without the DDL lock, and f runs again from the
// start. A change also waits while any client has a global lock.
func (m *Manager) Change(ctx context.Context, f func(*Change) error) error {
	return m.change(ctx, m.awaitChangesAllowed, func(change *Change) error {
		if m.table.view.Load().blocks(changing) {
			return ErrBusy
		}
		return f(change)
	})
}

// Configure is [Manager.Change] for what no backup contains, such as a setting. It does not wait for global locks.
func (m *Manager) Configure(ctx context.Context, f func(*Change) error) error {
	return m.change(ctx, func(context.Context) error { return nil }, f)
}

func (m *Manager) change(ctx context.Context, awaitTurn func(context.Context) error, f func(*Change) error) error {
	var busy []target
	timeout := firstTimeout
	return retryWhileBusy(ctx, func() error {
		if err := awaitTurn(ctx); err != nil {
			return err
		}
		if err := m.awaitFree(ctx, busy); err != nil {
			return err
		}
		if m.changing.Acquire(ctx, 1) != nil {
			return context.Cause(ctx)
		}
		defer m.changing.Release(1)
		return m.catalog.WithDDLLock(ctx, func(db catalog.Store) error {
			if err := m.Sync(ctx, db); err != nil {
				return err
			}
			change := &Change{Change: m.catalog.NewChange(db), manager: m, begun: time.Now(), timeout: timeout}
			err := f(change)
			busy, timeout = change.busy, min(2*timeout, attemptTimeout)
			if publishErr := change.publish(context.WithoutCancel(ctx)); publishErr != nil {
				return errors.Join(err, publishErr)
			}
			return err
		})
	})
}

// awaitFree makes one attempt to lock some targets, if there are any, and keeps no lock. It needs a connection for a
// second, so it does not take one of the catalog's few.
func (m *Manager) awaitFree(ctx context.Context, targets []target) error {
	if targets == nil {
		return nil
	}
	db := m.catalog.NewClientStore()
	defer db.Close()
	lock, err := m.tryLock(ctx, db, request{targets: targets, timeout: attemptTimeout})
	if err == nil {
		m.unlock(db, lock)
	}
	return err
}

// LockExclusive waits for the clients that use some tables, and blocks all others until the change is published. It
// touches the tables. The owner of ctx, if it has one, is not waited for.
func (c *Change) LockExclusive(ctx context.Context, names ...schema.Name) error {
	return c.lock(ctx, Read, names)
}

// BlockWriters is like [Change.LockExclusive], but lets clients read the tables.
func (c *Change) BlockWriters(ctx context.Context, names ...schema.Name) error {
	return c.lock(ctx, Write, names)
}

// AvoidRestart makes later locks keep the DDL lock while they retry, for as long as the change has worked so far.
func (c *Change) AvoidRestart() {
	c.retryUntil, c.timeout = time.Now().Add(time.Since(c.begun)), attemptTimeout
}

// AwaitUsers returns once the transactions that use some tables have ended. It keeps no lock.
func (c *Change) AwaitUsers(ctx context.Context, names ...schema.Name) error {
	r := c.request(Read, names)
	lock, err := c.manager.tryLock(ctx, c.Store(), r)
	if err != nil {
		c.busy = r.targets
		return err
	}
	c.manager.unlock(c.Store(), lock)
	return nil
}

func (c *Change) request(blocked Access, names []schema.Name) request {
	r := request{forChange: true, timeout: c.timeout}
	for _, name := range names {
		r.targets = append(r.targets, target{Scope: c.Scope(name), Blocked: blocked})
	}
	return r
}

func (c *Change) lock(ctx context.Context, blocked Access, names []schema.Name) error {
	r := c.request(blocked, names)
	err := c.tryLock(ctx, r)
	for errors.Is(err, ErrBusy) && time.Now().Before(c.retryUntil) {
		time.Sleep(retryPause)
		err = c.tryLock(ctx, r)
	}
	if err != nil {
		c.busy = r.targets
		return err
	}
	for _, name := range names {
		c.Touch(name)
	}
	return nil
}

func (c *Change) tryLock(ctx context.Context, r request) error {
	lock, err := c.manager.tryLock(ctx, c.Store(), r)
	if err == nil {
		c.locks = append(c.locks, lock)
	}
	return err
}

// publish logs the change and deletes its locks in one transaction, so a proxy that sees the locks gone also sees the
// new version. If that fails, [Manager.Acknowledge] makes up for it later.
func (c *Change) publish(ctx context.Context) error {
	m, db := c.manager, c.Store()
	statements := c.LogStatements()
	if statements == nil {
		return nil // each method that locks something also touches it, so no table is left locked
	}
	for _, lock := range c.locks {
		statements = append(statements, lock.deleteSQL())
	}
	err := db.Commit(ctx, statements...)
	if err == nil {
		err = m.Sync(ctx, db)
	}
	for _, lock := range c.locks {
		m.table.removeRequest(lock.id)
	}
	if err != nil {
		m.unpublished.Store(true)
		return err
	}
	return m.awaitVersion(ctx, db)
}

// awaitVersion returns once every other proxy has loaded this proxy's version of the catalog, or has been expelled.
func (m *Manager) awaitVersion(ctx context.Context, db catalog.Store) error {
	version := m.catalog.Version()
	return m.member.AwaitOthers(ctx, db, func(p cluster.Progress) bool { return p.Version >= version })
}
