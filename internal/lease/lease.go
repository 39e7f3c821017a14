// Package lease gives one holder in the cluster an exclusive right for as long as its connection to a node lives.
//
// A lease is a MySQL named lock. The node releases it when the connection ends, so the lease of a dead proxy becomes
// free without any clock. The holder must keep the connection, and must take its loss for the loss of the lease.
package lease

import (
	"context"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// Lease is one named lock on one node, as one set of connections reaches it.
type Lease struct {
	conns  *shards.Conns
	target shards.Target
	name   string
}

// Named returns the lease that the lock service keeps under a name. It does not acquire it.
func Named(conns *shards.Conns, name string) Lease { return Lease{conns, shards.LockService, name} }

// On returns the lease of the same name that another node keeps.
func (l Lease) On(target shards.Target) Lease {
	l.target = target
	return l
}

// TryAcquire takes the lease if it is free, and reports whether it did.
func (l Lease) TryAcquire(ctx context.Context) (bool, error) { return l.acquireWithin(ctx, 0) }

// Acquire waits for the lease.
func (l Lease) Acquire(ctx context.Context) error {
	const year = 365 * 24 * 3600 // MariaDB has no timeout that means "for ever"
	acquired, err := l.acquireWithin(ctx, year)
	if err == nil && !acquired {
		return fmt.Errorf("the node did not grant the lock %s", l.name)
	}
	return err
}

// Seize takes the lease, and kills the connection of any holder. When it returns, no statement of an earlier holder is
// running on the node. It stops one job's statements, whereas [shards.Conns.Fence] shuts out a whole proxy.
func (l Lease) Seize(ctx context.Context) error {
	for seconds := 0; ; seconds = 1 {
		acquired, err := l.acquireWithin(ctx, seconds)
		if acquired || err != nil {
			return err
		}
		var holder uint64
		if err := l.call(ctx, "IS_USED_LOCK("+types.TextSQL(l.name)+")", &holder); err != nil {
			return err
		}
		_, err = l.conns.Fetch(ctx, l.target, fmt.Sprint("KILL ", holder))
		if err != nil && !sqlerr.Is(err, mysql.ER_NO_SUCH_THREAD) {
			return err
		}
	}
}

// Release gives the lease up, even if ctx is done. It cannot fail: a broken connection has lost the lease already.
func (l Lease) Release(ctx context.Context) {
	_, _ = l.conns.Fetch(context.WithoutCancel(ctx), l.target, "DO RELEASE_LOCK("+types.TextSQL(l.name)+")")
}

// IsFree reports whether nobody holds the lease.
func (l Lease) IsFree(ctx context.Context) (free bool, err error) {
	err = l.call(ctx, "IS_FREE_LOCK("+types.TextSQL(l.name)+")", &free)
	return free, err
}

// Check returns an error if the holder may have lost the lease. A connection that has failed keeps failing until it is
// given back, so any successful request proves that the lease is still held.
func (l Lease) Check(ctx context.Context) error {
	_, err := l.conns.Fetch(ctx, l.target, "DO 0")
	return err
}

func (l Lease) acquireWithin(ctx context.Context, seconds int) (acquired bool, err error) {
	err = l.call(ctx, fmt.Sprintf("GET_LOCK(%s, %d)", types.TextSQL(l.name), seconds), &acquired)
	return acquired, err
}

// call evaluates a function in a way that a client's result character set and sql_select_limit cannot disturb.
func (l Lease) call(ctx context.Context, function string, result any) error {
	return l.conns.FetchRow(ctx, l.target, "SELECT CAST("+function+" AS BINARY) LIMIT 1", result)
}
