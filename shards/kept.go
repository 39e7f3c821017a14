package shards

// Soil says that the connection to a node has state which the node has not reported, such as a named
// lock. It is reset before it is pooled.
func (c *Conns) Soil(node int) {
	l := c.link(node)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dirty = l.conn != nil
}

// Lost reports whether the connection to a node has failed, and with it all that was kept on it.
func (c *Conns) Lost(node int) bool {
	l := c.link(node)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure != nil
}

// ID returns the id by which a node knows the connection to it, or 0 if there is none.
func (c *Conns) ID(node int) uint32 {
	l := c.link(node)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil {
		return 0
	}
	return l.conn.ID()
}
