package catalog

import (
	"context"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// AlterNode stores other servers or another account for the node that has an address. They must lead to that node's
// data, and to its present primary if it has one.
func (c *Change) AlterNode(ctx context.Context, address string, altered shards.Node) error {
	node, err := c.FindNode(ctx, address)
	if err != nil {
		return err
	}
	if node < 0 {
		return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "%s is not a server of any node", address)
	}
	id := c.NodeID(node)
	home, err := c.db.identify(ctx)
	if err != nil {
		return err
	}
	if err := c.checkAltered(ctx, node, altered, identity{cluster: home.cluster, node: id}); err != nil {
		return err
	}
	// The other proxies need even the home node's password now, and a proxy may be started with it alone.
	stored := c.SealNode(altered)
	statements := []string{
		fmt.Sprintf("UPDATE shoal.catalog_nodes SET address = %s, user = %s, password = X'%X' WHERE node_id = %d",
			types.TextSQL(stored.Address), types.TextSQL(stored.User), stored.Password, id),
		fmt.Sprintf("REPLACE INTO shoal.catalog_altered_nodes VALUES (%d)", id),
	}
	copies, err := c.db.keyCopies(ctx)
	if err != nil {
		return err
	}
	ring := newKeyring(home.cluster, map[int]shards.Node{id: altered}, "")
	c.Announce(LayoutTopic)
	return c.db.CommitSecrets(ctx, append(statements, ring.updateCopies(c.Key(), copies)...))
}

func (c *Change) checkAltered(ctx context.Context, node int, altered shards.Node, want identity) error {
	for other, address := range c.Snapshot().Nodes {
		if other != node && altered.HasServerOf(address) {
			return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "%s has a server of the node %s", altered.Address, address)
		}
	}
	cluster := c.catalog.cluster.Standalone([]shards.Node{altered})
	defer cluster.Close()
	db := NewStore(cluster)
	defer db.Close()
	has, err := db.identify(ctx)
	if err != nil {
		return err
	}
	if has.cluster != want.cluster || has.node != want.node {
		return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "%s does not have the data of the node %s", altered.Address,
			c.Snapshot().Nodes[node])
	}
	return c.catalog.checker.CheckAltered(ctx, node, altered)
}
