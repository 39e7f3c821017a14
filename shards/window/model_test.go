package window

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

const modelNodes = 3

// model is a cluster whose nodes are lists of commit numbers, and whose links delay, repeat and reorder states.
type model struct {
	tables []*Table
	next   atomic.Int64

	mu    sync.Mutex
	nodes [modelNodes][]int64
	ops   []*modelOp
	clock int
}

// modelOp is a commit, or a read with the length that it saw of each node's list.
type modelOp struct {
	commit     int64
	saw        map[int]int
	start, end int
}

func newModel(ctx context.Context, proxies int, seed uint64) *model {
	m := new(model)
	var epochs []uint64
	for i := range proxies {
		m.tables, epochs = append(m.tables, NewTable()), append(epochs, uint64(i+1))
	}
	for i, table := range m.tables {
		table.Join(epochs[i], 0, epochs)
		go m.broadcast(ctx, table, rand.New(rand.NewPCG(seed, epochs[i])))
	}
	return m
}

func (m *model) broadcast(ctx context.Context, from *Table, random *rand.Rand) {
	for ctx.Err() == nil {
		select {
		case <-from.Announcements():
		case <-time.After(time.Millisecond):
		}
		state := from.State()
		for _, to := range m.tables {
			for range random.IntN(3) {
				time.AfterFunc(time.Duration(random.IntN(200))*time.Microsecond, func() { to.Receive(state) })
			}
		}
	}
}

func (m *model) tick() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clock++
	return m.clock
}

// run does one random read or commit, with pauses in which others overtake it. Some requests are slow.
func (m *model) run(ctx context.Context, table *Table, random *rand.Rand) error {
	kind, nodes := Kind(1+random.IntN(2)), random.Perm(modelNodes)[:1+random.IntN(2)*random.IntN(modelNodes)]
	op := &modelOp{saw: map[int]int{}, start: m.tick()}
	if kind == Commit {
		op.commit = m.next.Add(1)
	}
	var request Request
	if len(nodes) == 1 {
		if err := table.Enter(ctx, &request, kind, nodes[0]); err != nil {
			return err
		}
		if random.IntN(12) == 0 {
			time.Sleep(2*agePeriod + time.Duration(random.IntN(3000))*time.Microsecond)
		}
		m.apply(op, nodes, random)
		table.Leave(&request)
	} else {
		w, err := table.Open(ctx, Spec{Kind: kind, Nodes: nodes})
		if err != nil {
			return err
		}
		m.apply(op, nodes, random)
		w.Close()
	}
	op.end = m.tick()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ops = append(m.ops, op)
	return nil
}

func (m *model) apply(op *modelOp, nodes []int, random *rand.Rand) {
	for _, node := range nodes {
		runtime.Gosched()
		time.Sleep(time.Duration(random.IntN(2)*random.IntN(800)) * time.Microsecond)
		m.mu.Lock()
		if op.commit != 0 {
			m.nodes[node] = append(m.nodes[node], op.commit)
		} else {
			op.saw[node] = len(m.nodes[node])
		}
		m.mu.Unlock()
	}
}

// mustPrecede reports whether one operation must come before another in a single order of all of them.
func (m *model) mustPrecede(a, b *modelOp, position [modelNodes]map[int64]int) bool {
	for node := range modelNodes {
		if at, wrote := position[node][a.commit]; wrote {
			if saw, read := b.saw[node]; read && at < saw {
				return true
			}
		}
		if at, wrote := position[node][b.commit]; wrote {
			if saw, read := a.saw[node]; read && at >= saw {
				return true
			}
		}
	}
	return a.end < b.start
}

// isLinearizable sorts the operations topologically.
func (m *model) isLinearizable() bool {
	var position [modelNodes]map[int64]int
	for node, commits := range m.nodes {
		position[node] = map[int64]int{}
		for at, commit := range commits {
			position[node][commit] = at
		}
	}
	left := slices.Clone(m.ops)
	slices.SortFunc(left, func(a, b *modelOp) int { return a.start - b.start })
	for len(left) > 0 {
		first := slices.IndexFunc(left, func(b *modelOp) bool {
			return !slices.ContainsFunc(left, func(a *modelOp) bool { return m.mustPrecede(a, b, position) })
		})
		if first < 0 {
			return false
		}
		left = slices.Delete(left, first, first+1)
	}
	return true
}

func TestAllWorkAppearsInOneOrder(t *testing.T) {
	for proxies := 1; proxies <= 3; proxies++ {
		m := newModel(t.Context(), proxies, 7)
		var clients errgroup.Group
		for i := range 12 {
			random := rand.New(rand.NewPCG(uint64(proxies), uint64(i)))
			clients.Go(func() (err error) {
				for n := 0; n < 80 && err == nil; n++ {
					err = m.run(t.Context(), m.tables[i%proxies], random)
				}
				return err
			})
		}
		require.NoError(t, clients.Wait())
		require.True(t, m.isLinearizable(), "%d proxies", proxies)
	}
}

func TestTheModelFindsALongFork(t *testing.T) {
	m := &model{nodes: [modelNodes][]int64{{1}, {2}}, ops: []*modelOp{
		{commit: 1, end: 9}, {commit: 2, end: 9}, {saw: map[int]int{0: 1, 1: 0}, end: 9},
	}}
	require.True(t, m.isLinearizable())
	m.ops = append(m.ops, &modelOp{saw: map[int]int{0: 0, 1: 1}, end: 9})
	require.False(t, m.isLinearizable())
}
