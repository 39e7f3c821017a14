package settings

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/shards/sysvars"
)

// cluster is a proxy over a home node whose machine is in Tokyo, and a second node whose machine is in UTC.
type cluster struct {
	nodes []string
	proxy *harness.Proxy
}

// loadZone defines the zone Seasons, which is at +02:00 until 2024-10-27 01:00 UTC, and at +01:00 afterwards.
var loadZone = []string{
	"INSERT INTO mysql.time_zone VALUES (1, 'N')", "INSERT INTO mysql.time_zone_name VALUES ('Seasons', 1)",
	"INSERT INTO mysql.time_zone_transition_type VALUES (1, 0, 3600, 0, 'W'), (1, 1, 7200, 1, 'S')",
	"INSERT INTO mysql.time_zone_transition VALUES (1, 1711846800, 1), (1, 1729990800, 0)",
}

func (c cluster) connect(t *testing.T) *harness.Conn {
	conn := harness.Connect(t, c.proxy.Address, "")
	conn.Exec("CREATE DATABASE s", "USE s")
	t.Cleanup(func() { conn.Exec("DROP DATABASE s") })
	return conn
}

func (c cluster) node(t *testing.T, i int) *harness.Conn {
	conn := harness.Connect(t, c.nodes[i], "")
	conn.Exec("SET sql_select_limit = 100000, sql_safe_updates = 0, completion_type = 0")
	return conn
}

func numbered(table string, count int, rest string) string {
	return harness.InsertRows(table, count, func(i int) string { return fmt.Sprint(i, ", ", rest) })
}

func requireSound(c *harness.Conn, table string) {
	c.T.Helper()
	require.Equal(c.T, [][]string{{"s." + table, "check", "status", "OK"}}, c.Rows("CHECK TABLE "+table))
}

func TestNodesThatDiffer(t *testing.T) {
	servers := harness.Addresses(harness.StartNodesInZones(t, "JST-9", "UTC", "CET-1CEST,M3.5.0,M10.5.0/3"))
	c := cluster{nodes: servers[:2]}
	home, second := c.node(t, 0), c.node(t, 1)
	t.Run("every session variable has been considered", func(t *testing.T) {
		const all = "SELECT variable_name FROM performance_schema.variables_by_thread WHERE thread_id = PS_CURRENT_THREAD_ID()"
		for _, row := range home.Rows(all) {
			_, listed := sysvars.Named(row[0])
			assert.True(t, listed || slices.Contains(slices.Concat(sysvars.HandledElsewhere, sysvars.Harmless), row[0]), row[0])
		}
	})
	t.Run("a zone with seasons is not imitated", func(t *testing.T) {
		nodes := []string{servers[2], servers[1]}
		_, err := harness.LaunchProxy(t, nil, harness.ServeArguments(nodes, "--allow-empty-password")...)
		require.ErrorContains(t, err, "or set default_time_zone on the home node")
		harness.Connect(t, nodes[0], "").Exec("SET GLOBAL time_zone = '+01:00'")
		proxy := harness.StartProxy(t, nodes)
		conn := harness.Connect(t, proxy.Address, "")
		conn.Exec("CREATE DATABASE z", "CREATE TABLE z.t (id INT PRIMARY KEY) PARTITION BY KEY(id)", "SET time_zone = SYSTEM")
		conn.Fails(mysql.ER_NOT_SUPPORTED_YET, "TABLE z.t")
		conn.Exec("SET time_zone = DEFAULT", "TABLE z.t", "DROP DATABASE z")
		proxy.Stop()
		second.Exec("DROP DATABASE shoal")
	})
	t.Run("a node that would answer differently is refused", func(t *testing.T) {
		refusal := func() string {
			_, err := harness.LaunchProxy(t, nil, harness.ServeArguments(c.nodes, "--allow-empty-password")...)
			require.ErrorContains(t, err, c.nodes[1]+" cannot be a node")
			return err.Error()
		}
		home.Exec(loadZone...)
		assert.Contains(t, refusal(), "load the time zone tables")
		second.Exec(loadZone...)
		second.Exec("CREATE DATABASE w", "CREATE TABLE w.stop (value VARCHAR(9)) CHARSET latin1",
			"SET GLOBAL innodb_ft_server_stopword_table = 'w/stop'")
		assert.Contains(t, refusal(), "set innodb_ft_server_stopword_table=NULL, as on the home node")
		second.Exec("SET GLOBAL innodb_ft_server_stopword_table = NULL", "DROP DATABASE w")
	})

	home.Exec("SET GLOBAL sql_select_limit = 500, GLOBAL completion_type = 'CHAIN', GLOBAL lc_time_names = 'de_DE'",
		"SET GLOBAL show_gipk_in_create_table_and_information_schema = 0, GLOBAL max_allowed_packet = 1048576",
		"SET GLOBAL sql_safe_updates = 1, GLOBAL default_collation_for_utf8mb4 = utf8mb4_general_ci")
	second.Exec("SET GLOBAL explicit_defaults_for_timestamp = 0, GLOBAL sql_require_primary_key = 1",
		"SET GLOBAL max_allowed_packet = 524288, GLOBAL require_secure_transport = 1, GLOBAL time_zone = '-03:00'")
	c.proxy = harness.StartProxy(t, c.nodes)
	for _, test := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"clients have the home node's defaults", c.clientDefaults},
		{"SYSTEM is the home node's time zone", c.systemZone},
		{"a move keeps computed values", c.computedValues},
		{"a move that would change a computed value is undone", c.changedValues},
		{"a repeated hour is kept", c.repeatedHour},
		{"a global key on an expression holds", c.computedGlobalKey},
		{"rows may be longer than a packet", c.longRows},
	} {
		t.Run(test.name, test.run)
	}
	t.Run("a hidden primary key is seen", func(t *testing.T) { c.hiddenKey(t, second) })
	t.Run("a node that demands TLS gets it", func(t *testing.T) {
		const others = "SELECT DISTINCT connection_type FROM performance_schema.threads WHERE processlist_id > "
		assert.Equal(t, [][]string{{"SSL/TLS"}}, second.Rows(fmt.Sprint(others, second.ID, " AND processlist_user = 'root'")))
	})
	t.Run("a drain keeps computed values", c.drain)
}

func (c cluster) clientDefaults(t *testing.T) {
	conn := c.connect(t)
	columns := make([]string, 600)
	for i := range columns {
		columns[i] = fmt.Sprintf("c%d TINYINT DEFAULT 1", i)
	}
	conn.Exec("CREATE TABLE wide (id INT PRIMARY KEY, "+strings.Join(columns, ", ")+") PARTITION BY KEY(id)",
		numbered("wide (id, c599)", 20, "5"), "UPDATE wide SET id = id + 100 WHERE id > 0")
	assert.Equal(t, "100", conn.Value("SELECT SUM(c599) FROM wide"))
	conn.Fails(mysql.ER_UPDATE_WITHOUT_KEY_IN_SAFE_MODE, "UPDATE wide SET c0 = 2")

	conn.Exec("CREATE TABLE t (id INT, at TIMESTAMP, s VARCHAR(5) CHARSET utf8mb4) PARTITION BY KEY(id)",
		numbered("t (id, s)", 600, "'ß'"))
	assert.Len(t, conn.Rows("SELECT id FROM t"), 500)
	assert.Equal(t, [][]string{{harness.Null, "Mai", "1", "utf8mb4_general_ci"}}, conn.Rows(
		"SELECT DISTINCT at, MONTHNAME(DATE'2020-05-01' + INTERVAL id % 2 DAY), s = 's', COLLATION(s) FROM t"))
	conn.Fails(mysql.ER_NOT_SUPPORTED_YET, "SET default_collation_for_utf8mb4 = utf8mb4_0900_ai_ci")

	// Some variables cannot be set in a transaction, even though the connection changes its settings there.
	conn.Exec("SET explicit_defaults_for_timestamp = 0", "BEGIN", "INSERT INTO t (id) VALUES (1000), (1001), (1002)",
		"SELECT COUNT(*) FROM t", "SELECT s FROM t WHERE id = 1000", "COMMIT AND NO CHAIN")
}

func (c cluster) systemZone(t *testing.T) {
	conn := c.connect(t)
	conn.Exec("CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP) PARTITION BY KEY(id)",
		numbered("t", 20, "'2030-01-02 03:00:00'"))
	assert.Equal(t, "1893520800", conn.Value("SELECT DISTINCT UNIX_TIMESTAMP(at) FROM t"))
	assert.Equal(t, "SYSTEM", conn.Value("SELECT @@time_zone"))
	assert.Len(t, conn.Rows("SELECT id FROM t WHERE HOUR(CONVERT_TZ(at, 'system', '+00:00')) = 18"), 20)

	conn.Exec("ALTER TABLE t ADD zone VARCHAR(9) DEFAULT 'System'", "UPDATE t SET zone = '+09:00' WHERE id > 15",
		"CREATE VIEW v AS SELECT id, CONVERT_TZ(at, zone, '+00:00') FROM t")
	const converted = "CONVERT_TZ(at, zone, '+00:00')"
	for id := 1; id <= 20; id++ {
		got := conn.Exec(fmt.Sprintf("SELECT %s, %[1]s + INTERVAL 0 DAY, (%[1]s) named, (SELECT `%[1]s` FROM v WHERE id = %[2]d) "+
			"FROM t WHERE id = %[2]d", converted, id))
		assert.Equal(t, slices.Repeat([]string{"2030-01-01 18:00:00"}, 4), got.Rows[0])
		assert.Equal(t, []string{converted, converted + " + INTERVAL 0 DAY", "named"},
			[]string{got.Columns[0].Name, got.Columns[1].Name, got.Columns[2].Name})
	}
	assert.EqualValues(t, 20, conn.Exec("DELETE FROM t WHERE id BETWEEN 1 AND 20 AND HOUR("+converted+") = 18").OK.AffectedRows)
}

const computed = "(id INT PRIMARY KEY, at TIMESTAMP, d DATE AS (DATE(at)) STORED, v DATE AS (DATE(at)), " +
	"month VARCHAR(9) AS (MONTHNAME(at)) STORED, KEY (v), KEY hours ((HOUR(at))), CHECK (HOUR(at) = 3))"

func requireComputed(c *harness.Conn) {
	c.T.Helper()
	for _, condition := range []string{"d = '2030-01-02'", "v = '2030-01-02'", "HOUR(at) = 3", "month = 'Januar'"} {
		require.Equal(c.T, "20", c.Value("SELECT COUNT(*) FROM t WHERE "+condition), condition)
	}
	requireSound(c, "t")
}

func (c cluster) computedValues(t *testing.T) {
	conn := c.connect(t)
	conn.Exec("CREATE TABLE t "+computed, numbered("t (id, at)", 20, "'2030-01-02 03:00:00'"))
	for _, sql := range []string{
		"ALTER TABLE t PARTITION BY KEY(id)", "UPDATE t SET id = id + 100 WHERE id > 0",
		"ALTER TABLE t ADD n INT BROADCAST", "ALTER TABLE t DROP n PARTITION BY KEY(id)",
	} {
		conn.Exec(sql)
		requireComputed(conn)
	}
}

func (c cluster) drain(t *testing.T) {
	conn := c.connect(t)
	conn.Exec("CREATE TABLE t "+computed+" PARTITION BY KEY(id)", numbered("t (id, at)", 20, "'2030-01-02 03:00:00'"),
		"CALL shoal.drain_node('"+c.nodes[1]+"')")
	requireComputed(conn)
}

func (c cluster) changedValues(t *testing.T) {
	conn := c.connect(t)
	for definition, reason := range map[string]string{
		"d DATE AS (DATE(at)) STORED":     "a value would change",
		"v DATE AS (DATE(at)), KEY k (v)": "index k was computed in another time zone",
		"n INT, KEY k (n, (DATE(at)))":    "index k was computed in another time zone",
	} {
		conn.Exec("SET time_zone = '+09:00'", "CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP, "+definition+")",
			numbered("t (id, at)", 20, "'2030-01-02 03:00:00'"), "SET time_zone = '+00:00'")
		for _, sql := range []string{"ALTER TABLE t PARTITION BY KEY(id)", "ALTER TABLE t ADD x INT BROADCAST"} {
			assert.Contains(t, conn.Fails(mysql.ER_NOT_SUPPORTED_YET, sql), reason)
		}
		conn.Exec("SET time_zone = '+09:00'", "ALTER TABLE t PARTITION BY KEY(id)")
		requireSound(conn, "t")
		if strings.Contains(reason, "index") {
			conn.Exec("SET time_zone = '+00:00'")
			assert.Contains(t, conn.Rows("CHECK TABLE t")[0][3], "the index k has values that were computed")
		}
		conn.Exec("DROP TABLE t")
	}
	conn.Exec("CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP, KEY k ((DATE(at))) INVISIBLE, KEY n ((-id)) INVISIBLE)",
		numbered("t (id, at)", 20, "'2030-01-02 03:00:00'"))
	assert.Contains(t, conn.Fails(mysql.ER_NOT_SUPPORTED_YET, "ALTER TABLE t PARTITION BY KEY(id)"), "cannot be checked")
	conn.Exec("ALTER TABLE t ALTER INDEX k VISIBLE", "ALTER TABLE t PARTITION BY KEY(id)", "DROP TABLE t")
}

func (c cluster) repeatedHour(t *testing.T) {
	conn := c.connect(t)
	const instants = "SELECT UNIX_TIMESTAMP(at), h, COUNT(*), SUM(n) FROM t GROUP BY 1, 2 ORDER BY 1"
	conn.Exec("SET time_zone = 'Seasons', sql_safe_updates = 0")
	for _, key := range []string{"id", "id, at"} {
		conn.Exec("CREATE TABLE t (id INT, at TIMESTAMP NOT NULL, n INT, h INT AS (HOUR(at)) STORED, PRIMARY KEY ("+key+"))",
			harness.InsertRows("t (id, at, n)", 20, func(i int) string {
				return fmt.Sprintf("%d, '2024-10-27 0%d:30:00+00:00', 0", i, i%2)
			}), "ALTER TABLE t PARTITION BY KEY(id)", "UPDATE t SET id = id + 100, n = n + 1")
		assert.Equal(t, [][]string{{"1729989000", "2", "10", "10"}, {"1729992600", "2", "10", "10"}}, conn.Rows(instants))
		conn.Exec("DROP TABLE t")
	}
}

func (c cluster) computedGlobalKey(t *testing.T) {
	conn := c.connect(t)
	const key = "UNIQUE KEY day ((DATE(at)))"
	for _, statements := range [][]string{
		{"CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP, " + key + ") PARTITION BY KEY(id)", "DO 0"},
		{"CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP) PARTITION BY KEY(id)", "ALTER TABLE t ADD " + key},
		{"CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP, " + key + ")", "ALTER TABLE t ADD n INT PARTITION BY KEY(id)"},
	} {
		conn.Exec(statements[0], "INSERT INTO t VALUES (0, '2030-01-02 03:00:00')", statements[1])
		for id := 1; id < 9; id++ {
			conn.Fails(mysql.ER_DUP_ENTRY, fmt.Sprintf("INSERT INTO t (id, at) VALUES (%d, '2030-01-02 12:00:00')", id))
		}
		conn.Exec("INSERT INTO t (id, at) VALUES (9, '2030-01-01 23:00:00')")
		requireSound(conn, "t")
		conn.Exec("DROP TABLE t")
	}
}

func (c cluster) longRows(t *testing.T) {
	conn := c.connect(t)
	const contents = "SELECT id, MD5(a), MD5(b), MD5(j) FROM t ORDER BY id"
	conn.Exec("CREATE TABLE t (id INT PRIMARY KEY, a LONGTEXT CHARSET utf16, b LONGBLOB, j JSON)",
		numbered("t", 6, `REPEAT('''', 200000), REPEAT(X'5C00FF', 150000), JSON_ARRAY(REPEAT('é', 200000), 1.50)`))
	before := conn.Rows(contents)
	conn.Exec("ALTER TABLE t PARTITION BY KEY(id)")
	assert.Equal(t, before, conn.Rows(contents))

	conn.Exec("CREATE TABLE u (id INT PRIMARY KEY, b LONGBLOB)", numbered("u", 6, "REPEAT('b', 800000)"))
	assert.Contains(t, conn.Fails(mysql.ER_NOT_SUPPORTED_YET, "ALTER TABLE u BROADCAST"), "max_allowed_packet of 524288")
}

func (c cluster) hiddenKey(t *testing.T, second *harness.Conn) {
	conn, changer := c.connect(t), harness.Connect(t, c.proxy.Address, "s")
	conn.Exec("SET sql_generate_invisible_primary_key = 1, sql_safe_updates = 0",
		"CREATE TABLE t (id INT NOT NULL, n INT, UNIQUE (id))", numbered("t", 300, "0"), "SET GLOBAL shoal_move_rate = 5")
	changer.Send(mysql.COM_QUERY, "ALTER TABLE t PARTITION BY KEY(id)")
	harness.WaitUntil(t, "some rows have been copied", func() bool {
		return conn.Value("SELECT COUNT(*) FROM shoal.jobs WHERE phase = 'copying' AND rows_copied > 0") == "1"
	})
	blocker := harness.Connect(t, c.proxy.Address, "s")
	blocker.Exec("BEGIN", "SELECT 1 FROM t LIMIT 1")
	conn.Exec("SET GLOBAL shoal_move_rate = DEFAULT")
	harness.WaitUntil(t, "all rows have been compared", func() bool {
		return conn.Value("SELECT COUNT(*) FROM shoal.jobs WHERE phase = 'waiting'") == "1"
	})
	conn.Exec("UPDATE t SET n = 1 WHERE id % 3 = 0")
	blocker.Exec("COMMIT AND NO CHAIN")
	require.Nil(t, changer.Receive().Err)
	conn.Exec("INSERT INTO t VALUES (301, 1), (302, 1)", "UPDATE t SET id = id + 1000")
	assert.Equal(t, [][]string{{"102", "302"}}, conn.Rows("SELECT SUM(n), COUNT(DISTINCT my_row_id) FROM t"))
	assert.NotContains(t, conn.Rows("SHOW CREATE TABLE t")[0][1], "my_row_id")

	second.Exec("ALTER TABLE s.t MODIFY n INT AFTER my_row_id")
	assert.Contains(t, conn.Fails(mysql.ER_TABLE_DEF_CHANGED, "ALTER TABLE t BROADCAST"), "(my_row_id, n, id)")
}
