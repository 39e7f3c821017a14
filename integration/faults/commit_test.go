package faults

import (
	"bytes"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/localnodes"
)

// proxyStoppingAt runs another proxy that dies, or is paused, at a step.
func proxyStoppingAt(t *testing.T, step string, environment ...string) *harness.Proxy {
	p, err := harness.LaunchProxy(t, append(environment, "SHOAL_FAILPOINT="+step),
		harness.ServeArguments(harness.Nodes())...)
	require.NoError(t, err)
	return p
}

func awaitRecovery(t *testing.T, nodes []string) {
	for _, node := range nodes {
		c := harness.Connect(t, node, "")
		harness.WaitUntil(t, "no branch is in doubt", func() bool { return len(c.Rows("XA RECOVER")) == 0 })
	}
}

// requireRecoveryInTenSeconds fails if a branch stays in doubt for ten seconds. It adds up its own sleeps rather than
// read the clock, so that a stall of the machine does not count.
func requireRecoveryInTenSeconds(t *testing.T) {
	const pause = 50 * time.Millisecond
	var waited time.Duration
	for _, node := range harness.Nodes() {
		for c := harness.Connect(t, node, ""); len(c.Rows("XA RECOVER")) > 0; waited += pause {
			require.Less(t, waited, 10*time.Second, "a branch is still in doubt")
			time.Sleep(pause)
		}
	}
	t.Log("recovered after about", waited)
}

func TestACommitIsWholeWhereverItsProxyDies(t *testing.T) {
	const none, all = "0,0,0,0", "0,-3,2,1"
	for step, want := range map[string]string{
		"commit.begun": none, "commit.preparing:1": none, "commit.preparing:2": none, "commit.prepared": none,
		"commit.decided": all, "commit.finishing:2": all, "commit.finished": all,
	} {
		t.Run(step, func(t *testing.T) {
			l, doomed := harness.NewLedger(t), proxyStoppingAt(t, step)
			c := harness.Connect(t, doomed.Address, l.Database)
			c.Exec(l.Transfer()...)
			c.Send(mysql.COM_QUERY, "COMMIT")
			<-doomed.Exited
			l.Shoal.Send(mysql.COM_QUERY, l.BalancesSQL())
			requireRecoveryInTenSeconds(t)
			require.Equal(t, [][]string{{want}}, l.Shoal.Receive().Rows,
				"a reader waits for recovery rather than see a part")
			require.Equal(t, "0", l.Shoal.Value(harness.LedgerTotal+" FOR UPDATE"))
			require.Equal(t, want, l.Balances(l.Shoal))
		})
	}
}

func TestAPausedProxyCannotBreakItsCommit(t *testing.T) {
	for step, want := range map[string]string{"commit.prepared": "0,0,0,0", "commit.decided": "0,-3,2,1"} {
		t.Run(step, func(t *testing.T) {
			l, paused := harness.NewLedger(t), proxyStoppingAt(t, step, "SHOAL_FAILPOINT_PAUSE=1")
			c, node := harness.Connect(t, paused.Address, l.Database), l.Node(3)
			c.Exec(l.Transfer()...)
			c.Send(mysql.COM_QUERY, "COMMIT")
			harness.WaitUntil(t, "a branch is prepared", func() bool { return len(node.Rows("XA RECOVER")) > 0 })
			awaitRecovery(t, harness.Nodes())
			require.NoError(t, paused.Command.Process.Signal(syscall.SIGCONT))
			// The client is told the truth, or loses its connection as the proxy joins the cluster anew.
			if reply, err := c.Wire.ReadPacket(); err == nil && reply[0] == mysql.OK_HEADER {
				require.Equal(t, "commit.decided", step)
			}
			require.Equal(t, want, l.Balances(l.Shoal))
		})
	}
}

// faultyLink passes a node's traffic on. Once armed, it cuts the connection that sends a text, either
// instead of the request or instead of the reply.
type faultyLink struct {
	address string
	fault   atomic.Pointer[linkFault]
	down    atomic.Bool
}

type linkFault struct {
	text                string
	delivered, staysOff bool
	// garbled makes the text a syntax error, and leaves the connection as it is.
	garbled bool
}

func newFaultyLink(t *testing.T, node string) *faultyLink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	link := &faultyLink{address: listener.Addr().String()}
	go func() {
		for {
			proxy, err := listener.Accept()
			if err != nil {
				return
			}
			go link.serve(proxy, node)
		}
	}()
	return link
}

func (l *faultyLink) serve(proxy net.Conn, address string) {
	defer proxy.Close()
	node, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer node.Close()
		defer proxy.Close()
		_, _ = io.Copy(proxy, node)
		_, _ = io.Copy(io.Discard, node)
	}()
	defer func() { _ = node.(*net.TCPConn).CloseWrite() }()
	for buffer := make([]byte, 64<<10); ; {
		n, err := proxy.Read(buffer)
		if err != nil || l.down.Load() {
			return
		}
		fault := l.fault.Load()
		strikes := fault != nil && bytes.Contains(buffer[:n], []byte(fault.text)) && l.fault.CompareAndSwap(fault, nil)
		if strikes && fault.garbled {
			buffer[bytes.Index(buffer[:n], []byte(fault.text))] = '?'
		} else if strikes {
			l.down.Store(fault.staysOff)
			_ = proxy.Close()
			if !fault.delivered {
				return
			}
		}
		if _, err := node.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func TestACommitTellsTheTruthWhenANodeFails(t *testing.T) {
	set := harness.StartNodes(t, 3)
	nodes := harness.Addresses(set)
	decider, follower := newFaultyLink(t, nodes[1]), newFaultyLink(t, nodes[2])
	proxy := harness.StartProxy(t, []string{nodes[0], decider.address, follower.address})
	c := harness.Connect(t, proxy.Address, "")
	c.Exec("CREATE DATABASE d", "USE d", "CREATE TABLE t (id INT PRIMARY KEY, v INT) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES (1,0), (2,0), (3,0), (4,0), (5,0), (6,0), (7,0), (8,0), (9,0), (10,0), (11,0), (12,0), (13,0), (14,0), (15,0), (16,0)")
	change := func(node int) string {
		return "UPDATE t SET v = 1 WHERE id = " + harness.Connect(t, nodes[node], "d").Value("SELECT MIN(id) FROM t")
	}
	both, one := []string{"BEGIN", change(1), change(2), "COMMIT"}, []string{"BEGIN", change(1), "COMMIT"}
	readFollower := strings.Replace(change(2), "UPDATE t SET v = 1", "SELECT v FROM t", 1)
	const rolledBack, unknown = mysql.ER_XA_RBROLLBACK, mysql.ER_ERROR_DURING_COMMIT
	const unavailable = mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE
	for _, x := range []struct {
		link       *faultyLink
		fault      linkFault
		statements []string
		code       uint16
		sum        string
	}{
		{decider, linkFault{text: "commit_decisions VALUES", delivered: true}, both, rolledBack, "0"},
		{decider, linkFault{text: "INSERT INTO shoal.commit_decisions", garbled: true}, both, rolledBack, "0"},
		{follower, linkFault{text: "XA START", garbled: true}, []string{"UPDATE t SET v = 1"}, unavailable, "0"},
		{follower, linkFault{text: "XA PREPARE"}, both, rolledBack, "0"},
		{follower, linkFault{text: "XA PREPARE", delivered: true}, both, rolledBack, "0"},
		{decider, linkFault{text: "ONE PHASE"}, both, rolledBack, "0"},
		{decider, linkFault{text: "ONE PHASE", delivered: true}, both, 0, "2"},
		{decider, linkFault{text: "ONE PHASE", staysOff: true}, both, unknown, "0"},
		{decider, linkFault{text: "ONE PHASE", delivered: true, staysOff: true}, both, unknown, "2"},
		{follower, linkFault{text: "XA COMMIT", staysOff: true}, both, 0, "2"},
		{decider, linkFault{text: "ONE PHASE"}, one, unknown, "0"},
		{decider, linkFault{text: "SET v = 1", delivered: true}, one[1:2], unknown, "1"},
	} {
		last := len(x.statements) - 1
		c.Exec(x.statements[:last]...)
		x.link.fault.Store(&x.fault)
		require.Equal(t, x.code, c.Ask(x.statements[last]).Code(), "%+v", x.fault)
		if x.link == decider && x.fault.staysOff {
			require.Equal(t, "0", c.Value(readFollower), "the other nodes serve while the outcome is unknown")
		}
		x.link.down.Store(false)
		if x.code != unknown { // otherwise the lost request may still be on its way
			require.Equal(t, x.sum, c.Value("SELECT SUM(v) FROM t"), "%+v", x.fault)
		}
		awaitRecovery(t, nodes)
		require.Equal(t, x.sum, c.Value("SELECT SUM(v) FROM t FOR SHARE"), "%+v", x.fault)
		c.Exec("UPDATE t SET v = 0")
	}

	// The id of a row that may have been stored is not given out again.
	c.Exec("CREATE TABLE ticket (id INT AUTO_INCREMENT, k INT, PRIMARY KEY (id, k)) PARTITION BY KEY(k)")
	insert := "INSERT INTO ticket (k) VALUES (" + harness.Connect(t, nodes[1], "d").Value("SELECT MIN(id) FROM t") + ")"
	first := c.Exec(insert).OK.LastInsertID
	decider.fault.Store(&linkFault{text: "ticket", delivered: true})
	c.Fails(unknown, insert)
	require.Equal(t, first+2, c.Exec(insert).OK.LastInsertID)

	// Once a branch is lost, no later statement of the transaction may run or commit.
	lost := change(2)
	c.Exec("BEGIN", change(0), lost)
	set.Nodes[2].Kill()
	c.Fails(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, lost)
	c.Fails(rolledBack, change(1))
	c.Fails(rolledBack, "COMMIT")
	require.NoError(t, set.Nodes[2].Start(t.Context()))
	require.Equal(t, "0", c.Value("SELECT SUM(v) FROM t"))
}

func TestOnlySpentDecisionsArePurged(t *testing.T) {
	l := harness.NewLedger(t)
	const spent, needed = "'00000000000000000000000000000001'", "'00000000000000000000000000000002'"
	const branch = needed + ",'',1397247809"
	decider, follower := l.Node(1), l.Node(2)
	follower.Exec("/*!80000 SET xa_detach_on_prepare = 0 */", "XA START "+branch, l.Add(2, 5), "XA END "+branch,
		"XA PREPARE "+branch)
	decider.Exec("REPLACE INTO shoal.commit_decisions VALUES (" + spent + ", 0), (" + needed + ", 0)")
	harness.WaitUntil(t, "the decisions are gone", func() bool {
		// MariaDB does not tell which connection owns a branch, so recovery cannot end it. The owner must leave.
		if localnodes.IsMariaDB() && len(decider.Rows("SELECT 1 FROM shoal.commit_decisions WHERE id = "+spent)) == 0 {
			_ = follower.Socket.Close()
		}
		return len(decider.Rows("SELECT 1 FROM shoal.commit_decisions WHERE id IN ("+spent+","+needed+")")) == 0
	})
	require.Equal(t, "0,0,5,0", l.Balances(l.Shoal))
}

// The decision row is inserted while the other branches are prepared, so it may come after them.
func TestRecoveryWaitsForADeciderThatHasNoRowYet(t *testing.T) {
	l := harness.NewLedger(t)
	const id, other = "'00000000000000000000000000000005'", "'00000000000000000000000000000006','',1397247809"
	const branch = id + ",'',1397247809"
	decider := l.Node(1)
	decider.Exec("XA START "+branch, l.Add(1, -5))
	for node, name := range map[int]string{2: branch, 3: other} {
		follower := l.Node(node)
		follower.Exec("XA START "+name, l.Add(node, 5), "XA END "+name, "XA PREPARE "+name)
		require.NoError(t, follower.Socket.Close())
	}
	awaitRecovery(t, harness.Nodes()[3:]) // that shows that recovery has had its turn
	decider.Exec("INSERT INTO shoal.commit_decisions VALUES ("+id+", 0)", "XA END "+branch,
		"XA COMMIT "+branch+" ONE PHASE")
	awaitRecovery(t, harness.Nodes())
	require.Equal(t, "0,-5,5,0", l.Balances(l.Shoal))
}

func TestOtherPeoplesBranchesAreLeftAlone(t *testing.T) {
	l := harness.NewLedger(t)
	const foreign, ours = "'00000000000000000000000000000003'", "'00000000000000000000000000000004','',1397247809"
	for node, branch := range []string{foreign, ours} {
		owner := l.Node(node)
		owner.Exec("XA START "+branch, l.Add(node, 1), "XA END "+branch, "XA PREPARE "+branch)
		require.NoError(t, owner.Socket.Close())
	}
	awaitRecovery(t, harness.Nodes()[1:])
	l.Node(0).Exec("XA COMMIT " + foreign)
	require.Equal(t, "1,0,0,0", l.Balances(l.Shoal))
}
