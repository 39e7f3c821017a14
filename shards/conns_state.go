package shards

import (
	"context"
	"slices"
)

// MarkDirty says that a connection has state which its node has not reported, such as a named lock. The connection is
// reset before it returns to the pool.
func (c *Conns) MarkDirty(to Target) {
	n := c.session(to)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dirty = n.conn != nil
}

// Lost reports whether the connection to a node has failed, which loses all state on it.
func (c *Conns) Lost(to Target) bool {
	n := c.session(to)
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.failure != nil
}

// ConnectionID returns the id by which a node knows the connection, or 0 if there is none.
func (c *Conns) ConnectionID(to Target) uint32 {
	n := c.session(to)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conn == nil {
		return 0
	}
	return n.conn.ID()
}

// ConnectionIDs returns [Conns.ConnectionID] for each node that has been used. It does not wait for a running request,
// and any goroutine may call it.
func (c *Conns) ConnectionIDs() (ids []uint32) {
	for _, n := range c.allSessions() {
		ids = append(ids, n.connID.Load())
	}
	return ids
}

// Pin takes a connection to the node now rather than at the first request.
func (c *Conns) Pin(ctx context.Context, to Target) error {
	n := c.session(to)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conn != nil {
		return nil
	}
	defer c.flushIfMayWait(n)
	return c.connect(ctx, n, to.Node())
}

// flushIfMayWait sends what [Conns.EndSoon] has left on a connection, if that may now lie unused for long.
func (c *Conns) flushIfMayWait(n *nodeSession) {
	if c.mayWait && n.conn != nil {
		_ = n.conn.Flush() // the next read reports a failure
	}
}

// PinAll is [Conns.Pin] for the data of several nodes, and gives the connections their settings. Those that need a trip
// for that take it at the same time. It returns the failures by node, or nil.
func (c *Conns) PinAll(ctx context.Context, nodes []int) (failures map[int]error) {
	var slow []int
	for _, node := range nodes {
		if !c.isAtHand(node) {
			slow = append(slow, node)
		} else if err := c.pinWithSettings(ctx, node); err != nil {
			failures = withFailure(failures, node, err)
		}
	}
	if slow == nil {
		return failures
	}
	outcomes := make([]error, slices.Max(slow)+1)
	_ = Each(slow, func(node int) error {
		outcomes[node] = c.pinWithSettings(ctx, node)
		return nil
	})
	for node, err := range outcomes {
		if err != nil {
			failures = withFailure(failures, node, err)
		}
	}
	return failures
}

func withFailure(failures map[int]error, node int, err error) map[int]error {
	if failures == nil {
		failures = map[int]error{}
	}
	failures[node] = err
	return failures
}

// isAtHand reports whether a connection with the settings can be had without a trip.
func (c *Conns) isAtHand(node int) bool {
	want, n := &c.settings.Load().profile, c.session(On(node))
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conn != nil {
		return n.conn.Profile.Assignments == want.Assignments
	}
	m, _, err := c.cluster.member(node)
	return err == nil && m.pool.HasIdle(want)
}

func (c *Conns) pinWithSettings(ctx context.Context, node int) error {
	n := c.session(On(node))
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := c.connect(ctx, n, node); err != nil {
		return err
	}
	c.flushIfMayWait(n)
	return n.apply(ctx, c.settings.Load(), false)
}

// Keep keeps a connection and its state with the client between statements. Calls nest: each one with keep set lasts
// until a matching one without it.
func (c *Conns) Keep(to Target, keep bool) {
	n := c.session(to)
	n.mu.Lock()
	defer n.mu.Unlock()
	if keep {
		n.kept++
	} else if n.kept > 0 {
		n.kept--
	}
}
