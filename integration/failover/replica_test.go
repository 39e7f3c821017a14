package failover

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/localnodes"
)

func TestReplicasServeReads(t *testing.T) {
	c := startCluster(t, harness.SemiSync, 2, 3, 1)
	ids := c.createCounters()
	reader, writer := c.client(0), c.client(0)
	point, total := "SELECT n FROM counter WHERE id = "+ids[1], "SELECT SUM(n) FROM counter"
	set, replicas := c.sets[1], c.sets[1].Replicas()
	fetched := func(server *localnodes.Node) string {
		return set.Value(server, "SELECT SUM(count_fetch) FROM performance_schema.table_io_waits_summary_by_table "+
			"WHERE object_name = 'counter'")
	}
	// usesPrimary reports whether some statements read the table on the second node's primary.
	usesPrimary := func(statements ...string) bool {
		before := fetched(set.Primary)
		reader.Exec(statements...)
		return fetched(set.Primary) != before
	}
	awaitReplicasServe := func(statements ...string) {
		t.Helper()
		harness.WaitUntil(t, fmt.Sprint("replicas serve ", statements), func() bool { return !usesPrimary(statements...) })
	}
	n := 0
	requireOwnWrites := func(times int) {
		t.Helper()
		for range times {
			n++
			reader.Exec(fmt.Sprint("UPDATE counter SET n = ", n))
			require.Equal(t, fmt.Sprint(n), reader.Value(point))
			require.Equal(t, fmt.Sprint(20*n), reader.Value(total))
		}
	}

	require.True(t, usesPrimary(point), "that is the default")
	reader.Fails(mysql.ER_WRONG_VALUE_FOR_VAR, "SET shoal_read_from = 'anywhere'")
	writer.Exec("SET GLOBAL shoal_read_from = 'replica'")
	reader = c.client(0)
	awaitReplicasServe(point)
	awaitReplicasServe(total)
	awaitReplicasServe("START TRANSACTION READ ONLY", point, total, "COMMIT")
	awaitReplicasServe("START TRANSACTION READ ONLY, WITH CONSISTENT SNAPSHOT", total, "COMMIT")
	require.True(t, usesPrimary(point+" FOR SHARE"))
	require.True(t, usesPrimary("BEGIN", point, "COMMIT"))
	for _, replica := range replicas {
		before := fetched(replica)
		harness.WaitUntil(t, "each replica has its share", func() bool { reader.Exec(point); return fetched(replica) != before })
	}
	requireOwnWrites(30)

	// A read-only transaction keeps its snapshot, and never mixes it with a later one of the primaries.
	writer.Exec("CREATE TABLE single (n INT PRIMARY KEY)", "INSERT INTO single VALUES (0)",
		"CREATE FUNCTION peek() RETURNS INT READS SQL DATA RETURN (SELECT n FROM single)")
	harness.WaitUntil(t, "a transaction is on replicas", func() bool {
		return !usesPrimary("START TRANSACTION READ ONLY", point)
	})
	writer.Exec("UPDATE counter SET n = n + 1", "UPDATE single SET n = 1")
	require.Equal(t, fmt.Sprint(20*n), reader.Value(total))
	require.Equal(t, fmt.Sprint(n+1), reader.Value(point+" FOR SHARE"))
	reader.Fails(mysql.ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION, "DELETE FROM counter")
	reader.Fails(mysql.ER_LOCK_DEADLOCK, "SELECT peek()")
	require.True(t, usesPrimary("START TRANSACTION READ ONLY", point), "the next attempt does not fail again")
	writer.Exec("UPDATE single SET n = 2")
	require.Equal(t, "1", reader.Value("SELECT peek()"))
	reader.Exec("COMMIT")

	// One replica lags, and the other has a row that the primary lacks.
	set.Exec(replicas[0], "STOP REPLICA SQL_THREAD", "CHANGE REPLICATION SOURCE TO SOURCE_DELAY = 3600", "START REPLICA")
	set.Exec(replicas[1], "SET GLOBAL super_read_only = OFF", "INSERT INTO d.counter VALUES (1000, 1000)",
		"SET GLOBAL super_read_only = ON")
	requireOwnWrites(10)
	awaitValue(writer, "it has errant transactions", "SELECT error FROM shoal.servers WHERE state = 'faulty'")
	awaitValue(writer, set.Links[replicas[0]].Address, "SELECT address FROM shoal.servers WHERE lag_ms > 500")
	require.True(t, usesPrimary(point))
	set.Exec(replicas[0], "STOP REPLICA SQL_THREAD", "CHANGE REPLICATION SOURCE TO SOURCE_DELAY = 0", "START REPLICA")
	awaitReplicasServe(point)

	c.signal(replicas[0], syscall.SIGSTOP)
	requireOwnWrites(3)
	c.signal(replicas[0], syscall.SIGCONT)
	awaitReplicasServe(point)
	replicas[0].Kill()
	requireOwnWrites(3)
}
