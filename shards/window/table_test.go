package window

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// attempt is a wait that runs in the background of a test with a fake clock.
type attempt struct {
	window  *Window
	request Request
	done    atomic.Bool
	err     error
}

func opening(table *Table, spec Spec) *attempt {
	a := new(attempt)
	go func() {
		a.window, a.err = table.Open(context.Background(), spec)
		a.done.Store(true)
	}()
	synctest.Wait()
	return a
}

func entering(table *Table, kind Kind, node int) *attempt {
	a := new(attempt)
	go func() {
		a.err = table.Enter(context.Background(), &a.request, kind, node)
		a.done.Store(true)
	}()
	synctest.Wait()
	return a
}

func (a *attempt) granted() bool {
	synctest.Wait()
	return a.done.Load() && a.err == nil
}

// scenario runs f with a fake clock, and then lets the remaining waits time out.
func scenario(t *testing.T, f func(t *testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		f(t)
		time.Sleep(2 * WaitLimit)
	})
}

// pair returns the tables of two proxies that have joined a cluster of three nodes, and a way to exchange states.
func pair() (p, q *Table, exchange func()) {
	p, q = NewTable(), NewTable()
	p.Join(1, 3, nil)
	q.Join(2, 3, []uint64{1})
	exchange = func() {
		for range 2 {
			p.Receive(q.State())
			q.Receive(p.State())
		}
		synctest.Wait()
	}
	exchange()
	list(p, nil)
	list(q, nil)
	return p, q, exchange
}

func list(table *Table, prepared map[int][]string) {
	listing := table.BeginListing()
	for node := range 3 {
		listing.Report(node, prepared[node])
	}
}

var (
	readAll  = Spec{Kind: Read, Nodes: []int{0, 1, 2}}
	transfer = Spec{Kind: Commit, Nodes: []int{0, 1}, XID: "x", Prepared: []int{1}}
)

func TestTheKindsTakeTurnsInBatches(t *testing.T) {
	scenario(t, func(t *testing.T) {
		table := NewTable()
		first := opening(table, readAll)
		commitA, readB := opening(table, transfer), opening(table, readAll)
		commitC, readD := opening(table, transfer), opening(table, readAll)
		require.True(t, entering(table, Read, 2).granted(), "no commit concerns that node")
		require.False(t, commitA.granted() || readB.granted())
		first.window.Close()
		require.True(t, commitA.granted() && commitC.granted())
		late := opening(table, transfer)
		commitA.window.Close()
		commitC.window.Close()
		require.True(t, readB.granted() && readD.granted())
		require.False(t, late.granted())
	})
}

func TestSlowRequestsOnSeveralNodesMakeAWindowExclusive(t *testing.T) {
	scenario(t, func(t *testing.T) {
		table := NewTable()
		entering(table, Commit, 0)
		shared := opening(table, readAll)
		require.True(t, shared.granted())
		require.True(t, entering(table, Read, 1).granted())
		shared.window.Close()

		entering(table, Commit, 1)
		exclusive := opening(table, readAll)
		require.False(t, exclusive.granted())
		time.Sleep(2 * agePeriod)
		require.True(t, exclusive.granted())
		reader := entering(table, Read, 2)
		require.False(t, reader.granted())
		exclusive.window.Close()
		require.True(t, reader.granted())
	})
}

func TestARequestAllocatesNothing(t *testing.T) {
	table, request := NewTable(), new(Request)
	require.Zero(t, testing.AllocsPerRun(10, func() {
		for _, kind := range []Kind{Read, Commit} {
			if table.Enter(t.Context(), request, kind, 1) != nil || table.Commits(1).Await(t.Context(), 1) != nil {
				t.Fail()
			}
			table.Leave(request)
		}
	}))
}

func TestASilentProxyStopsWindowsButNotRequests(t *testing.T) {
	scenario(t, func(t *testing.T) {
		p, _, _ := pair()
		some, all := opening(p, transfer), opening(p, readAll)
		reader := entering(p, Read, 0)
		time.Sleep((silentPeriods + 1) * agePeriod)
		require.True(t, reader.granted())
		p.Leave(&reader.request)
		p.Fenced(2, 0)
		require.False(t, some.granted())
		p.Fenced(2, 1)
		require.True(t, some.granted())
		time.Sleep(WaitLimit)
		require.False(t, all.granted())
		require.ErrorIs(t, all.err, errSilentPeer)
	})
}

func TestADeadProxysCommitCoversItsPreparedNodesUntilRecovery(t *testing.T) {
	scenario(t, func(t *testing.T) {
		p, q, exchange := pair()
		opening(p, transfer)
		exchange()
		decider, follower := entering(q, Read, 0), entering(q, Read, 1)
		q.KeepOnly(nil, q.Now(), 3)
		require.True(t, decider.granted())
		list(q, map[int][]string{1: {"x"}})
		require.False(t, follower.granted())
		require.True(t, q.Covers("x", []int{1}))
		list(q, nil)
		require.True(t, follower.granted())
	})
}

func TestAnUnknownOutcomeCoversOnlyTheDecider(t *testing.T) {
	scenario(t, func(t *testing.T) {
		p, q, exchange := pair()
		commit := opening(p, transfer)
		exchange()
		seen := q.Commits(0)
		commit.window.Stall([]int{0}, []int{1})
		commit.window.Close()
		exchange()
		require.True(t, entering(q, Read, 1).granted())
		require.ErrorIs(t, seen.Await(context.Background(), 0), errInDoubt)
		list(p, nil)
		exchange()
		require.NoError(t, seen.Await(context.Background(), 0))
	})
}

func TestAJoiningProxyWaitsForTheMembersAndForRecovery(t *testing.T) {
	scenario(t, func(t *testing.T) {
		p, q := NewTable(), NewTable()
		p.Join(1, 0, nil)
		q.Join(2, 3, []uint64{1})
		clean, behind := entering(q, Read, 0), entering(q, Read, 1)
		list(q, nil)
		require.False(t, clean.granted())
		p.Receive(q.State())
		q.Receive(p.State())
		list(q, map[int][]string{1: {"x"}})
		require.True(t, clean.granted())
		require.False(t, behind.granted())
		list(q, nil)
		require.True(t, behind.granted())
	})
}

func TestOtherProxiesCommitsAreCounted(t *testing.T) {
	scenario(t, func(t *testing.T) {
		p, q, exchange := pair()
		before := p.Now()
		q.Leave(&entering(q, Commit, 2).request)
		q.Leave(&entering(q, Read, 1).request)
		exchange()
		require.True(t, p.CommittedSince(before, []int{2}))
		require.False(t, p.CommittedSince(before, []int{0, 1}))
		require.False(t, p.CommittedSince(p.Now(), []int{2}))
	})
}
