package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/wire"
)

// waitUntil polls on the test's own goroutine, so that the condition may use its connections.
func waitUntil(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(eventually); !condition(); time.Sleep(tick) {
		require.True(t, time.Now().Before(deadline), "waited in vain until %s", what)
	}
}

// blockedTwin has a row in table t that is locked behind Shoal's back, until the returned connection commits.
func blockedTwin(t *testing.T) (*twin, *connection) {
	w := newTwin(t)
	w.shoal.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT INTO t VALUES (1, 0)",
		"SET innodb_lock_wait_timeout = 1000")
	locker := w.node(0)
	locker.exec("BEGIN", "SELECT * FROM t FOR UPDATE")
	return w, locker
}

// awaitUpdates waits until the node runs the given number of UPDATEs in the connection's database.
func awaitUpdates(t *testing.T, node *connection, count string) {
	t.Helper()
	waitUntil(t, count+" updates run", func() bool {
		return count == node.value(
			"SELECT COUNT(*) FROM performance_schema.processlist WHERE db = DATABASE() AND info LIKE 'UPDATE%'")
	})
}

func TestKillQuery(t *testing.T) {
	w, locker := blockedTwin(t)
	killer, kill := connect(t, rig.proxy.address, ""), fmt.Sprint("KILL QUERY ", w.shoal.id)
	w.shoal.send(mysql.COM_QUERY, "UPDATE t SET n = 1")
	awaitUpdates(t, locker, "1")
	killer.exec(kill)
	require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, w.shoal.receive().code())

	locker.exec("COMMIT")
	killer.exec(kill) // an idle client has nothing to lose
	require.Equal(t, "0", w.shoal.value("SELECT n FROM t FOR UPDATE"))
	w.check("KILL QUERY CONNECTION_ID()", "SELECT 1")
}

func TestEndingAConnectionStopsItsStatement(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *connection){
		"KILL": func(t *testing.T, c *connection) {
			connect(t, rig.proxy.address, "").exec(fmt.Sprint("KILL ", c.id))
			_, err := c.wire.ReadReply()
			require.True(t, c.wire.Broken(), err)
		},
		"close": func(t *testing.T, c *connection) { require.NoError(t, c.socket.Close()) },
		"quit": func(t *testing.T, c *connection) {
			c.send(mysql.COM_QUIT, "")
			require.NoError(t, c.socket.Close())
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, locker := blockedTwin(t)
			w.shoal.send(mysql.COM_QUERY, "UPDATE t SET n = 1")
			awaitUpdates(t, locker, "1")
			end(t, w.shoal)
			awaitUpdates(t, locker, "0")
			locker.exec("COMMIT")
			require.Equal(t, "0", locker.value("SELECT n FROM t FOR UPDATE"))
		})
	}
}

func TestMaxExecutionTime(t *testing.T) {
	const timedOut = 3024
	w := newTwin(t)
	w.check("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES (1), (2), (3), (4), (5), (6), (7), (8)")
	require.EqualValues(t, timedOut,
		w.check("SELECT /*+ MAX_EXECUTION_TIME(50) */ COUNT(*) FROM t WHERE SLEEP(1000 + id) = 0").code())
	require.EqualValues(t, timedOut,
		w.check("SET max_execution_time = 50", "SELECT id FROM t WHERE SLEEP(1000 + id) = 0").code())
	require.Nil(t, w.check("DELETE FROM t WHERE id = 1 AND SLEEP(0.1) = 0").err, "only a SELECT has a limit")
}

// waitingForTables counts a node's statements in this database that wait for a table's lock.
func (c *connection) waitingForTables() string {
	return c.value(
		"SELECT COUNT(*) FROM performance_schema.processlist WHERE db = DATABASE() AND state LIKE '%metadata lock'")
}

// A shape that was quick last time has its nodes read in turn, the first perhaps behind its transaction's start.
func TestAQueryThatUsedToBeQuickCanBeKilled(t *testing.T) {
	w := newTwin(t)
	w.check("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)", insertRows("t", 40, func(i int) string {
		return fmt.Sprint(i)
	}))
	const count = "SELECT COUNT(*) FROM t"
	first, last := w.node(0), w.node(shardCount-1)
	for _, begin := range []string{"DO 0", "BEGIN", "SET shoal_snapshot = 'off'"} {
		w.check(count, count, "COMMIT")
		w.shoal.exec(begin)
		first.exec("LOCK TABLES t WRITE")
		last.exec("LOCK TABLES t WRITE")
		w.shoal.send(mysql.COM_QUERY, count)
		waitUntil(t, "the last node has the query", func() bool { return last.waitingForTables() == "1" })
		connect(t, rig.proxy.address, "").exec(fmt.Sprint("KILL QUERY ", w.shoal.id))
		require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, w.shoal.receive().code())
		require.Equal(t, "0", last.waitingForTables())
		first.exec("UNLOCK TABLES")
		last.exec("UNLOCK TABLES")
	}
	w.check(count)
}

func TestAStalledClientIsDropped(t *testing.T) {
	w := newTwin(t)
	w.shoal.exec("CREATE TABLE t (a INT) PARTITION BY KEY(a)")
	for _, sql := range []string{"SELECT REPEAT('x', 60000000)", "LOAD DATA LOCAL INFILE 'never sent' INTO TABLE t"} {
		stalled := connect(t, rig.proxy.address, w.database)
		stalled.exec("SET net_read_timeout = 1, net_write_timeout = 1")
		stalled.send(mysql.COM_QUERY, sql)
		waitUntil(t, "the reply starts", func() bool { return wire.Readable(stalled.socket) })
		// Unread data makes the proxy's close a reset, which overtakes the reply that is stuck.
		_, err := stalled.socket.Write([]byte{0})
		require.NoError(t, err)
		waitUntil(t, "the client of "+sql+" is dropped", func() bool { return wire.HungUp(stalled.socket) })
	}
}
