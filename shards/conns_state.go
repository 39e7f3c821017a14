package shards

import "context"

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

// Pin takes a connection to the node now rather than at the first request.
func (c *Conns) Pin(ctx context.Context, to Target) error {
	n := c.session(to)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conn != nil {
		return nil
	}
	return c.connect(ctx, n, to.Node())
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
