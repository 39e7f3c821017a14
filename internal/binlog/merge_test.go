package binlog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/gtid"
)

// simulation is some nodes' logs, written by transactions whose steps interleave.
type simulation struct {
	logs [][]transaction
	// branches counts those of each committed transaction.
	branches map[string]int
}

func origin(node int) gtid.Origin { return gtid.Origin{UUID: [16]byte{byte(node + 1)}} }

// simulate gives each node a clock that is wrong by up to skew steps.
func simulate(r *rand.Rand, nodes, skew int) simulation {
	s, clocks := simulation{make([][]transaction, nodes), map[string]int{}}, make([]int, nodes)
	for node := range clocks {
		clocks[node] = r.IntN(skew + 1)
	}
	type step struct {
		node int
		transaction
	}
	var running [][]step
	for now, begun := 1, 0; begun < 40 || len(running) > 0; now++ {
		if begun < 40 && len(running) < 4 {
			xid, on := fmt.Sprintf("X'%d',X'',1397247809", begun), r.Perm(nodes)[:1+r.IntN(nodes)]
			var prepares, ends []step
			end := []role{commit, commit, rollback}[r.IntN(3)]
			for _, node := range on[1:] {
				prepares = append(prepares, step{node, transaction{role: prepare, xid: xid}})
				ends = append(ends, step{node, transaction{role: end, xid: xid}})
			}
			if end == commit {
				deciding := transaction{role: min(role(len(ends)), decider), xid: xid, prepared: len(ends)}
				prepares, s.branches[xid] = append(prepares, step{on[0], deciding}), len(on)
			}
			running, begun = append(running, slices.Concat(prepares, ends)), begun+1
		}
		if at := r.IntN(len(running)); len(running[at]) == 0 {
			running = slices.Delete(running, at, at+1)
		} else {
			next := running[at][0]
			next.ID = gtid.ID{Origin: origin(next.node), Number: int64(len(s.logs[next.node]) + 1)}
			next.Committed = time.UnixMicro(int64(now + clocks[next.node]))
			s.logs[next.node], running[at] = append(s.logs[next.node], next.transaction), running[at][1:]
		}
	}
	return s
}

// merge returns up to limit transactions that go out. The logs arrive late at random.
func (s simulation) merge(t *testing.T, r *rand.Rand, sent gtid.Set, limit int) (out []transaction) {
	m := merger{sent: sent, decided: map[string]int{}, emit: func(first *transaction, branches []*transaction) error {
		if len(branches) > 0 {
			assert.Len(t, branches, s.branches[first.xid])
		}
		out = append(out, *first)
		return nil
	}}
	for _, log := range s.logs {
		l := &lane{read: gtid.Set{}, latest: gtid.Set{}, prepared: map[string]*transaction{}}
		for _, logged := range log {
			l.latest.Add(logged.ID)
		}
		l.confirmed, l.next = l.latest, func() (next *transaction, _ error) {
			if len(log) > 0 && r.IntN(3) > 0 {
				next, log = new(log[0]), log[1:]
			}
			return next, nil
		}
		m.lanes = append(m.lanes, l)
	}
	for state := advanced; state != isIdle && len(out) < limit; {
		var err error
		state, err = m.step()
		require.NoError(t, err)
		require.NotContains(t, []progress{isStuck, needsPoll}, state)
	}
	return out
}

func TestAMergeKeepsEachNodesOrderWhateverTheClocksSay(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		s, sent := simulate(r, 1+r.IntN(4), 500), gtid.Set{}
		out := s.merge(t, r, sent, r.IntN(100))
		out = append(out, s.merge(t, r, sent, 1000)...) // as another proxy would go on
		require.Len(t, out, len(slices.Concat(s.logs...)), "seed %d", seed)
		place := func(xid string) int {
			return slices.IndexFunc(out, func(o transaction) bool { return o.xid == xid && o.role <= decider })
		}
		for _, log := range s.logs {
			for i, ended := range log {
				for _, begun := range log[i+1:] {
					if ended.role != prepare && begun.role <= prepare && place(begun.xid) >= 0 {
						require.Less(t, place(ended.xid), place(begun.xid), "seed %d", seed)
					}
				}
			}
		}
	}
}

func TestAMergeFollowsClocksThatAgree(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 0))
		out := slices.DeleteFunc(simulate(r, 3, 0).merge(t, r, gtid.Set{}, 1000), func(o transaction) bool {
			return o.role > decider
		})
		assert.True(t, slices.IsSortedFunc(out, func(a, b transaction) int { return a.Committed.Compare(b.Committed) }))
	}
}

func TestATransactionWaitsForTwoPolls(t *testing.T) {
	logged := &transaction{}
	logged.ID = gtid.ID{Origin: origin(0), Number: 1}
	l := &lane{head: logged, read: gtid.Set{}, latest: gtid.Set{}}
	m := merger{lanes: []*lane{l}, sent: gtid.Set{}, emit: func(*transaction, []*transaction) error { return nil }}
	for _, want := range []progress{needsPoll, needsPoll, advanced} {
		state, err := m.step()
		require.NoError(t, err)
		assert.Equal(t, want, state)
		l.confirmed, l.latest = l.latest, gtid.Set{logged.ID.Origin: {{Start: 1, Stop: 2}}}
	}
}
