package catalog

import (
	"context"
	"fmt"
)

const variablesTopic = "variables"

func init() {
	homeTables = append(homeTables, `CREATE TABLE IF NOT EXISTS shoal.catalog_variables (
		name VARBINARY(64) NOT NULL PRIMARY KEY,
		value VARBINARY(255) NOT NULL
	) ENGINE = InnoDB`)
	topics[variablesTopic] = func(ctx context.Context, c *Catalog, db store) error {
		rows, err := db.query(ctx, "SELECT name, value FROM shoal.catalog_variables")
		if err != nil {
			return err
		}
		values := map[string]string{}
		for _, r := range rows {
			values[r.text(0)] = r.text(1)
		}
		c.variables.Store(&values)
		return nil
	}
}

// Variables returns the global values that were given to Shoal's own variables. The map is read-only.
func (c *Catalog) Variables() map[string]string { return *c.variables.Load() }

// SetVariable stores a global value.
func (c *Change) SetVariable(ctx context.Context, name, value string) error {
	c.announce(variablesTopic)
	return c.db.exec(ctx, fmt.Sprintf("REPLACE INTO shoal.catalog_variables VALUES (%s, %s)", literal(name),
		literal(value)))
}
