package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"
)

func TestViewsOfNodesAndTables(t *testing.T) {
	l := newLedger(t)
	l.shoal.exec("CREATE TABLE `o'ne` (id INT)", "CREATE TABLE copied (id INT) BROADCAST", "CREATE VIEW v AS SELECT 1",
		"INSERT INTO copied VALUES (1), (2)")
	require.Equal(t, [][]string{{"4", "1024", "1", rig.nodes[0]}},
		l.shoal.rows(
			"SELECT SUM(state = 'up'), SUM(buckets), SUM(is_home), MAX(IF(is_home, address, NULL)) FROM shoal.nodes"))
	require.Equal(t, [][]string{
		{"account", "sharded", "id", "4"}, {"copied", "broadcast", null, "4"}, {"o'ne", "single", null, "1"},
	},
		l.shoal.rows(
			"SELECT table_name, t.placement, shard_key, COUNT(node) FROM shoal.tables t JOIN `shoal`.`shards` USING (table_schema, table_name) "+
				"WHERE table_schema = DATABASE() GROUP BY 1, 2, 3 ORDER BY 1"))
	for node := range shardCount {
		l.node(node).exec("ANALYZE TABLE account, copied")
	}
	require.Equal(t, [][]string{{"40"}, {"2"}, {"0"}},
		l.shoal.rows("SELECT estimated_rows FROM shoal.tables WHERE table_schema = DATABASE()"))
	require.Equal(t, "160", l.shoal.value("SELECT COUNT(*) FROM account, shoal.nodes"))
	l.shoal.exec("PREPARE p FROM 'SELECT buckets FROM shoal.nodes WHERE address = ?'", "SET @a = '"+rig.nodes[1]+"'")
	require.Equal(t, "256", l.shoal.value("EXECUTE p USING @a"))
	require.Len(t, connect(t, rig.proxy.address, "shoal").rows("SELECT * FROM nodes"), shardCount)

	l.shoal.exec("CREATE FUNCTION counted() RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM shoal.nodes)")
	require.NotNil(t, l.shoal.ask("SELECT counted()").err, "a stored program does not find the view empty")

	user := l.newUser()
	l.check("GRANT SELECT ON *.* TO " + user)
	require.NotNil(t, l.as(user).shoal.ask("SELECT * FROM shoal.statements").err)
	l.check("GRANT SUPER ON *.* TO " + user)
	require.Len(t, l.as(user).shoal.rows("SELECT * FROM shoal.nodes"), shardCount)
}

func TestStatementsAreRankedAcrossProxiesAndSlowOnesLogged(t *testing.T) {
	l, slowLog := newLedger(t), filepath.Join(t.TempDir(), "slow.log")
	second := connect(t, startProxy(t, rig.nodes, "--slow-query-log", slowLog, "--slow-query-time", "300ms").address,
		l.database)
	for i, c := range []*connection{l.shoal, second, second} {
		c.exec(fmt.Sprint("SELECT id FROM account WHERE balance < ", i+1), l.read(0))
		c.fails(mysql.ER_BAD_FIELD_ERROR, "SELECT nothing FROM account")
	}
	second.exec("SELECT SLEEP(0.4), 'private'")
	second.fails(mysql.ER_PARSE_ERROR, "CREATE USER u IDENTIFIED BY unquoted_secret")

	shape := func(text string) []string {
		return l.shoal.rows(
			"SELECT calls, errors, rows_pulled, nodes_per_call FROM shoal.statements WHERE db = DATABASE() AND statement = '" + text + "'")[0]
	}
	require.Equal(t, []string{"3", "0", "120", "4.00"}, shape("SELECT id FROM account WHERE balance < ?"))
	require.Equal(t, []string{"3", "0", "3", "1.00"}, shape("SELECT balance FROM account WHERE id = ?"))
	require.Equal(t, []string{"3", "3"}, shape("SELECT nothing FROM account")[:2])
	require.Equal(t, "0", l.shoal.value("SELECT COUNT(*) FROM shoal.statements WHERE statement LIKE '%unquoted%'"))
	require.Equal(t, "0",
		l.shoal.value(
			"SELECT SUM(total_ms > previous) FROM (SELECT total_ms, LAG(total_ms) OVER () previous FROM shoal.statements) s"))

	logged, err := os.ReadFile(slowLog)
	require.NoError(t, err)
	require.Contains(t, string(logged), fmt.Sprintf(`connection=%d user=root`, second.id))
	require.Contains(t, string(logged), `statement="SELECT SLEEP(?), ?"`)
}

func TestLogsCanBeJSON(t *testing.T) {
	proxy := startProxy(t, rig.nodes, "--log-format", "json")
	line, _, _ := strings.Cut(proxy.log(), "\n")
	var record struct{ Level, Msg string }
	require.NoError(t, json.Unmarshal([]byte(line), &record))
	require.NotEmpty(t, record.Msg)
}
