package reshard

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/schema"
)

// slowMove starts an ALTER of a table t with 300 rows, and returns its client and job once rows are being copied.
func slowMove(t *testing.T, s *harness.StorageTwin, sql string) (changer *harness.Conn, job string) {
	changer, admin := s.Client(), harness.Client(t, "")
	admin.Exec("SET GLOBAL shoal_move_rate = 5")
	t.Cleanup(func() { admin.Exec("SET GLOBAL shoal_move_rate = DEFAULT") })
	changer.Send(mysql.COM_QUERY, sql)
	return changer, awaitPhase(t, admin, "copying")
}

func newMovable(t *testing.T, clause string) *harness.StorageTwin {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT PRIMARY KEY, n INT) "+clause, harness.InsertRows("t", 300, func(i int) string {
		return fmt.Sprint(i, ", ", i)
	}))
	return s
}

const (
	fullSpeed = "SET GLOBAL shoal_move_rate = DEFAULT"
	lastPause = "SELECT MAX(version) FROM shoal.catalog_changes WHERE table_schema = '' AND table_name = 'layout'"
)

// heldMove starts an ALTER of t and returns once all rows are copied and compared. It ends after release.
func heldMove(t *testing.T, s *harness.StorageTwin, sql string) (changer *harness.Conn, release func()) {
	changer, _ = slowMove(t, s, sql)
	blocker := s.Client()
	blocker.Exec("BEGIN", "SELECT 1 FROM t LIMIT 1")
	s.Shoal.Exec(fullSpeed)
	awaitPhase(t, s.Shoal, "waiting")
	return changer, func() { blocker.Exec("COMMIT") }
}

// awaitPause returns once a cut-over has been tried.
func awaitPause(s *harness.StorageTwin) {
	first := s.Nodes[harness.HomeNode].Value(lastPause)
	harness.WaitUntil(s.T, "a cut-over is tried", func() bool {
		return s.Nodes[harness.HomeNode].Value(lastPause) != first
	})
}

func TestAMoveShowsItsProgressAndCanBeCancelled(t *testing.T) {
	s := newMovable(t, "")
	changer, job := slowMove(t, s, "ALTER TABLE t /* \x1b[2J */ PARTITION BY KEY(n)")
	assert.Equal(t, "1",
		s.Shoal.Value("SELECT rows_done BETWEEN 1 AND rows_total AND seconds_left > 0 FROM shoal.jobs WHERE id = "+job))
	s.ExecOnBoth("UPDATE t SET n = n + 1", "CREATE TABLE other (id INT PRIMARY KEY) BROADCAST",
		"SET lock_wait_timeout = 1")
	for _, sql := range []string{
		"DROP TABLE t", "TRUNCATE t", "RENAME TABLE t TO u", "DROP DATABASE " + s.Database, "CALL shoal.rebalance()",
		"CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id))",
		"ALTER TABLE other ADD FOREIGN KEY (id) REFERENCES t (id)",
	} {
		s.Shoal.Fails(mysql.ER_LOCK_WAIT_TIMEOUT, sql)
	}
	s.Shoal.Exec("SET sql_log_bin = 0")
	s.Refused("DELETE FROM t")
	s.Shoal.Exec("SET sql_log_bin = 1")

	watch := &harness.Proxy{Command: exec.Command(harness.Binary(), "jobs", "--watch", "--proxy",
		"mysql://root@"+harness.SharedProxy().Address)}
	watch.Command.Stdout, watch.Command.Stderr = watch, watch
	require.NoError(t, watch.Command.Start())
	harness.WaitUntil(t, "the jobs are shown", func() bool {
		return strings.Contains(watch.Log(), "PARTITION BY KEY(n)")
	})
	s.Shoal.Exec("CALL shoal.cancel_job(" + job + ")")
	require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, changer.Receive().Code())
	require.NoError(t, watch.Command.Wait())
	assert.Regexp(t, `(?s)`+job+` +copying +\[#*\.+\] \d+/\d+ +\w+s .*`+job+` +undone .* -- .*cancelled`, watch.Log())
	assert.NotContains(t, watch.Log(), "\x1b")
	s.CheckSettled()
	assert.Equal(t, schema.Single, s.ObservedTable("t").Placement)

	changer, _ = slowMove(t, s, "ALTER TABLE t BROADCAST")
	s.Shoal.Exec(fmt.Sprint("KILL QUERY ", changer.ID))
	require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, changer.Receive().Code())
	s.CheckSettled()

	changer, _ = slowMove(t, s, "ALTER TABLE t BROADCAST")
	for _, server := range []*harness.Conn{s.Nodes[harness.HomeNode], s.MySQL} {
		server.Exec("CREATE TRIGGER late BEFORE INSERT ON t FOR EACH ROW SET NEW.n = 1")
	}
	s.Shoal.Exec(fullSpeed)
	require.EqualValues(t, mysql.ER_NOT_SUPPORTED_YET, changer.Receive().Code())
	s.Check("ALTER TABLE t BROADCAST", "INSERT INTO t (id, n) VALUES (-1, 7)", "SELECT n FROM t WHERE id = -1")
	s.CheckSettled()
}

func TestACutOverBacksOffFromATransactionOnItsTable(t *testing.T) {
	s := newMovable(t, "")
	changer, _ := slowMove(t, s, "ALTER TABLE t LOCK = NONE PARTITION BY KEY(id)")
	old := harness.Connect(t, harness.StartProxy(t, harness.Nodes()).Address, s.Database)
	old.Exec("BEGIN", "SELECT COUNT(*) FROM t")
	before := s.Shoal.Value(lastPause)
	s.Shoal.Exec(fullSpeed)
	awaitPhase(t, s.Shoal, "waiting")
	assert.Equal(t, before, s.Shoal.Value(lastPause), "no client has waited in vain")
	s.ExecOnBoth("DELETE FROM t WHERE id > 100")
	assert.Equal(t, "300", old.Value("SELECT COUNT(*) FROM t"))
	old.Exec("COMMIT")
	require.Nil(t, changer.Receive().Err)
	s.CheckSettled()

	old.Exec("BEGIN", "SELECT * FROM t")
	changer.Exec("SET lock_wait_timeout = 1")
	changer.Fails(mysql.ER_LOCK_WAIT_TIMEOUT, "ALTER TABLE t BROADCAST")
	old.Exec("COMMIT")
	s.CheckSettled()
}

func TestAMoveFindsChangesThatTheLogHidesOrDelays(t *testing.T) {
	s := newMovable(t, "")
	home, early := s.Node(0), s.Node(0)
	s.ExecOnBoth("CREATE TABLE top (id INT PRIMARY KEY) BROADCAST", "INSERT INTO top VALUES (1), (2)",
		"CREATE TABLE middle (id INT PRIMARY KEY, top INT, FOREIGN KEY (top) REFERENCES top (id) ON DELETE CASCADE) BROADCAST",
		"INSERT INTO middle SELECT id, 1 + (id < 9) FROM t",
		"ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES middle (id) ON DELETE SET NULL ON UPDATE CASCADE")
	changer, release := heldMove(t, s, "ALTER TABLE t PARTITION BY KEY(id)")
	s.ExecOnBoth("DELETE FROM top WHERE id = 2", "UPDATE middle SET id = 1000 WHERE id = 20")
	direct := []string{
		"DELETE FROM t WHERE id = 30", "DELETE FROM t WHERE id = 31", "UPDATE t SET n = 33 WHERE id = 32",
		"DELETE FROM t WHERE id = 34",
	}
	s.MySQL.Exec(direct...)
	home.Exec("SET binlog_transaction_compression = 1", direct[0], "SET binlog_row_image = MINIMAL", direct[2],
		"SET binlog_format = STATEMENT", direct[1])
	early.Exec("XA START 'a'", "DELETE FROM t WHERE id = 40", "XA END 'a'", "XA PREPARE 'a'", "XA ROLLBACK 'a'",
		"XA START 'b'", direct[3], "XA END 'b'", "XA PREPARE 'b'")
	release()
	awaitPause(s)
	awaitPause(s)
	early.Exec("XA COMMIT 'b'")
	require.Nil(t, changer.Receive().Err)
	s.CheckSettled()
}

func TestAMoveFindsAStatementThatIsLoggedUnderAViewsName(t *testing.T) {
	s := newMovable(t, "")
	s.ExecOnBoth("CREATE VIEW v AS SELECT * FROM t")
	changer, release := heldMove(t, s, "ALTER TABLE t PARTITION BY KEY(id)")
	s.Node(harness.HomeNode).Exec("SET binlog_format = STATEMENT", "DELETE FROM v WHERE id = 7")
	s.MySQL.Exec("DELETE FROM v WHERE id = 7")
	release()
	require.Nil(t, changer.Receive().Err)
	s.CheckSettled()
}

func TestAMoveFollowsACascadeThroughTwoTables(t *testing.T) {
	s := harness.NewStorageTwin(t)
	const cascade = " ON DELETE CASCADE ON UPDATE CASCADE)"
	s.ExecOnBoth("CREATE TABLE top (id INT PRIMARY KEY) BROADCAST", "INSERT INTO top VALUES (0), (1), (2)",
		"CREATE TABLE middle (n INT, top INT, PRIMARY KEY (top, n), FOREIGN KEY (top) REFERENCES top (id)"+cascade+
			" BROADCAST",
		"INSERT INTO middle SELECT 1, id FROM top",
		"CREATE TABLE t (id INT, top INT, n INT, PRIMARY KEY (id, top), FOREIGN KEY (top, n) REFERENCES middle (top, n)"+
			cascade,
		harness.InsertRows("t", 300, func(i int) string { return fmt.Sprint(i, ", ", i%3, ", 1") }))
	changer, release := heldMove(t, s, "ALTER TABLE t PARTITION BY KEY(id)")
	s.ExecOnBoth("DELETE FROM top WHERE id = 1", "UPDATE top SET id = 9 WHERE id = 2")
	release()
	require.Nil(t, changer.Receive().Err)
	s.CheckSettled()
}

func TestACutOverBacksOffFromABackupOnANode(t *testing.T) {
	s := newMovable(t, "")
	changer, release := heldMove(t, s, "ALTER TABLE t PARTITION BY KEY(id)")
	backup := s.Node(harness.HomeNode)
	backup.Exec("BEGIN", "SELECT * FROM t")
	release()
	awaitPause(s)
	awaitPause(s)
	s.ExecOnBoth("DELETE FROM t WHERE id > 100")
	assert.Equal(t, "300", backup.Value("SELECT COUNT(*) FROM t"))
	backup.Exec("COMMIT")
	require.Nil(t, changer.Receive().Err)
	s.CheckSettled()
}

func TestTablesWithUnusualKeysMove(t *testing.T) {
	s := harness.NewStorageTwin(t)
	for i, keys := range []string{
		"PRIMARY KEY (n DESC, id)", "PRIMARY KEY (s(3), id)", "PRIMARY KEY (f), UNIQUE (id) INVISIBLE",
		"UNIQUE (id, s(3))", "UNIQUE (n), UNIQUE (id)",
	} {
		table := fmt.Sprint("t", i)
		columns := "(id INT NOT NULL, n INT, s VARCHAR(9) NOT NULL, f FLOAT NOT NULL, " + keys + ")"
		row := func(i int) string { return fmt.Sprintf("%d, %[1]d, 'name %d', %[1]d.1", i, i%7) }
		s.ExecOnBoth("CREATE TABLE "+table+" "+columns, harness.InsertRows(table, 40, row),
			"ALTER TABLE "+table+" PARTITION BY KEY(id)")
	}
	s.CheckSettled()
}

func TestAKeyIsBuiltUnderWritesAndFindsTheirDuplicates(t *testing.T) {
	s := newMovable(t, "PARTITION BY KEY(id)")
	for _, fails := range []bool{true, false} {
		changer, _ := slowMove(t, s, "CREATE UNIQUE INDEX n ON t (n) LOCK = NONE")
		s.ExecOnBoth("UPDATE t SET n = 200 WHERE id = 1", "UPDATE t SET n = n + 1000 WHERE id BETWEEN 2 AND 9")
		if !fails {
			s.ExecOnBoth("UPDATE t SET n = 1 WHERE id = 200")
		}
		s.Shoal.Exec(fullSpeed)
		assert.Equal(t, s.MySQL.Ask("CREATE UNIQUE INDEX n ON t (n)").Err, changer.Receive().Err)
		s.CheckSettled()
	}
}

func TestTheBlockingWayIsExplained(t *testing.T) {
	s := newMovable(t, "")
	s.ExecOnBoth("CREATE TABLE keyless (id INT, n INT)", "INSERT INTO keyless VALUES "+harness.EightRows,
		"CREATE TABLE texts (body TEXT)")
	s.Shoal.Fails(mysql.ER_ALTER_OPERATION_NOT_SUPPORTED_REASON, "ALTER TABLE texts LOCK = NONE BROADCAST")
	s.Shoal.Fails(mysql.ER_ALTER_OPERATION_NOT_SUPPORTED_REASON,
		"ALTER TABLE t ADD x SERIAL, LOCK = NONE PARTITION BY KEY(id)")
	s.ExecOnBoth("ALTER TABLE keyless PARTITION BY KEY(id)")
	assert.Contains(t, s.Shoal.Rows("SHOW WARNINGS")[0][2], "no primary or unique key")

	s.Nodes[0].Exec("SET GLOBAL binlog_format = MIXED")
	defer s.Nodes[0].Exec("SET GLOBAL binlog_format = ROW")
	s.ExecOnBoth("ALTER TABLE t PARTITION BY KEY(id)")
	assert.Contains(t, s.Shoal.Rows("SHOW WARNINGS")[0][2],
		"node "+harness.Nodes()[0]+" has a binlog_format other than ROW")
	s.CheckSettled()
}

func TestAJobThatANodeRefusesHoldsUpOnlyItsTables(t *testing.T) {
	s := newMovable(t, "PARTITION BY KEY(id)")
	s.Nodes[2].Exec("ALTER TABLE t ADD x INT")
	assert.Contains(t, s.Shoal.Fails(mysql.ER_DUP_FIELDNAME, "ALTER TABLE t ADD x INT"), "Shoal will finish")
	s.ExecOnBoth("CREATE TABLE other (id INT PRIMARY KEY) PARTITION BY KEY(id)")
	assert.Contains(t, s.Shoal.Fails(mysql.ER_DUP_FIELDNAME, "DROP TABLE t"), "in shoal.jobs must end")
	s.Nodes[2].Exec("ALTER TABLE t MODIFY x INT COMMENT 'by hand'")
	harness.AwaitJobs(t, s.Shoal)
	s.ChangeSchema("DROP TABLE t")
}

func TestCheckTableFindsWhatNoNodeSeesAlone(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT PRIMARY KEY, n INT UNIQUE) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES "+harness.EightRows,
		"CREATE TABLE b (id INT PRIMARY KEY, n INT) BROADCAST", "INSERT INTO b VALUES "+harness.EightRows,
		"CREATE TABLE one (id INT)")
	s.Check("CHECK TABLE t, b, one, missing")
	report := func(table string) string { return fmt.Sprint(s.Shoal.Rows("CHECK TABLE " + table)) }
	s.Nodes[2].Exec("UPDATE b SET n = 0 WHERE id = 1", "INSERT INTO one VALUES (1)")
	assert.Contains(t, report("b"), "error Node "+harness.Nodes()[2]+": its copy of 8 rows differs")
	assert.Contains(t, report("one"), "error Node "+harness.Nodes()[2]+": 1 rows belong on another node")
	s.Gather("UPDATE t SET n = 100 WHERE id = 1")
	assert.Equal(t,
		fmt.Sprintf(
			"[[%s.t check error The global index n does not agree with the table: it has 8 entries for 8 keys] [%[1]s.t check error Corrupt]]",
			s.Database), report("t"))
	s.Gather("INSERT IGNORE INTO t VALUES (2, NULL)")
	assert.Equal(t, harness.NodeCount-1, strings.Count(report("t"), "1 rows belong on another node"))
}
