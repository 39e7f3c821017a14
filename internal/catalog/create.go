package catalog

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/secrets"
	"github.com/shoal-sql/shoal/shards"
)

// create makes a cluster of the nodes. Every step before the last transaction can be repeated, so
// a first start that was cut short is simply run again.
func (db Store) create(ctx context.Context, nodes []shards.Node, options Options) error {
	clusterID, err := db.checkUnclaimed(ctx, nodes)
	if err != nil {
		return err
	}
	key := secrets.NewKey()
	firstAccount, err := options.FirstAccount(key)
	if err != nil {
		return err
	}
	if err := db.markNodes(ctx, nodes, clusterID); err != nil {
		return err
	}
	if err := db.Exec(ctx, storeTables...); err != nil {
		return err
	}
	for node := range nodes {
		if err := db.On(node).Exec(ctx, nodeTables...); err != nil {
			return err
		}
	}
	for node := 1; node < len(nodes); node++ {
		if err := db.copySchema(ctx, db.On(node)); err != nil {
			return fmt.Errorf("copying the home node's definitions to %s: %w", nodes[node].Address, err)
		}
	}
	var nodeRows, bucketRows []string
	given := map[int]shards.Node{}
	for id, node := range nodes {
		given[id], nodeRows = node, append(nodeRows, nodeRow(id, sealNode(key, node)))
	}
	for bucket := range schema.Buckets {
		bucketRows = append(bucketRows, fmt.Sprintf("(%d, %d)", bucket, bucket*len(nodes)/schema.Buckets))
	}
	keyCopies := newKeyring(clusterID, given, "").updateCopies(key, nil)
	return db.CommitSecrets(ctx, slices.Concat(firstAccount, keyCopies, []string{
		"INSERT INTO shoal.catalog_nodes VALUES " + strings.Join(nodeRows, ", "),
		"INSERT INTO shoal.catalog_buckets VALUES " + strings.Join(bucketRows, ", "),
		fmt.Sprintf("INSERT INTO shoal.catalog_state VALUES (1, %d, %d, 1, FALSE)", FormatVersion, schema.HashVersion),
	}))
}

// checkUnclaimed makes sure that no node belongs to another cluster, and returns the id for this one. An earlier
// attempt may have left that id on the home node.
func (db Store) checkUnclaimed(ctx context.Context, nodes []shards.Node) (clusterID string, err error) {
	clusterID = rand.Text()
	for i, node := range nodes {
		id, err := db.On(i).identify(ctx)
		switch {
		case err != nil:
			return "", err
		case i == storeNode && id.cluster != "" && id.node == storeNode:
			clusterID = id.cluster
		case id.cluster != "" && id.cluster != clusterID:
			return "", fmt.Errorf("%s already belongs to the cluster whose home node is %s: name that node first, "+
				"or, if that cluster is gone, drop the database shoal on %[1]s", node.Address, id.home)
		case i != storeNode && id.cluster == "":
			if err := db.checkNoSharedTables(ctx, db.On(i)); err != nil {
				return "", fmt.Errorf("%s cannot join: %w", node.Address, err)
			}
		}
	}
	return clusterID, nil
}

// markNodes stores each node's identity on it, and fails if two addresses lead to one server.
func (db Store) markNodes(ctx context.Context, nodes []shards.Node, clusterID string) error {
	mark := func(i int) error {
		identity := identitySQL(clusterID, i, nodes[storeNode].Address)
		return db.On(i).Exec(ctx, createDatabase, createIdentity, identity)
	}
	// The metadata store goes first, because a second attempt looks for the cluster's id there.
	if err := mark(storeNode); err != nil {
		return err
	}
	// Counting down leaves a server that is named twice with its lower id.
	for i := range slices.Backward(nodes) {
		if err := mark(i); err != nil {
			return err
		}
	}
	for i, node := range nodes {
		id, err := db.On(i).identify(ctx)
		if err != nil {
			return err
		}
		if id.node != i {
			return fmt.Errorf("%s and %s are the same MySQL server", nodes[id.node].Address, node.Address)
		}
	}
	return nil
}
