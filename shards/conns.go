package shards

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards/pool"
)

// home is the index of the home node.
const home = 0

// Conns is one client's connections: at most one for each node, pinned by the first request to that
// node and kept until [Conns.Finish]. It is safe for concurrent use; requests to one node take turns.
type Conns struct {
	cluster  *Cluster
	borrower pool.Borrower
	settings atomic.Pointer[Settings]
	// transaction and onlyReads change only between requests.
	transaction Transaction
	onlyReads   bool
	usage       Usage

	// admitting guards admitted, which says that the transaction has its place in cluster.transactions.
	admitting sync.Mutex
	admitted  bool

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
func (c *Conns) Use(settings *Settings) {
	if c.cluster.parent != nil {
		settings = settings.WithVariables(map[string]string{"max_error_count": ""}) // setting it takes a privilege
	}
	c.settings.Store(settings)
}

// Pin takes a connection to the node now rather than at the first request.
func (c *Conns) Pin(ctx context.Context, node int) error {
	l := c.link(node)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil {
		return nil
	}
	return c.connect(ctx, l, node)
}

// Keep makes the node's connection stay with the client between statements, with whatever state is on
// it, until it has been called as often with false.
func (c *Conns) Keep(node int, keep bool) {
	l := c.link(node)
	l.mu.Lock()
	defer l.mu.Unlock()
	if keep {
		l.kept++
	} else if l.kept > 0 {
		l.kept--
	}
}

// Finish ends a statement, closing its streams. The connections that are neither in a transaction nor
// kept go back to their pools. No request may be running.
func (c *Conns) Finish() {
	c.onlyReads = false
	for _, l := range c.allLinks() {
		l.mu.Lock()
		l.endRequests()
		c.usage.collect(l)
		l.warnings, l.warningCount, l.warned = nil, 0, false
		if !l.joined && l.kept == 0 {
			l.release()
		}
		l.mu.Unlock()
	}
	if c.transaction == nil {
		c.borrower.Settle()
	}
}

// Close gives back every connection. A node rolls back what was not committed.
func (c *Conns) Close() {
	c.End()
	for _, l := range c.allLinks() {
		l.kept = 0
	}
	c.Finish()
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

func (c *Conns) link(node int) *link {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.links) <= node {
		c.links = append(c.links, newLink())
	}
	return c.links[node]
}

// acquire returns the node's link, locked and ready for a request.
func (c *Conns) acquire(ctx context.Context, node int) (*link, error) {
	l := c.link(node)
	l.mu.Lock()
	err := c.connect(ctx, l, node)
	if err == nil {
		err = l.apply(ctx, c.settings.Load(), false)
	}
	if err != nil {
		l.mu.Unlock()
		return nil, err
	}
	c.join(l, node)
	l.usage.Nodes = 1
	return l, nil
}

// connect sees to it that a link has a connection on which nothing is left to read.
func (c *Conns) connect(ctx context.Context, l *link, node int) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if l.reading != nil {
		l.reading.setAside()
	}
	l.fetchWarnings()
	if l.failure != nil {
		return l.failure
	}
	if err := c.admit(ctx); err != nil || l.conn != nil {
		return err
	}
	m, asGuest, err := c.cluster.member(node)
	if err != nil {
		return err
	}
	l.proxyEpoch, l.asGuest = m.epoch, asGuest
	return l.pin(ctx, m.pool, c.settings.Load(), &c.borrower)
}
