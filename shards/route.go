package shards

import (
	"context"
	"crypto/tls"
)

// Route returns the address of the server that a connection leads to, and the encryption that a connection of one's own
// to it must use. That is nil for one in the clear.
func (c *Conns) Route(ctx context.Context, to Target) (address string, config *tls.Config, err error) {
	n, err := c.acquire(ctx, to)
	if err != nil {
		return "", nil, err
	}
	defer n.mu.Unlock()
	return n.conn.Endpoint.Address, n.conn.TLS, nil
}
