package catalog

import (
	"context"
	"fmt"

	"github.com/shoal-sql/shoal/internal/types"
)

// The global variable that limits how many rows a move handles in a second, and its default.
const (
	MoveRateVariable = "shoal_move_rate"
	DefaultMoveRate  = "1000000"
)

// DefaultsStamp names a stored value that changes whenever the nodes' global variables are set through a proxy.
const DefaultsStamp = "defaults_stamp"

const variablesTopic Topic = "variables"

func (c *Catalog) loadVariables(ctx context.Context, db Store) error {
	rows, err := db.Query(ctx, "SELECT name, value FROM shoal.catalog_variables")
	if err != nil {
		return err
	}
	values := map[string]string{}
	for _, row := range rows {
		values[row.Text(0)] = row.Text(1)
	}
	// A connection keeps the defaults that its node had at its login.
	if old := c.variables.Load(); old != nil && (*old)[DefaultsStamp] != values[DefaultsStamp] {
		c.clients.Renew()
	}
	c.variables.Store(&values)
	return nil
}

// Variables returns the global values that were given to Shoal's own variables. The map is read-only.
func (c *Catalog) Variables() map[string]string { return *c.variables.Load() }

// SetVariable stores a global value.
func (c *Change) SetVariable(ctx context.Context, name, value string) error {
	c.Announce(variablesTopic)
	return c.db.Exec(ctx, fmt.Sprintf("REPLACE INTO shoal.catalog_variables VALUES (%s, %s)",
		types.TextSQL(name), types.TextSQL(value)))
}
