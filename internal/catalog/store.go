package catalog

import (
	"context"
	"fmt"

	"github.com/shoal-sql/shoal/shards"
)

// Store runs Shoal's own SQL on the metadata store, with settings that no client has touched. It keeps one connection
// from its first statement until [Store.Close].
type Store struct {
	conns  *shards.Conns
	target shards.Target
}

// NewStore returns a store that reaches the nodes through a cluster.
func NewStore(cluster *shards.Cluster) Store { return Store{cluster.NewConns(), shards.MetadataStore} }

// NewStore returns a store whose connections do not wait behind those of clients.
func (c *Catalog) NewStore() Store { return NewStore(c.cluster) }

// Close gives the connections back, and rolls back an open transaction. The store can be used again afterwards.
func (db Store) Close() { db.conns.Finish() }

// Conns returns the store's connections.
func (db Store) Conns() *shards.Conns { return db.conns }

// On returns a store that runs its statements on another node, and that is closed with db.
func (db Store) On(node int) Store { return Store{db.conns, shards.On(node)} }

// Query returns the rows of a query.
func (db Store) Query(ctx context.Context, sql string) ([]shards.Row, error) {
	result, err := db.conns.Fetch(ctx, db.target, sql)
	if err != nil {
		return nil, err
	}
	return result.Rows, nil
}

// QueryRow scans the one row of a query into dest.
func (db Store) QueryRow(ctx context.Context, sql string, dest ...any) error {
	return db.conns.FetchRow(ctx, db.target, sql, dest...)
}

// Exec runs statements until one fails.
func (db Store) Exec(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if _, err := db.conns.Fetch(ctx, db.target, sql); err != nil {
			return err
		}
	}
	return nil
}

// Commit runs statements as one transaction.
func (db Store) Commit(ctx context.Context, statements ...string) error {
	err := db.Exec(ctx, "BEGIN")
	if err == nil {
		err = db.Exec(ctx, statements...)
	}
	return db.endTransaction(ctx, err)
}

// endTransaction commits, or rolls back and returns err if that is set.
func (db Store) endTransaction(ctx context.Context, err error) error {
	if err != nil {
		_ = db.Exec(context.WithoutCancel(ctx), "ROLLBACK") // a broken connection rolls back by itself
		return err
	}
	return db.Exec(ctx, "COMMIT")
}

// Damaged returns the error for stored rows that Shoal cannot have written.
func Damaged(format string, arguments ...any) error {
	return fmt.Errorf("the catalog is damaged: "+format, arguments...)
}
