package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
)

// Change is the right to change tables and what the catalog says of them. One exists at a time in a
// cluster. Wherever a method takes a name, one without a table stands for a whole database.
type Change struct {
	catalog *Catalog
	db      store
	touched []scope
	// closed holds what reopens each table that is closed to writers.
	closed map[schema.Name]func()
}

// Change runs f, and then publishes a snapshot in which whatever f touched is read again. It does
// so even if f fails, since f may have got part of the way.
func (c *Catalog) Change(ctx context.Context, f func(*Change) error) error {
	if c.changing.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.changing.Release(1)
	return c.locked(ctx, func(db store) error {
		if err := c.catchUp(ctx, db); err != nil {
			return err
		}
		change := &Change{catalog: c, db: db, closed: make(map[schema.Name]func())}
		defer func() {
			for _, reopen := range change.closed {
				reopen()
			}
		}()
		return errors.Join(f(change), change.publish(context.WithoutCancel(ctx)))
	})
}

// catchUp reloads the snapshot if another proxy has changed the catalog.
func (c *Catalog) catchUp(ctx context.Context, db store) error {
	rows, err := db.query(ctx, "SELECT version FROM shoal.catalog_state")
	if err != nil || !c.stale && len(rows) == 1 && uint64(rows[0].int(0)) == c.Snapshot().Version {
		return err
	}
	return c.reload(ctx, db)
}

// Snapshot returns the catalog as it was when the change began.
func (c *Change) Snapshot() *schema.Snapshot { return c.catalog.Snapshot() }

// Touch says that a table's definition may change.
func (c *Change) Touch(name schema.Name) {
	if in := c.scope(name); !slices.Contains(c.touched, in) {
		c.touched = append(c.touched, in)
	}
}

func (c *Change) scope(name schema.Name) scope { return scope(c.Snapshot().Fold(name)) }

// Exclude touches a table, waits for those who [Catalog.Hold] it, and keeps them out until the
// change is published.
func (c *Change) Exclude(ctx context.Context, name schema.Name) error {
	c.Touch(name)
	in := c.scope(name)
	names := []schema.Name{schema.Name(in)}
	if name.Table == "" {
		names = slices.DeleteFunc(slices.Collect(maps.Keys(c.Snapshot().Tables)), func(n schema.Name) bool { return !in.holds(n) })
	}
	for _, name := range names {
		if c.closed[name] != nil {
			continue
		}
		reopen, err := c.catalog.gates.enter(ctx, name, everyone)
		if err != nil {
			return err
		}
		c.closed[name] = reopen
	}
	return nil
}

// ExcludeBroadcasts runs f while nobody else changes a broadcast table.
func (c *Change) ExcludeBroadcasts(ctx context.Context, f func() error) error {
	// A broken connection has let go of the lock by itself.
	defer func() { _ = c.db.exec(context.WithoutCancel(ctx), "ROLLBACK") }()
	if err := c.db.exec(ctx, "BEGIN", LockBroadcasts); err != nil {
		return err
	}
	return f()
}

// Read returns a table as the home node has it now, or nil.
func (c *Change) Read(ctx context.Context, name schema.Name) (*schema.Table, error) {
	in := c.scope(name)
	tables, err := c.db.readTables(ctx, c.Snapshot(), in)
	return tables[schema.Name(in)], err
}

// Place records that name has the placement and shard key of table.
func (c *Change) Place(ctx context.Context, name schema.Name, table *schema.Table) error {
	c.Touch(name)
	in := c.scope(name)
	if table.Placement == schema.Single {
		return c.db.exec(ctx, "DELETE FROM shoal.catalog_placements WHERE "+in.where())
	}
	key := make([]string, len(table.ShardKey))
	for i, column := range table.ShardKey {
		key[i] = table.Columns[column].Name
	}
	encoded, err := json.Marshal(key)
	if err != nil {
		return err
	}
	return c.db.exec(ctx, fmt.Sprintf("REPLACE INTO shoal.catalog_placements "+
		"(table_schema, table_name, placement, shard_key, partitions) VALUES (%s, %s, '%s', %s, %d)",
		literal(in.Database), literal(in.Table), table.Placement, literal(string(encoded)), table.Partitions))
}

// Forget deletes what the catalog says of a table that does not exist.
func (c *Change) Forget(ctx context.Context, name schema.Name) error {
	c.Touch(name)
	in := c.scope(name)
	return c.db.commit(ctx, append(deleteStatistics(in), "DELETE FROM shoal.catalog_placements WHERE "+in.where())...)
}

// SetStatistics stores the row count and column statistics of table under name.
func (c *Change) SetStatistics(ctx context.Context, name schema.Name, table *schema.Table) error {
	c.Touch(name)
	in := c.scope(name)
	statements := deleteStatistics(in)
	if table.Rows >= 0 {
		key := literal(in.Database) + ", " + literal(in.Table)
		rows := make([]string, len(table.Columns))
		for i, column := range table.Columns {
			s := column.Stats
			rows[i] = fmt.Sprintf("(%s, %s, %d, %d, %g, %g)", key, literal(column.Name), s.Distinct, s.Nulls, s.Min, s.Max)
		}
		statements = append(statements,
			fmt.Sprintf("INSERT INTO shoal.catalog_table_statistics (table_schema, table_name, row_count, analyzed_at) "+
				"VALUES (%s, %d, UTC_TIMESTAMP())", key, table.Rows),
			"INSERT INTO shoal.catalog_column_statistics "+
				"(table_schema, table_name, column_name, distinct_count, null_count, min_position, max_position) VALUES "+strings.Join(rows, ", "))
	}
	return c.db.commit(ctx, statements...)
}

func deleteStatistics(in scope) []string {
	return []string{
		"DELETE FROM shoal.catalog_table_statistics WHERE " + in.where(),
		"DELETE FROM shoal.catalog_column_statistics WHERE " + in.where(),
	}
}

// publish makes the next snapshot. If the home node fails it, the touched tables are left out, so
// that nobody acts on a definition that may be out of date.
func (c *Change) publish(ctx context.Context) error {
	if len(c.touched) == 0 {
		return nil
	}
	next := *c.Snapshot()
	next.Version++
	next.Tables = maps.Clone(next.Tables)
	c.touchViews()
	for _, in := range c.touched {
		maps.DeleteFunc(next.Tables, func(name schema.Name, _ *schema.Table) bool { return in.holds(name) })
	}
	defer c.catalog.snapshot.Store(&next)
	c.catalog.stale = true
	if err := c.db.exec(ctx, fmt.Sprintf("UPDATE shoal.catalog_state SET version = %d", next.Version)); err != nil {
		return err
	}
	for _, in := range c.touched {
		tables, err := c.db.readTables(ctx, &next, in)
		if err != nil {
			return err
		}
		maps.Copy(next.Tables, tables)
	}
	c.catalog.stale = false
	return nil
}

// touchViews adds the views over anything touched, since their columns follow their tables'.
func (c *Change) touchViews() {
	for pending := slices.Clone(c.touched); len(pending) > 0; pending = pending[1:] {
		in := pending[0]
		mention := lex.QuoteName(in.Database) + "."
		if in.Table != "" {
			mention += lex.QuoteName(in.Table)
		}
		for name, table := range c.Snapshot().Tables {
			reads := table.View != "" && strings.Contains(strings.ToLower(table.View), strings.ToLower(mention))
			if reads && !in.holds(name) && !slices.Contains(c.touched, scope(name)) {
				c.touched, pending = append(c.touched, scope(name)), append(pending, scope(name))
			}
		}
	}
}
