package catalog

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// storeNode is the index of the node that has the catalog.
var storeNode = shards.MetadataStore.Node()

// identity is what a node says about itself. It is zero for a server that is in no cluster.
type identity struct {
	cluster string
	node    int
	home    string
}

func (db Store) identify(ctx context.Context) (identity, error) {
	rows, err := db.Query(ctx, "SELECT cluster_id, node_id, home_address FROM shoal.node_identity")
	if isMissing(err) {
		return identity{}, nil
	}
	if err != nil || len(rows) == 0 {
		return identity{}, err
	}
	var id identity
	err = rows[0].Scan(&id.cluster, &id.node, &id.home)
	return id, err
}

// matchNodes replaces the nodes that were given in flags with the catalog's list. Where a flag names one of those, its
// address and account are used. A node is recognised by its stored identity, or by its address while it is down.
func (c *Catalog) matchNodes(ctx context.Context) error {
	db := c.NewStore()
	defer db.Close()
	home, err := db.identify(ctx)
	if err != nil {
		return err
	}
	ids, nodes, err := db.storedNodes(ctx)
	if err != nil {
		return err
	}
	drained, err := db.Query(ctx, "SELECT address FROM shoal.catalog_drained_nodes")
	if err != nil {
		return err
	}
	stored := slices.Clone(nodes)
	for n, given := range c.cluster.Nodes() {
		i := slices.IndexFunc(stored, func(node shards.Node) bool { return node.Address == given.Address })
		listed := i >= 0
		if id, err := db.On(n).identify(ctx); err == nil {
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
		case slices.ContainsFunc(drained, func(r shards.Row) bool { return r.Text(0) == given.Address }):
			slog.Warn("--node names a node that was drained", "node", given.Address)
		default:
			return fmt.Errorf("%s is not a node of the cluster whose home node is %s: "+
				"leave it out of --node; a running cluster gains nodes through CALL shoal.add_node('mysql://...')",
				given.Address, nodes[storeNode].Address)
		}
	}
	c.setNodes(ids, nodes)
	return nil
}

func (db Store) storedNodes(ctx context.Context) (ids []int, nodes []shards.Node, err error) {
	rows, err := db.Query(ctx, "SELECT node_id, address, user, password FROM shoal.catalog_nodes ORDER BY node_id")
	ids, nodes = make([]int, len(rows)), make([]shards.Node, len(rows))
	for i, r := range rows {
		if err := r.Scan(&ids[i], &nodes[i].Address, &nodes[i].User, &nodes[i].Password); err != nil {
			return nil, nil, err
		}
	}
	return ids, nodes, err
}

func (c *Catalog) setNodes(ids []int, nodes []shards.Node) {
	c.clients.SetNodes(nodes) // its reserves follow
	c.nodeIDs.Store(&ids)
}

// loadNodes applies the nodes that were added or removed. The others keep the address and account that this proxy uses.
func (c *Catalog) loadNodes(ctx context.Context, db Store) error {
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
	return fmt.Sprintf("REPLACE INTO shoal.node_identity VALUES (1, %s, %d, %s)", types.TextSQL(cluster), id,
		types.TextSQL(home))
}
