package wire

// Rewinder is a [Sink] that can take back what it has not sent yet.
type Rewinder interface {
	Mark() Mark
	Rewind(to Mark) bool
}

// Mark is a place in what has been written to a client.
type Mark struct {
	sends, queued int
	sequence      byte
}

// Mark returns the end of what has been written.
func (c *Client) Mark() Mark { return Mark{c.sends, len(c.out), c.sequence} }

// Rewind takes back the packets after a mark. It reports false if some have been sent, or may have gone to a cursor.
func (c *Client) Rewind(to Mark) bool {
	if c.sends != to.sends || c.Cursor != nil {
		return false
	}
	c.out, c.sequence = c.out[:to.queued], to.sequence
	return true
}
