package integration

import (
	"syscall"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"
)

func TestLockTablesHoldsOnEveryProxy(t *testing.T) {
	l := newLedger(t)
	second := startProxy(t, rig.nodes)
	for _, address := range []string{rig.proxy.address, second.address} {
		other := connect(t, address, l.database)
		other.exec("SET lock_wait_timeout = 1")
		l.shoal.exec("LOCK TABLES account READ")
		other.exec(l.read(1), "LOCK TABLES account READ", total, "UNLOCK TABLES")
		other.fails(mysql.ER_LOCK_WAIT_TIMEOUT, l.add(1, 1))
		other.fails(mysql.ER_LOCK_WAIT_TIMEOUT, "DROP TABLE account")

		l.shoal.exec("LOCK TABLES account WRITE", l.add(1, 1))
		other.exec("SET lock_wait_timeout = DEFAULT")
		other.send(mysql.COM_QUERY, total)
		l.shoal.exec(l.add(2, -1), "UNLOCK TABLES")
		require.Equal(t, [][]string{{"0"}}, other.receive().rows)
	}

	dying := connect(t, second.address, l.database)
	dying.exec("LOCK TABLES account WRITE")
	second.stop()
	require.Equal(t, "0", l.shoal.value(total), "a dead proxy's locks are freed")
}

func TestAChangeWaitsForTransactionsOfItsTableOnly(t *testing.T) {
	second := startProxy(t, rig.nodes)
	for name, x := range map[string]struct {
		setup, sql string
		columns    int
	}{
		"add":           {"DO 0", "ALTER TABLE account ADD COLUMN note INT", 3},
		"add to single": {"ALTER TABLE account REMOVE PARTITIONING", "ALTER TABLE account ADD COLUMN note INT", 3},
		"index":         {"DO 0", "ALTER TABLE account ADD INDEX (balance)", 2},
		"drop column":   {"DO 0", "ALTER TABLE account DROP COLUMN balance", 1},
		"drop table":    {"DO 0", "DROP TABLE account", 0},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLedger(t)
			l.shoal.exec(x.setup)
			holder, changer := connect(t, second.address, l.database), l.client()
			holder.exec("BEGIN", l.read(1))
			changer.send(mysql.COM_QUERY, x.sql)
			home := l.node(0)
			waitUntil(t, "the change waits", func() bool {
				return len(home.rows("SELECT 1 FROM shoal.catalog_claims")) > 0
			})
			l.shoal.exec("CREATE TABLE other (a INT) PARTITION BY KEY(a)", total)
			require.Len(t, holder.exec(l.add(2, 1), "SELECT * FROM account").columns, 2)
			holder.exec("COMMIT")
			require.Nil(t, changer.receive().err)
			require.Len(t, holder.ask("SELECT * FROM account").columns, x.columns)
		})
	}
}

func TestAPausedProxyDoesNotActOnAnOldCatalog(t *testing.T) {
	l := newLedger(t)
	paused := startProxy(t, rig.nodes)
	idle, busy := connect(t, paused.address, l.database), connect(t, paused.address, l.database)
	idle.exec("INSERT INTO account (id) VALUES (100)")
	busy.exec("BEGIN", l.add(1, 1))
	require.NoError(t, paused.command.Process.Signal(syscall.SIGSTOP))
	l.shoal.exec("DROP TABLE account", "CREATE TABLE account (id INT PRIMARY KEY, balance INT) BROADCAST")

	idle.send(mysql.COM_QUERY, "INSERT INTO account (id) VALUES (101)")
	require.NoError(t, paused.command.Process.Signal(syscall.SIGCONT))
	if reply, err := idle.wire.ReadPacket(); err != nil || reply[0] != mysql.OK_HEADER {
		waitUntil(t, "the proxy is back", func() bool {
			return runCLI(t, paused.address, "INSERT IGNORE INTO account (id) VALUES (101)", l.database) == ""
		})
	}
	for node := range shardCount {
		require.Equal(t, "101", l.node(node).value("SELECT id FROM account"))
	}
	_, err := busy.wire.ReadPacket()
	require.Error(t, err, "a client whose transaction was ended is disconnected")
}
