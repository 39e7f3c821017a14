package shards

import "slices"

// Usage is what a statement has asked of the nodes.
type Usage struct {
	// Nodes counts those that got a request, and Rows the rows that they sent.
	Nodes int
	Rows  uint64
	// Trails has the requests to each connection. It is valid until the next statement.
	Trails []Trail
	// Untraced says that there were too many connections for Trails.
	Untraced bool

	counted []*nodeSession
	// elsewhere is the most nodes that the statement has reached on other connections.
	elsewhere int
}

// collect adds a link's share. A statement may finish with its connections more than once.
func (u *Usage) collect(n *nodeSession, node int) {
	for _, trail := range n.earlierTrails {
		trail.node = node
		u.addTrails(trail)
	}
	n.earlierTrails = n.earlierTrails[:0]
	if n.trail.count > 0 {
		n.trail.node, n.trail.sent = node, n.usage.Rows
		u.addTrails(n.trail)
		n.trail.count = 0
	}
	if n.usage.Nodes > 0 && !slices.Contains(u.counted, n) {
		u.Nodes, u.counted = u.Nodes+1, append(u.counted, n)
	}
	u.Rows += n.usage.Rows
	n.usage.Nodes, n.usage.Rows = 0, 0
}

func (u *Usage) addTrails(trails ...Trail) {
	const maxTrails = 256
	u.Untraced = u.Untraced || len(u.Trails)+len(trails) > maxTrails
	if !u.Untraced {
		u.Trails = append(u.Trails, trails...)
	}
}

// TakeUsage returns the usage up to the latest [Conns.Finish], and starts counting anew.
func (c *Conns) TakeUsage() Usage {
	usage := Usage{Nodes: max(c.usage.Nodes, c.usage.elsewhere), Rows: c.usage.Rows}
	usage.Trails, usage.Untraced = c.usage.Trails, c.usage.Untraced
	c.usage = Usage{Trails: c.usage.Trails[:0], counted: c.usage.counted[:0]}
	return usage
}

// AddUsage counts what the statement has done on other connections.
func (c *Conns) AddUsage(other Usage) {
	c.usage.Rows += other.Rows
	c.usage.Untraced = c.usage.Untraced || other.Untraced
	c.usage.addTrails(other.Trails...)
	c.usage.elsewhere = max(c.usage.elsewhere, other.Nodes)
}
