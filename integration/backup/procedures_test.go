package backup

import (
	"net"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

var shopSchema = []string{
	"CREATE DATABASE shop", "USE shop",
	"CREATE TABLE kinds (id INT PRIMARY KEY, name VARCHAR(9)) BROADCAST",
	"CREATE TABLE customers (id INT PRIMARY KEY, balance INT) PARTITION BY KEY(id)",
	`CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, customer INT, code INT UNIQUE, facts JSON,
		FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE) PARTITION BY KEY(id)`,
	"CREATE TABLE audit (id INT AUTO_INCREMENT PRIMARY KEY, code INT)",
	"CREATE TRIGGER ordered AFTER INSERT ON orders FOR EACH ROW INSERT INTO audit (code) VALUES (NEW.code)",
	"CREATE VIEW totals AS SELECT customer, COUNT(*) n FROM orders GROUP BY customer",
	"INSERT INTO kinds VALUES (1, 'a')", "INSERT INTO customers VALUES (1, 9), (2, 9), (3, 9), (4, 9), (5, 9), (6, 9)",
	"INSERT INTO orders (customer, code) SELECT id, id FROM customers",
}

var laterChanges = []string{
	"INSERT INTO orders (customer, code, facts) SELECT id, id + 10, JSON_ARRAY(id, 'ü') FROM customers",
	"UPDATE customers SET balance = balance + id", "UPDATE orders SET id = id + 100 WHERE code % 2 = 0",
	"ALTER TABLE kinds ADD note TEXT", "UPDATE kinds SET note = 'ü'", "DELETE FROM customers WHERE id = 3",
	"CREATE TABLE later (id INT PRIMARY KEY) PARTITION BY KEY(id)", "INSERT INTO later SELECT id FROM orders",
}

// contents returns the rows of the shop's tables and views.
func contents(t *testing.T, address string) map[string][][]string {
	c, rows := harness.Connect(t, address, "shop"), map[string][][]string{}
	for _, table := range c.Rows("SHOW TABLES") {
		rows[table[0]] = c.Rows("SELECT * FROM " + table[0] + " ORDER BY 1")
	}
	return rows
}

// TestDocumentedProcedures takes the data out of a cluster of two nodes in each way that docs/backups.md shows.
func TestDocumentedProcedures(t *testing.T) {
	servers := harness.Addresses(harness.StartLoggedNodes(t, 3))
	old, other := harness.StartProxy(t, servers[:2]), harness.StartProxy(t, servers[:2])
	shop, larger, folder := harness.Connect(t, old.Address, ""), harness.SharedProxy().Address, t.TempDir()
	shop.Exec(shopSchema...)
	variables := map[string]string{"OLD": options(old.Address), "NEW": options(larger)}
	run := func(t *testing.T, script string) string { return shell(t, "cd '"+folder+"'\n"+script, variables) }
	checkLarger := func(t *testing.T, want map[string][][]string) {
		restored := harness.Connect(t, larger, "shop")
		defer restored.Exec("DROP DATABASE shop")
		require.Equal(t, want, contents(t, larger))
		assert.Contains(t, restored.Rows("SHOW CREATE TABLE orders")[0][1], "PARTITION BY KEY")
		restored.Fails(mysql.ER_DUP_ENTRY, "INSERT INTO orders (code) VALUES (1)")
		restored.Exec("INSERT INTO orders (code) VALUES (1000)")
		assert.Equal(t, restored.Value("SELECT MAX(id) FROM orders"), restored.Value("SELECT LAST_INSERT_ID()"))
	}

	t.Run("readers of the log", func(t *testing.T) { checkWhatReadersAsk(t, old.Address, servers[:2]) })
	t.Run("an event waits for the read lock", func(t *testing.T) {
		shop.Exec("CREATE EVENT ticks ON SCHEDULE EVERY 1 SECOND DO INSERT INTO audit (code) VALUES (0)",
			"FLUSH TABLES WITH READ LOCK")
		const ticks = "SELECT COUNT(*) FROM audit WHERE code = 0"
		before := shop.Value(ticks)
		harness.WaitUntil(t, "the event waits", func() bool {
			require.Equal(t, before, shop.Value(ticks))
			return len(shop.Rows("SELECT 1 FROM information_schema.processlist WHERE info LIKE 'EVENT%' AND time > 0")) > 0
		})
		shop.Exec("UNLOCK TABLES", "DROP EVENT ticks")
		harness.WaitUntil(t, "the event has run", func() bool {
			return len(shop.Rows("SELECT 1 FROM information_schema.processlist WHERE info LIKE 'EVENT%'")) == 0
		})
		assert.NotEqual(t, before, shop.Value(ticks))
	})
	t.Run("mydumper", func(t *testing.T) {
		shell(t, "cd '"+folder+"'\n"+documented(t, "mydumper")[0], map[string]string{
			"OLD": strings.TrimPrefix(variables["OLD"], "--no-defaults"),
			"NEW": strings.TrimPrefix(variables["NEW"], "--no-defaults"),
		})
		assert.Contains(t, run(t, "cat shop/metadata"), "shoal-")
		checkLarger(t, contents(t, old.Address))
	})
	t.Run("mysqldump", func(t *testing.T) {
		run(t, "mysqldump $OLD --databases shop | mysql $NEW")
		checkLarger(t, contents(t, old.Address))
		run(t, documented(t, "Dump and restore")[0])
		checkLarger(t, contents(t, old.Address))
	})
	t.Run("point in time", func(t *testing.T) {
		shop.Exec(laterChanges...)
		before := contents(t, old.Address)
		shop.Exec("DELETE FROM orders WHERE code > 1", "INSERT INTO orders (code) VALUES (2)")
		steps := documented(t, "Restore to a point in time")
		run(t, steps[0])
		deletions := strings.Fields(run(t, steps[1]))
		require.Equal(t, []string{"2", "9"}, []string{deletions[0], deletions[2]})
		variables["BAD"] = deletions[3]
		run(t, steps[2])
		checkLarger(t, before)
	})
	t.Run("back to one MySQL", func(t *testing.T) {
		variables["NEW"] = options(servers[2])
		shop.Exec("CREATE ROLE clerk", "GRANT SELECT ON shop.* TO clerk", "CREATE USER app IDENTIFIED BY 'pass'",
			"GRANT clerk TO app", "SET DEFAULT ROLE clerk TO app", "GRANT INSERT ON shop.* TO app")
		run(t, documented(t, "Accounts")[0])
		steps := documented(t, "Back to one MySQL")
		run(t, steps[0])
		_, port, _ := net.SplitHostPort(old.Address)
		toCluster := strings.NewReplacer("proxy1", "127.0.0.1", "3307", port, "secret", "")
		require.Empty(t, harness.RunCLI(t, servers[2], toCluster.Replace(steps[1])))
		writer := harness.Connect(t, other.Address, "shop")
		writer.Exec("INSERT INTO orders (code) VALUES (20), (21), (22)", "UPDATE customers SET balance = 0",
			"BEGIN", "DELETE FROM customers")

		locking := strings.Split(strings.TrimSpace(steps[2]), "\n")
		executed := shop.Exec(locking...).Rows[0][0]
		writer.Send(mysql.COM_QUERY, "COMMIT")
		require.Equal(t, "0\n", harness.RunCLI(t, servers[2], strings.Replace(steps[3], "the set", executed, 1), "-N"))
		require.Equal(t, contents(t, old.Address), contents(t, servers[2]))

		app, code := harness.LogIn(t, servers[2], "app", "pass", "shop")
		require.Zero(t, code)
		app.Exec("INSERT INTO orders (code) VALUES (23)")
		assert.Equal(t, app.Value("SELECT MAX(id) FROM orders"), app.Value("SELECT LAST_INSERT_ID()"))
	})
}

// checkWhatReadersAsk sends what a replica and Debezium's connector do, as an account with their documented grants.
func checkWhatReadersAsk(t *testing.T, proxy string, nodes []string) {
	admin := harness.Connect(t, proxy, "shop")
	admin.Exec("CREATE USER reader", "GRANT SELECT, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO reader")
	defer admin.Exec("DROP USER reader")
	c, _ := harness.LogIn(t, proxy, "reader", "", "")
	c.Exec("SELECT UNIX_TIMESTAMP(), @@GLOBAL.SERVER_ID, @@GLOBAL.SERVER_UUID", "SET @source_heartbeat_period = 1",
		"SET @source_binlog_checksum = @@global.binlog_checksum", "SET @replica_uuid = 'a'", "SHOW VARIABLES",
		"SHOW GRANTS FOR CURRENT_USER", "SHOW SESSION STATUS LIKE 'Ssl_version'", "SET autocommit = 0",
		"SHOW FULL TABLES IN shop where Table_Type = 'BASE TABLE'", "FLUSH TABLES WITH READ LOCK")
	assert.Empty(t, c.Rows("SHOW REPLICA STATUS"))
	assert.Equal(t, [][]string{{"gtid_mode", "ON"}}, c.Rows("SHOW GLOBAL VARIABLES LIKE 'GTID_MODE'"))
	assert.Equal(t, [][]string{{"gtid_purged", ""}}, c.Rows("SHOW VARIABLES WHERE Variable_name = 'gtid_purged'"))
	assert.Equal(t, "", c.Value("SELECT @@global.gtid_purged"))
	assert.Len(t, c.Rows("SHOW BINARY LOGS"), 1)
	for _, node := range nodes {
		own := harness.Connect(t, node, "").Value("SELECT @@gtid_executed")
		c.Exec("SET @set = @@GLOBAL.gtid_executed")
		for _, all := range []string{
			"@set", "@@gtid_executed", "'" + c.Rows("SHOW BINARY LOG STATUS")[0][4] + "'",
			"'" + c.Rows("SHOW MASTER STATUS")[0][4] + "'",
			"'" + c.Rows("SHOW GLOBAL VARIABLES LIKE 'gtid_executed'")[0][1] + "'",
		} {
			assert.Equal(t, "1", c.Value("SELECT GTID_SUBSET('"+own+"', "+all+")"), all)
		}
	}
	assert.Equal(t, "@@gtid_executed", c.Exec("SELECT @@gtid_executed").Columns[0].Name)

	// The connector's snapshot begins with its first read of the dictionary.
	c.Exec("SELECT schema_name, default_character_set_name FROM information_schema.schemata", "UNLOCK TABLES")
	admin.Exec("UPDATE customers SET balance = balance + 1")
	assert.Equal(t, "54", c.Value("SELECT SUM(balance) FROM shop.customers"))
	c.Exec("COMMIT")
	admin.Exec("CREATE FUNCTION position_now() RETURNS TEXT NO SQL RETURN @@global.gtid_executed")
	assert.Contains(t, admin.Value("SELECT position_now()"), harness.Connect(t, nodes[1], "").Value("SELECT @@server_uuid"))
	admin.Exec("DROP FUNCTION position_now")
	admin.Fails(mysql.ER_NOT_SUPPORTED_YET, "SELECT WAIT_FOR_EXECUTED_GTID_SET(@@gtid_executed, 1)")
	admin.Fails(mysql.ER_NOT_SUPPORTED_YET, "SET binlog_format = STATEMENT")
	admin.Fails(mysql.ER_NOT_SUPPORTED_YET, "SET GLOBAL binlog_format = MIXED")
}

func TestADumpReachesTheReplicasOfANodeButNotTheClustersLog(t *testing.T) {
	sets := harness.StartReplicaSets(t, harness.SemiSync, 2, 2)
	proxy := harness.StartProxy(t, []string{sets[0].Address(), sets[1].Address()})
	c := harness.Connect(t, proxy.Address, "")
	start := c.Rows("SHOW BINARY LOG STATUS")[0]
	c.Exec(append([]string{"SET sql_log_bin = 0"}, shopSchema...)...)
	c.Exec(laterChanges...)
	c.Exec("UPDATE customers SET balance = 1 WHERE id = 1", "DELETE FROM audit LIMIT 1", "BEGIN",
		"UPDATE customers SET balance = 2 WHERE id = 2")
	c.Fails(mysql.ER_INSIDE_TRANSACTION_PREVENTS_SWITCH_SQL_LOG_BIN, "SET sql_log_bin = 1")
	assert.Equal(t, "0", c.Value("SELECT @@sql_log_bin"))
	c.Exec("COMMIT")
	want, variables := contents(t, proxy.Address), map[string]string{"AT": options(proxy.Address)}
	shell(t, `dump=$(mysqldump $AT --single-transaction --source-data --databases shop)
		mysql $AT -e 'SET sql_log_bin = 0; DROP DATABASE shop'
		mysql $AT <<< "$dump"`, variables)
	require.Equal(t, want, contents(t, proxy.Address))
	for _, set := range sets {
		set.AwaitReplica(set.Replicas()[0])
		assert.Equal(t, contents(t, set.Primary.Address()), contents(t, set.Replicas()[0].Address()))
	}

	c.Exec("SET sql_log_bin = 1", "INSERT INTO later VALUES (-1)")
	log := shell(t, "mysqlbinlog $AT -R --to-last-log --verbose --start-position="+start[1]+" "+start[0], variables)
	assert.Equal(t, 1, strings.Count(log, "BINLOG '")-strings.Count(log, "Start: binlog"))
	assert.Equal(t, 1, strings.Count(log, "`shop`.`later`\n### SET"))
	assert.NotContains(t, log, "CREATE ")
}
