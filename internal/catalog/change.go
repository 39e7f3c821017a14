package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Change edits the catalog, and records which parts of it every proxy must load again. Wherever a method takes a name,
// one without a table stands for a whole database.
type Change struct {
	catalog  *Catalog
	db       Store
	snapshot *schema.Snapshot
	touched  []Scope
}

// NewChange begins a change on the store that holds the DDL lock. The snapshot must be up to date.
func (c *Catalog) NewChange(db Store) *Change {
	return &Change{catalog: c, db: db, snapshot: c.Snapshot()}
}

// Store returns the store that holds the DDL lock.
func (c *Change) Store() Store { return c.db }

// Snapshot returns the catalog as it was when the change began.
func (c *Change) Snapshot() *schema.Snapshot { return c.snapshot }

// Scope returns the scope that a name stands for.
func (c *Change) Scope(name schema.Name) Scope { return Scope(c.snapshot.Fold(name)) }

// Touch says that a table's definition may change.
func (c *Change) Touch(name schema.Name) { c.touch(c.Scope(name)) }

// Announce says that a topic may change.
func (c *Change) Announce(topic Topic) { c.touch(topic.Scope()) }

func (c *Change) touch(in Scope) {
	if !slices.Contains(c.touched, in) {
		c.touched = append(c.touched, in)
	}
}

// Find returns a table from the snapshot or else from the metadata store, or nil.
func (c *Change) Find(ctx context.Context, name schema.Name) (*schema.Table, error) {
	if table := c.snapshot.Table(name); table != nil {
		return table, nil
	}
	table, err := c.Read(ctx, name)
	if table != nil {
		c.Touch(name)
	}
	return table, err
}

// LogStatements returns the statements that publish the change as a new version, or nil if it has touched nothing.
func (c *Change) LogStatements() []string {
	if len(c.touched) == 0 {
		return nil
	}
	c.touchViews()
	return LogChange(c.touched...)
}

// touchViews adds the views over anything touched, since their columns follow their tables'.
func (c *Change) touchViews() {
	for pending := slices.Clone(c.touched); len(pending) > 0; pending = pending[1:] {
		in := pending[0]
		mention := lex.QuoteName(in.Database) + "."
		if in.Table != "" {
			mention += lex.QuoteName(in.Table)
		}
		for name, table := range c.snapshot.Tables {
			reads := table.View != "" && strings.Contains(strings.ToLower(table.View), strings.ToLower(mention))
			if reads && !in.Contains(name) && !slices.Contains(c.touched, Scope(name)) {
				c.touch(Scope(name))
				pending = append(pending, Scope(name)) // other views may read this one
			}
		}
	}
}

// keptChanges is how many versions a proxy can fall behind before it must load everything again.
const keptChanges = 1000

// LogChange returns the statements that make the next version of the catalog, in which the scopes have changed.
func LogChange(touched ...Scope) []string {
	const version = "(SELECT version FROM shoal.catalog_state)"
	rows := make([]string, len(touched))
	for i, in := range touched {
		rows[i] = fmt.Sprintf("(%s, %s)", version, in.Values())
	}
	return []string{
		"UPDATE shoal.catalog_state SET version = version + 1",
		"INSERT INTO shoal.catalog_changes VALUES " + strings.Join(rows, ", "),
		fmt.Sprintf("DELETE FROM shoal.catalog_changes WHERE version <= %s - %d", version, keptChanges),
	}
}

// NewClientStore returns a store that takes its connections from the clients' pools, for a change that waits.
func (c *Catalog) NewClientStore() Store { return NewStore(c.clients) }
