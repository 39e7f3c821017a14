package catalog

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

// identity is what a node says about itself. It is zero for a server that is in no cluster.
type identity struct {
	cluster string
	node    int
	home    string
}

func (db store) identify(ctx context.Context) (identity, error) {
	rows, err := db.query(ctx, "SELECT cluster_id, node_id, home_address FROM shoal.node_identity")
	if isMissing(err) {
		return identity{}, nil
	}
	if err != nil || len(rows) == 0 {
		return identity{}, err
	}
	return identity{cluster: rows[0].text(0), node: int(rows[0].int(1)), home: rows[0].text(2)}, nil
}

// joinNodes replaces the nodes that the cluster was given with the catalog's list, each with the address
// and account that this proxy was given for it, if any. A node is known by its identity, or by its
// address while it is down.
func (c *Catalog) joinNodes(ctx context.Context) error {
	db := newStore(c.cluster)
	defer db.conns.Finish()
	home, err := db.identify(ctx)
	if err != nil {
		return err
	}
	ids, nodes, err := db.storedNodes(ctx)
	if err != nil {
		return err
	}
	drained, err := db.query(ctx, "SELECT address FROM shoal.catalog_drained_nodes")
	if err != nil {
		return err
	}
	stored := slices.Clone(nodes)
	for n, given := range c.cluster.Nodes() {
		i := slices.IndexFunc(stored, func(node shards.Node) bool { return node.Address == given.Address })
		listed := i >= 0
		if id, err := db.on(n).identify(ctx); err == nil {
			i = slices.Index(ids, id.node)
			if id.cluster == "" || id.cluster != home.cluster {
				i = -1
			}
		}
		switch {
		case i >= 0:
			nodes[i] = given
		case listed:
			return fmt.Errorf("the server at %s is not the node that the cluster had there: restore that node's data",
				given.Address)
		case slices.ContainsFunc(drained, func(r row) bool { return r.text(0) == given.Address }):
			slog.Warn("--node names a node that was drained", "node", given.Address)
		default:
			return fmt.Errorf("%s is not a node of the cluster whose home node is %s: "+
				"leave it out of --node; a running cluster gains nodes through CALL shoal.add_node('mysql://...')",
				given.Address, nodes[schema.Home].Address)
		}
	}
	c.setNodes(ids, nodes)
	return nil
}

func (db store) storedNodes(ctx context.Context) (ids []int, nodes []shards.Node, err error) {
	rows, err := db.query(ctx, "SELECT node_id, address, user, password FROM shoal.catalog_nodes ORDER BY node_id")
	for _, r := range rows {
		ids, nodes = append(ids, int(r.int(0))), append(nodes, shards.Node{
			Address: r.text(1), User: r.text(2), Password: r.text(3),
		})
	}
	return ids, nodes, err
}

func (c *Catalog) setNodes(ids []int, nodes []shards.Node) {
	c.clients.SetNodes(nodes) // and so those of its reserves
	c.nodeIDs.Store(&ids)
}

// followNodes takes up the nodes that were added or removed. The others are reached as before.
func (c *Catalog) followNodes(ctx context.Context, db store) error {
	ids, nodes, err := db.storedNodes(ctx)
	known := *c.nodeIDs.Load()
	if err != nil || slices.Equal(ids, known) {
		return err
	}
	for i, node := range c.cluster.Nodes() {
		if at := slices.Index(ids, known[i]); at >= 0 {
			nodes[at] = node
		}
	}
	c.setNodes(ids, nodes)
	return nil
}

func identitySQL(cluster string, id int, home string) string {
	return fmt.Sprintf("REPLACE INTO shoal.node_identity VALUES (1, %s, %d, %s)", literal(cluster), id, literal(home))
}
