package integration

import (
	"fmt"
	"net"
	"syscall"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/wire"
)

// proxyField returns a column of shoal.proxies for the proxy at an address, or "" if it is not listed.
func (c *connection) proxyField(p *proxyProcess, column string) string {
	if rows := c.rows("SELECT " + column + " FROM shoal.proxies WHERE address = '" + p.address + "'"); len(rows) > 0 {
		return rows[len(rows)-1][0]
	}
	return ""
}

func (p *proxyProcess) signal(t *testing.T, signal syscall.Signal) {
	require.NoError(t, p.command.Process.Signal(signal))
}

// awaitDisconnection fails unless the client is cut off, perhaps with a last word.
func (c *connection) awaitDisconnection() {
	waitUntil(c.t.(*testing.T), "the client is disconnected", func() bool { return wire.HungUp(c.socket) })
}

func TestKillAndTheProcessListReachEveryProxy(t *testing.T) {
	w, second := newTwin(t), startProxy(t, rig.nodes)
	victim := connect(t, second.address, w.database)
	require.Equal(t, "1", victim.value("SELECT GET_LOCK(DATABASE(), 0)"))
	require.Equal(t, fmt.Sprint(victim.id), w.shoal.value("SELECT IS_USED_LOCK(DATABASE())"))
	victim.send(mysql.COM_QUERY, "SELECT SLEEP(600)")
	listed := fmt.Sprint("SELECT db FROM information_schema.processlist WHERE info = 'SELECT SLEEP(600)' AND id = ",
		victim.id)
	waitUntil(t, "the statement is listed", func() bool { return len(w.shoal.rows(listed)) == 1 })

	user := w.newUser()
	w.check("GRANT SELECT ON " + w.database + ".* TO " + user)
	stranger := w.as(user).shoal
	stranger.fails(mysql.ER_KILL_DENIED_ERROR, fmt.Sprint("KILL ", victim.id))
	require.Empty(t, stranger.rows(listed))
	w.shoal.fails(mysql.ER_NO_SUCH_THREAD, fmt.Sprint("KILL ", victim.id+1000))

	w.shoal.exec(fmt.Sprint("KILL QUERY ", victim.id))
	victim.receive()
	w.shoal.exec(fmt.Sprint("KILL ", victim.id))
	victim.awaitDisconnection()
}

func TestConnectionIDsStayApartWhenAllSeatsHaveBeenUsed(t *testing.T) {
	home := connect(t, rig.nodes[0], "")
	home.exec(fmt.Sprintf("INSERT IGNORE INTO shoal.catalog_seats VALUES (%d, 1, '2001-01-01', '{}')", catalog.Seats))
	t.Cleanup(func() { home.exec(fmt.Sprint("DELETE FROM shoal.catalog_seats WHERE seat = ", catalog.Seats)) })
	last := startProxy(t, rig.nodes)
	c, ours := connect(t, last.address, ""), connect(t, rig.proxy.address, "")
	require.Equal(t, fmt.Sprint(catalog.Seats), c.proxyField(last, "id"))
	require.Equal(t, fmt.Sprint(c.id), c.value("SELECT CONNECTION_ID()"))
	require.EqualValues(t, catalog.Seats, c.id>>21)
	require.Equal(t, c.proxyField(rig.proxy, "id"), fmt.Sprint(ours.id>>21))
}

func TestTheOldestProxyLeadsUntilItStops(t *testing.T) {
	second := startProxy(t, rig.nodes)
	c := connect(t, second.address, "")
	waitUntil(t, "the old proxy leads", func() bool {
		return c.proxyField(rig.proxy, "is_leader")+c.proxyField(second, "is_leader") == "10"
	})

	rig.proxy.signal(t, syscall.SIGSTOP)
	defer func() {
		rig.proxy.signal(t, syscall.SIGCONT)
		waitUntil(t, "the old proxy leads again", func() bool {
			return c.proxyField(rig.proxy, "CONCAT(state, is_leader)")+c.proxyField(second, "is_leader") == "serving10"
		})
	}()
	waitUntil(t, "the young proxy leads", func() bool { return c.proxyField(second, "is_leader") == "1" })
	waitUntil(t, "the old proxy is expelled", func() bool { return c.proxyField(rig.proxy, "state") == "" })
}

// deafProxy runs a proxy whose gossip goes to sockets that nobody reads.
func deafProxy(t *testing.T) *proxyProcess {
	for {
		streams, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { _ = streams.Close() })
		if packets, err := net.ListenPacket("udp", streams.Addr().String()); err == nil {
			t.Cleanup(func() { _ = packets.Close() })
			return startProxy(t, rig.nodes, "--gossip-advertise", streams.Addr().String())
		}
	}
}

func TestNothingRestsOnGossip(t *testing.T) {
	l, deaf := newLedger(t), deafProxy(t)
	c := connect(t, deaf.address, l.database)
	require.Equal(t, "unreachable", l.shoal.proxyField(deaf, "state"))
	require.Contains(t, l.shoal.fails(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, fmt.Sprint("KILL ", c.id)), deaf.address)
	require.EqualValues(t, 1, l.shoal.exec("SHOW PROCESSLIST").ok.Warnings)

	c.exec("SELECT * FROM account")
	l.shoal.exec("ALTER TABLE account ADD note INT",
		"CREATE TABLE serial (id INT AUTO_INCREMENT PRIMARY KEY) PARTITION BY KEY(id)")
	require.Len(t, c.exec("SELECT * FROM account").columns, 3)
	for range 5 {
		c.exec("INSERT INTO serial VALUES (), ()")
		l.shoal.exec("INSERT INTO serial VALUES (), ()")
	}
	require.Equal(t, "20", c.value("SELECT COUNT(DISTINCT id) FROM serial"))

	user := l.newUser()
	l.shoal.exec("GRANT SELECT, INSERT ON " + l.database + ".* TO " + user)
	reader, _ := logIn(t, deaf.address, user, "pass", l.database)
	reader.exec(total)
	l.shoal.exec("REVOKE SELECT ON " + l.database + ".* FROM " + user)
	reader.fails(mysql.ER_TABLEACCESS_DENIED_ERROR, total)

	l.shoal.exec("BEGIN", l.add(1, 1))
	c.exec("BEGIN", l.add(2, 1))
	l.shoal.send(mysql.COM_QUERY, l.add(2, -1))
	c.fails(mysql.ER_LOCK_DEADLOCK, l.add(1, -1))
	require.Nil(t, l.shoal.receive().err)
	l.shoal.exec("COMMIT")
	require.Equal(t, "0,1,-1,0", l.balances(c))
}

func TestAPausedProxyDoesNotActOnRevokedRights(t *testing.T) {
	l, paused := newLedger(t), startProxy(t, rig.nodes)
	user := l.newUser()
	l.shoal.exec("GRANT SELECT, UPDATE ON " + l.database + ".* TO " + user)
	c, _ := logIn(t, paused.address, user, "pass", l.database)
	c.exec(l.add(1, 0))
	paused.signal(t, syscall.SIGSTOP)
	l.shoal.exec("REVOKE UPDATE ON " + l.database + ".* FROM " + user)
	c.send(mysql.COM_QUERY, l.add(1, 1))
	paused.signal(t, syscall.SIGCONT)
	if reply, err := c.wire.ReadPacket(); err == nil {
		require.EqualValues(t, mysql.ERR_HEADER, reply[0])
	}
	require.Equal(t, "0", l.shoal.value(total))
}

func TestALeaseOutlastsASchemaChangeOnTheHomeNode(t *testing.T) {
	w, second := newTwin(t), startProxy(t, rig.nodes)
	w.shoal.exec("CREATE TABLE a (id INT PRIMARY KEY, n INT, UNIQUE KEY (id, n)) PARTITION BY KEY(id)",
		"CREATE TABLE b (id INT)")
	holder, renamer, home := w.node(0), w.node(0), w.node(0)
	// The rename has a to itself while it waits for b.
	holder.exec("BEGIN", "SELECT * FROM b")
	renamer.send(mysql.COM_QUERY, "RENAME TABLE a TO c, c TO a, b TO d, d TO b")
	waitUntil(t, "the rename waits", func() bool {
		return len(home.rows(
			"SELECT 1 FROM performance_schema.metadata_locks WHERE object_schema = DATABASE() AND lock_status = 'PENDING'")) > 0
	})
	const met = "SELECT sum_error_raised FROM performance_schema.events_errors_summary_global_by_error WHERE error_number = 1684"
	before := home.value(met)
	home.exec("BEGIN", "UPDATE shoal.catalog_state SET version = version + 1",
		"INSERT INTO shoal.catalog_changes SELECT version, DATABASE(), 'a' FROM shoal.catalog_state", "COMMIT")
	version := home.value("SELECT version FROM shoal.catalog_state")
	waitUntil(t, "the proxies have met the rename", func() bool {
		return home.value("SELECT ("+met+") > 20 + "+before) == "1"
	})
	holder.exec("COMMIT")
	require.Nil(t, renamer.receive().err)
	waitUntil(t, "the proxies have caught up", func() bool {
		return len(home.rows("SELECT 1 FROM shoal.catalog_proxies WHERE version < "+version)) == 0
	})
	require.NotContains(t, second.log(), "lost touch")
}

func TestSIGTERMDrains(t *testing.T) {
	l, leaving := newLedger(t), startProxy(t, rig.nodes, "--drain-timeout", "10m")
	idle, open := connect(t, leaving.address, l.database), connect(t, leaving.address, l.database)
	open.exec("BEGIN", l.add(1, 1))
	leaving.signal(t, syscall.SIGTERM)
	idle.awaitDisconnection()
	require.Equal(t, "draining", l.shoal.proxyField(leaving, "state"))
	_, err := net.Dial("tcp", leaving.address)
	require.Error(t, err)

	open.exec(l.add(2, -1), "COMMIT")
	<-leaving.exited
	require.Zero(t, leaving.command.ProcessState.ExitCode())
	require.Equal(t, "0,1,-1,0", l.balances(l.shoal))
}

func TestTheGraceOfADrainEnds(t *testing.T) {
	l, leaving := newLedger(t), startProxy(t, rig.nodes, "--drain-timeout", "200ms")
	open, busy := connect(t, leaving.address, l.database), connect(t, leaving.address, l.database)
	open.exec("BEGIN", l.add(1, 1))
	busy.send(mysql.COM_QUERY, "SELECT SLEEP(600)")
	leaving.signal(t, syscall.SIGTERM)
	<-leaving.exited
	require.Equal(t, "0", l.shoal.value(total+" FOR UPDATE"))
}
