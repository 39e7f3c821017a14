package shards

import (
	"context"
	"crypto/tls"
)

// TLS returns what a connection of one's own to a node must use, or nil for one in the clear.
func (c *Conns) TLS(ctx context.Context, to Target) (*tls.Config, error) {
	n, err := c.acquire(ctx, to)
	if err != nil {
		return nil, err
	}
	defer n.mu.Unlock()
	return n.conn.TLS, nil
}
