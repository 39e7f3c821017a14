package catalog

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards/txn"
)

// FormatVersion names the layout and meaning of the stored tables. It grows whenever a Shoal that
// knows only the old format would misread the new one.
const FormatVersion = 1

// The names of the stored tables leave nodes, tables, jobs and the like free for views.
const (
	createDatabase = "CREATE DATABASE IF NOT EXISTS shoal CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"

	createIdentity = `CREATE TABLE IF NOT EXISTS shoal.node_identity (
		id TINYINT NOT NULL PRIMARY KEY,
		cluster_id VARBINARY(64) NOT NULL,
		node_id INT NOT NULL,
		home_address VARBINARY(300) NOT NULL
	) ENGINE = InnoDB`
)

// nodeTables are on every node, and homeTables on the home node only. Files add their own.
var nodeTables = slices.Clone(txn.Tables)

var homeTables = []string{
	`CREATE TABLE IF NOT EXISTS shoal.catalog_state (
		id TINYINT NOT NULL PRIMARY KEY,
		format_version INT NOT NULL,
		hash_version INT NOT NULL,
		version BIGINT NOT NULL,
		moving BOOL NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_nodes (
		node_id INT NOT NULL PRIMARY KEY,
		address VARBINARY(300) NOT NULL UNIQUE,
		user VARBINARY(512) NOT NULL,
		password BLOB NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_buckets (
		bucket SMALLINT NOT NULL PRIMARY KEY,
		node_id INT NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_placements (
		table_schema VARBINARY(256) NOT NULL,
		table_name VARBINARY(256) NOT NULL,
		placement VARBINARY(32) NOT NULL,
		shard_key BLOB NOT NULL,
		partitions INT NOT NULL,
		global_indexes BLOB NOT NULL,
		PRIMARY KEY (table_schema, table_name)
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_table_statistics (
		table_schema VARBINARY(256) NOT NULL,
		table_name VARBINARY(256) NOT NULL,
		row_count BIGINT NOT NULL,
		analyzed_at DATETIME NOT NULL,
		PRIMARY KEY (table_schema, table_name)
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_column_statistics (
		table_schema VARBINARY(256) NOT NULL,
		table_name VARBINARY(256) NOT NULL,
		column_name VARBINARY(256) NOT NULL,
		distinct_count BIGINT NOT NULL,
		null_count BIGINT NOT NULL,
		min_position DOUBLE NOT NULL,
		max_position DOUBLE NOT NULL,
		PRIMARY KEY (table_schema, table_name, column_name)
	) ENGINE = InnoDB`,
}

// checkFormat reports whether there is a catalog, and refuses one that it would misread.
func (db store) checkFormat(ctx context.Context) (exists bool, err error) {
	rows, err := db.query(ctx, "SELECT format_version, hash_version FROM shoal.catalog_state")
	switch {
	case isMissing(err):
		return false, nil
	case err != nil || len(rows) == 0:
		return false, err
	case rows[0].int(0) != FormatVersion:
		return true, fmt.Errorf("the catalog has format version %d, but this Shoal reads version %d: run a newer Shoal",
			rows[0].int(0), FormatVersion)
	case rows[0].int(1) != schema.HashVersion:
		return true, fmt.Errorf(
			"the cluster's rows are placed by hash version %d, but this Shoal computes version %d: run a newer Shoal",
			rows[0].int(1), schema.HashVersion)
	}
	return true, nil
}

var createdName = regexp.MustCompile(`shoal\.(\w+)`)

// complete gives a catalog the tables and views that it was created without.
func (db store) complete(ctx context.Context) error {
	present, err := db.query(ctx, "SHOW TABLES FROM shoal")
	if err != nil {
		return err
	}
	// A view over a new table is replaced too, so everything after the first gap is run.
	first := slices.IndexFunc(homeTables, func(sql string) bool {
		name := createdName.FindStringSubmatch(sql)[1]
		return !slices.ContainsFunc(present, func(r row) bool { return r.text(0) == name })
	})
	if first < 0 {
		return nil
	}
	return db.exec(ctx, homeTables[first:]...)
}

func isMissing(err error) bool {
	return sqlerr.Is(err, mysql.ER_NO_SUCH_TABLE) || sqlerr.Is(err, mysql.ER_BAD_DB_ERROR)
}

// readCluster returns a snapshot that lacks only the nodes' addresses and the tables.
func (db store) readCluster(ctx context.Context) (*schema.Snapshot, error) {
	if _, err := db.checkFormat(ctx); err != nil {
		return nil, err
	}
	state, err := db.query(ctx, "SELECT version, moving, @@lower_case_table_names FROM shoal.catalog_state")
	if err != nil {
		return nil, err
	}
	// A node's index in a snapshot is its rank by id.
	owners, err := db.query(ctx, `SELECT (SELECT COUNT(*) FROM shoal.catalog_nodes n WHERE n.node_id < b.node_id)
		FROM shoal.catalog_buckets b JOIN shoal.catalog_nodes USING (node_id) ORDER BY bucket`)
	if err != nil {
		return nil, err
	}
	if len(state) != 1 || len(owners) != schema.Buckets {
		return nil, errors.New("the catalog is damaged: shoal.catalog_state or shoal.catalog_buckets lacks rows")
	}
	snapshot := &schema.Snapshot{
		Version: uint64(state[0].int(0)), Moving: state[0].int(1) != 0, FoldsNames: state[0].int(2) != 0,
	}
	for bucket, owner := range owners {
		snapshot.Owners[bucket] = int(owner.int(0))
	}
	return snapshot, nil
}
