package txn

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestCrowdsLeaveRoomForOthers(t *testing.T) {
	nodes := harness.Addresses(harness.StartNodes(t, 2))
	home := harness.Connect(t, nodes[0], "")
	home.Exec("SET GLOBAL wait_timeout = 2")
	proxy := harness.StartProxy(t, nodes)
	connect := func(database string) *harness.Conn {
		c := harness.Connect(t, proxy.Address, database)
		c.Exec("SET wait_timeout = 1000")
		return c
	}
	holder := connect("")
	holder.Exec("CREATE DATABASE d", "USE d", "CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id)",
		harness.InsertRows("t", 200, func(i int) string { return fmt.Sprint(i, ", 0") }),
		"CREATE TABLE hot (n INT)", "INSERT INTO hot VALUES (0)", "CREATE TEMPORARY TABLE own (n INT)",
		"DO GET_LOCK('leader', 0)")
	locker := holder.Value("SELECT CONNECTION_ID()")
	othersAreServed := func() {
		c := connect("d")
		require.Equal(t, "200", c.Value("SELECT COUNT(*) FROM t"))
		require.Equal(t, locker, c.Value("SELECT IS_USED_LOCK('leader')"))
	}

	var crowd []*harness.Conn
	for i := range 120 {
		crowd = append(crowd, connect("d"))
		crowd[i].Exec("BEGIN", "SELECT SUM(n) FROM t", fmt.Sprint("UPDATE t SET n = 1 WHERE id = ", i+1))
	}
	othersAreServed()
	connect("d").Exec("UPDATE t SET n = 1 WHERE id > 190 AND id IN (191, 192, 193, 194)", "DO SLEEP(2.5)")
	for _, c := range crowd {
		c.Exec("COMMIT") // the nodes' wait_timeout has passed
	}

	// More clients wait for one row than the node has connections.
	for range 80 {
		crowd = append(crowd, connect("d"))
	}
	holder.Exec("BEGIN", "UPDATE hot SET n = 0")
	for _, c := range crowd {
		c.Send(mysql.COM_QUERY, "UPDATE hot SET n = n + 1")
	}
	home.Exec("SET wait_timeout = 1000")
	harness.WaitUntil(t, "the crowd waits", func() bool {
		return home.Value("SELECT COUNT(*) > 100 FROM performance_schema.threads "+
			"WHERE processlist_info LIKE 'UPDATE hot%'") == "1"
	})
	othersAreServed()
	connect("d").Exec("BEGIN", "SELECT SUM(n) FROM t", "UPDATE t SET n = 2", "COMMIT")
	holder.Exec("COMMIT", "SELECT * FROM own")
	for _, c := range crowd {
		require.Nil(t, c.Receive().Err)
	}
	require.Equal(t, strconv.Itoa(len(crowd)), holder.Value("SELECT n FROM hot"))
	require.Equal(t, "0", home.Rows("SHOW STATUS LIKE 'Connection_errors_max_connections'")[0][1])
}

func TestAWaitingSchemaChangeLeavesTheDDLLockFree(t *testing.T) {
	l := harness.NewLedger(t)
	l.Shoal.Exec("BEGIN", l.Read(1))
	waiters, home := []*harness.Conn{l.Client(), l.Client()}, l.Node(harness.HomeNode)
	waiters[0].Send(mysql.COM_QUERY, "ALTER TABLE account ADD note INT")
	waiters[1].Send(mysql.COM_QUERY, "TRUNCATE account")
	harness.WaitUntil(t, "the changes wait without the DDL lock", func() bool {
		return home.Value("SELECT COUNT(*) > 0 AND IS_FREE_LOCK('shoal.catalog') FROM shoal.catalog_claims "+
			"WHERE NOT of_change") == "1"
	})
	l.Client().Exec("CREATE TABLE other (id INT PRIMARY KEY) PARTITION BY KEY(id)", "ALTER TABLE other ADD n INT",
		"INSERT INTO other VALUES (1, 1), (2, 2)")
	l.Shoal.Exec("COMMIT")
	for _, waiter := range waiters {
		require.Nil(t, waiter.Receive().Err)
	}
	require.Empty(t, l.Shoal.Rows("SELECT note FROM account"))
}
