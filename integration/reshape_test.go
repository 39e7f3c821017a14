package integration

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
)

// slowMove starts an ALTER of a table t with 300 rows, and returns its client and job once rows are being copied.
func slowMove(t *testing.T, s *stored, sql string) (changer *connection, job string) {
	changer, admin := connect(t, rig.proxy.address, s.database), connect(t, rig.proxy.address, "")
	admin.exec("SET GLOBAL shoal_move_rate = 5")
	t.Cleanup(func() { admin.exec("SET GLOBAL shoal_move_rate = DEFAULT") })
	changer.send(mysql.COM_QUERY, sql)
	return changer, awaitPhase(t, admin, "copying")
}

func newMovable(t *testing.T, clause string) *stored {
	s := newStored(t)
	s.both("CREATE TABLE t (id INT PRIMARY KEY, n INT) "+clause, insertRows("t", 300, func(i int) string {
		return fmt.Sprint(i, ", ", i)
	}))
	return s
}

const (
	fullSpeed = "SET GLOBAL shoal_move_rate = DEFAULT"
	lastPause = "SELECT MAX(version) FROM shoal.catalog_changes WHERE table_schema = '' AND table_name = 'layout'"
)

// heldMove starts an ALTER of t and returns once all rows are copied and compared. It ends after release.
func heldMove(t *testing.T, s *stored, sql string) (changer *connection, release func()) {
	changer, _ = slowMove(t, s, sql)
	blocker := connect(t, rig.proxy.address, s.database)
	blocker.exec("START TRANSACTION WITH CONSISTENT SNAPSHOT")
	s.shoal.exec(fullSpeed)
	awaitPhase(t, s.shoal, "waiting")
	return changer, func() { blocker.exec("COMMIT") }
}

// awaitPause returns once a cut-over has been tried.
func awaitPause(s *stored) {
	first := s.nodes[schema.Home].value(lastPause)
	waitUntil(s.t.(*testing.T), "a cut-over is tried", func() bool {
		return s.nodes[schema.Home].value(lastPause) != first
	})
}

func TestAMoveShowsItsProgressAndCanBeCancelled(t *testing.T) {
	s := newMovable(t, "")
	changer, job := slowMove(t, s, "ALTER TABLE t /* \x1b[2J */ PARTITION BY KEY(n)")
	assert.Equal(t, "1",
		s.shoal.value("SELECT rows_done BETWEEN 1 AND rows_total AND seconds_left > 0 FROM shoal.jobs WHERE id = "+job))
	s.both("UPDATE t SET n = n + 1", "CREATE TABLE other (id INT PRIMARY KEY) BROADCAST", "SET lock_wait_timeout = 1")
	for _, sql := range []string{
		"DROP TABLE t", "TRUNCATE t", "RENAME TABLE t TO u", "DROP DATABASE " + s.database, "CALL shoal.rebalance()",
		"CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id))",
		"ALTER TABLE other ADD FOREIGN KEY (id) REFERENCES t (id)",
	} {
		s.shoal.fails(mysql.ER_LOCK_WAIT_TIMEOUT, sql)
	}
	s.shoal.exec("SET sql_log_bin = 0")
	s.refused("DELETE FROM t")
	s.shoal.exec("SET sql_log_bin = 1")

	watch := &proxyProcess{command: exec.Command(rig.binary, "jobs", "--watch", "--proxy",
		"mysql://root@"+rig.proxy.address)}
	watch.command.Stdout, watch.command.Stderr = watch, watch
	require.NoError(t, watch.command.Start())
	waitUntil(t, "the jobs are shown", func() bool { return strings.Contains(watch.log(), "PARTITION BY KEY(n)") })
	s.shoal.exec("CALL shoal.cancel_job(" + job + ")")
	require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, changer.receive().code())
	require.NoError(t, watch.command.Wait())
	assert.Regexp(t, `(?s)`+job+` +copying +\[#*\.+\] \d+/\d+ +\w+s .*`+job+` +undone .* -- .*cancelled`, watch.log())
	assert.NotContains(t, watch.log(), "\x1b")
	s.checkSettled()
	assert.Equal(t, schema.Single, s.look("t").Placement)

	changer, _ = slowMove(t, s, "ALTER TABLE t BROADCAST")
	s.shoal.exec(fmt.Sprint("KILL QUERY ", changer.id))
	require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, changer.receive().code())
	s.checkSettled()

	changer, _ = slowMove(t, s, "ALTER TABLE t BROADCAST")
	s.both("CREATE TRIGGER late BEFORE INSERT ON t FOR EACH ROW SET NEW.n = 1")
	s.shoal.exec(fullSpeed)
	require.EqualValues(t, mysql.ER_NOT_SUPPORTED_YET, changer.receive().code())
	s.checkSettled()
}

func TestACutOverBacksOffFromAnOlderSnapshot(t *testing.T) {
	s := newMovable(t, "")
	changer, _ := slowMove(t, s, "ALTER TABLE t LOCK = NONE PARTITION BY KEY(id)")
	old := connect(t, startProxy(t, rig.nodes).address, s.database)
	old.exec("START TRANSACTION WITH CONSISTENT SNAPSHOT")
	before := s.shoal.value(lastPause)
	s.shoal.exec(fullSpeed)
	awaitPhase(t, s.shoal, "waiting")
	assert.Equal(t, before, s.shoal.value(lastPause), "no client has waited in vain")
	s.both("DELETE FROM t WHERE id > 100")
	assert.Equal(t, "300", old.value("SELECT COUNT(*) FROM t"))
	old.exec("COMMIT")
	require.Nil(t, changer.receive().err)
	s.checkSettled()

	old.exec("BEGIN", "SELECT * FROM t")
	changer.exec("SET lock_wait_timeout = 1")
	changer.fails(mysql.ER_LOCK_WAIT_TIMEOUT, "ALTER TABLE t BROADCAST")
	old.exec("COMMIT")
	s.checkSettled()
}

func TestAMoveFindsChangesThatTheLogHidesOrDelays(t *testing.T) {
	s := newMovable(t, "")
	home, early := s.node(0), s.node(0)
	s.both("CREATE TABLE top (id INT PRIMARY KEY) BROADCAST", "INSERT INTO top VALUES (1), (2)",
		"CREATE TABLE middle (id INT PRIMARY KEY, top INT, FOREIGN KEY (top) REFERENCES top (id) ON DELETE CASCADE) BROADCAST",
		"INSERT INTO middle SELECT id, 1 + (id < 9) FROM t",
		"ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES middle (id) ON DELETE SET NULL ON UPDATE CASCADE")
	changer, release := heldMove(t, s, "ALTER TABLE t PARTITION BY KEY(id)")
	s.both("DELETE FROM top WHERE id = 2", "UPDATE middle SET id = 1000 WHERE id = 20")
	direct := []string{
		"DELETE FROM t WHERE id = 30", "DELETE FROM t WHERE id = 31", "UPDATE t SET n = 33 WHERE id = 32",
		"DELETE FROM t WHERE id = 34",
	}
	s.mysql.exec(direct...)
	home.exec("SET binlog_transaction_compression = 1", direct[0], "SET binlog_row_image = MINIMAL", direct[2],
		"SET binlog_format = STATEMENT", direct[1])
	early.exec("XA START 'a'", "DELETE FROM t WHERE id = 40", "XA END 'a'", "XA PREPARE 'a'", "XA ROLLBACK 'a'",
		"XA START 'b'", direct[3], "XA END 'b'", "XA PREPARE 'b'")
	release()
	awaitPause(s)
	awaitPause(s)
	early.exec("XA COMMIT 'b'")
	require.Nil(t, changer.receive().err)
	s.checkSettled()
}

func TestAMoveFindsAStatementThatIsLoggedUnderAViewsName(t *testing.T) {
	s := newMovable(t, "")
	s.both("CREATE VIEW v AS SELECT * FROM t")
	changer, release := heldMove(t, s, "ALTER TABLE t PARTITION BY KEY(id)")
	s.node(schema.Home).exec("SET binlog_format = STATEMENT", "DELETE FROM v WHERE id = 7")
	s.mysql.exec("DELETE FROM v WHERE id = 7")
	release()
	require.Nil(t, changer.receive().err)
	s.checkSettled()
}

func TestAMoveFollowsACascadeThroughTwoTables(t *testing.T) {
	s := newStored(t)
	const cascade = " ON DELETE CASCADE ON UPDATE CASCADE)"
	s.both("CREATE TABLE top (id INT PRIMARY KEY) BROADCAST", "INSERT INTO top VALUES (0), (1), (2)",
		"CREATE TABLE middle (n INT, top INT, PRIMARY KEY (top, n), FOREIGN KEY (top) REFERENCES top (id)"+cascade+
			" BROADCAST",
		"INSERT INTO middle SELECT 1, id FROM top",
		"CREATE TABLE t (id INT, top INT, n INT, PRIMARY KEY (id, top), FOREIGN KEY (top, n) REFERENCES middle (top, n)"+
			cascade,
		insertRows("t", 300, func(i int) string { return fmt.Sprint(i, ", ", i%3, ", 1") }))
	changer, release := heldMove(t, s, "ALTER TABLE t PARTITION BY KEY(id)")
	s.both("DELETE FROM top WHERE id = 1", "UPDATE top SET id = 9 WHERE id = 2")
	release()
	require.Nil(t, changer.receive().err)
	s.checkSettled()
}

func TestACutOverBacksOffFromABackupOnANode(t *testing.T) {
	s := newMovable(t, "")
	changer, release := heldMove(t, s, "ALTER TABLE t PARTITION BY KEY(id)")
	backup := s.node(schema.Home)
	backup.exec("BEGIN", "SELECT * FROM t")
	release()
	awaitPause(s)
	awaitPause(s)
	s.both("DELETE FROM t WHERE id > 100")
	assert.Equal(t, "300", backup.value("SELECT COUNT(*) FROM t"))
	backup.exec("COMMIT")
	require.Nil(t, changer.receive().err)
	s.checkSettled()
}

func TestTablesWithUnusualKeysMove(t *testing.T) {
	s := newStored(t)
	for i, keys := range []string{
		"PRIMARY KEY (n DESC, id)", "PRIMARY KEY (s(3), id)", "PRIMARY KEY (f), UNIQUE (id) INVISIBLE",
		"UNIQUE (id, s(3))", "UNIQUE (n), UNIQUE (id)",
	} {
		table := fmt.Sprint("t", i)
		s.both("CREATE TABLE "+table+" (id INT NOT NULL, n INT, s VARCHAR(9) NOT NULL, f FLOAT NOT NULL, "+keys+")",
			insertRows(table, 40, func(i int) string { return fmt.Sprintf("%d, %[1]d, 'name %d', %[1]d.1", i, i%7) }),
			"ALTER TABLE "+table+" PARTITION BY KEY(id)")
	}
	s.checkSettled()
}

func TestAKeyIsBuiltUnderWritesAndFindsTheirDuplicates(t *testing.T) {
	s := newMovable(t, "PARTITION BY KEY(id)")
	for _, fails := range []bool{true, false} {
		changer, _ := slowMove(t, s, "CREATE UNIQUE INDEX n ON t (n) LOCK = NONE")
		s.both("UPDATE t SET n = 200 WHERE id = 1", "UPDATE t SET n = n + 1000 WHERE id BETWEEN 2 AND 9")
		if !fails {
			s.both("UPDATE t SET n = 1 WHERE id = 200")
		}
		s.shoal.exec(fullSpeed)
		assert.Equal(t, s.mysql.ask("CREATE UNIQUE INDEX n ON t (n)").err, changer.receive().err)
		s.checkSettled()
	}
}

func TestTheBlockingWayIsExplained(t *testing.T) {
	s := newMovable(t, "")
	s.both("CREATE TABLE keyless (id INT, n INT)", "INSERT INTO keyless VALUES "+eightRows)
	s.shoal.fails(mysql.ER_ALTER_OPERATION_NOT_SUPPORTED_REASON, "ALTER TABLE keyless LOCK = NONE PARTITION BY KEY(id)")
	s.shoal.fails(mysql.ER_ALTER_OPERATION_NOT_SUPPORTED_REASON,
		"ALTER TABLE t ADD x INT, LOCK = NONE PARTITION BY KEY(id)")
	s.both("ALTER TABLE keyless PARTITION BY KEY(id)")
	assert.Contains(t, s.shoal.rows("SHOW WARNINGS")[0][2], "no primary or unique key")

	s.nodes[0].exec("SET GLOBAL binlog_format = MIXED")
	defer s.nodes[0].exec("SET GLOBAL binlog_format = ROW")
	s.both("ALTER TABLE t PARTITION BY KEY(id)")
	assert.Contains(t, s.shoal.rows("SHOW WARNINGS")[0][2], "node "+rig.nodes[0]+" has a binlog_format other than ROW")
	s.checkSettled()
}

func TestAJobThatANodeRefusesHoldsUpOnlyItsTables(t *testing.T) {
	s := newMovable(t, "PARTITION BY KEY(id)")
	s.nodes[2].exec("ALTER TABLE t ADD x INT")
	assert.Contains(t, s.shoal.fails(mysql.ER_DUP_FIELDNAME, "ALTER TABLE t ADD x INT"), "Shoal will finish")
	s.both("CREATE TABLE other (id INT PRIMARY KEY) PARTITION BY KEY(id)")
	assert.Contains(t, s.shoal.fails(mysql.ER_DUP_FIELDNAME, "DROP TABLE t"), "in shoal.jobs must end")
	s.nodes[2].exec("ALTER TABLE t MODIFY x INT COMMENT 'by hand'")
	awaitJobs(t, s.shoal)
	s.change("DROP TABLE t")
}

func TestCheckTableFindsWhatNoNodeSeesAlone(t *testing.T) {
	s := newStored(t)
	s.both("CREATE TABLE t (id INT PRIMARY KEY, n INT UNIQUE) PARTITION BY KEY(id)", "INSERT INTO t VALUES "+eightRows,
		"CREATE TABLE b (id INT PRIMARY KEY, n INT) BROADCAST", "INSERT INTO b VALUES "+eightRows,
		"CREATE TABLE one (id INT)")
	s.check("CHECK TABLE t, b, one, missing")
	report := func(table string) string { return fmt.Sprint(s.shoal.rows("CHECK TABLE " + table)) }
	s.nodes[2].exec("UPDATE b SET n = 0 WHERE id = 1", "INSERT INTO one VALUES (1)")
	assert.Contains(t, report("b"), "error Node "+rig.nodes[2]+": its copy of 8 rows differs")
	assert.Contains(t, report("one"), "error Node "+rig.nodes[2]+": 1 rows belong on another node")
	s.gather("UPDATE t SET n = 100 WHERE id = 1")
	assert.Equal(t,
		fmt.Sprintf(
			"[[%s.t check error The global index n does not agree with the table: it has 8 entries for 8 keys] [%[1]s.t check error Corrupt]]",
			s.database), report("t"))
	s.gather("INSERT IGNORE INTO t VALUES (2, NULL)")
	assert.Equal(t, shardCount-1, strings.Count(report("t"), "1 rows belong on another node"))
}
