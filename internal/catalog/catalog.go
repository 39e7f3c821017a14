// Package catalog stores the cluster's nodes, bucket map and table placements, and loads them as immutable snapshots.
//
// They are kept in the database `shoal` of the metadata store. Columns, indexes and views are not stored twice, but
// read from that node's information_schema. format.go defines every stored table, including those that other packages
// own, and docs/storage-format.md describes them.
//
// Readers take a [Catalog.Snapshot]. A writer makes a [Change] under the DDL lock, and logs what it touched under a new
// version. Package mdl coordinates that with the clients and the other proxies.
package catalog

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/shoal-sql/shoal/internal/lease"
	"github.com/shoal-sql/shoal/internal/nodecheck"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/secrets"
	"github.com/shoal-sql/shoal/shards"
)

// Options say how [Open] creates a cluster and checks its nodes.
type Options struct {
	// FirstAccount returns the statements that store a new cluster's administrator. An error prevents the creation.
	FirstAccount func(secrets.Key) ([]string, error)
	// OldPassword is a further password that may open the cluster's key.
	OldPassword string
	// Volatile says that the nodes are meant not to sync their commits.
	Volatile bool
}

// Catalog is one proxy's view of the stored catalog. It is safe for concurrent use.
type Catalog struct {
	// clients is the cluster that was opened. The catalog's own statements run on cluster, a reserve of it.
	clients, cluster *shards.Cluster
	checker          nodecheck.Checker
	key              secrets.Key
	// nodeIDs has the permanent id of each node, by its index.
	nodeIDs atomic.Pointer[[]int]
	// storedNodes has their rows as they were last loaded. loading guards it.
	storedNodes []StoredNode

	// loading is held while a snapshot is made.
	loading  *semaphore.Weighted
	snapshot atomic.Pointer[schema.Snapshot]
	// version is the stored version that the snapshot has, or 0 if all must be loaded again.
	version   atomic.Uint64
	topics    map[Topic]func(context.Context, Store) error
	variables atomic.Pointer[map[string]string]
}

// Open checks the catalog on the cluster's first node, or creates it there, and gives the cluster the catalog's list of
// nodes. There is no snapshot until the first [Catalog.CatchUp].
func Open(ctx context.Context, cluster *shards.Cluster, options Options) (*Catalog, error) {
	const ownConnections = 4
	if err := cluster.FollowHome(ctx); err != nil {
		return nil, err
	}
	c := &Catalog{clients: cluster, cluster: cluster.Reserve(ownConnections), loading: semaphore.NewWeighted(1)}
	c.checker = nodecheck.Checker{Cluster: c.cluster, Volatile: options.Volatile}
	c.topics = map[Topic]func(context.Context, Store) error{variablesTopic: c.loadVariables}
	var existed bool
	err := c.WithDDLLock(ctx, func(db Store) error {
		format, err := db.readFormat(ctx)
		if err != nil {
			return err
		}
		existed = format > 0
		if existed {
			if err := db.addMissingTables(ctx); err != nil {
				return err
			}
			return db.migrate(ctx, format)
		}
		if err := c.checker.CheckFounders(ctx); err != nil {
			return err
		}
		return db.create(ctx, cluster.Nodes(), options)
	})
	if err == nil {
		err = c.openNodes(ctx, options)
	}
	if err == nil && existed {
		err = c.checker.CheckMembers(ctx)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Snapshot returns the latest snapshot that this proxy has loaded.
func (c *Catalog) Snapshot() *schema.Snapshot { return c.snapshot.Load() }

// NewConns returns connections for Shoal's own work, which do not wait behind those of clients.
func (c *Catalog) NewConns() *shards.Conns { return c.cluster.NewConns() }

// WithDDLLock runs f while no other proxy can change the catalog. The lock is a lease on the store's connection, so
// each write that succeeds through that store proves that the lock is still held.
func (c *Catalog) WithDDLLock(ctx context.Context, f func(Store) error) error {
	db := c.NewStore()
	defer db.Close()
	lock := lease.Named(db.conns, "shoal.catalog")
	// An interrupted wait may have been granted all the same.
	defer lock.Release(ctx)
	if err := lock.Acquire(ctx); err != nil {
		return err
	}
	return f(db)
}
