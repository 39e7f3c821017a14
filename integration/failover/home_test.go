package failover

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/localnodes"
)

func TestTheHomeNodeFailsOver(t *testing.T) {
	home := harness.StartReplicaSets(t, harness.SemiSync, 1, 3)[0]
	other := harness.StartNodes(t, 1).Nodes[0]
	// Whatever waited for the failover would outlast the test.
	nodes, flags := []string{home.Address(), other.Address()}, []string{"--failover-timeout", "10m"}
	proxy := harness.StartProxy(t, nodes, flags...)
	harness.StartProxy(t, nodes, flags...)
	c := harness.Connect(t, proxy.Address, "")
	const event = "CREATE DEFINER = app EVENT %s ON SCHEDULE EVERY 1 SECOND %s DO INSERT INTO %s VALUES (NOW(), 'é')"
	c.Exec("CREATE DATABASE d", "USE d", "CREATE USER app IDENTIFIED BY 'pass'", "GRANT ALL ON d.* TO app",
		"CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)", "CREATE TABLE b (id INT PRIMARY KEY) BROADCAST",
		harness.InsertRows("t", 20, func(id int) string { return fmt.Sprint(id) }), "INSERT INTO b VALUES (7)",
		"CREATE TABLE native (at DATETIME, e CHAR(2))", "CREATE TABLE never LIKE native",
		"CREATE TABLE interpreted (at DATETIME, e CHAR(2)) BROADCAST",
		fmt.Sprintf(event, "interpreted", "", "interpreted"), fmt.Sprintf(event, "off", "DISABLE", "never"),
		fmt.Sprintf(event, "aside", "DISABLE", "never"), "ALTER DEFINER = app EVENT aside DISABLE ON REPLICA",
		"SET NAMES latin1, sql_mode = 'ANSI', time_zone = '+03:00'", fmt.Sprintf(event, "`né`", "", "native"))
	c = harness.Connect(t, proxy.Address, "")
	c.Exec("CREATE DATABASE `база`", "USE `база`", "SET NAMES latin1", "CREATE EVENT far ON SCHEDULE EVERY 1 DAY DO DO 0")
	c = harness.Connect(t, proxy.Address, "d")
	const describe = "SELECT event_name, definer, status, sql_mode, time_zone, character_set_client, " +
		"collation_connection, event_definition FROM information_schema.events ORDER BY 1"
	events, id := c.Rows(describe), harness.Connect(t, other.Address(), "d").Value("SELECT MIN(id) FROM t")

	t.Log("global variables reach every server")
	c.Exec("SET PERSIST max_sort_length = 2000")
	const persisted = "SELECT COUNT(*) FROM performance_schema.persisted_variables WHERE variable_name = 'max_sort_length'"
	for _, server := range home.Servers {
		require.Equal(t, "2000", home.Value(server, "SELECT @@global.max_sort_length"))
		require.Equal(t, "1", home.Value(server, persisted))
	}
	c.Exec("RESET PERSIST max_sort_length")
	require.Empty(t, c.Rows("SHOW WARNINGS"))
	for _, server := range home.Servers {
		require.Equal(t, "0", home.Value(server, persisted))
	}
	c.Fails(mysql.ER_NOT_SUPPORTED_YET, "SET binlog_format = MIXED")
	harness.Connect(t, proxy.Address, "d").Exec("SELECT 1")

	t.Log("the other node serves while there is no primary")
	home.Primary.Kill()
	harness.WaitUntil(t, "the proxy misses the primary", func() bool {
		return strings.Contains(proxy.Log(), "a node is down")
	})
	for user, password := range map[string]string{"root": "", "app": "pass"} {
		client, code := harness.LogIn(t, proxy.Address, user, password, "d")
		require.Zero(t, code)
		client.Exec("USE d", "SET NAMES latin1", "BEGIN", "SELECT * FROM t WHERE id = "+id, "COMMIT")
		require.Equal(t, "7", client.Value("SELECT id FROM b WHERE SOUNDEX('a') <> ''"))
	}

	awaitEvents := func() {
		for _, table := range []string{"native", "interpreted"} {
			count := "SELECT COUNT(*) FROM " + table
			before := c.Value(count)
			harness.WaitUntil(t, "an event fills "+table, func() bool { return c.Value(count) != before })
		}
		harness.WaitUntil(t, "the events are as they were", func() bool {
			return assert.ObjectsAreEqual(events, c.Rows(describe))
		})
	}
	t.Log("events go on after a crash")
	dead := home.FailOver()
	awaitEvents()
	c.Exec("SET GLOBAL max_sort_length = 3000")
	warnings := c.Rows("SHOW WARNINGS")
	require.Len(t, warnings, 1)
	require.Contains(t, warnings[0][2], home.Links[dead].Address)

	t.Log("events leave a primary that becomes a replica")
	home.Servers = slices.DeleteFunc(slices.Clone(home.Servers), func(n *localnodes.Node) bool { return n == dead })
	old := home.Primary
	home.SwitchOver()
	awaitEvents()
	home.AwaitReplica(old)
	require.Equal(t, "0", home.Value(old, "SELECT COUNT(*) FROM information_schema.events WHERE status = 'ENABLED'"))
	require.Empty(t, c.Rows("TABLE never"))
	require.Equal(t, "1", c.Value("SELECT COUNT(DISTINCT e) FROM native"))
}

// Group Replication refuses changes to a table without a primary key, and some statements that other servers accept.
func TestShoalsOwnStatementsSuitAGroup(t *testing.T) {
	cluster := startCluster(t, harness.Group, 2, 2, 1)
	c := cluster.client(0)
	c.Exec("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, code INT UNIQUE, n INT) PARTITION BY KEY(id)",
		"INSERT INTO t (code, n) VALUES (1, 1), (2, 2), (3, 3), (4, 4)",
		"BEGIN", "UPDATE t SET code = code + 10 ORDER BY code", "INSERT INTO t VALUES (50 + 1, 5, 5)", "COMMIT",
		"CREATE TABLE sharded (PRIMARY KEY (id)) PARTITION BY KEY(id) SELECT id, n FROM t",
		"CREATE TABLE single (PRIMARY KEY (id)) SELECT id, n FROM t",
		"CREATE TABLE copy (PRIMARY KEY (id)) SELECT * FROM single",
		"BEGIN", "CREATE TEMPORARY TABLE kept SELECT * FROM t", "INSERT INTO single SELECT id + 100, n FROM kept", "COMMIT",
		"DROP TEMPORARY TABLE kept", "ALTER TABLE single PARTITION BY KEY(id)", "ALTER TABLE sharded ADD UNIQUE (n)",
		"RENAME TABLE sharded TO renamed", "ANALYZE TABLE t", "CREATE USER app IDENTIFIED BY 'pass'",
		"CREATE EVENT e ON SCHEDULE EVERY 1 HOUR DO DELETE FROM t WHERE n < 0", "SET GLOBAL max_sort_length = 2000")
	require.Equal(t, "10", c.Value("SELECT COUNT(*) FROM single"))
	for _, set := range cluster.sets {
		replica := set.Replicas()[0]
		set.AwaitReplica(replica)
		require.Equal(t, "2000", set.Value(replica, "SELECT @@global.max_sort_length"))
		require.Empty(t, set.Value(replica, `SELECT IFNULL(GROUP_CONCAT(table_name), '') FROM information_schema.tables
			WHERE table_schema = 'shoal' AND table_type = 'BASE TABLE' AND table_name NOT IN (SELECT table_name
			FROM information_schema.statistics WHERE table_schema = 'shoal' AND index_name = 'PRIMARY')`))
	}
	cluster.sets[0].SwitchOver()
	harness.WaitUntil(t, "the event is enabled", func() bool {
		return cluster.sets[0].Value(cluster.sets[0].Primary, "SELECT status FROM information_schema.events") == "ENABLED"
	})
}
