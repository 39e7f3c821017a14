package faults

import (
	"fmt"
	"net"
	"syscall"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/wire"
)

// awaitDisconnection waits until the proxy has closed the connection, with or without an error packet.
func awaitDisconnection(c *harness.Conn) {
	harness.WaitUntil(c.T, "the client is disconnected", func() bool { return wire.HungUp(c.Socket) })
}

func TestKillAndTheProcessListReachEveryProxy(t *testing.T) {
	w, second := harness.NewTwin(t), harness.StartProxy(t, harness.Nodes())
	victim := harness.Connect(t, second.Address, w.Database)
	require.Equal(t, "1", victim.Value("SELECT GET_LOCK(DATABASE(), 0)"))
	require.Equal(t, fmt.Sprint(victim.ID), w.Shoal.Value("SELECT IS_USED_LOCK(DATABASE())"))
	victim.Send(mysql.COM_QUERY, "SELECT SLEEP(600)")
	listed := fmt.Sprint("SELECT db FROM information_schema.processlist WHERE info = 'SELECT SLEEP(600)' AND id = ",
		victim.ID)
	harness.WaitUntil(t, "the statement is listed", func() bool { return len(w.Shoal.Rows(listed)) == 1 })

	user := w.NewUser()
	w.Check("GRANT SELECT ON " + w.Database + ".* TO " + user)
	stranger := w.As(user).Shoal
	stranger.Fails(mysql.ER_KILL_DENIED_ERROR, fmt.Sprint("KILL ", victim.ID))
	require.Empty(t, stranger.Rows(listed))
	w.Shoal.Fails(mysql.ER_NO_SUCH_THREAD, fmt.Sprint("KILL ", victim.ID+1000))

	w.Shoal.Exec(fmt.Sprint("KILL QUERY ", victim.ID))
	victim.Receive()
	w.Shoal.Exec(fmt.Sprint("KILL ", victim.ID))
	awaitDisconnection(victim)
}

func TestConnectionIDsStayApartWhenAllSeatsHaveBeenUsed(t *testing.T) {
	home := harness.Connect(t, harness.Nodes()[0], "")
	home.Exec(fmt.Sprintf("INSERT IGNORE INTO shoal.catalog_seats VALUES (%d, 1, '2001-01-01', '{}')",
		harness.MaxProxies))
	t.Cleanup(func() { home.Exec(fmt.Sprint("DELETE FROM shoal.catalog_seats WHERE seat = ", harness.MaxProxies)) })
	last := harness.StartProxy(t, harness.Nodes())
	c, ours := harness.Connect(t, last.Address, ""), harness.Client(t, "")
	require.Equal(t, fmt.Sprint(harness.MaxProxies), c.ProxyField(last, "id"))
	require.Equal(t, fmt.Sprint(c.ID), c.Value("SELECT CONNECTION_ID()"))
	require.EqualValues(t, harness.MaxProxies, c.ID>>21)
	require.Equal(t, c.ProxyField(harness.SharedProxy(), "id"), fmt.Sprint(ours.ID>>21))
}

func TestTheOldestProxyLeadsUntilItStops(t *testing.T) {
	old, young := harness.SharedProxy(), harness.StartProxy(t, harness.Nodes())
	c := harness.Connect(t, young.Address, "")
	oldLeads := func() bool { return c.ProxyField(old, "is_leader") == "1" && c.ProxyField(young, "is_leader") == "0" }
	harness.WaitUntil(t, "the old proxy leads", oldLeads)

	old.Signal(t, syscall.SIGSTOP)
	defer func() {
		old.Signal(t, syscall.SIGCONT)
		harness.WaitUntil(t, "the old proxy leads again", func() bool {
			return c.ProxyField(old, "state") == "serving" && oldLeads()
		})
	}()
	harness.WaitUntil(t, "the young proxy leads", func() bool { return c.ProxyField(young, "is_leader") == "1" })
	harness.WaitUntil(t, "the old proxy is expelled", func() bool { return c.ProxyField(old, "state") == "" })
}

// deafProxy runs a proxy whose gossip goes to sockets that nobody reads.
func deafProxy(t *testing.T) *harness.Proxy {
	for {
		streams, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { _ = streams.Close() })
		if packets, err := net.ListenPacket("udp", streams.Addr().String()); err == nil {
			t.Cleanup(func() { _ = packets.Close() })
			return harness.StartProxy(t, harness.Nodes(), "--gossip-advertise", streams.Addr().String())
		}
	}
}

func TestNothingRestsOnGossip(t *testing.T) {
	l, deaf := harness.NewLedger(t), deafProxy(t)
	c := harness.Connect(t, deaf.Address, l.Database)
	require.Equal(t, "unreachable", l.Shoal.ProxyField(deaf, "state"))
	require.Contains(t, l.Shoal.Fails(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, fmt.Sprint("KILL ", c.ID)), deaf.Address)
	require.EqualValues(t, 1, l.Shoal.Exec("SHOW PROCESSLIST").OK.Warnings)

	c.Exec("SELECT * FROM account")
	l.Shoal.Exec("ALTER TABLE account ADD note INT",
		"CREATE TABLE serial (id INT AUTO_INCREMENT PRIMARY KEY) PARTITION BY KEY(id)")
	require.Len(t, c.Exec("SELECT * FROM account").Columns, 3)
	for range 5 {
		c.Exec("INSERT INTO serial VALUES (), ()")
		l.Shoal.Exec("INSERT INTO serial VALUES (), ()")
	}
	require.Equal(t, "20", c.Value("SELECT COUNT(DISTINCT id) FROM serial"))

	user := l.NewUser()
	l.Shoal.Exec("GRANT SELECT, INSERT ON " + l.Database + ".* TO " + user)
	reader, _ := harness.LogIn(t, deaf.Address, user, "pass", l.Database)
	reader.Exec(harness.LedgerTotal)
	l.Shoal.Exec("REVOKE SELECT ON " + l.Database + ".* FROM " + user)
	reader.Fails(mysql.ER_TABLEACCESS_DENIED_ERROR, harness.LedgerTotal)

	l.Shoal.Exec("BEGIN", l.Add(1, 1))
	c.Exec("BEGIN", l.Add(2, 1))
	l.Shoal.Send(mysql.COM_QUERY, l.Add(2, -1))
	c.Fails(mysql.ER_LOCK_DEADLOCK, l.Add(1, -1))
	require.Nil(t, l.Shoal.Receive().Err)
	l.Shoal.Exec("COMMIT")
	require.Equal(t, "0,1,-1,0", l.Balances(c))
}

func TestAPausedProxyDoesNotActOnRevokedRights(t *testing.T) {
	l, paused := harness.NewLedger(t), harness.StartProxy(t, harness.Nodes())
	user := l.NewUser()
	l.Shoal.Exec("GRANT SELECT, UPDATE ON " + l.Database + ".* TO " + user)
	c, _ := harness.LogIn(t, paused.Address, user, "pass", l.Database)
	c.Exec(l.Add(1, 0))
	paused.Signal(t, syscall.SIGSTOP)
	l.Shoal.Exec("REVOKE UPDATE ON " + l.Database + ".* FROM " + user)
	c.Send(mysql.COM_QUERY, l.Add(1, 1))
	paused.Signal(t, syscall.SIGCONT)
	if reply, err := c.Wire.ReadPacket(); err == nil {
		require.EqualValues(t, mysql.ERR_HEADER, reply[0])
	}
	require.Equal(t, "0", l.Shoal.Value(harness.LedgerTotal))
}

func TestALeaseOutlastsASchemaChangeOnTheHomeNode(t *testing.T) {
	w, second := harness.NewTwin(t), harness.StartProxy(t, harness.Nodes())
	w.Shoal.Exec("CREATE TABLE a (id INT PRIMARY KEY, n INT, UNIQUE KEY (id, n)) PARTITION BY KEY(id)",
		"CREATE TABLE b (id INT)")
	holder, renamer, home := w.Node(0), w.Node(0), w.Node(0)
	// The rename holds the exclusive metadata lock of table a while it waits for that of b.
	holder.Exec("BEGIN", "SELECT * FROM b")
	renamer.Send(mysql.COM_QUERY, "RENAME TABLE a TO c, c TO a, b TO d, d TO b")
	harness.WaitUntil(t, "the rename waits", func() bool {
		return len(home.Rows(
			"SELECT 1 FROM performance_schema.metadata_locks WHERE object_schema = DATABASE() AND lock_status = 'PENDING'")) > 0
	})
	const met = "SELECT sum_error_raised FROM performance_schema.events_errors_summary_global_by_error WHERE error_number = 1684"
	before := home.Value(met)
	home.Exec("BEGIN", "UPDATE shoal.catalog_state SET version = version + 1",
		"INSERT INTO shoal.catalog_changes SELECT version, DATABASE(), 'a' FROM shoal.catalog_state", "COMMIT")
	version := home.Value("SELECT version FROM shoal.catalog_state")
	harness.WaitUntil(t, "the proxies have met the rename", func() bool {
		return home.Value("SELECT ("+met+") > 20 + "+before) == "1"
	})
	holder.Exec("COMMIT")
	require.Nil(t, renamer.Receive().Err)
	harness.WaitUntil(t, "the proxies have caught up", func() bool {
		return len(home.Rows("SELECT 1 FROM shoal.catalog_proxies WHERE version < "+version)) == 0
	})
	require.NotContains(t, second.Log(), "lost touch")
}

func TestSIGTERMDrains(t *testing.T) {
	l, leaving := harness.NewLedger(t), harness.StartProxy(t, harness.Nodes(), "--drain-timeout", "10m")
	idle := harness.Connect(t, leaving.Address, l.Database)
	open := harness.Connect(t, leaving.Address, l.Database)
	open.Exec("BEGIN", l.Add(1, 1))
	leaving.Signal(t, syscall.SIGTERM)
	awaitDisconnection(idle)
	require.Equal(t, "draining", l.Shoal.ProxyField(leaving, "state"))
	_, err := net.Dial("tcp", leaving.Address)
	require.Error(t, err)

	open.Exec(l.Add(2, -1), "COMMIT")
	<-leaving.Exited
	require.Zero(t, leaving.Command.ProcessState.ExitCode())
	require.Equal(t, "0,1,-1,0", l.Balances(l.Shoal))
}

func TestTheGraceOfADrainEnds(t *testing.T) {
	l, leaving := harness.NewLedger(t), harness.StartProxy(t, harness.Nodes(), "--drain-timeout", "200ms")
	open := harness.Connect(t, leaving.Address, l.Database)
	busy := harness.Connect(t, leaving.Address, l.Database)
	open.Exec("BEGIN", l.Add(1, 1))
	busy.Send(mysql.COM_QUERY, "SELECT SLEEP(600)")
	leaving.Signal(t, syscall.SIGTERM)
	<-leaving.Exited
	require.Equal(t, "0", l.Shoal.Value(harness.LedgerTotal+" FOR UPDATE"))
}
