package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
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

// joinNodes replaces the nodes that the cluster was given with the catalog's list.
func (c *Catalog) joinNodes(ctx context.Context) error {
	nodes, err := c.matchNodes(ctx)
	if err != nil {
		return err
	}
	c.cluster.SetNodes(nodes)
	return nil
}

// matchNodes returns the catalog's nodes, each with the address and account that this proxy was
// given for it, if any. A node is known by its identity, or by its address while it is down.
func (c *Catalog) matchNodes(ctx context.Context) ([]shards.Node, error) {
	db := newStore(c.cluster)
	defer db.conns.Finish()
	home, err := db.identify(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := db.query(ctx, "SELECT node_id, address, user, password FROM shoal.catalog_nodes ORDER BY node_id")
	if err != nil {
		return nil, err
	}
	nodes := make([]shards.Node, len(rows))
	for i, r := range rows {
		nodes[i] = shards.Node{Address: r.text(1), User: r.text(2), Password: r.text(3)}
	}
	for n, given := range c.cluster.Nodes() {
		id, err := db.on(n).identify(ctx)
		i := slices.IndexFunc(rows, func(r row) bool {
			if err != nil {
				return r.text(1) == given.Address
			}
			return id.cluster != "" && id.cluster == home.cluster && int(r.int(0)) == id.node
		})
		if i < 0 {
			return nil, unknownNode(given.Address, nodes[schema.Home].Address, rows)
		}
		nodes[i] = given
	}
	return nodes, nil
}

func unknownNode(address, home string, known []row) error {
	if slices.ContainsFunc(known, func(r row) bool { return r.text(1) == address }) {
		return fmt.Errorf("the server at %s is not the node that the cluster had there: restore that node's data", address)
	}
	return fmt.Errorf("%s is not a node of the cluster whose home node is %s: "+
		"leave it out of --node; a running cluster gains nodes through CALL shoal.add_node('mysql://...')", address, home)
}
