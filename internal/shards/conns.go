package shards

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/shoal-sql/shoal/internal/shards/pool"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// home is the index of the home node.
const home = 0

// Conns is one client's connections: at most one for each node, pinned by the first request to that
// node and kept until [Conns.Finish]. It is safe for concurrent use; requests to one node take turns.
type Conns struct {
	cluster  *Cluster
	borrower pool.Borrower
	settings atomic.Pointer[Settings]
	// join is set while a transaction is open.
	join atomic.Pointer[func(node int) string]

	mu sync.Mutex
	// links only grows, so a copy of the slice may be walked without the lock.
	links []*link
}

// NewConns returns a set of connections with [ServiceSettings].
func (c *Cluster) NewConns() *Conns {
	conns := &Conns{cluster: c, borrower: pool.Borrower{Overdraft: c.overdraft}}
	conns.Use(ServiceSettings)
	return conns
}

// Use sets the settings for the requests that follow. A connection that is already pinned keeps its
// CLIENT_FOUND_ROWS, and keeps its database if the settings name none.
func (c *Conns) Use(settings *Settings) { c.settings.Store(settings) }

// Begin opens a transaction, which lasts across statements until [Conns.End]. Each connection that
// is pinned from now on first runs the statement that join returns for its node.
func (c *Conns) Begin(join func(node int) string) { c.join.Store(&join) }

// Pin takes a connection to the node now rather than at the first request.
func (c *Conns) Pin(ctx context.Context, node int) error {
	l, err := c.acquire(ctx, node)
	if err == nil {
		l.mu.Unlock()
	}
	return err
}

// End closes the transaction and finishes the statement. A node on which the transaction was not
// committed rolls it back.
func (c *Conns) End() {
	c.join.Store(nil)
	c.Finish()
}

// Finish ends a statement, closing its streams. Outside a transaction the connections go back to
// their pools. No request may be running.
func (c *Conns) Finish() {
	keep := c.join.Load() != nil
	for _, l := range c.allLinks() {
		l.mu.Lock()
		l.endRequests()
		l.warnings, l.warningCount, l.warned = nil, 0, false
		if !keep {
			l.release()
		}
		l.mu.Unlock()
	}
	if !keep {
		c.borrower.Settle()
	}
}

// Warnings takes the warnings that the nodes have raised in this statement, in the order of the nodes.
func (c *Conns) Warnings() []sqlerr.Warning {
	warnings, _ := c.CountedWarnings()
	return warnings
}

// CountedWarnings is like [Conns.Warnings], and also says how many were raised: a node lists no more
// than max_error_count of them.
func (c *Conns) CountedWarnings() (warnings []sqlerr.Warning, raised int) {
	for _, l := range c.allLinks() {
		l.mu.Lock()
		l.fetchWarnings()
		warnings, raised = append(warnings, l.warnings...), raised+l.warningCount
		l.warnings, l.warningCount = nil, 0
		l.mu.Unlock()
	}
	return warnings, raised
}

func (c *Conns) allLinks() []*link {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.links
}

// acquire returns the node's link, locked and ready for a request.
func (c *Conns) acquire(ctx context.Context, node int) (*link, error) {
	members := *c.cluster.members.Load()
	if node < 0 || node >= len(members) {
		return nil, fmt.Errorf("the cluster has no node %d", node)
	}
	c.mu.Lock()
	for len(c.links) <= node {
		c.links = append(c.links, newLink())
	}
	l := c.links[node]
	c.mu.Unlock()

	l.mu.Lock()
	if err := c.prepare(ctx, l, node, members[node].pool); err != nil {
		l.mu.Unlock()
		return nil, err
	}
	return l, nil
}

func (c *Conns) prepare(ctx context.Context, l *link, node int, from *pool.Pool) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if l.reading != nil {
		l.reading.setAside()
	}
	l.fetchWarnings()
	settings := c.settings.Load()
	switch {
	case l.failure != nil:
		return l.failure
	case l.conn != nil:
		return l.apply(ctx, settings, false)
	}
	if err := l.pin(ctx, from, settings, &c.borrower); err != nil {
		return err
	}
	if join := c.join.Load(); join != nil {
		if _, err := l.fetch(ctx, (*join)(node)); err != nil {
			l.failure = err
			return err
		}
	}
	return nil
}
