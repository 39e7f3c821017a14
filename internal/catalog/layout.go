package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func init() {
	homeTables = append(homeTables, `CREATE TABLE IF NOT EXISTS shoal.catalog_drained_nodes (
		node_id INT NOT NULL PRIMARY KEY,
		address VARBINARY(300) NOT NULL
	) ENGINE = InnoDB`)
}

// NodeID returns the lasting number of the node that has an index in the snapshot.
func (c *Change) NodeID(node int) int { return (*c.catalog.nodeIDs.Load())[node] }

// NewCluster returns the nodes and then some more, with pools that the caller must close.
func (c *Catalog) NewCluster(size int, more ...shards.Node) *shards.Cluster {
	return c.cluster.Extended(size, more...)
}

// SetMoving returns the edit that says whether nodes may hold rows which they do not own. Like the
// other edits of the layout, it needs a [Change.Pause].
func SetMoving(moving bool) Edit {
	return Edit(fmt.Sprint("UPDATE shoal.catalog_state SET moving = ", moving))
}

// SetOwners returns the edit that replaces the bucket map.
func (c *Change) SetOwners(owners *[schema.Buckets]int) Edit {
	rows := make([]string, len(owners))
	for bucket, owner := range owners {
		rows[bucket] = fmt.Sprintf("(%d, %d)", bucket, c.NodeID(owner))
	}
	return Edit("REPLACE INTO shoal.catalog_buckets VALUES " + strings.Join(rows, ", "))
}

// AddNode returns the edit that makes a furnished server the last node.
func AddNode(id int, node shards.Node) Edit {
	return Edit(fmt.Sprintf("INSERT INTO shoal.catalog_nodes VALUES (%d, %s, %s, X'%X')", id, literal(node.Address),
		literal(node.User), node.Password))
}

// RemoveNode returns the edits that forget a node which owns no bucket. Later nodes get lower indexes.
func RemoveNode(id int) []Edit {
	return []Edit{
		Edit(fmt.Sprint("INSERT INTO shoal.catalog_drained_nodes SELECT node_id, address FROM shoal.catalog_nodes "+
			"WHERE node_id = ", id)),
		Edit(fmt.Sprint("DELETE FROM shoal.catalog_nodes WHERE node_id = ", id)),
	}
}

// FindNode returns the index of the node that this proxy or the catalog knows by an address, or -1.
func (c *Change) FindNode(ctx context.Context, address string) (int, error) {
	if node := slices.Index(c.Snapshot().Nodes, address); node >= 0 {
		return node, nil
	}
	rows, err := c.db.query(ctx, "SELECT address FROM shoal.catalog_nodes ORDER BY node_id")
	return slices.IndexFunc(rows, func(r row) bool { return r.text(0) == address }), err
}

// VetNode checks that a server is fit and free to join, and returns a number that no node has ever had.
func (c *Change) VetNode(ctx context.Context, node shards.Node) (id int, err error) {
	if err := c.catalog.CheckNode(ctx, node); err != nil {
		return 0, err
	}
	cluster := c.catalog.cluster.Beside([]shards.Node{node})
	defer cluster.Close()
	other := newStore(cluster)
	defer other.conns.Finish()
	if has, err := other.identify(ctx); err != nil {
		return 0, err
	} else if has.cluster != "" {
		return 0, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "%s is marked as a node of the cluster whose home node is %s: "+
			"if it no longer is one, drop the database shoal on it", node.Address, has.home)
	}
	if err := c.db.checkNoSharedTables(ctx, other); err != nil {
		return 0, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "%s cannot join: %s", node.Address, sqlerr.From(err).Message)
	}
	last, err := c.db.query(ctx, "SELECT MAX(node_id) FROM (SELECT node_id FROM shoal.catalog_nodes UNION SELECT "+
		"node_id FROM shoal.catalog_drained_nodes) ids")
	if err != nil {
		return 0, err
	}
	return int(last[0].int(0)) + 1, nil
}

// Furnish gives the server that conns have as node all that a node needs but rows. It may be repeated.
func (c *Catalog) Furnish(ctx context.Context, conns *shards.Conns, node, id int) error {
	conns.Use(shards.ServiceSettings)
	defer conns.Warnings()
	db, other := store{conns, schema.Home}, store{conns, node}
	home, err := db.identify(ctx)
	if err == nil {
		err = other.exec(ctx, append([]string{
			createDatabase, createIdentity, identitySQL(home.cluster, id, c.Snapshot().Nodes[schema.Home]),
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

// Strip takes from a server that is no longer a node whatever it has of the cluster's. It leaves alone
// one that does not bear the number id.
func Strip(ctx context.Context, conns *shards.Conns, node, id int) error {
	conns.Use(shards.ServiceSettings.WithVariables(map[string]string{
		"foreign_key_checks": "0", "lock_wait_timeout": "20",
	}))
	defer conns.Warnings()
	db, other := store{conns, schema.Home}, store{conns, node}
	home, err := db.identify(ctx)
	if err != nil {
		return err
	}
	if has, err := other.identify(ctx); err != nil || has.cluster != home.cluster || has.node != id {
		return err
	}
	tables, err := db.query(ctx, "SELECT table_schema, table_name, IF(table_type = 'VIEW', 'VIEW', "+
		"'TABLE') FROM information_schema.tables WHERE "+everything.where())
	for i := 0; i < len(tables) && err == nil; i++ {
		err = other.exec(ctx, "DROP "+tables[i].text(2)+" IF EXISTS "+quote(tables[i].name()))
	}
	if err != nil {
		return err
	}
	databases, err := db.userDatabases(ctx)
	for i := 0; i < len(databases) && err == nil; i++ {
		var left []row
		name := databases[i].text(0)
		left, err = other.query(ctx, fmt.Sprintf("SELECT 1 FROM information_schema.tables WHERE table_schema = %s "+
			"UNION SELECT 1 FROM information_schema.routines WHERE routine_schema = %[1]s UNION SELECT 1 FROM "+
			"information_schema.events WHERE event_schema = %[1]s", literal(name)))
		if err == nil && len(left) == 0 {
			err = other.exec(ctx, "DROP DATABASE IF EXISTS "+lex.QuoteName(name))
		}
	}
	if err != nil {
		return err
	}
	return other.exec(ctx, "DROP DATABASE shoal")
}
