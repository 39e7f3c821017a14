package set

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/replicaset"
)

// replicaTimeout bounds the wait for one replica.
const replicaTimeout = 5 * time.Second

// roleVariables matches the variables that give a server its part in a replica set. One value on all servers could
// break the replication, so they are set only on primaries.
var roleVariables = regexp.MustCompile(
	`^(rpl_semi_sync_\w+_enabled|group_replication_(bootstrap_group|force_members|member_weight))$`)

// assignOnReplicas repeats assignments that the primaries have accepted. MySQL does not replicate them.
func assignOnReplicas(c *stmt.Context, assignments []globalAssignment) {
	assignments = slices.DeleteFunc(slices.Clone(assignments), func(a globalAssignment) bool {
		return roleVariables.MatchString(a.name)
	})
	if len(assignments) > 0 {
		runOnReplicas(c, setSQL(assignments))
	}
}

// runOnReplicas runs a statement on every server that is not a primary, and warns of each on which it fails.
func runOnReplicas(c *stmt.Context, sql string) {
	states := c.Nodes.States()
	for i, node := range c.Nodes.Nodes() {
		if i >= len(states) || states[i].Address != node.Address {
			continue // the list of nodes has just changed
		}
		for _, server := range states[i].Servers {
			if server.Role == replicaset.Primary {
				continue
			}
			node.Address = server.Address
			err := server.Failure
			if err == nil {
				err = runOnServer(c, node, sql)
			}
			if err != nil && !sqlerr.Is(err, notPersisted) {
				c.Warn(sqlerr.New(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE,
					"The server %s was not changed, so repeat this statement later: %v", node.Address, err).AsWarning())
			}
		}
	}
}

func runOnServer(c *stmt.Context, server shards.Node, sql string) error {
	// A KILL must not leave the servers unlike.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Ctx), replicaTimeout)
	defer cancel()
	alone := c.Nodes.Standalone([]shards.Node{server})
	defer alone.Close()
	conns := alone.NewConns()
	defer conns.Finish()
	conns.Use(c.Settings.Relay.WithDatabase(""))
	_, err := conns.Fetch(ctx, shards.On(0), sql)
	return err
}
