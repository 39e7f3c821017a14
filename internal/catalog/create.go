package catalog

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

// create makes a cluster of the nodes. Every step before the last transaction can be repeated, so
// a first start that was cut short is simply run again.
func (db store) create(ctx context.Context, nodes []shards.Node, options Options) error {
	if err := db.claim(ctx, nodes, options); err != nil {
		return err
	}
	if err := db.exec(ctx, homeTables...); err != nil {
		return err
	}
	for node := range nodes {
		if err := db.on(node).exec(ctx, nodeTables...); err != nil {
			return err
		}
	}
	for node := 1; node < len(nodes); node++ {
		if err := db.copySchema(ctx, db.on(node)); err != nil {
			return fmt.Errorf("copying the home node's definitions to %s: %w", nodes[node].Address, err)
		}
	}
	var nodeRows, bucketRows []string
	for id, node := range nodes {
		nodeRows = append(nodeRows, fmt.Sprintf("(%d, %s, %s, X'%X')", id, literal(node.Address), literal(node.User),
			node.Password))
	}
	for bucket := range schema.Buckets {
		bucketRows = append(bucketRows, fmt.Sprintf("(%d, %d)", bucket, bucket*len(nodes)/schema.Buckets))
	}
	return db.commit(ctx,
		"INSERT INTO shoal.catalog_nodes VALUES "+strings.Join(nodeRows, ", "),
		"INSERT INTO shoal.catalog_buckets VALUES "+strings.Join(bucketRows, ", "),
		createAdministrator(options.RootPassword),
		fmt.Sprintf("INSERT INTO shoal.catalog_state VALUES (1, %d, %d, 1, FALSE)", FormatVersion, schema.HashVersion))
}

// claim marks the nodes as this cluster's, once it has seen that all of them are free to be.
func (db store) claim(ctx context.Context, nodes []shards.Node, options Options) error {
	cluster := rand.Text()
	for i, node := range nodes {
		id, err := db.on(i).identify(ctx)
		switch {
		case err != nil:
			return err
		case i == schema.Home && id.cluster != "" && id.node == schema.Home:
			cluster = id.cluster
		case id.cluster != "" && id.cluster != cluster:
			return fmt.Errorf("%s already belongs to the cluster whose home node is %s: name that node first, "+
				"or, if that cluster is gone, drop the database shoal on %[1]s", node.Address, id.home)
		case i != schema.Home && id.cluster == "":
			if err := db.checkNoSharedTables(ctx, db.on(i)); err != nil {
				return fmt.Errorf("%s cannot join: %w", node.Address, err)
			}
		}
	}
	if options.RootPassword == "" && !options.AllowEmptyPassword {
		return ErrNoRootPassword
	}
	// Counting down leaves a server that is named twice with its lower number. The home node also
	// goes first, since a repeat finds the cluster's id there.
	mark := func(i int) error {
		return db.on(i).exec(ctx, createDatabase, createIdentity, identitySQL(cluster, i, nodes[schema.Home].Address))
	}
	if err := mark(schema.Home); err != nil {
		return err
	}
	for i := len(nodes) - 1; i >= 0; i-- {
		if err := mark(i); err != nil {
			return err
		}
	}
	for i, node := range nodes {
		id, err := db.on(i).identify(ctx)
		if err != nil {
			return err
		}
		if id.node != i {
			return fmt.Errorf("%s and %s are the same MySQL server", nodes[id.node].Address, node.Address)
		}
	}
	return nil
}
