package binlog_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestAReaderGoesOnFromAnyPosition(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1, "--binlog-transaction-compression", "--binlog-checksum=NONE")
	c.Exec("CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id)")
	// One statement gives both forms of the place, because Shoal's own bookkeeping may commit between two.
	status := c.Rows("SHOW BINARY LOG STATUS")[0]
	start := status[4]
	offset, err := strconv.Atoi(status[1])
	require.NoError(t, err)
	place := mysql.Position{Name: status[0], Pos: uint32(offset)}
	c.Exec("INSERT INTO t VALUES (1, 0), (2, 0), (3, 0), (4, 0), (5, 0)", "UPDATE t SET n = 1 WHERE id = 1",
		"UPDATE t SET n = n + 1", "ALTER TABLE t ADD m INT", "DELETE FROM t")
	end := c.position()
	want := readFrom(t, c.proxy.Address, start).until(end)
	require.Len(t, want, 5)
	other := harness.StartProxy(t, c.nodes)

	t.Run("after each transaction, on another proxy", func(t *testing.T) {
		r, seen := readFrom(t, c.proxy.Address, start), 0
		for !r.has.Contain(parseSet(t, end)) {
			assert.Equal(t, want[seen:], append([]string{}, readFrom(t, other.Address, r.has.String()).until(end)...))
			if r.transaction() != "" {
				seen++
			}
		}
	})
	t.Run("by file and position", func(t *testing.T) {
		for _, transaction := range want {
			r := readAt(t, other.Address, place)
			assert.Equal(t, transaction, r.next())
			place = r.place
		}
		assert.Contains(t, readAt(t, other.Address, mysql.Position{Name: place.Name, Pos: place.Pos - 1}).failure(),
			"within a transaction")
		assert.Contains(t, readAt(t, other.Address, mysql.Position{Name: "binlog.000001", Pos: 4}).failure(), "1236")
		assert.Equal(t, "CREATE DATABASE app", readAt(t, other.Address, mysql.Position{Name: place.Name, Pos: 4}).next())
	})
	t.Run("with mysqlbinlog", func(t *testing.T) {
		for _, arguments := range [][]string{
			{"--read-from-remote-server", "--start-position=" + status[1], status[0]},
			{"--read-from-remote-source=BINLOG-DUMP-GTIDS", "--exclude-gtids=" + start, "shoal-bin.000001"},
		} {
			printed := harness.RunMysqlbinlog(t, c.proxy.Address, arguments...)
			assert.Equal(t, 5, strings.Count(printed, "### INSERT INTO `app`.`t`"), arguments)
			assert.Equal(t, 6, strings.Count(printed, "### UPDATE `app`.`t`"), arguments)
			assert.Equal(t, 1, strings.Count(printed, "ALTER TABLE t ADD m INT"), arguments)
			assert.NotContains(t, printed, "CREATE TABLE", arguments)
		}
	})
	t.Run("with a replica that does not use GTIDs", func(t *testing.T) {
		replica := harness.NewFollower(t, c.servers[3].Address())
		_, port, _ := strings.Cut(other.Address, ":")
		replica.Exec("CREATE DATABASE app", "CREATE TABLE app.t (id INT PRIMARY KEY, n INT)",
			"SET GLOBAL gtid_purged = '+"+start+"'", fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', "+
				"SOURCE_PORT = %s, SOURCE_USER = 'root', SOURCE_LOG_FILE = '%s', SOURCE_LOG_POS = %s", port, status[0], status[1]),
			"START REPLICA")
		replica.CheckEqual(other.Address, "app")
		replica.Exec("STOP REPLICA")
		c.Exec("INSERT INTO t (id) VALUES (11), (12), (13)")
		replica.Exec("START REPLICA")
		replica.CheckEqual(other.Address, "app")
		replica.Exec("STOP REPLICA")
	})
	t.Run("but not from a purged one", func(t *testing.T) {
		purgeLog(t, c.nodes[1])
		assert.Regexp(t, "1236.*has purged required binary logs", readFrom(t, c.proxy.Address, start).failure())
		r := readFrom(t, c.proxy.Address, c.position())
		c.Exec("INSERT INTO t (id) VALUES (1), (2), (3), (4), (5)")
		assert.Equal(t, 5, strings.Count(r.next(), "insert t"))
	})
}

func purgeLog(t *testing.T, address string) {
	node := harness.Connect(t, address, "")
	node.Exec("FLUSH BINARY LOGS")
	harness.WaitUntil(t, "the log is purged", func() bool {
		node.Exec("PURGE BINARY LOGS TO '" + node.Rows("SHOW BINARY LOG STATUS")[0][0] + "'")
		return len(node.Rows("SHOW BINARY LOGS")) == 1
	})
}

func TestTheOldestPositionIsWhereAllTransactionsAreWhole(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, 0)
	ids := c.idsByNode()
	c.Exec("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)")
	direct := harness.Connect(t, c.nodes[1], "app")
	direct.Exec("XA START 'x'", "INSERT INTO t VALUES ("+ids[1][0]+")", "XA END 'x'", "XA PREPARE 'x'")
	purgeLog(t, c.nodes[1])
	c.Exec("INSERT INTO t VALUES (" + ids[1][1] + ")")
	direct.Exec("XA COMMIT 'x'")
	c.Exec("INSERT INTO t VALUES (" + ids[0][0] + ")")
	r := readAt(t, c.proxy.Address, mysql.Position{Name: "shoal-bin.000001", Pos: 4})
	assert.Equal(t, "insert t ["+ids[0][0]+"]", r.next())
}

func TestWhatCannotBeReadStopsOnlyTheReadersThatLackIt(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	c.Exec("CREATE TABLE t (id INT PRIMARY KEY)")
	before := c.position()
	harness.Connect(t, c.nodes[0], "app").Exec("SET gtid_next = 'AUTOMATIC:repair'", "INSERT INTO t VALUES (1)")
	assert.Regexp(t, "1236.*tagged GTID", readFrom(t, c.proxy.Address, before).failure())
	r := readFrom(t, c.proxy.Address, c.position())
	c.Exec("INSERT INTO t VALUES (2)")
	assert.Equal(t, "insert t [2]", r.next())
}

func TestAPrepareLongBeforeThePositionIsFound(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	c.Exec("CREATE TABLE t (id INT PRIMARY KEY)")
	direct := harness.Connect(t, c.nodes[0], "app")
	direct.Exec("XA START 'x'", "INSERT INTO t VALUES (-1)", "XA END 'x'", "XA PREPARE 'x'")
	for i := range 1100 {
		c.Exec(fmt.Sprint("INSERT INTO t VALUES (", i, ")"))
	}
	r := readFrom(t, c.proxy.Address, c.position())
	direct.Exec("XA COMMIT 'x'")
	assert.Equal(t, []string{"insert t [-1]"}, r.until(c.position()))
}

func TestALargeTransactionAndASlowReaderTakeLittleMemory(t *testing.T) {
	t.Parallel()
	const rows, megabyte = 300, 1 << 20
	c := startCluster(t, 2, 0)
	c.Exec("CREATE TABLE t (id INT PRIMARY KEY, pad MEDIUMBLOB) PARTITION BY KEY(id)",
		harness.InsertRows("t", rows, func(i int) string { return fmt.Sprint(i, ", ''") }))
	r, before := readFrom(t, c.proxy.Address, c.position()), c.proxy.PeakMemory(t)
	c.Exec(fmt.Sprint("UPDATE t SET pad = REPEAT('x', ", megabyte, ")"))
	harness.WaitUntil(t, "the reader lags", func() bool {
		return c.Value("SELECT MAX(lag_ms) > 500 FROM shoal.log_readers") == "1"
	})
	assert.Equal(t, rows, strings.Count(r.next(), "update t"))
	assert.Less(t, c.proxy.PeakMemory(t)-before, rows*megabyte/2)
}

func TestTheLogNeedsAPrivilegeAndGTIDs(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, 0)
	c.Exec("CREATE USER nobody, feeder", "GRANT SELECT ON *.* TO nobody", "GRANT REPLICATION SLAVE ON *.* TO feeder")
	_, err := newSyncer(t, c.proxy.Address, "nobody").StartSyncGTID(parseSet(t, ""))
	assert.ErrorContains(t, err, "REPLICATION SLAVE")
	denied, _ := harness.LogIn(t, c.proxy.Address, "nobody", "", "")
	denied.Send(mysql.COM_BINLOG_DUMP, "\x04\x00\x00\x00\x00\x00\x01\x00\x00\x00")
	assert.EqualValues(t, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, denied.Receive().Code())
	cutShort := c.client()
	cutShort.Send(mysql.COM_BINLOG_DUMP_GTID, "\x00\x00\x01")
	assert.EqualValues(t, mysql.ER_MALFORMED_PACKET, cutShort.Receive().Code())

	events, err := newSyncer(t, c.proxy.Address, "feeder").StartSyncGTID(parseSet(t, ""))
	require.NoError(t, err)
	r := &reader{t: t, events: events, has: parseSet(t, "")}
	assert.Equal(t, "CREATE DATABASE app", r.next())
	harness.WaitUntil(t, "the reader is shown as caught up", func() bool {
		return c.Value("SELECT COUNT(*) FROM shoal.log_readers WHERE user = 'feeder' AND lag_ms = 0 AND transactions > 0") == "1"
	})
	assert.Len(t, c.Rows("SHOW REPLICAS"), 1)
	c.Exec("KILL " + c.Value("SELECT id FROM information_schema.processlist WHERE command = 'Binlog Dump GTID'"))
	assert.NotEmpty(t, r.failure())

	harness.Connect(t, c.nodes[1], "").Exec("SET GLOBAL gtid_mode = ON_PERMISSIVE")
	assert.Regexp(t, "1236.*Set gtid_mode = ON", readFrom(t, c.proxy.Address, "").failure())
}
