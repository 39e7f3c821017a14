package mdl

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
)

// LockTables is LOCK TABLES, with each table locked for [Read] or [Write]. Until [Owner.UnlockTables], the owner has
// shared locks on the tables, and an exclusive lock blocks the other clients. The owner must have no locks yet.
func (o *Owner) LockTables(ctx context.Context, tables map[schema.Name]Access) error {
	m := o.manager
	var targets []target
	var shared []sharedLock
	for name, access := range tables {
		name = m.catalog.Snapshot().Fold(name)
		blocked := Write // a READ lock keeps out writers, and a WRITE lock readers too
		if access == Write {
			blocked = Read
		}
		targets = append(targets, target{Scope: catalog.Scope(name), Blocked: blocked})
		shared = append(shared, sharedLock{name, access})
	}
	if slices.ContainsFunc(shared, func(s sharedLock) bool { return s.access == Write }) {
		if err := o.BeginWriting(ctx); err != nil {
			return err
		}
	}
	active := o.active
	ctx = WithOwner(ctx, o)
	return retryWhileBusy(ctx, func() error {
		db := m.catalog.NewStore()
		defer db.Close()
		lock, err := m.tryLock(ctx, db, request{targets: targets, timeout: attemptTimeout})
		if err != nil {
			return err
		}
		// These waits are short, because a lock that could block them for long conflicts with the one just granted.
		for _, wanted := range shared {
			if err := o.acquire(ctx, wanted); err != nil {
				o.releaseShared()
				m.unlock(db, lock)
				return err
			}
		}
		o.explicitLock, o.explicitCount, o.explicitActive = lock, len(shared), active
		return nil
	})
}

// HasLockedTables reports whether the owner is under LOCK TABLES.
func (o *Owner) HasLockedTables() bool { return o.explicitLock != nil }

// LockedFor returns the mode in which LOCK TABLES has locked a table, if it has.
func (o *Owner) LockedFor(name schema.Name) (access Access, locked bool) {
	name = o.manager.catalog.Snapshot().Fold(name)
	for _, held := range o.held[:o.explicitCount] {
		if held.name == name {
			return held.access, true
		}
	}
	return Read, false
}

// UnlockTables ends LOCK TABLES. The shared locks stay until [Owner.Release].
func (o *Owner) UnlockTables() {
	if o.explicitLock == nil {
		return
	}
	db := o.manager.catalog.NewStore()
	defer db.Close()
	o.manager.unlock(db, o.explicitLock)
	o.explicitLock, o.explicitCount, o.explicitActive = nil, 0, 0
}
