package reshard

import (
	"strconv"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestACutOverLeavesOtherTablesAloneAndNoSnapshotMissesRows(t *testing.T) {
	s := newMovable(t, "PARTITION BY KEY(id)")
	s.ExecOnBoth("CREATE TABLE other (id INT PRIMARY KEY) PARTITION BY KEY(id)", "INSERT INTO other VALUES (1), (2)")
	changer, _ := slowMove(t, s, "ALTER TABLE t MODIFY n BIGINT")
	// These begin when the scratch table exists, so the nodes would show them only some of its rows.
	far := harness.Connect(t, harness.StartProxy(t, harness.Nodes()).Address, s.Database)
	near, unordered, committed, writer := s.Client(), s.Client(), s.Client(), s.Client()
	unordered.Exec("SET shoal_snapshot = 'off'")
	committed.Exec("SET transaction_isolation = 'READ-COMMITTED'")
	for _, c := range []*harness.Conn{far, near, unordered, committed} {
		c.Exec("BEGIN", "SELECT * FROM other")
	}
	writer.Exec("BEGIN", "INSERT INTO other VALUES (3)")

	s.Shoal.Exec(fullSpeed)
	require.Nil(t, changer.Receive().Err)
	for _, c := range []*harness.Conn{far, near, unordered} {
		c.Fails(mysql.ER_TABLE_DEF_CHANGED, "SELECT COUNT(*) FROM t")
		assert.Equal(t, "2", c.Value("SELECT COUNT(*) FROM other"))
		c.Exec("BEGIN", "SELECT * FROM other")
	}
	for _, c := range []*harness.Conn{far, near, unordered, committed, writer} {
		assert.Equal(t, "300", c.Value("SELECT COUNT(*) FROM t"))
		c.Exec("ROLLBACK")
	}
}

func TestACutOverWaitsForAProgramThatTheHomeNodeRuns(t *testing.T) {
	s := newMovable(t, "")
	s.ExecOnBoth("CREATE FUNCTION f() RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM t)")
	changer, _ := slowMove(t, s, "ALTER TABLE t PARTITION BY KEY(id)")
	caller, older := s.Client(), s.Client()
	older.Exec("START TRANSACTION WITH CONSISTENT SNAPSHOT")
	caller.Exec("BEGIN", "SELECT f()", fullSpeed)
	awaitPhase(t, s.Shoal, "waiting")
	assert.Equal(t, "300", caller.Value("SELECT f()"))
	caller.Exec("COMMIT")
	require.Nil(t, changer.Receive().Err)
	assert.Equal(t, "300", caller.Value("SELECT f()"))
	older.Fails(mysql.ER_TABLE_DEF_CHANGED, "SELECT f()")
}

func TestAJobIsPausedAndThrottledOnWhicheverProxy(t *testing.T) {
	s := newMovable(t, "PARTITION BY KEY(id)")
	first := harness.StartProxy(t, harness.Nodes())
	s.Shoal.Exec("SET GLOBAL shoal_move_rate = 5")
	t.Cleanup(func() { harness.Client(t, "").Exec(fullSpeed) })
	const alter = "ALTER TABLE t MODIFY n BIGINT"
	harness.Connect(t, first.Address, s.Database).Send(mysql.COM_QUERY, alter)
	job := awaitPhase(t, s.Shoal, "copying")
	shown := func(columns string) []string {
		return s.Shoal.Rows("SELECT " + columns + " FROM shoal.jobs WHERE id = " + job)[0]
	}
	for _, call := range []string{
		"pause_job(999999)", "pause_job('x')", "resume_job(" + job + " - 1)", "throttle_job(" + job + ", -1)",
		"throttle_job(" + job + ", 1.5)", "throttle_job(" + job + ", NULL)",
	} {
		s.Shoal.Fails(mysql.ER_WRONG_ARGUMENTS, "CALL shoal."+call)
	}
	s.Shoal.Exec("CALL shoal.throttle_job("+job+", 3)", "CALL shoal.pause_job("+job+")", fullSpeed)
	harness.WaitUntil(t, "the job stops", func() bool { return shown("phase")[0] == "paused" })
	assert.Equal(t, []string{"1", "3"}, shown("paused, max_rate"))

	first.Stop()
	harness.WaitUntil(t, "the next proxy keeps it paused", func() bool {
		return shown("rows_total")[0] == "0" && shown("phase")[0] == "paused"
	})
	s.ExecOnBoth("UPDATE t SET n = -n")
	s.Shoal.Exec("CALL shoal.resume_job(" + job + ")")
	harness.WaitUntil(t, "it goes on at its own rate", func() bool {
		return shown("phase = 'copying' AND rows_done > 0 AND seconds_left > 20 AND NOT paused")[0] == "1"
	})
	s.Shoal.Exec("CALL shoal.throttle_job(" + job + ", 0)")
	harness.AwaitJobs(t, s.Shoal)
	assert.Equal(t, []string{"done", "300"}, shown("phase, rows_copied"))
	s.MySQL.Exec(alter)
	s.CheckSettled()

	changer, next := slowMove(t, s, "ALTER TABLE t BROADCAST")
	s.Shoal.Exec("CALL shoal.pause_job("+next+")", "CALL shoal.cancel_job("+next+")")
	require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, changer.Receive().Code())
	s.CheckSettled()
}

func TestAJobSlowsDownButEndsWhileAReplicaLags(t *testing.T) {
	set := harness.StartReplicaSets(t, harness.SemiSync, 1, 2)[0]
	proxy := harness.StartProxy(t, []string{set.Address()})
	c := harness.Connect(t, proxy.Address, "")
	c.Exec("CREATE DATABASE shop", "CREATE TABLE shop.u (id INT PRIMARY KEY)")
	replica := harness.Connect(t, set.Replicas()[0].Address(), "")
	replica.Exec("FLUSH TABLES WITH READ LOCK")
	c.Exec("SET GLOBAL shoal_move_rate = 1",
		harness.InsertRows("shop.u", 300, strconv.Itoa))
	changer := harness.Connect(t, proxy.Address, "")
	changer.Send(mysql.COM_QUERY, "ALTER TABLE shop.u BROADCAST")
	harness.WaitUntil(t, "the job names the replica", func() bool {
		address := set.Links[set.Replicas()[0]].Address
		return len(c.Rows("SELECT 1 FROM shoal.jobs WHERE error LIKE '%"+address+"%behind'")) > 0
	})
	c.Exec(fullSpeed)
	require.Nil(t, changer.Receive().Err)
	assert.Equal(t, "0", c.Value("SELECT COUNT(error) FROM shoal.jobs"))
}

func TestACallThatWaitedForAChangeFindsTheRowsInTheirNewPlace(t *testing.T) {
	s := newMovable(t, "")
	s.ExecOnBoth("CREATE PROCEDURE p() UPDATE t SET n = 0")
	caller, blocker := s.Client(), s.Node(2)
	caller.Exec("CALL p()", "UPDATE t SET n = id")
	blocker.Exec("LOCK TABLES t WRITE")
	changer := s.Client()
	changer.Send(mysql.COM_QUERY, "ALTER TABLE t LOCK = SHARED PARTITION BY KEY(id)")
	harness.WaitUntil(t, "the job waits", func() bool {
		return len(s.Nodes[2].Rows("SELECT 1 FROM performance_schema.processlist WHERE state LIKE '%metadata lock'")) > 0
	})
	caller.Exec("SET lock_wait_timeout = 1")
	caller.Fails(mysql.ER_LOCK_WAIT_TIMEOUT, "CALL p()")
	caller.Exec("SET lock_wait_timeout = DEFAULT")
	caller.Send(mysql.COM_QUERY, "CALL p()")
	blocker.Exec("UNLOCK TABLES")
	require.Nil(t, caller.Receive().Err)
	require.Nil(t, changer.Receive().Err)
	assert.Equal(t, "0", s.Shoal.Value("SELECT SUM(n) FROM t"))
}
