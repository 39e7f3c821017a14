package wire

// Mark is a place in what has been written to a connection.
type Mark struct {
	sends, queued int
	sequence      byte
}

// Mark returns the end of what has been written.
func (c *Conn) Mark() Mark { return Mark{c.sends, len(c.out), c.sequence} }

// Rewind takes back the packets after a mark. It reports false if something has been sent since then.
func (c *Conn) Rewind(to Mark) bool {
	if c.sends != to.sends {
		return false
	}
	c.out, c.sequence = c.out[:to.queued], to.sequence
	return true
}
