package admin

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestViewsOfNodesAndTables(t *testing.T) {
	l := harness.NewLedger(t)
	l.Shoal.Exec("CREATE TABLE `o'ne` (id INT)", "CREATE TABLE copied (id INT) BROADCAST", "CREATE VIEW v AS SELECT 1",
		"INSERT INTO copied VALUES (1), (2)")
	require.Equal(t, [][]string{{"4", "1024", "1", harness.Nodes()[0]}},
		l.Shoal.Rows(
			"SELECT SUM(state = 'up'), SUM(buckets), SUM(is_home), MAX(IF(is_home, address, NULL)) FROM shoal.nodes"))
	require.Equal(t, [][]string{
		{"account", "sharded", "id", "4"}, {"copied", "broadcast", harness.Null, "4"},
		{"o'ne", "single", harness.Null, "1"},
	},
		l.Shoal.Rows(
			"SELECT table_name, t.placement, shard_key, COUNT(node) FROM shoal.tables t JOIN `shoal`.`shards` USING (table_schema, table_name) "+
				"WHERE table_schema = DATABASE() GROUP BY 1, 2, 3 ORDER BY 1"))
	for node := range harness.NodeCount {
		l.Node(node).Exec("ANALYZE TABLE account, copied")
	}
	require.Equal(t, [][]string{{"40"}, {"2"}, {"0"}},
		l.Shoal.Rows("SELECT estimated_rows FROM shoal.tables WHERE table_schema = DATABASE()"))
	require.Equal(t, "160", l.Shoal.Value("SELECT COUNT(*) FROM account, shoal.nodes"))
	l.Shoal.Exec("PREPARE p FROM 'SELECT buckets FROM shoal.nodes WHERE address = ?'",
		"SET @a = '"+harness.Nodes()[1]+"'")
	require.Equal(t, "256", l.Shoal.Value("EXECUTE p USING @a"))
	require.Len(t, harness.Client(t, "shoal").Rows("SELECT * FROM nodes"), harness.NodeCount)

	l.Shoal.Exec("CREATE FUNCTION counted() RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM shoal.nodes)")
	require.NotNil(t, l.Shoal.Ask("SELECT counted()").Err, "a stored program does not find the view empty")

	user := l.NewUser()
	l.Check("GRANT SELECT ON *.* TO " + user)
	require.NotNil(t, l.As(user).Shoal.Ask("SELECT * FROM shoal.statements").Err)
	l.Check("GRANT SUPER ON *.* TO " + user)
	require.Len(t, l.As(user).Shoal.Rows("SELECT * FROM shoal.nodes"), harness.NodeCount)
}

func TestStatementsAreRankedAcrossProxiesAndSlowOnesLogged(t *testing.T) {
	l, slowLog := harness.NewLedger(t), filepath.Join(t.TempDir(), "slow.log")
	proxy := harness.StartProxy(t, harness.Nodes(), "--slow-query-log", slowLog, "--slow-query-time", "300ms")
	second := harness.Connect(t, proxy.Address, l.Database)
	for i, c := range []*harness.Conn{l.Shoal, second, second} {
		c.Exec(fmt.Sprint("SELECT id FROM account WHERE balance < ", i+1), l.Read(0))
		c.Fails(mysql.ER_BAD_FIELD_ERROR, "SELECT nothing FROM account")
	}
	second.Exec("SELECT SLEEP(0.4), 'private'")
	second.Fails(mysql.ER_PARSE_ERROR, "CREATE USER u IDENTIFIED BY unquoted_secret")

	shape := func(text string) []string {
		return l.Shoal.Rows(
			"SELECT calls, errors, rows_pulled, nodes_per_call FROM shoal.statements WHERE db = DATABASE() AND statement = '" + text + "'")[0]
	}
	require.Equal(t, []string{"3", "0", "120", "4.00"}, shape("SELECT id FROM account WHERE balance < ?"))
	require.Equal(t, []string{"3", "0", "3", "1.00"}, shape("SELECT balance FROM account WHERE id = ?"))
	require.Equal(t, []string{"3", "3"}, shape("SELECT nothing FROM account")[:2])
	require.Equal(t, "0", l.Shoal.Value("SELECT COUNT(*) FROM shoal.statements WHERE statement LIKE '%unquoted%'"))
	require.Equal(t, "0",
		l.Shoal.Value(
			"SELECT SUM(total_ms > previous) FROM (SELECT total_ms, LAG(total_ms) OVER () previous FROM shoal.statements) s"))

	require.Contains(t, l.Shoal.Rows("SELECT rows_examined FROM shoal.statements WHERE db = DATABASE() AND statement = "+
		"'SELECT id FROM account WHERE balance < ?'"), []string{"120"})

	logged, err := os.ReadFile(slowLog)
	require.NoError(t, err)
	require.Contains(t, string(logged), fmt.Sprintf(`connection=%d user=root`, second.ID))
	require.Contains(t, string(logged), `statement="SELECT SLEEP(?), ?" rows_examined=1`)
}

func TestLogsCanBeJSON(t *testing.T) {
	proxy := harness.StartProxy(t, harness.Nodes(), "--log-format", "json")
	line, _, _ := strings.Cut(proxy.Log(), "\n")
	var record struct{ Level, Msg string }
	require.NoError(t, json.Unmarshal([]byte(line), &record))
	require.NotEmpty(t, record.Msg)
}
