package shards

// Usage is what a statement has asked of the nodes.
type Usage struct {
	// Nodes counts those that got a request, and Rows the rows that they sent.
	Nodes int
	Rows  uint64
}

// collect moves a link's share into u.
func (u *Usage) collect(l *link) {
	u.Nodes, u.Rows = u.Nodes+l.usage.Nodes, u.Rows+l.usage.Rows
	l.usage = Usage{}
}

// TakeUsage returns the usage up to the latest [Conns.Finish], and starts counting anew.
func (c *Conns) TakeUsage() Usage {
	usage := c.usage
	c.usage = Usage{}
	return usage
}
