package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/shoal-sql/shoal/internal/schema"
)

func init() {
	homeTables = append(homeTables, `CREATE TABLE IF NOT EXISTS shoal.catalog_changes (
		version BIGINT NOT NULL,
		table_schema VARBINARY(256) NOT NULL,
		table_name VARBINARY(256) NOT NULL,
		PRIMARY KEY (version, table_schema, table_name)
	) ENGINE = InnoDB`)
}

// follower is how far this proxy has come with the stored catalog.
type follower struct {
	// following is held while a snapshot is made.
	following *semaphore.Weighted
	// followed is the stored version that the snapshot has.
	followed atomic.Uint64
}

// topics holds what reads each part of the catalog that is not about tables. In the log of changes a
// topic takes the place of a table's name, without a database. Files add their own.
var topics = map[string]func(ctx context.Context, c *Catalog, db store) error{}

// announce makes every proxy read a topic again.
func (c *Change) announce(topic string) { c.touch(scope{Table: topic}) }

// follow brings the snapshot and the claims up to date, in that order.
func (c *Catalog) follow(ctx context.Context, db store) error {
	if c.following.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.following.Release(1)
	rows, err := db.query(ctx, "SELECT s.version, c.id, c.epoch, c.of_change, c.bars FROM shoal.catalog_state s "+
		"LEFT JOIN shoal.catalog_claims c ON TRUE")
	if err != nil {
		return err
	} else if len(rows) == 0 {
		return fmt.Errorf("the catalog is damaged: shoal.catalog_state is empty")
	}
	var claims []*claim
	for _, r := range rows {
		if r[1] == nil {
			continue
		}
		claim := &claim{id: r.int(1), epoch: uint64(r.int(2)), ofChange: r.int(3) != 0}
		if err := json.Unmarshal(r[4], &claim.bars); err != nil {
			return fmt.Errorf("the catalog is damaged: a row of shoal.catalog_claims: %w", err)
		}
		claims = append(claims, claim)
	}
	if version := uint64(rows[0].int(0)); version != c.followed.Load() {
		if err := c.catchUp(ctx, db, version); err != nil {
			return err
		}
		c.followed.Store(version)
	}
	c.holds.setClaims(claims)
	return nil
}

// catchUp reads again what the versions up to the given one have touched.
func (c *Catalog) catchUp(ctx context.Context, db store, version uint64) error {
	from := c.followed.Load()
	rows, err := db.query(ctx, fmt.Sprintf("SELECT table_schema, table_name, MIN(version) FROM shoal.catalog_changes "+
		"WHERE version > %d AND version <= %d GROUP BY 1, 2 ORDER BY 3", from, version))
	if err != nil {
		return err
	}
	var touched []scope
	for _, r := range rows {
		touched = append(touched, scope(r.name()))
	}
	if from == 0 || len(rows) == 0 || uint64(rows[0].int(2)) != from+1 || slices.Contains(touched, everything) {
		touched = []scope{everything}
	}
	for topic, read := range topics {
		if touched[0] == everything || slices.Contains(touched, scope{Table: topic}) {
			if err := read(ctx, c, db); err != nil {
				return err
			}
		}
	}
	return c.reread(ctx, db, slices.DeleteFunc(touched, func(in scope) bool {
		return in.Database == "" && in != everything
	}))
}

// reread publishes a snapshot in which the scopes are as the home node has them now. The other tables
// keep their identity.
func (c *Catalog) reread(ctx context.Context, db store, scopes []scope) error {
	if err := c.followNodes(ctx, db); err != nil {
		return err
	}
	next, err := db.readCluster(ctx)
	if err != nil {
		return err
	}
	for _, node := range c.cluster.Nodes() {
		next.Nodes = append(next.Nodes, node.Address)
	}
	next.Tables = map[schema.Name]*schema.Table{}
	if last := c.Snapshot(); last != nil {
		next.Version = last.Version + 1
		maps.Copy(next.Tables, last.Tables)
	}
	for _, in := range scopes {
		tables, err := db.readTables(ctx, next, in)
		if err != nil {
			return err
		}
		maps.DeleteFunc(next.Tables, func(name schema.Name, _ *schema.Table) bool {
			return in == everything || in.holds(name)
		})
		maps.Copy(next.Tables, tables)
	}
	c.snapshot.Store(next)
	return nil
}

// Discover brings a table that the snapshot lacks into it, if it was made directly on the home node.
func (c *Catalog) Discover(ctx context.Context, name schema.Name) error {
	snapshot := c.Snapshot()
	if snapshot.Knows(name) || snapshot.IsSystem(name.Database) || name.Database == "" || name.Table == "" {
		return nil
	}
	if err := c.awaitJobs(ctx, name); err != nil {
		return err
	}
	db, in := newStore(c.cluster), scope(snapshot.Fold(name))
	defer db.conns.Finish()
	if rows, err := db.query(ctx, "SELECT 1 FROM information_schema.tables WHERE "+in.where()); err != nil ||
		len(rows) == 0 {
		return err
	}
	if c.following.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.following.Release(1)
	if c.Snapshot().Knows(name) {
		return nil
	}
	return c.reread(ctx, db, []scope{in})
}

// Find returns a table from the snapshot or, failing that, from the home node, or nil.
func (c *Change) Find(ctx context.Context, name schema.Name) (*schema.Table, error) {
	if table := c.Snapshot().Table(name); table != nil {
		return table, nil
	}
	table, err := c.Read(ctx, name)
	if table != nil {
		c.Touch(name)
	}
	return table, err
}
