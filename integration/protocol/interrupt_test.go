package protocol

import (
	"fmt"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/wire"
)

// blockedTwin has a row in table t that is locked behind Shoal's back, until the returned connection commits.
func blockedTwin(t *testing.T) (*harness.Twin, *harness.Conn) {
	w := harness.NewTwin(t)
	w.Shoal.Exec("CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT INTO t VALUES (1, 0)",
		"SET innodb_lock_wait_timeout = 1000")
	locker := w.Node(0)
	locker.Exec("BEGIN", "SELECT * FROM t FOR UPDATE")
	return w, locker
}

// awaitUpdates waits until the node runs the given number of UPDATEs in the connection's database.
func awaitUpdates(t *testing.T, node *harness.Conn, count string) {
	t.Helper()
	harness.WaitUntil(t, count+" updates run", func() bool {
		return count == node.Value(
			"SELECT COUNT(*) FROM performance_schema.processlist WHERE db = DATABASE() AND info LIKE 'UPDATE%'")
	})
}

func TestKillQuery(t *testing.T) {
	w, locker := blockedTwin(t)
	killer, kill := harness.Client(t, ""), fmt.Sprint("KILL QUERY ", w.Shoal.ID)
	w.Shoal.Send(mysql.COM_QUERY, "UPDATE t SET n = 1")
	awaitUpdates(t, locker, "1")
	killer.Exec(kill)
	require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, w.Shoal.Receive().Code())

	locker.Exec("COMMIT")
	killer.Exec(kill) // an idle client has nothing to lose
	require.Equal(t, "0", w.Shoal.Value("SELECT n FROM t FOR UPDATE"))
	w.Check("KILL QUERY CONNECTION_ID()", "SELECT 1")
}

func TestEndingAConnectionStopsItsStatement(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *harness.Conn){
		"KILL": func(t *testing.T, c *harness.Conn) {
			harness.Client(t, "").Exec(fmt.Sprint("KILL ", c.ID))
			_, err := c.Wire.ReadReply()
			require.True(t, c.Wire.Broken(), err)
		},
		"close": func(t *testing.T, c *harness.Conn) { require.NoError(t, c.Socket.Close()) },
		"quit": func(t *testing.T, c *harness.Conn) {
			c.Send(mysql.COM_QUIT, "")
			require.NoError(t, c.Socket.Close())
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, locker := blockedTwin(t)
			w.Shoal.Send(mysql.COM_QUERY, "UPDATE t SET n = 1")
			awaitUpdates(t, locker, "1")
			end(t, w.Shoal)
			awaitUpdates(t, locker, "0")
			locker.Exec("COMMIT")
			require.Equal(t, "0", locker.Value("SELECT n FROM t FOR UPDATE"))
		})
	}
}

func TestMaxExecutionTime(t *testing.T) {
	const timedOut = 3024
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES (1), (2), (3), (4), (5), (6), (7), (8)")
	require.EqualValues(t, timedOut,
		w.Check("SELECT /*+ MAX_EXECUTION_TIME(50) */ COUNT(*) FROM t WHERE SLEEP(1000 + id) = 0").Code())
	require.EqualValues(t, timedOut,
		w.Check("SET max_execution_time = 50", "SELECT id FROM t WHERE SLEEP(1000 + id) = 0").Code())
	require.Nil(t, w.Check("DELETE FROM t WHERE id = 1 AND SLEEP(0.1) = 0").Err, "only a SELECT has a limit")
}

// A query that was quick last time reads its nodes one after another, and its first request may be sent together with
// the start of its transaction. KILL must work on that path too.
func TestAQueryThatUsedToBeQuickCanBeKilled(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)", harness.InsertRows("t", 40, func(i int) string {
		return fmt.Sprint(i)
	}))
	const count = "SELECT COUNT(*) FROM t"
	first, last := w.Node(0), w.Node(harness.NodeCount-1)
	for _, begin := range []string{"DO 0", "BEGIN", "SET shoal_snapshot = 'off'"} {
		w.Check(count, count, "COMMIT")
		w.Shoal.Exec(begin)
		first.Exec("LOCK TABLES t WRITE")
		last.Exec("LOCK TABLES t WRITE")
		w.Shoal.Send(mysql.COM_QUERY, count)
		harness.WaitUntil(t, "the last node has the query", func() bool { return last.WaitingForTables() == "1" })
		harness.Client(t, "").Exec(fmt.Sprint("KILL QUERY ", w.Shoal.ID))
		require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, w.Shoal.Receive().Code())
		require.Equal(t, "0", last.WaitingForTables())
		first.Exec("UNLOCK TABLES")
		last.Exec("UNLOCK TABLES")
	}
	w.Check(count)
}

func TestAStalledClientIsDropped(t *testing.T) {
	w := harness.NewTwin(t)
	w.Shoal.Exec("CREATE TABLE t (a INT) PARTITION BY KEY(a)")
	for _, sql := range []string{"SELECT REPEAT('x', 60000000)", "LOAD DATA LOCAL INFILE 'never sent' INTO TABLE t"} {
		stalled := w.Client()
		stalled.Exec("SET net_read_timeout = 1, net_write_timeout = 1")
		stalled.Send(mysql.COM_QUERY, sql)
		harness.WaitUntil(t, "the reply starts", func() bool { return wire.Readable(stalled.Socket) })
		// Unread data makes the proxy's close a reset, which overtakes the reply that is stuck.
		_, err := stalled.Socket.Write([]byte{0})
		require.NoError(t, err)
		harness.WaitUntil(t, "the client of "+sql+" is dropped", func() bool { return wire.HungUp(stalled.Socket) })
	}
}
