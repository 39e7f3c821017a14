package faults

import (
	"flag"
	"io"
	"net"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/faults/listappend"
	"github.com/shoal-sql/shoal/integration/harness"
)

var (
	historySeed   = flag.Uint64("history.seed", 1, "seed of the list-append histories")
	historyRounds = flag.Int("history.rounds", 1, "how often the faults of a history are repeated")
)

func TestHistoriesAreThoseOfOneMySQL(t *testing.T) {
	w, second := harness.NewTwin(t), harness.StartProxy(t, harness.Nodes())
	w.Check(listappend.CreateLists)
	for _, servers := range [][]string{
		{harness.Reference(), harness.Reference()}, {harness.SharedProxy().Address, second.Address},
	} {
		lists := listappend.Start(t, *historySeed, w.Database, servers...)
		lists.AwaitProgress(800*int64(*historyRounds), 0, 1)
		require.Empty(t, lists.Check())
	}
}

// gossipLink stands in front of a proxy's gossip port. While it is cut, it drops all data without closing anything.
type gossipLink struct {
	front, back string
	cut         *sync.RWMutex
}

func newGossipLink(t *testing.T, cut *sync.RWMutex) gossipLink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	packets, err := net.ListenPacket("udp", listener.Addr().String())
	if err != nil {
		return newGossipLink(t, cut)
	}
	t.Cleanup(func() { _ = packets.Close() })
	// The proxy listens on another loopback address, where the same port is free.
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	link := gossipLink{listener.Addr().String(), net.JoinHostPort("127.0.0.2", port), cut}
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			proxy, err := net.Dial("tcp", link.back)
			if err != nil {
				_ = caller.Close()
				continue
			}
			go link.copy(caller, proxy)
			go link.copy(proxy, caller)
		}
	}()
	return link
}

func (l gossipLink) copy(to, from net.Conn) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if !l.cut.TryRLock() {
			_, _ = io.Copy(io.Discard, from)
			return
		}
		l.cut.RUnlock()
		if _, failure := to.Write(buffer[:n]); err != nil || failure != nil {
			return
		}
	}
}

func TestHistoriesStayRightUnderFaults(t *testing.T) {
	set := harness.StartNodes(t, 3)
	var cut sync.RWMutex
	start := func() *harness.Proxy {
		link := newGossipLink(t, &cut)
		return harness.StartProxy(t, harness.Addresses(set), "--gossip", link.back, "--gossip-advertise", link.front)
	}
	proxies := []*harness.Proxy{start(), start()}
	harness.Connect(t, proxies[0].Address, "").Exec("CREATE DATABASE d", "USE d", listappend.CreateLists)
	lists := listappend.Start(t, *historySeed, "d", proxies[0].Address, proxies[1].Address)
	const some = 60
	for round := range *historyRounds {
		victim, survivor := round%2, 1-round%2
		for _, fault := range []func(){
			func() {
				cut.Lock()
				defer cut.Unlock()
				time.Sleep(time.Second) // until the proxies give their links up
				lists.AwaitProgress(some, 0, 1)
			},
			func() {
				proxies[victim].Stop()
				lists.AwaitProgress(some, survivor)
				proxies[victim] = start()
				lists.Redirect(victim, proxies[victim].Address)
			},
			func() {
				proxies[victim].Signal(t, syscall.SIGSTOP)
				defer proxies[victim].Signal(t, syscall.SIGCONT)
				time.Sleep(500 * time.Millisecond) // too short for it to be expelled
			},
			func() {
				proxies[survivor].Signal(t, syscall.SIGSTOP)
				defer proxies[survivor].Signal(t, syscall.SIGCONT)
				lists.AwaitProgress(some, victim)
			},
			func() {
				node := set.Nodes[(round+1)%len(set.Nodes)]
				node.Kill()
				require.NoError(t, node.Start(t.Context()))
			},
		} {
			lists.AwaitProgress(some, 0, 1)
			fault()
		}
	}
	lists.AwaitProgress(some, 0, 1)
	t.Log("the clients' errors:", lists.Check())
}
