package shards

import (
	"context"
	"time"

	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/shards/pool"
	"github.com/shoal-sql/shoal/shards/replicaset"
)

// NodeState is how one node looks from this proxy.
type NodeState struct {
	Address string
	*replicaset.Status
	// Open counts all of the proxy's connections to the node, and InUse those that clients have now.
	Open, InUse int
	// Capacity is how many the clients may have.
	Capacity int
}

// States returns the state of each node, in the order of their indexes.
func (c *Cluster) States() []NodeState {
	var states []NodeState
	for _, m := range *c.members.Load() {
		open, capacity := m.set.Endpoint().Connections(), m.pool.Capacity(pool.Quick)
		states = append(states, NodeState{m.Address, m.set.Status(), open, m.pool.InUse(), capacity})
	}
	return states
}

// HasReplicaSets reports whether any node can fail over.
func (c *Cluster) HasReplicaSets() bool { return c.hasReplicaSets.Load() }

// IsDown reports whether a request to a node would have to wait for a failover, or fail without being tried.
func (c *Cluster) IsDown(node int) bool {
	m, _, err := c.member(node)
	return err != nil || m.set.Endpoint().Err() != nil
}

// AwaitFailovers waits for the nodes that are changing their primaries. It reports whether any has been given up and
// replaced since a time.
func (c *Cluster) AwaitFailovers(ctx context.Context, since time.Time) (replaced bool) {
	for _, m := range *c.members.Load() {
		if e, err := m.set.Await(ctx, false); err == nil && e.IsLeased() && e.Opened.After(since) {
			replaced = true
		}
	}
	return replaced
}

// Maintain keeps the pools fitted to the nodes until ctx is done.
func (c *Cluster) Maintain(ctx context.Context) {
	_ = poll.Until(ctx, poll.Every(time.Second), func() (bool, error) { // it ends only with ctx
		for _, m := range *c.members.Load() {
			m.pool.Maintain()
			m.replicas.maintain(false)
		}
		return false, nil
	})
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
