package backup

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// lockingTwin has a table of each placement, and the programs that write and read the single one.
func lockingTwin(t *testing.T) *harness.Twin {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE t (id INT PRIMARY KEY, v INT) PARTITION BY KEY(id)",
		"CREATE TABLE b (id INT PRIMARY KEY) BROADCAST", "CREATE TABLE s (id INT)",
		"CREATE PROCEDURE adds() INSERT INTO s VALUES (1)", "CREATE PROCEDURE counts() SET @n = (SELECT COUNT(*) FROM s)",
		"CREATE FUNCTION added() RETURNS INT DETERMINISTIC BEGIN INSERT INTO s VALUES (2); RETURN 1; END",
		"INSERT INTO t VALUES (1, 0), (2, 0), (3, 0), (4, 0), (5, 0), (6, 0)")
	return w
}

// impatient returns a client of another proxy, which waits a second for a lock.
func impatient(t *testing.T, w *harness.Twin, proxy *harness.Proxy) *harness.Twin {
	other := harness.JoinTwin(t, proxy.Address, w.Database)
	other.Check("SET lock_wait_timeout = 1")
	return other
}

// allTimeOut runs each statement on a connection of its own, all at once.
func allTimeOut(t *testing.T, w *harness.Twin, proxy *harness.Proxy, statements ...string) {
	var waiting []*harness.Conn
	for _, sql := range statements {
		other := impatient(t, w, proxy)
		for _, c := range []*harness.Conn{other.Shoal, other.MySQL} {
			c.Send(mysql.COM_QUERY, sql)
			waiting = append(waiting, c)
		}
	}
	for i, c := range waiting {
		require.EqualValues(t, mysql.ER_LOCK_WAIT_TIMEOUT, c.Receive().Code(), statements[i/2])
	}
}

var changes = []string{
	"INSERT INTO t VALUES (9, 0)", "UPDATE t SET v = 1 WHERE id = 1", "DELETE FROM b", "INSERT INTO s VALUES (3)",
	"CALL adds()", "SELECT added()", "SELECT * FROM t FOR UPDATE", "LOCK TABLES s WRITE", "CREATE TABLE u (id INT)",
	"ALTER TABLE b ADD c INT", "CREATE USER latecomer",
}

func TestTheReadLockStopsChangesOnAllProxies(t *testing.T) {
	w, proxy := lockingTwin(t), harness.StartProxy(t, harness.Nodes())
	w.Check("FLUSH LOCAL TABLES", "FLUSH TABLES WITH READ LOCK", "FLUSH NO_WRITE_TO_BINLOG TABLE WITH READ LOCK")
	w.Check(changes...)
	w.Check("START TRANSACTION WITH CONSISTENT SNAPSHOT", "SELECT SUM(v) FROM t", "COMMIT", "CALL counts()",
		"CREATE TEMPORARY TABLE mine (id INT)", "INSERT INTO mine SELECT id FROM t", "SET GLOBAL sort_buffer_size = DEFAULT")
	allTimeOut(t, w, proxy, changes...)
	other := impatient(t, w, proxy)
	other.Check("START TRANSACTION WITH CONSISTENT SNAPSHOT", "SELECT * FROM t ORDER BY id FOR SHARE", "COMMIT",
		"CALL counts()", "LOCK TABLES t READ", "FLUSH TABLES WITH READ LOCK", "UNLOCK TABLES",
		"FLUSH TABLES WITH READ LOCK", "UNLOCK TABLES")

	// UNLOCK TABLES keeps the snapshot, as mysqldump needs.
	w.Check("START TRANSACTION WITH CONSISTENT SNAPSHOT", "UNLOCK TABLES")
	other.Check("SET lock_wait_timeout = DEFAULT", "UPDATE t SET v = 1")
	w.Check("SELECT SUM(v) FROM t", "COMMIT", "FLUSH TABLES WITH READ", "FLUSH TABLES WITH READ LOCK")
	require.NoError(t, w.Shoal.Socket.Close())
	require.NoError(t, w.MySQL.Socket.Close())
	other.Check("UPDATE t SET v = 2")
}

func TestTheReadLockHoldsUpCommitsButWaitsForNoIdleTransaction(t *testing.T) {
	w, proxy := lockingTwin(t), harness.StartProxy(t, harness.Nodes())
	failing, waiting := impatient(t, w, proxy), harness.JoinTwin(t, proxy.Address, w.Database)
	failing.Check("BEGIN", "INSERT INTO b VALUES (1)")
	waiting.Check("BEGIN", "UPDATE t SET v = 1")
	w.Check("FLUSH TABLES WITH READ LOCK")
	waiting.Shoal.Send(mysql.COM_QUERY, "COMMIT")
	waiting.MySQL.Send(mysql.COM_QUERY, "COMMIT")
	failing.Check("COMMIT", "SELECT * FROM b")
	w.Check("SELECT SUM(v) FROM t", "UNLOCK TABLES")
	require.Nil(t, waiting.Shoal.Receive().Err)
	require.Nil(t, waiting.MySQL.Receive().Err)
	w.Check("SELECT SUM(v) FROM t", "LOCK TABLES s WRITE")
	failing.Check("FLUSH TABLES WITH READ LOCK")
	w.Check("INSERT INTO s VALUES (1)", "UNLOCK TABLES")
}

func TestTheReadLockEndsWithItsProxy(t *testing.T) {
	w, proxy := lockingTwin(t), harness.StartProxy(t, harness.Nodes())
	harness.Connect(t, proxy.Address, "").Exec("FLUSH TABLES WITH READ LOCK")
	proxy.Stop()
	w.Check("UPDATE t SET v = 1", "DROP TABLE b")
}

func TestTheBackupLockStopsSchemaChangesOnly(t *testing.T) {
	w, proxy := lockingTwin(t), harness.StartProxy(t, harness.Nodes())
	w.Check("LOCK INSTANCE", "UNLOCK INSTANCE", "BEGIN", "UPDATE t SET v = 7", "LOCK INSTANCE FOR BACKUP", "ROLLBACK",
		"LOCK INSTANCE FOR BACKUP", "FLUSH TABLES WITH READ LOCK", "UNLOCK TABLES")
	allTimeOut(t, w, proxy, "CREATE TABLE u (id INT)", "TRUNCATE b", "ALTER TABLE t ADD c INT")
	other := impatient(t, w, proxy)
	other.Check("UPDATE t SET v = v + 1", "LOCK INSTANCE FOR BACKUP", "UNLOCK INSTANCE")
	other.Shoal.Fails(mysql.ER_LOCK_WAIT_TIMEOUT, "ALTER TABLE s BROADCAST")
	w.Refused("DROP TABLE s")
	w.Check("UNLOCK INSTANCE", "SELECT SUM(v) FROM t", "DROP TABLE s")
}

func TestFlushOfSomeTablesAndOfLogs(t *testing.T) {
	w := lockingTwin(t)
	w.Check("FLUSH TABLES absent WITH READ LOCK", "FLUSH TABLES t, s WITH READ LOCK", "SELECT * FROM b",
		"DELETE FROM t", "FLUSH TABLES s WITH READ LOCK")
	allTimeOut(t, w, harness.SharedProxy(), "DELETE FROM t")
	w.Check("UNLOCK TABLES", "DELETE FROM t", "FLUSH NO LOGS", "FLUSH LOGS, PRIVILEGES")
	last := w.Node(harness.NodeCount - 1)
	before := len(last.Rows("SHOW BINARY LOGS"))
	w.Check("FLUSH BINARY LOGS")
	require.Len(t, last.Rows("SHOW BINARY LOGS"), before+1)
}

func TestTheLocksNeedMySQLsPrivileges(t *testing.T) {
	w := lockingTwin(t)
	user := w.NewUser()
	for _, grant := range []string{
		"SELECT ON " + w.Database + ".*", "FLUSH_TABLES ON *.*", "LOCK TABLES ON " + w.Database + ".*", "RELOAD ON *.*",
		"BACKUP_ADMIN ON *.*",
	} {
		w.Check("GRANT " + grant + " TO " + user)
		w.As(user).Check("FLUSH TABLES", "FLUSH TABLES WITH READ LOCK", "UNLOCK TABLES", "FLUSH TABLES t WITH READ LOCK",
			"UNLOCK TABLES", "LOCK INSTANCE FOR BACKUP", "UNLOCK INSTANCE", "FLUSH LOGS", "SHOW BINARY LOG STATUS",
			"SHOW BINARY LOGS", "SHOW REPLICA STATUS")
	}
}

func TestACutOverWaitsForTheReadLock(t *testing.T) {
	w := lockingTwin(t)
	holder, mover := w.Client(), w.Client()
	w.Shoal.Exec("CREATE TABLE moved (id INT PRIMARY KEY)", "INSERT INTO moved SELECT id FROM t", "BEGIN",
		"SELECT * FROM moved")
	// The open transaction holds the cut-over up until the lock has been taken.
	mover.Send(mysql.COM_QUERY, "ALTER TABLE moved PARTITION BY KEY(id)")
	const isCopying = "SELECT 1 FROM shoal.jobs WHERE ended_at IS NULL AND phase = 'copying'"
	harness.WaitUntil(t, "the move has begun", func() bool { return len(holder.Rows(isCopying)) > 0 })
	holder.Exec("FLUSH TABLES WITH READ LOCK")
	w.Shoal.Exec("COMMIT")
	impatient(t, w, harness.SharedProxy()).Shoal.Fails(mysql.ER_LOCK_WAIT_TIMEOUT, "DELETE FROM moved")
	require.Len(t, holder.Rows(isCopying), 1)
	require.NotContains(t, holder.Rows("SHOW CREATE TABLE moved")[0][1], "PARTITION BY")
	holder.Exec("UNLOCK TABLES")
	require.Nil(t, mover.Receive().Err)
	require.Equal(t, "6", holder.Value("SELECT COUNT(*) FROM moved"))
}

func TestADumpsFlushStallsNoTransaction(t *testing.T) {
	w := lockingTwin(t)
	waiter, home := w.Client(), w.Node(harness.HomeNode)
	w.Shoal.Exec("INSERT INTO s VALUES (1)", "BEGIN", "UPDATE s SET id = 2")
	waiter.Send(mysql.COM_QUERY, "UPDATE s SET id = id * 10")
	harness.WaitUntil(t, "the write waits for the row", func() bool {
		return home.Value("SELECT COUNT(*) FROM performance_schema.data_lock_waits") != "0"
	})
	dumper := w.Client()
	dumper.Exec("FLUSH LOCAL TABLES")
	dumper.Send(mysql.COM_QUERY, "FLUSH TABLES WITH READ LOCK")
	w.Shoal.Exec("UPDATE s SET id = 3", "COMMIT")
	require.Nil(t, dumper.Receive().Err)
	require.Nil(t, waiter.Receive().Err)
	require.Equal(t, "30", dumper.Value("SELECT id FROM s"))
	dumper.Exec("UNLOCK TABLES")
}
