package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
)

// Topic names a part of the catalog that is not about tables, such as the accounts.
type Topic string

// LayoutTopic stands for the nodes and the bucket map. They are loaded with every version, so it has no subscriber.
const LayoutTopic Topic = "layout"

// Scope returns how the log of changes names the topic: as a table without a database.
func (t Topic) Scope() Scope { return Scope{Table: string(t)} }

func (s Scope) isTopic() bool { return s.Database == "" && s != Everything }

// Subscribe has load called whenever a topic has changed. It must come before the first [Catalog.CatchUp].
func (c *Catalog) Subscribe(topic Topic, load func(context.Context, Store) error) {
	c.topics[topic] = load
}

// Version returns the stored version that this proxy has loaded.
func (c *Catalog) Version() uint64 { return c.version.Load() }

// Invalidate makes the next [Catalog.CatchUp] load everything.
func (c *Catalog) Invalidate() { c.version.Store(0) }

// CatchUp loads what has changed up to a stored version, and publishes a new snapshot.
func (c *Catalog) CatchUp(ctx context.Context, db Store, version uint64) error {
	if version == c.Version() {
		return nil
	}
	if c.loading.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.loading.Release(1)
	touched, err := db.changesBetween(ctx, c.Version(), version)
	if err != nil {
		return err
	}
	for topic, load := range c.topics {
		if touched[0] == Everything || slices.Contains(touched, topic.Scope()) {
			if err := load(ctx, db); err != nil {
				return err
			}
		}
	}
	if err := c.reload(ctx, db, touched); err != nil {
		return err
	}
	c.version.Store(version)
	return nil
}

// changesBetween returns what the versions after from and up to to have touched. That is [Everything] alone if the log
// does not reach back so far.
func (db Store) changesBetween(ctx context.Context, from, to uint64) ([]Scope, error) {
	rows, err := db.Query(ctx, fmt.Sprintf("SELECT table_schema, table_name, MIN(version) FROM shoal.catalog_changes "+
		"WHERE version > %d AND version <= %d GROUP BY 1, 2 ORDER BY 3", from, to))
	if err != nil || from == 0 || len(rows) == 0 {
		return []Scope{Everything}, err
	}
	var oldest uint64
	if err := rows[0].Scan(nil, nil, &oldest); err != nil {
		return nil, err
	}
	var touched []Scope
	for _, row := range rows {
		touched = append(touched, Scope(nameOf(row)))
	}
	if oldest != from+1 || slices.Contains(touched, Everything) {
		return []Scope{Everything}, nil
	}
	return touched, nil
}

// reload publishes a snapshot in which the scopes are as the metadata store has them now. The other tables keep their
// pointers, by which their users know that they have not changed.
func (c *Catalog) reload(ctx context.Context, db Store, scopes []Scope) error {
	if err := c.loadNodes(ctx, db); err != nil {
		return err
	}
	next, err := db.readLayout(ctx)
	if err != nil {
		return err
	}
	for _, node := range c.cluster.Nodes() {
		next.Nodes = append(next.Nodes, node.Address)
	}
	next.Tables = map[schema.Name]*schema.Table{}
	last := c.Snapshot()
	if last != nil {
		next.Version = last.Version + 1
		maps.Copy(next.Tables, last.Tables)
	}
	for _, in := range scopes {
		if in.isTopic() {
			continue
		}
		tables, err := db.readTables(ctx, next, in)
		if err != nil {
			return err
		}
		maps.DeleteFunc(next.Tables, func(name schema.Name, _ *schema.Table) bool { return in.Contains(name) })
		maps.Copy(next.Tables, tables)
	}
	next.SchemaVersion = next.Version
	if last != nil && onlyStatisticsDiffer(last, next, scopes) {
		next.SchemaVersion = last.SchemaVersion
	}
	c.snapshot.Store(next)
	return nil
}

// Discover makes sure that the snapshot can be trusted about a table. It waits for a job that has closed the table, and
// loads a table that was created directly on the metadata store.
func (c *Catalog) Discover(ctx context.Context, name schema.Name) error {
	snapshot := c.Snapshot()
	if snapshot.Knows(name) || snapshot.IsSystem(name.Database) || name.Database == "" || name.Table == "" {
		return nil
	}
	if err := c.awaitOpen(ctx, name); err != nil {
		return err
	}
	db, in := c.NewStore(), Scope(snapshot.Fold(name))
	defer db.Close()
	found, err := db.Query(ctx, "SELECT 1 FROM information_schema.tables WHERE "+in.Where())
	if err != nil || len(found) == 0 {
		return err
	}
	if c.loading.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.loading.Release(1)
	if c.Snapshot().Knows(name) {
		return nil
	}
	return c.reload(ctx, db, []Scope{in})
}

// readLayout returns a snapshot that lacks only the nodes' addresses and the tables.
func (db Store) readLayout(ctx context.Context) (*schema.Snapshot, error) {
	if _, err := db.readFormat(ctx); err != nil {
		return nil, err
	}
	state, err := db.Query(ctx, "SELECT version, moving, @@lower_case_table_names <> 0 FROM shoal.catalog_state")
	if err != nil {
		return nil, err
	}
	// A node's index in a snapshot is its rank by id.
	owners, err := db.Query(ctx, `SELECT (SELECT COUNT(*) FROM shoal.catalog_nodes n WHERE n.node_id < b.node_id)
		FROM shoal.catalog_buckets b JOIN shoal.catalog_nodes USING (node_id) ORDER BY bucket`)
	if err != nil {
		return nil, err
	}
	if len(state) != 1 || len(owners) != schema.Buckets {
		return nil, Damaged("shoal.catalog_state or shoal.catalog_buckets lacks rows")
	}
	snapshot := new(schema.Snapshot)
	for bucket, owner := range owners {
		if err := owner.Scan(&snapshot.Owners[bucket]); err != nil {
			return nil, err
		}
	}
	return snapshot, state[0].Scan(&snapshot.Version, &snapshot.Moving, &snapshot.FoldsNames)
}
