package mdl

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards/txn"
)

var (
	orders = schema.Name{Database: "shop", Table: "orders"}
	items  = schema.Name{Database: "shop", Table: "items"}
)

func newOwner(m *Manager) *Owner {
	o := m.NewOwner(func() {})
	o.Timeout = time.Minute
	return o
}

func exclusiveOn(id int64, name schema.Name, blocked Access) *exclusiveLock {
	return &exclusiveLock{id: id, forChange: true, targets: []target{{Scope: catalog.Scope(name), Blocked: blocked}}}
}

func TestAnExclusiveLockWaitsForOldOwnersAndBlocksNewOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewManager(nil, nil)
		early, late := newOwner(m), newOwner(m)
		require.NoError(t, early.acquire(t.Context(), sharedLock{orders, Read}))
		lock := exclusiveOn(1, orders, Read)
		m.table.setExclusive([]*exclusiveLock{lock})

		assert.Equal(t, []*Owner{early}, m.table.conflictingOwners(lock))
		assert.NoError(t, early.acquire(t.Context(), sharedLock{orders, Write}), "the lock waits for this owner")
		assert.NoError(t, late.acquire(t.Context(), sharedLock{items, Write}))
		assert.Equal(t, errLockWait, late.acquire(t.Context(), sharedLock{orders, Read}))
		early.Release()
		assert.Empty(t, m.table.conflictingOwners(lock))

		start := time.Now()
		time.AfterFunc(time.Second, func() { m.table.setExclusive(nil) })
		assert.NoError(t, late.acquire(t.Context(), sharedLock{orders, Read}))
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestBlockingWritersLetsReadersIn(t *testing.T) {
	m := NewManager(nil, nil)
	m.table.setExclusive([]*exclusiveLock{exclusiveOn(1, schema.Name{Database: "shop"}, Write)})
	owner := m.NewOwner(func() {})
	assert.NoError(t, owner.acquire(t.Context(), sharedLock{orders, Read}))
	assert.Equal(t, errLockWait, owner.acquire(t.Context(), sharedLock{orders, Write}))
}

func TestAnOwnerThatAChangeWaitsForCannotWaitForThatChange(t *testing.T) {
	m := NewManager(nil, nil)
	owner := newOwner(m)
	require.NoError(t, owner.acquire(t.Context(), sharedLock{orders, Read}))
	m.table.setExclusive([]*exclusiveLock{exclusiveOn(1, items, Read), exclusiveOn(2, orders, Read)})
	assert.ErrorIs(t, owner.acquire(t.Context(), sharedLock{items, Read}), txn.ErrDeadlock)
}

func TestAProbeWaitsOnlyForOlderTransactions(t *testing.T) {
	m := NewManager(nil, nil)
	older, younger := newOwner(m), newOwner(m)
	require.NoError(t, older.acquire(t.Context(), sharedLock{orders, Read}))
	lock := &exclusiveLock{id: 1, targets: onEverything(probe)}
	m.table.setExclusive([]*exclusiveLock{lock})
	require.NoError(t, younger.acquire(t.Context(), sharedLock{orders, Unlogged}))
	assert.Equal(t, []*Owner{older}, m.table.conflictingOwners(lock))
}

func TestExclusiveLocksConflictOnlyIfOneBlocksReaders(t *testing.T) {
	conflict := func(name schema.Name, a, b Access) bool {
		other := exclusiveOn(2, name, b)
		other.epoch = 2
		return exclusiveOn(1, orders, a).conflictsWith(other)
	}
	assert.True(t, conflict(orders, Read, Read))
	assert.True(t, conflict(schema.Name{Database: "shop"}, Write, Read))
	assert.False(t, conflict(items, Read, Read))
	assert.False(t, conflict(orders, Write, Write))
	assert.False(t, conflict(orders, Read, Unlogged))
}

func TestNoOwnerGetsInOnceALockIsFreeOfConflicts(t *testing.T) {
	m := NewManager(nil, nil)
	ctx, stop := context.WithCancel(t.Context())
	var inside atomic.Int32
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			owner := newOwner(m)
			for ctx.Err() == nil && owner.acquire(ctx, sharedLock{orders, Write}) == nil {
				inside.Add(1)
				runtime.Gosched()
				inside.Add(-1)
				owner.Release()
			}
		})
	}
	for id := range int64(500) {
		lock := exclusiveOn(id, orders, Read)
		m.table.setExclusive([]*exclusiveLock{lock})
		for len(m.table.conflictingOwners(lock)) > 0 {
			runtime.Gosched()
		}
		runtime.Gosched()
		assert.Zero(t, inside.Load())
		m.table.setExclusive(nil)
		runtime.Gosched()
	}
	stop()
	clients.Wait()
}

func TestASyncDoesNotEndASuspension(t *testing.T) {
	var table lockTable
	table.init()
	blockAll, latest := &exclusiveLock{}, &exclusiveLock{id: 7}
	table.suspend(blockAll)
	table.setExclusive(nil)
	table.setExclusive([]*exclusiveLock{latest})
	require.Equal(t, []*exclusiveLock{blockAll}, table.view.Load().locks)
	table.resume()
	require.Equal(t, []*exclusiveLock{latest}, table.view.Load().locks)
}
