package catalog

import (
	"slices"

	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
)

// FormatVersion names the layout and meaning of the stored tables. It grows whenever a Shoal that
// knows only the old format would misread the new one.
const FormatVersion = 2

const (
	// LeasePrefix and a proxy's epoch are the name of the lock that is its lease.
	LeasePrefix = "shoal.proxy."
	// HasLeaseSQL is true for a row of shoal.catalog_proxies whose proxy holds its lease.
	HasLeaseSQL = "NOT expelled AND NOT IS_FREE_LOCK(CONCAT('" + LeasePrefix + "', epoch))"
)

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

// shadowName computes the name of the shadow for a row of shoal.catalog_accounts.
const shadowName = "CONCAT('shoal_', LEFT(SHA2(CONCAT(user, X'00', host), 256), 24))"

// nodeTables are on every node.
var nodeTables = append(slices.Clone(txn.Tables), shards.FenceTable)

// storeTables are on the metadata store only. A view comes after the tables that it reads.
var storeTables = []string{
	`CREATE TABLE IF NOT EXISTS shoal.catalog_state (
		id TINYINT NOT NULL PRIMARY KEY,
		format_version INT NOT NULL,
		hash_version INT NOT NULL,
		version BIGINT NOT NULL,
		moving BOOL NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_nodes (
		node_id INT NOT NULL PRIMARY KEY,
		address VARBINARY(2000) NOT NULL UNIQUE,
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
	`CREATE TABLE IF NOT EXISTS shoal.catalog_accounts (
		user VARBINARY(128) NOT NULL,
		host VARBINARY(255) NOT NULL,
		password_hash BLOB NOT NULL,
		native_seal BLOB NOT NULL,
		shadow_password BLOB NOT NULL,
		locked BOOL NOT NULL,
		requires_tls BOOL NOT NULL,
		PRIMARY KEY (user, host)
	) ENGINE = InnoDB`,
	`CREATE OR REPLACE VIEW shoal.accounts AS
		SELECT CONVERT(user USING utf8mb4) AS user, CONVERT(host USING utf8mb4) AS host, locked, requires_tls,
			IF(shadow_password = '', NULL, ` + shadowName + `) AS shadow
		FROM shoal.catalog_accounts`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_claims (
		id BIGINT NOT NULL PRIMARY KEY,
		epoch BIGINT NOT NULL,
		of_change BOOL NOT NULL,
		bars LONGBLOB NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_column_distributions (
		table_schema VARBINARY(256) NOT NULL,
		table_name VARBINARY(256) NOT NULL,
		column_name VARBINARY(256) NOT NULL,
		distribution BLOB NOT NULL,
		PRIMARY KEY (table_schema, table_name, column_name)
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_changes (
		version BIGINT NOT NULL,
		table_schema VARBINARY(256) NOT NULL,
		table_name VARBINARY(256) NOT NULL,
		PRIMARY KEY (version, table_schema, table_name)
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_jobs (
		id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
		statement TEXT NOT NULL,
		phase VARCHAR(32) NOT NULL,
		rows_copied BIGINT NOT NULL DEFAULT 0,
		error TEXT,
		started_at DATETIME(3) NOT NULL,
		ended_at DATETIME(3),
		closed LONGBLOB,
		plan LONGBLOB,
		KEY (ended_at)
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_job_progress (
		id BIGINT NOT NULL PRIMARY KEY,
		stage VARCHAR(32),
		rows_done BIGINT,
		rows_total BIGINT,
		seconds_left BIGINT,
		error_code INT,
		cancelled BOOL NOT NULL DEFAULT FALSE
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_job_controls (
		id BIGINT NOT NULL PRIMARY KEY,
		paused BOOL NOT NULL DEFAULT FALSE,
		max_rate BIGINT
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_job_warnings (
		id BIGINT NOT NULL PRIMARY KEY,
		warnings MEDIUMBLOB NOT NULL
	) ENGINE = InnoDB`,
	`CREATE OR REPLACE SQL SECURITY INVOKER VIEW shoal.jobs AS
		SELECT id, statement, IF(stage IS NULL OR phase IN ('deciding', 'finishing'), phase, stage) AS phase,
			rows_copied, error, started_at, ended_at,
			rows_done, rows_total, seconds_left, paused IS TRUE AND ended_at IS NULL AS paused, max_rate
		FROM shoal.catalog_jobs LEFT JOIN shoal.catalog_job_progress USING (id)
			LEFT JOIN shoal.catalog_job_controls USING (id)`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_drained_nodes (
		node_id INT NOT NULL PRIMARY KEY,
		address VARBINARY(2000) NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_altered_nodes (node_id INT NOT NULL PRIMARY KEY) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_node_logs (
		node_id INT NOT NULL PRIMARY KEY,
		earlier_gtids MEDIUMBLOB NOT NULL,
		last_gtids MEDIUMBLOB,
		address VARBINARY(2000) NOT NULL,
		user VARBINARY(256) NOT NULL,
		password BLOB NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.` + LoggedStatements + ` (
		job BIGINT NOT NULL PRIMARY KEY,
		seconds INT UNSIGNED NOT NULL,
		event LONGBLOB NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_proxies (
		epoch BIGINT NOT NULL PRIMARY KEY,
		version BIGINT NOT NULL,
		granted BLOB NOT NULL,
		expelled BOOL NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_sequences (
		table_schema VARBINARY(256) NOT NULL,
		table_name VARBINARY(256) NOT NULL,
		next_id BIGINT UNSIGNED NOT NULL,
		checked BOOL NOT NULL,
		PRIMARY KEY (table_schema, table_name)
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_id_blocks (
		table_schema VARBINARY(256) NOT NULL,
		table_name VARBINARY(256) NOT NULL,
		holder VARBINARY(64) NOT NULL,
		first_id BIGINT UNSIGNED NOT NULL,
		end_id BIGINT UNSIGNED NOT NULL,
		expires_at DATETIME(6) NOT NULL,
		revoked BOOL NOT NULL,
		PRIMARY KEY (table_schema, table_name, holder)
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_variables (
		name VARBINARY(64) NOT NULL PRIMARY KEY,
		value VARBINARY(255) NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_seats (
		seat SMALLINT NOT NULL PRIMARY KEY,
		epoch BIGINT NOT NULL,
		taken_at DATETIME(6) NOT NULL,
		card BLOB NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_gossip (
		id TINYINT NOT NULL PRIMARY KEY,
		secret BLOB NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_event_runs (
		thread_id BIGINT UNSIGNED NOT NULL PRIMARY KEY,
		claimed_at DATETIME NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_keys (
		node_id INT NOT NULL,
		user VARBINARY(512) NOT NULL,
		sealed_key BLOB NOT NULL,
		PRIMARY KEY (node_id, user)
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_password_forms (
		id BINARY(32) NOT NULL PRIMARY KEY,
		forms BLOB NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_account_options (
		user VARBINARY(128) NOT NULL,
		host VARBINARY(255) NOT NULL,
		expired BOOL NOT NULL,
		max_connections INT UNSIGNED NOT NULL,
		max_connections_per_hour INT UNSIGNED NOT NULL,
		resets BIGINT NOT NULL,
		PRIMARY KEY (user, host)
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_windows (
		epoch BIGINT NOT NULL PRIMARY KEY,
		state MEDIUMBLOB NOT NULL
	) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS shoal.catalog_event_states (
		event_schema VARBINARY(256) NOT NULL,
		event_name VARBINARY(256) NOT NULL,
		enabled BOOL NOT NULL,
		PRIMARY KEY (event_schema, event_name)
	) ENGINE = InnoDB`,
}
