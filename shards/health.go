package shards

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/shards/pool"
)

// DefaultNodeTimeout is how long a node may be silent before its statements fail.
const DefaultNodeTimeout = 5 * time.Second

// healthByAddress is shared by a cluster and all clusters that are derived from it.
type healthByAddress struct{ byAddress sync.Map }

func (hs *healthByAddress) of(address string) *pool.Health {
	h, _ := hs.byAddress.LoadOrStore(address, pool.NewHealth())
	return h.(*pool.Health)
}

// NodeState is how one node looks from this proxy.
type NodeState struct {
	Address string
	pool.Status
	// Open counts all of the proxy's connections to the node, and InUse those that clients have now.
	Open, InUse int
	// Capacity is how many the clients may have.
	Capacity int
}

// States returns the state of each node, in the order of their indexes.
func (c *Cluster) States() []NodeState {
	var states []NodeState
	for _, m := range *c.members.Load() {
		health := m.pool.Health()
		capacity := m.pool.Capacity(pool.Quick)
		states = append(states, NodeState{m.Address, health.Status(), health.Connections(), m.pool.InUse(), capacity})
	}
	return states
}

// Watch pings the cluster's nodes until ctx is done, so that one which is silent for the timeout fails
// its statements rather than hold them. It also keeps the pools fitted to the nodes.
func (c *Cluster) Watch(ctx context.Context, timeout time.Duration) {
	go c.maintainPools(ctx)
	watched := map[Node]context.CancelFunc{}
	for {
		members := *c.members.Load()
		for node, stop := range watched {
			if !slices.ContainsFunc(members, func(m member) bool { return m.Node == node }) {
				stop()
				delete(watched, node)
				// Without a watcher, a status of "down" would never be cleared if the node were added again.
				if !slices.ContainsFunc(members, func(m member) bool { return m.Address == node.Address }) {
					c.options.health.byAddress.Delete(node.Address)
				}
			}
		}
		for _, m := range members {
			if watched[m.Node] == nil {
				watched[m.Node] = m.watch(ctx, timeout)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(250 * time.Millisecond):
		}
	}
}

func (c *Cluster) maintainPools(ctx context.Context) {
	_ = poll.Until(ctx, poll.Every(time.Second), func() (bool, error) { // it ends only with ctx
		for _, m := range *c.members.Load() {
			m.pool.Maintain()
		}
		return false, nil
	})
}

func (m member) watch(ctx context.Context, timeout time.Duration) context.CancelFunc {
	ctx, stop := context.WithCancel(ctx)
	go m.pool.Health().Watch(ctx, m.pool.Config(), timeout, func(status pool.Status) {
		if status.Failure != nil {
			slog.Error("a node is down", "node", m.Address, "error", status.Failure)
		} else {
			slog.Info("a node is back", "node", m.Address)
		}
	})
	return stop
}

// Server returns the kind of server that a node is.
func (c *Conns) Server(ctx context.Context, to Target) (dialect.Server, error) {
	n, err := c.acquire(ctx, to)
	if err != nil {
		return dialect.Server{}, err
	}
	defer n.mu.Unlock()
	return n.conn.Server, nil
}
