package catalog

import (
	"context"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// CheckCandidate checks that a server is suitable and belongs to no cluster, and returns an id that no node has ever
// had.
func (c *Change) CheckCandidate(ctx context.Context, node shards.Node) (id int, err error) {
	if err := c.catalog.checker.CheckCandidate(ctx, node); err != nil {
		return 0, err
	}
	cluster := c.catalog.cluster.Standalone([]shards.Node{node})
	defer cluster.Close()
	other := NewStore(cluster)
	defer other.Close()
	has, err := other.identify(ctx)
	if err != nil {
		return 0, err
	}
	if has.cluster != "" {
		return 0, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "%s is marked as a node of the cluster whose home node is %s: "+
			"if it no longer is one, drop the database shoal on it", node.Address, has.home)
	}
	if err := c.db.checkNoSharedTables(ctx, other); err != nil {
		return 0, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "%s cannot join: %s", node.Address, sqlerr.From(err).Message)
	}
	err = c.db.QueryRow(ctx, "SELECT MAX(node_id) + 1 FROM (SELECT node_id FROM shoal.catalog_nodes "+
		"UNION SELECT node_id FROM shoal.catalog_drained_nodes) ids", &id)
	return id, err
}

// Provision gives a joining server Shoal's tables and the cluster's schema, without rows. node is its index in conns.
// It may be repeated.
func (c *Catalog) Provision(ctx context.Context, conns *shards.Conns, node, id int) error {
	conns.Use(shards.ServiceSettings)
	defer conns.TakeWarnings()
	db, other := Store{conns, shards.MetadataStore}, Store{conns, shards.On(node)}
	home, err := db.identify(ctx)
	if err == nil {
		err = other.Exec(ctx, append([]string{
			createDatabase, createIdentity, identitySQL(home.cluster, id, c.Snapshot().Nodes[storeNode]),
		}, nodeTables...)...)
	}
	if err == nil {
		err = db.copySchema(ctx, other)
	}
	if err != nil {
		return err
	}
	for _, table := range c.Snapshot().Tables {
		if table.Placement == schema.Single {
			continue
		}
		names := []schema.Name{table.Name}
		for _, index := range table.GlobalIndexes {
			names = append(names, index.Entries.Name)
		}
		for _, name := range names {
			if err := db.copyTable(ctx, other, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// Deprovision removes the cluster's tables from a server that is no longer a node. It leaves alone a server whose
// identity does not have the id.
func Deprovision(ctx context.Context, conns *shards.Conns, node, id int) error {
	conns.Use(shards.ServiceSettings.WithVariables(map[string]string{
		"foreign_key_checks": "0", "lock_wait_timeout": "20",
	}))
	defer conns.TakeWarnings()
	db, other := Store{conns, shards.MetadataStore}, Store{conns, shards.On(node)}
	home, err := db.identify(ctx)
	if err != nil {
		return err
	}
	if has, err := other.identify(ctx); err != nil || has.cluster != home.cluster || has.node != id {
		return err
	}
	if err := db.dropTablesOn(ctx, other); err != nil {
		return err
	}
	if err := db.dropEmptyDatabasesOn(ctx, other); err != nil {
		return err
	}
	return other.Exec(ctx, "DROP DATABASE shoal")
}

// dropTablesOn drops the cluster's tables and views on another server.
func (db Store) dropTablesOn(ctx context.Context, other Store) error {
	tables, err := db.Query(ctx, "SELECT table_schema, table_name, IF(table_type = 'VIEW', 'VIEW', 'TABLE') "+
		"FROM information_schema.tables WHERE "+Everything.Where())
	for _, table := range tables {
		if err := other.Exec(ctx, "DROP "+table.Text(2)+" IF EXISTS "+quote(nameOf(table))); err != nil {
			return err
		}
	}
	return err
}

// dropEmptyDatabasesOn drops the cluster's databases on another server, except those that hold something else there.
func (db Store) dropEmptyDatabasesOn(ctx context.Context, other Store) error {
	const selectContents = `SELECT 1 FROM information_schema.tables WHERE table_schema = %[1]s
		UNION SELECT 1 FROM information_schema.routines WHERE routine_schema = %[1]s
		UNION SELECT 1 FROM information_schema.events WHERE event_schema = %[1]s`
	databases, err := db.userDatabases(ctx)
	for _, database := range databases {
		name := database.Text(0)
		contents, err := other.Query(ctx, fmt.Sprintf(selectContents, types.TextSQL(name)))
		if err == nil && len(contents) == 0 {
			err = other.Exec(ctx, "DROP DATABASE IF EXISTS "+lex.QuoteName(name))
		}
		if err != nil {
			return err
		}
	}
	return err
}
