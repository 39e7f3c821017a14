package shards

import (
	"context"
	"strconv"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/shards/sysvars"
)

// homeDefaults is what the connections to every node take over from the home node. It is immutable.
type homeDefaults struct {
	// followed has the SQL literal of each variable with the rule [sysvars.Followed].
	followed map[string]string
	// dialect is the home node's. A server of another kind may not take its values, and is refused as a node anyway.
	dialect dialect.Dialect
	// systemZone is what the time zone SYSTEM means there. It is zero until it has been read.
	systemZone zoneRules
}

// FollowHome reads the home node's defaults, for c and all clusters that are derived from it. It must come before the
// first request to another node.
func (c *Cluster) FollowHome(ctx context.Context) error {
	home := c.Standalone(c.Nodes()[:1])
	defer home.Close()
	conns := home.NewConns()
	defer conns.Finish()
	server, err := conns.Server(ctx, Validator)
	if err != nil {
		return err
	}
	followed, sql := sysvars.WithRule(sysvars.Followed, server), "SELECT 0"
	for _, v := range followed {
		sql += ", @@global." + v.Name
	}
	values, err := conns.Fetch(ctx, Validator, sql)
	if err != nil {
		return err
	}
	defaults := &homeDefaults{followed: map[string]string{}, dialect: server.Dialect}
	for i, v := range followed {
		literal := values.Rows[0].Text(1 + i)
		if _, err := strconv.ParseUint(literal, 10, 64); err != nil {
			literal = types.StringSQL("utf8mb4", []byte(literal))
		}
		defaults.followed[v.Name] = literal
	}
	offsets, err := conns.Fetch(ctx, Validator, systemZoneSQL)
	if err != nil {
		return err
	}
	defaults.systemZone = zoneRulesOf(offsets.Rows)
	c.options.home.Store(defaults)
	return nil
}
