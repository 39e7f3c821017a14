// Package mdl provides metadata locks, which keep a table's definition from changing while a client uses it.
//
// A client, the [Owner], takes a shared lock on each table that it uses and keeps it until its transaction ends. A
// shared lock is only a note in the memory of the client's proxy, so it costs no round trip.
//
// A schema change or LOCK TABLES takes an exclusive lock, which is a row of shoal.catalog_claims. Every proxy polls
// that table. From the moment that it sees the row, it blocks new shared locks that conflict with it. Once it has no
// conflicting owner left, it acknowledges the lock in its row of shoal.catalog_proxies. The lock is granted when every
// other proxy has acknowledged it or has been expelled from the cluster.
//
// A [Change] also holds the DDL lock, a lease that lets one proxy at a time change the catalog. That lock blocks no
// client. global.go has the locks that backups take.
//
// Invariant: while an exclusive lock is granted, no other owner on any proxy has a shared lock that conflicts with it.
// And a proxy that sees the lock released has already loaded the catalog version that was published with the release.
package mdl

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/poll"
)

// Manager is one proxy's metadata locks. It is safe for concurrent use, and implements [cluster.Participant].
type Manager struct {
	catalog *catalog.Catalog
	member  *cluster.Member
	table   lockTable
	// refreshing orders the refreshes, so that an older list of locks never replaces a newer one.
	refreshing *semaphore.Weighted
	// changing queues this proxy's changes, so that they wait for the DDL lock without holding a connection.
	changing *semaphore.Weighted
	// unpublished says that a change of this proxy's may have been stored without being logged.
	unpublished atomic.Bool
}

// NewManager returns the locks of a proxy. It must be passed to [cluster.Member.Join] before it is used.
func NewManager(c *catalog.Catalog, member *cluster.Member) *Manager {
	m := &Manager{catalog: c, member: member}
	m.refreshing, m.changing = semaphore.NewWeighted(1), semaphore.NewWeighted(1)
	m.table.init()
	return m
}

// Refresh brings the catalog's snapshot and the list of exclusive locks up to date now.
func (m *Manager) Refresh(ctx context.Context) error {
	db := m.catalog.NewStore()
	defer db.Close()
	return m.Sync(ctx, db)
}

// Sync is [Manager.Refresh] on a given connection. One query reads the version and the locks, and the snapshot is
// replaced first, so a client that a released lock lets through finds the changed table.
func (m *Manager) Sync(ctx context.Context, db catalog.Store) error {
	if m.refreshing.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer m.refreshing.Release(1)
	version, locks, err := readLocks(ctx, db)
	if err != nil {
		return err
	}
	if err := m.catalog.CatchUp(ctx, db, version); err != nil {
		return err
	}
	m.table.setExclusive(locks)
	return nil
}

// readLocks returns the catalog's version and all exclusive locks. The column bars holds a lock's targets.
func readLocks(ctx context.Context, db catalog.Store) (version uint64, locks []*exclusiveLock, err error) {
	rows, err := db.Query(ctx, "SELECT s.version, c.id, c.epoch, c.of_change, c.bars "+
		"FROM shoal.catalog_state s LEFT JOIN shoal.catalog_claims c ON TRUE")
	if err != nil {
		return 0, nil, err
	}
	if len(rows) == 0 {
		return 0, nil, catalog.Damaged("shoal.catalog_state is empty")
	}
	for _, row := range rows {
		var lock exclusiveLock
		var targets []byte
		if err := row.Scan(&version, &lock.id, &lock.epoch, &lock.forChange, &targets); err != nil {
			return 0, nil, err
		}
		if targets == nil {
			continue // the outer join found no lock
		}
		if err := lock.decodeTargets(targets); err != nil {
			return 0, nil, catalog.Damaged("a row of shoal.catalog_claims: %w", err)
		}
		locks = append(locks, &lock)
	}
	return version, locks, nil
}

// Acknowledge syncs, and returns the other proxies' exclusive locks that no local owner conflicts with. It also
// cleans up after local changes that lost their connection to the metadata store.
func (m *Manager) Acknowledge(ctx context.Context, db catalog.Store) (cluster.Acknowledgement, error) {
	ack := cluster.Acknowledgement{Locks: []int64{}}
	if m.unpublished.Load() {
		if err := db.Commit(ctx, catalog.LogChange(catalog.Everything)...); err != nil {
			return ack, err
		}
		m.unpublished.Store(false)
	}
	before := m.table.view.Load()
	if err := m.Sync(ctx, db); err != nil {
		return ack, err
	}
	view := m.table.view.Load()
	ack.Changed = view != before
	for _, lock := range view.locks {
		isLocal := lock.epoch == m.member.Epoch()
		if !isLocal && len(m.table.conflictingOwners(lock)) == 0 {
			ack.Locks = append(ack.Locks, lock.id)
		}
		if isLocal && !m.table.isRequested(lock.id) {
			if err := deleteAbandoned(ctx, db, lock); err != nil {
				return ack, err
			}
		}
	}
	return ack, nil
}

// deleteAbandoned removes a lock whose requester failed to delete it. If that was a change, it may have changed
// anything, so all proxies must reload the whole catalog.
func deleteAbandoned(ctx context.Context, db catalog.Store, lock *exclusiveLock) error {
	var statements []string
	if lock.forChange {
		statements = catalog.LogChange(catalog.Everything)
	}
	return db.Commit(ctx, append(statements, lock.deleteSQL())...)
}

// ReleaseLocksOf deletes the exclusive locks of a proxy that has been fenced. It may have stored a change without
// logging it, so all proxies must reload the whole catalog.
func (m *Manager) ReleaseLocksOf(ctx context.Context, db catalog.Store, epoch uint64) error {
	deleteLocks := fmt.Sprint("DELETE FROM shoal.catalog_claims WHERE epoch = ", epoch)
	return db.Commit(ctx, append(catalog.LogChange(catalog.Everything), deleteLocks)...)
}

// Reset is called when this proxy finds that it was expelled. Exclusive locks may have been granted without it, so
// nothing that was planned under the old epoch may reach a node under the new one. Reset evicts every owner that has a
// lock, waits for the running change, and then calls rejoin. Clients get no locks until that has succeeded.
func (m *Manager) Reset(ctx context.Context, rejoin func() error) error {
	blockAll := &exclusiveLock{targets: onEverything(Read), activities: writing | committing}
	m.table.suspend(blockAll)
	err := poll.Until(ctx, poll.Every(10*time.Millisecond), func() (bool, error) {
		owners := append(m.table.conflictingOwners(blockAll), m.table.ownersOfGlobalLocks()...)
		for _, owner := range owners {
			owner.evict()
		}
		return len(owners) == 0, nil
	})
	if err != nil {
		return err
	}
	if err := m.changing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.changing.Release(1)
	err = rejoin()
	m.table.evictUnconfirmed()
	if err == nil {
		m.table.resume()
	}
	return err
}
