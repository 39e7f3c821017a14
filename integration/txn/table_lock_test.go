package txn

import (
	"syscall"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestLockTablesHoldsOnEveryProxy(t *testing.T) {
	l := harness.NewLedger(t)
	second := harness.StartProxy(t, harness.Nodes())
	for _, address := range []string{harness.SharedProxy().Address, second.Address} {
		other := harness.Connect(t, address, l.Database)
		other.Exec("SET lock_wait_timeout = 1")
		l.Shoal.Exec("LOCK TABLES account READ")
		other.Exec(l.Read(1), "LOCK TABLES account READ", harness.LedgerTotal, "UNLOCK TABLES")
		other.Fails(mysql.ER_LOCK_WAIT_TIMEOUT, l.Add(1, 1))
		other.Fails(mysql.ER_LOCK_WAIT_TIMEOUT, "DROP TABLE account")

		l.Shoal.Exec("LOCK TABLES account WRITE", l.Add(1, 1))
		other.Exec("SET lock_wait_timeout = DEFAULT")
		other.Send(mysql.COM_QUERY, harness.LedgerTotal)
		l.Shoal.Exec(l.Add(2, -1), "UNLOCK TABLES")
		require.Equal(t, [][]string{{"0"}}, other.Receive().Rows)
	}

	dying := harness.Connect(t, second.Address, l.Database)
	dying.Exec("LOCK TABLES account WRITE")
	second.Stop()
	require.Equal(t, "0", l.Shoal.Value(harness.LedgerTotal), "a dead proxy's locks are freed")
}

func TestAChangeWaitsForTransactionsOfItsTableOnly(t *testing.T) {
	second := harness.StartProxy(t, harness.Nodes())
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
			l := harness.NewLedger(t)
			l.Shoal.Exec(x.setup)
			holder, changer := harness.Connect(t, second.Address, l.Database), l.Client()
			holder.Exec("BEGIN", l.Read(1))
			changer.Send(mysql.COM_QUERY, x.sql)
			home := l.Node(0)
			harness.WaitUntil(t, "the change waits", func() bool {
				return len(home.Rows("SELECT 1 FROM shoal.catalog_claims")) > 0
			})
			l.Shoal.Exec("CREATE TABLE other (a INT) PARTITION BY KEY(a)", harness.LedgerTotal)
			require.Len(t, holder.Exec(l.Add(2, 1), "SELECT * FROM account").Columns, 2)
			holder.Exec("COMMIT")
			require.Nil(t, changer.Receive().Err)
			require.Len(t, holder.Ask("SELECT * FROM account").Columns, x.columns)
		})
	}
}

func TestAPausedProxyDoesNotActOnAnOldCatalog(t *testing.T) {
	l := harness.NewLedger(t)
	paused := harness.StartProxy(t, harness.Nodes())
	idle := harness.Connect(t, paused.Address, l.Database)
	busy := harness.Connect(t, paused.Address, l.Database)
	idle.Exec("INSERT INTO account (id) VALUES (100)")
	busy.Exec("BEGIN", l.Add(1, 1))
	require.NoError(t, paused.Command.Process.Signal(syscall.SIGSTOP))
	l.Shoal.Exec("DROP TABLE account", "CREATE TABLE account (id INT PRIMARY KEY, balance INT) BROADCAST")

	idle.Send(mysql.COM_QUERY, "INSERT INTO account (id) VALUES (101)")
	require.NoError(t, paused.Command.Process.Signal(syscall.SIGCONT))
	if reply, err := idle.Wire.ReadPacket(); err != nil || reply[0] != mysql.OK_HEADER {
		harness.WaitUntil(t, "the proxy is back", func() bool {
			return harness.RunCLI(t, paused.Address, "INSERT IGNORE INTO account (id) VALUES (101)", l.Database) == ""
		})
	}
	for node := range harness.NodeCount {
		require.Equal(t, "101", l.Node(node).Value("SELECT id FROM account"))
	}
	_, err := busy.Wire.ReadPacket()
	require.Error(t, err, "a client whose transaction was ended is disconnected")
}
