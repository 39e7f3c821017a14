// Package catalog keeps what Shoal knows about a cluster in the `shoal` database of the home node:
// its nodes, the bucket map, where each table's rows live, statistics and accounts.
//
// [Open] creates or reads the catalog. Readers take an immutable [Catalog.Snapshot]; writers go
// through [Catalog.Change], which publishes the next one. Columns, indexes and views are not stored
// twice: they are read from the home node's information_schema. docs/storage-format.md describes
// the stored tables.
package catalog

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

// Options apply when [Open] creates a cluster, and are ignored afterwards.
type Options struct {
	RootPassword       string
	AllowEmptyPassword bool
	// Volatile says that the nodes are meant not to sync their commits.
	Volatile bool
}

// ErrNoRootPassword says that a new cluster would have been open to anyone.
var ErrNoRootPassword = errors.New("a new cluster needs a password for root: " +
	"set SHOAL_ROOT_PASSWORD, or pass --allow-empty-password to go without one")

// Catalog is one proxy's view of the stored catalog. It is safe for concurrent use.
type Catalog struct {
	// clients is the cluster that was opened. The catalog's own statements run on cluster.
	clients, cluster *shards.Cluster
	snapshot         atomic.Pointer[schema.Snapshot]
	accounts         atomic.Pointer[Accounts]
	variables        atomic.Pointer[map[string]string]
	// changing queues this proxy's changes, so that they wait without holding a connection.
	changing  *semaphore.Weighted
	sequences sync.Map // schema.Name → its generator of ids
	// nodeIDs has the lasting number of each of the cluster's nodes.
	nodeIDs atomic.Pointer[[]int]
	follower
	holds    holds
	member   member
	volatile bool
}

// Open reads the catalog from the cluster's first node, creating it there if there is none, and
// gives the cluster the catalog's list of nodes. The proxy follows the catalog's changes until ctx is done.
func Open(ctx context.Context, cluster *shards.Cluster, options Options) (*Catalog, error) {
	const ownConnections = 4
	c := &Catalog{clients: cluster, cluster: cluster.Reserve(ownConnections), changing: semaphore.NewWeighted(1)}
	c.following = semaphore.NewWeighted(1)
	c.holds.init()
	c.volatile = options.Volatile
	created := false
	err := c.locked(ctx, func(db store) error {
		exists, err := db.checkFormat(ctx)
		created = err == nil && !exists
		if created {
			if err := c.checkNodes(ctx, cluster.Nodes(), 0, true); err != nil {
				return err
			}
			err = db.create(ctx, cluster.Nodes(), options)
		} else if err == nil {
			err = db.complete(ctx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := c.joinNodes(ctx); err != nil {
		return nil, err
	}
	if !created {
		if err := c.checkNodes(ctx, c.cluster.Nodes(), 0, false); err != nil {
			return nil, err
		}
	}
	if err := c.join(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

// Snapshot returns the latest version that this proxy has.
func (c *Catalog) Snapshot() *schema.Snapshot { return c.snapshot.Load() }

// locked runs f while no other proxy can change the catalog.
func (c *Catalog) locked(ctx context.Context, f func(store) error) error {
	db := newStore(c.cluster)
	defer db.conns.Finish()
	// A failure to release means a broken connection, which has lost the lock with it.
	defer func() { _ = db.exec(context.WithoutCancel(ctx), "DO RELEASE_LOCK('shoal.catalog')") }()
	rows, err := db.query(ctx, "SELECT GET_LOCK('shoal.catalog', 31536000)")
	if err != nil {
		return err
	}
	if rows[0].int(0) != 1 {
		return errors.New("the home node did not grant the lock on the catalog")
	}
	return f(db)
}
