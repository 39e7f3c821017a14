package admin

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// withItems returns a twin with 400 rows in a sharded table, whose column kind has an index and price has none.
func withItems(t *testing.T) *harness.Twin {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE item (id INT PRIMARY KEY, kind INT, price INT, KEY by_kind (kind)) PARTITION BY KEY(id)",
		"INSERT INTO item WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 400) "+
			"SELECT n, n % 100, n FROM r")
	w.Shoal.Exec("ANALYZE TABLE item")
	return w
}

func TestExplainShowsEachNodesIndex(t *testing.T) {
	const table, partitions, key, rows = 2, 3, 6, 9
	w := withItems(t)
	w.Check("CREATE TABLE one (id INT PRIMARY KEY)", "INSERT INTO one VALUES (1)",
		"EXPLAIN FORMAT=TRADITIONAL SELECT * FROM one WHERE id = 1", "EXPLAIN FORMAT=NONSENSE SELECT 1")
	all := strings.Join(harness.Nodes(), ",")
	for _, sql := range []string{
		"SELECT * FROM item WHERE kind = 7", "UPDATE item SET price = 1 WHERE kind = 7", "DELETE FROM item WHERE kind = 7",
		"UPDATE item SET id = id + 1000 WHERE kind = 7", "INSERT INTO one SELECT price FROM item WHERE kind = 7",
	} {
		plan := w.Shoal.Rows("EXPLAIN FORMAT=TRADITIONAL " + sql)
		require.Len(t, plan, 1, sql)
		assert.Equal(t, []string{"item", all, "by_kind"}, []string{plan[0][table], plan[0][partitions], plan[0][key]}, sql)
	}
	assert.Equal(t, "400", w.Shoal.Rows("EXPLAIN FORMAT=TRADITIONAL SELECT * FROM item")[0][rows])
	for _, sql := range []string{
		"INSERT INTO item VALUES (1001, 1, 1), (1002, 1, 1), (1003, 1, 1)", "SELECT * FROM item WHERE FALSE",
		"SELECT (SELECT MAX(b.id) FROM item b WHERE b.kind < a.price) FROM item a ORDER BY price LIMIT 3",
	} {
		assert.Len(t, w.Shoal.Exec("EXPLAIN FORMAT=TRADITIONAL "+sql).Columns, 12, sql)
		assert.Contains(t, w.Shoal.Value("EXPLAIN FORMAT=JSON "+sql), `"query_block"`, sql)
	}
	const join = "SELECT * FROM item a JOIN item b ON b.kind = a.price WHERE a.id IN (1, 2, 3)"
	assert.Contains(t, w.Shoal.Plan("EXPLAIN FORMAT=TRADITIONAL "+join), "by_kind")

	w.Node(2).Exec("ALTER TABLE " + w.Database + ".item ALTER INDEX by_kind INVISIBLE")
	plan := w.Shoal.Rows("EXPLAIN FORMAT=TRADITIONAL SELECT * FROM item WHERE kind = 7")
	require.Len(t, plan, 2)
	assert.Equal(t, []string{harness.Nodes()[2], harness.Null}, []string{plan[1][partitions], plan[1][key]})
	type block struct {
		Block struct{ Table struct{ Key string } } `json:"query_block"`
	}
	var document struct {
		block
		Nodes []struct{ Plan block }
	}
	shown := w.Shoal.Value("EXPLAIN FORMAT=JSON SELECT * FROM item WHERE kind = 7")
	require.NoError(t, json.Unmarshal([]byte(shown), &document))
	assert.Contains(t, shown, `"table_name": "item"`)
	assert.Equal(t, "by_kind", document.Block.Table.Key)
	require.Len(t, document.Nodes, harness.NodeCount)
	assert.Empty(t, document.Nodes[2].Plan.Block.Table.Key)
}

func TestStatementsCountRowsExamined(t *testing.T) {
	w := withItems(t)
	examined := func(statement string) string {
		return w.Shoal.Value("SELECT rows_examined FROM shoal.statements WHERE db = DATABASE() AND statement = '" +
			statement + "'")
	}
	for range 20 {
		w.Shoal.Exec("SELECT id FROM item WHERE price = 7", " SELECT price FROM item WHERE id = 7; ")
	}
	assert.Equal(t, "8000", examined("SELECT id FROM item WHERE price = ?"))
	assert.Equal(t, "20", examined("SELECT price FROM item WHERE id = ?"))
	w.Shoal.Exec("BEGIN", "UPDATE item SET kind = 0 WHERE price = 7")
	assert.Equal(t, "400", examined("UPDATE item SET kind = ? WHERE price = ?"))
	w.Shoal.Exec("ROLLBACK", "CREATE TABLE one SELECT * FROM item", "CREATE TABLE copy LIKE item",
		"INSERT INTO copy SELECT * FROM one")
	copied, err := strconv.Atoi(examined("INSERT INTO copy SELECT * FROM one"))
	require.NoError(t, err)
	assert.GreaterOrEqual(t, copied, 400)

	c, err := client.Connect(harness.SharedProxy().Address, "root", "", w.Database)
	require.NoError(t, err)
	defer c.Close()
	_, err = c.Execute("SELECT kind FROM item WHERE id = ?", 7)
	require.NoError(t, err)
	assert.Equal(t, "1", examined("SELECT kind FROM item WHERE id = ?"))
}

func TestLockTablesNameClientsOfAllNodes(t *testing.T) {
	w, second := withItems(t), harness.StartProxy(t, harness.Nodes())
	last := w.Node(harness.NodeCount - 1)
	update := "UPDATE item SET price = 0 WHERE id = " + last.Value("SELECT MIN(id) FROM "+w.Database+".item")
	waiter := harness.Client(t, w.Database)
	awaitWait := func() (wait []string) {
		waiter.Send(mysql.COM_QUERY, update)
		harness.WaitUntil(t, "the wait shows", func() bool {
			rows := w.Shoal.Rows("SELECT waiting_pid, waiting_query, blocking_pid, sql_kill_blocking_connection, " +
				"wait_age FROM sys.innodb_lock_waits WHERE locked_table_schema = DATABASE()")
			if len(rows) > 0 {
				wait = rows[0]
			}
			time.Sleep(110 * time.Millisecond) // InnoDB refreshes its list of transactions only after a pause
			return wait != nil && wait[0] == fmt.Sprint(waiter.ID)
		})
		return wait
	}
	holder := harness.Connect(t, second.Address, w.Database)
	holder.Exec("BEGIN", update)
	wait := awaitWait()
	assert.Equal(t, []string{update, fmt.Sprint(holder.ID)}, wait[1:3])
	for _, sql := range []string{
		`SELECT trx_mysql_thread_id FROM performance_schema.data_lock_waits w
			JOIN information_schema.innodb_trx ON trx_id = w.blocking_engine_transaction_id`,
		`SELECT t.processlist_id FROM performance_schema.data_lock_waits w
			JOIN performance_schema.data_locks l ON l.engine_lock_id = w.blocking_engine_lock_id
			JOIN performance_schema.threads t ON t.thread_id = l.thread_id`,
		`SELECT MAX(processlist_id) FROM performance_schema.metadata_locks JOIN performance_schema.threads
			ON thread_id = owner_thread_id WHERE object_schema = DATABASE() AND processlist_info IS NULL`,
	} {
		assert.Equal(t, fmt.Sprint(holder.ID), w.Shoal.Value(sql), sql)
	}
	w.Shoal.Exec(wait[3], "SELECT * FROM sys.schema_table_lock_waits")
	require.Nil(t, waiter.Receive().Err)

	harness.Connect(t, harness.Nodes()[harness.NodeCount-1], w.Database).Exec("BEGIN", update)
	kill := awaitWait()[3]
	user := w.NewUser()
	w.Check("GRANT SELECT ON * TO " + user)
	theirs := w.As(user)
	theirs.Check("SELECT COUNT(*) FROM information_schema.innodb_trx", "TABLE performance_schema.data_locks")
	theirs.Shoal.Fails(mysql.ER_KILL_DENIED_ERROR, kill)
	w.Shoal.Exec(kill)
	require.Nil(t, waiter.Receive().Err)
}
