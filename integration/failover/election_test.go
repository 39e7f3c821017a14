package failover

import (
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

const unavailable = mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE

func awaitValue(c *harness.Conn, want, sql string) {
	c.T.Helper()
	harness.WaitUntil(c.T, sql+" gives "+want, func() bool {
		rows := c.Ask(sql).Rows
		return len(rows) == 1 && strings.Contains(rows[0][0], want)
	})
}

func TestOnlyTheRightServerIsUsed(t *testing.T) {
	c := startCluster(t, harness.SemiSync, 1, 3, 1, "--failover-timeout", "8s")
	set, client := c.sets[0], c.client(0)
	client.Exec("CREATE TABLE t (n INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")

	t.Run("a switch ends transactions and named locks", func(t *testing.T) {
		open, locker, old := c.client(0), c.client(0), set.Primary
		open.Exec("BEGIN", "INSERT INTO t VALUES (2)")
		require.Equal(t, "1", locker.Value("SELECT GET_LOCK('leader', 0)"))
		set.SwitchOver()
		client.Exec("INSERT INTO t VALUES (3)")
		require.Contains(t, open.Fails(unavailable, "SELECT * FROM t"), "is no longer its primary: it is read-only")
		open.Fails(mysql.ER_XA_RBROLLBACK, "COMMIT")
		require.Equal(t, "1,3", open.Value("SELECT GROUP_CONCAT(n ORDER BY n) FROM t"))
		require.Equal(t, "1", client.Value("SELECT IS_FREE_LOCK('leader')"))
		locker.Send(mysql.COM_QUERY, "SELECT IS_USED_LOCK('leader')")
		reply, err := locker.Wire.ReadPacket()
		require.True(t, err != nil || reply[0] == mysql.ERR_HEADER, "the holder of a lock learns of its loss")

		require.Equal(t, [][]string{{set.Links[old].Address, set.Links[set.Primary].Address, "2"}},
			client.Rows("SELECT old_primary, new_primary, term FROM shoal.failovers"))
		awaitValue(client, "primary up,replica up,replica up",
			"SELECT GROUP_CONCAT(role, ' ', state ORDER BY role) FROM shoal.servers")
	})

	t.Run("a statement that waits for a lock is killed on the old primary", func(t *testing.T) {
		holder, waiter := harness.Connect(t, set.Primary.Address(), "d"), c.client(0)
		holder.Exec("BEGIN", "SELECT * FROM t FOR SHARE")
		waiter.Exec("SET innodb_lock_wait_timeout = 1000")
		waiter.Send(mysql.COM_QUERY, "DELETE FROM t WHERE n = 1")
		awaitValue(holder, "1", "SELECT COUNT(*) FROM performance_schema.data_lock_waits")
		old := set.FailOver()
		require.EqualValues(t, mysql.ER_ERROR_DURING_COMMIT, waiter.Receive().Code())
		awaitValue(holder, "0", "SELECT COUNT(*) FROM performance_schema.data_lock_waits")
		set.Rejoin(old)
		awaitValue(client, "3", "SELECT term FROM shoal.nodes")
	})

	t.Run("a primary that restarts gets a new term", func(*testing.T) {
		set.Primary.Kill()
		set.Restart(set.Primary)
		set.Exec(set.Primary, "SET GLOBAL rpl_semi_sync_source_enabled = ON")
		awaitValue(client, "4 2", "SELECT CONCAT(term, ' ', failovers) FROM shoal.nodes WHERE unsafe IS NULL")
	})

	t.Run("replication that could lose commits is flagged", func(*testing.T) {
		require.Equal(t, harness.Null, client.Value("SELECT unsafe FROM shoal.nodes"))
		set.Exec(set.Primary, "SET GLOBAL rpl_semi_sync_source_enabled = OFF")
		awaitValue(client, "asynchronous", "SELECT unsafe FROM shoal.nodes")
		require.Contains(t, c.proxies[0].Log(), "a node's replication is unsafe")
		set.Exec(set.Primary, "SET GLOBAL rpl_semi_sync_source_enabled = ON")
		awaitValue(client, harness.Null, "SELECT unsafe FROM shoal.nodes")
	})

	t.Run("a proxy that starts does not take a stale primary", func(t *testing.T) {
		set.Primary.Kill()
		stale := set.FailOver()
		client.Exec("INSERT INTO t VALUES (4)")
		set.Restart(stale)
		const last = "SELECT MAX(n) FROM t"
		for _, address := range []string{set.Address(), set.Links[stale].Address} {
			proxy := harness.StartProxy(t, []string{address})
			require.Equal(t, "4", harness.Connect(t, proxy.Address, "d").Value(last))
			proxy.Stop()
		}
		awaitValue(client, "it is writable, but not the primary", "SELECT error FROM shoal.servers WHERE role = 'detached'")

		c.proxies[0].Stop()
		for _, server := range set.Servers {
			if server != stale {
				server.Kill()
			}
		}
		_, err := harness.LaunchProxy(t, nil, harness.ServeArguments(c.addresses(), "--failover-timeout", "1s")...)
		require.ErrorContains(t, err, "only 1 of the 3 servers are it or replicate from it")
	})
}

func TestTwoWritableServersAreRefused(t *testing.T) {
	c := startCluster(t, harness.SemiSync, 1, 2, 1, "--failover-timeout", "1s", "--node-timeout", "2s")
	set, client := c.sets[0], c.client(0)
	client.Exec("CREATE TABLE t (n INT PRIMARY KEY)")
	awaitValue(client, "1", "SELECT term FROM shoal.nodes")
	replica := set.Replicas()[0]
	set.AwaitReplica(replica)
	set.Exec(replica, "STOP REPLICA", "SET GLOBAL read_only = OFF")
	harness.WaitUntil(t, "the node is refused", func() bool { return client.Ask("SELECT * FROM t").Err != nil })
	require.Contains(t, client.Fails(unavailable, "SELECT * FROM t"), "nothing tells which is the primary")
	set.Exec(replica, "SET GLOBAL super_read_only = ON", "START REPLICA")
	harness.WaitUntil(t, "the node is used again", func() bool { return client.Ask("INSERT INTO t VALUES (1)").Err == nil })
}

func TestTheOldPrimaryOfAPairIsNotReadInAPartition(t *testing.T) {
	c := startCluster(t, harness.SemiSync, 1, 2, 1, "--failover-timeout", "1s", "--node-timeout", "2s")
	set, client := c.sets[0], c.client(0)
	const read = "SELECT n FROM t"
	client.Exec("CREATE TABLE t (n INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	awaitValue(client, "1", "SELECT term FROM shoal.nodes WHERE unsafe IS NULL")
	replica := set.Replicas()[0]

	mend := set.Links[replica].Cut()
	harness.WaitUntil(t, "the node is refused", func() bool {
		failure := client.Ask(read).Err
		return failure != nil && strings.Contains(failure.Message, "may have replaced it")
	})
	set.Exec(set.Primary, "SET GLOBAL rpl_semi_sync_source_enabled = OFF")
	awaitValue(client, "1", read)
	set.Exec(set.Primary, "SET GLOBAL rpl_semi_sync_source_enabled = ON")
	mend()
	awaitValue(client, "1", "SELECT term FROM shoal.nodes WHERE unsafe IS NULL")

	set.AwaitReplica(replica)
	mend = set.Links[replica].Cut()
	set.Exec(replica, "STOP REPLICA", "SET GLOBAL read_only = OFF", "DO SLEEP(1)", "UPDATE d.t SET n = 2")
	require.Empty(t, client.Ask(read).Rows, "a new primary is used after one second, so the old one must not be")
	mend()
}

func TestANodeGainsMembersAndANewPassword(t *testing.T) {
	set := harness.StartReplicaSets(t, harness.Group, 1, 3)[0]
	first, second, third := set.Servers[0].Address(), set.Servers[1].Address(), set.Servers[2].Address()
	set.Exec(set.Primary, "CREATE USER shoal IDENTIFIED BY 'old'", "GRANT ALL ON *.* TO shoal WITH GRANT OPTION")
	start := func(url string) *harness.Conn {
		proxy, err := harness.LaunchProxy(t, nil, "serve", "--listen", "127.0.0.1:0", "--allow-empty-password", "--node", url)
		require.NoError(t, err)
		return harness.Connect(t, proxy.Address, "")
	}
	admin, open := start("mysql://shoal:old@"+first), start("mysql://shoal:old@"+first)
	admin.Exec("CREATE DATABASE d", "CREATE TABLE d.t (n INT PRIMARY KEY) PARTITION BY KEY(n)")
	open.Exec("BEGIN", "INSERT INTO d.t VALUES (1)")
	admin.Exec("SET sql_log_bin = 0")

	alter := func(url string) string { return "CALL shoal.alter_node('" + first + "', 'mysql://" + url + "')" }
	set.AwaitReplica(set.Servers[1])
	require.Contains(t, admin.Fails(mysql.ER_WRONG_ARGUMENTS, alter("shoal:old@"+second)), "does not lead to the server")
	require.Contains(t, admin.Fails(mysql.ER_WRONG_ARGUMENTS, alter("root@"+harness.Reference())), "does not have the data")
	require.NotContains(t, admin.Fails(unavailable, alter("shoal:wrong@"+first)), "wrong")
	admin.Fails(mysql.ER_WRONG_ARGUMENTS, "CALL shoal.alter_node('nowhere:1', 'mysql://shoal:old@"+first+"')")

	set.Exec(set.Primary, "ALTER USER shoal IDENTIFIED BY 'new' RETAIN CURRENT PASSWORD")
	admin.Exec(alter("shoal:new@" + second + "," + first))
	set.Exec(set.Primary, "ALTER USER shoal DISCARD OLD PASSWORD")
	open.Exec("COMMIT")
	admin.Fails(mysql.ER_NOT_SUPPORTED_YET, "INSERT INTO d.t VALUES (9)")
	admin.Fails(mysql.ER_NOT_SUPPORTED_YET, "DROP TABLE d.t")
	admin.Exec("SET sql_log_bin = 1")
	awaitValue(open, third+" replica", "SELECT servers FROM shoal.nodes")
	require.Equal(t, "0", admin.Value("SELECT COUNT(*) FROM shoal.statements WHERE statement LIKE '%new%@%'"))

	set.Exec(set.Servers[2], "SELECT group_replication_set_as_primary(@@server_uuid)")
	for _, c := range []*harness.Conn{admin, open, start("mysql://shoal:new@" + third)} {
		c.Exec("UPDATE d.t SET n = n + 1")
		require.Equal(t, third, c.Value("SELECT primary_server FROM shoal.nodes"), "a member that was discovered")
	}
}
