package relay

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
)

// followSettings runs h, and then gives the session the system variables that the statement's programs have changed.
func (r *Relay) followSettings(c *stmt.Context, h stmt.Handler) error {
	names, err := r.systemVariables(c, c.Programs.Settings)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return h(c)
	}
	c.AsClient()
	before, err := readQuietly(c, names)
	if err != nil {
		return err
	}
	c.Conns.MarkDirty(shards.SingleTables)
	err = h(c)
	// As in MySQL, what was set before a failure stays.
	lost := adoptSettings(c, names, before)
	if lost != nil && !c.Text.Is(0, "CALL") {
		c.Kill() // the reply is out, and the client must not go on with stale settings
	}
	return cmp.Or(err, lost)
}

func adoptSettings(c *stmt.Context, names []string, before map[string]vars.Value) error {
	changed, err := readQuietly(c, names)
	if err != nil {
		return err
	}
	maps.DeleteFunc(changed, func(name string, value vars.Value) bool { return before[name] == value })
	if len(changed) == 0 {
		return nil
	}
	settings, err := c.CheckedSettings(context.WithoutCancel(c.Ctx), c.Conns, changed)
	if err != nil {
		c.Conns.Abandon(shards.SingleTables) // it has a setting that Shoal cannot follow
		return err
	}
	c.SetSessionSettings(settings)
	// A request under the new settings updates Shoal's record of what the connection has.
	_, err = c.WithSettings(settings).AsClient().Fetch(context.WithoutCancel(c.Ctx), shards.SingleTables, "DO 0")
	return err
}

// readQuietly reads variables under whatever settings the connection has, and drops the warnings about their names.
func readQuietly(c *stmt.Context, names []string) (map[string]vars.Value, error) {
	c.CollectWarnings()
	defer c.Conns.TakeWarnings()
	return vars.Read(context.WithoutCancel(c.Ctx), c.Conns, names)
}

// systemVariables returns those of some names that are system variables which a session carries with it.
func (r *Relay) systemVariables(c *stmt.Context, candidates []string) (names []string, err error) {
	if len(candidates) == 0 {
		return nil, nil
	}
	known := r.variables.Load()
	if known == nil {
		shown, err := c.AsEngine().Fetch(c.Ctx, shards.SingleTables, "SHOW SESSION VARIABLES")
		if err != nil {
			return nil, err
		}
		known = new([]string)
		for _, row := range shown.Rows {
			*known = append(*known, c.Nodes.Dialect().Variable(strings.ToLower(row.Text(0))))
		}
		r.variables.Store(known)
	}
	for _, name := range candidates {
		name = vars.StoredAs(c.Nodes.Dialect().Variable(name))
		if slices.Contains(*known, name) && !vars.IsConnectionBound(name) && name != vars.Autocommit {
			names = append(names, name)
		}
	}
	return names, nil
}
