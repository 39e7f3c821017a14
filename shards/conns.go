package shards

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/shoal-sql/shoal/internal/spill"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/shards/pool"
	"github.com/shoal-sql/shoal/shards/segment"
	"github.com/shoal-sql/shoal/shards/window"
)

// Conns is one client's connections, at most one for each node. The first request to a node borrows its connection,
// which is kept until [Conns.Finish]. Conns is safe for concurrent use, and runs the requests to one node one at a
// time.
type Conns struct {
	cluster  *Cluster
	borrower pool.Borrower
	settings atomic.Pointer[Settings]
	// transaction, readOnly, mayWait, declared and repeats change only between requests.
	transaction Transaction
	readOnly    bool
	mayWait     bool
	declared    window.Kind
	repeats     bool
	windows     *window.Table
	usage       Usage
	ahead       ahead
	// clock is the time of [Conns.StopClock], or empty.
	clock     string
	validator validatorChoice

	// admitting guards admitted, which says that the transaction holds a slot of cluster.transactions.
	admitting sync.Mutex
	admitted  bool

	mu sync.Mutex
	// sessions only grows, so a copy of the slice may be read without the lock.
	sessions []*nodeSession
}

// NewConns returns a set of connections with [ServiceSettings].
func (c *Cluster) NewConns() *Conns {
	conns := &Conns{cluster: c, borrower: pool.Borrower{Overflow: c.overflow}}
	conns.Use(ServiceSettings)
	return conns
}

// FailFast makes requests to a node without a primary fail rather than wait. It must come before the first request.
func (c *Conns) FailFast() *Conns {
	c.borrower.FailFast = true
	return c
}

// Use sets the settings for the requests that follow. A connection that is already pinned keeps its
// CLIENT_FOUND_ROWS, and keeps its database if the settings name none.
func (c *Conns) Use(settings *Settings) {
	c.settings.Store(settings)
}

// Finish ends a statement, closing its streams. The connections that are neither in a transaction nor
// kept go back to their pools. No request may be running.
func (c *Conns) Finish() {
	_ = c.EndAhead() // only a panic leaves anything
	c.readOnly, c.mayWait, c.clock = false, false, ""
	c.validator.node.Store(0)
	for node, n := range c.allSessions() {
		n.mu.Lock()
		n.endRequests()
		c.usage.collect(n, node)
		n.warnings, n.warningCount, n.warned = nil, 0, false
		n.restartClock()
		if !n.joined && n.kept == 0 {
			n.release()
		}
		n.mu.Unlock()
	}
	if c.transaction == nil {
		c.borrower.Release()
	}
}

// Close gives back every connection. A node rolls back what was not committed.
func (c *Conns) Close() {
	c.End()
	for _, n := range c.allSessions() {
		n.kept = 0
	}
	c.Finish()
}

func (c *Conns) allSessions() []*nodeSession {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sessions
}

func (c *Conns) session(to Target) *nodeSession {
	node := to.Node()
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.sessions) <= node {
		c.sessions = append(c.sessions, newNodeSession(len(c.sessions), c.cluster.options.Memory, &c.ahead))
	}
	return c.sessions[node]
}

// acquire returns the session with the target's node, locked and ready for a request.
func (c *Conns) acquire(ctx context.Context, to Target) (*nodeSession, error) {
	return c.acquireIn(ctx, to, segment.Segment{})
}

// acquireIn is like acquire, for a request whose segment is known.
func (c *Conns) acquireIn(ctx context.Context, to Target, s segment.Segment) (*nodeSession, error) {
	n, err := c.ready(ctx, to)
	if err == nil {
		n.usage.Nodes = 1
		c.enterSegment(n, s)
	}
	return n, err
}

// ready is like acquire, but does not count the node as one that the statement has used.
func (c *Conns) ready(ctx context.Context, to Target) (*nodeSession, error) {
	if to == Validator {
		return c.readyValidator(ctx)
	}
	return c.readyOn(ctx, to)
}

func (c *Conns) readyOn(ctx context.Context, to Target) (*nodeSession, error) {
	n := c.session(to)
	n.mu.Lock()
	err := c.connect(ctx, n, to.Node())
	if err == nil {
		err = n.apply(ctx, c.settings.Load(), false)
	}
	if err != nil {
		n.mu.Unlock()
		return nil, err
	}
	c.join(n, to.Node())
	c.setClock(n)
	c.classify(n, to)
	n.standsInFor = c.replacedBy(to)
	return n, nil
}

// connect makes sure that a session has a connection with no unread reply on it.
func (c *Conns) connect(ctx context.Context, n *nodeSession, node int) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if n.streaming != nil {
		n.streaming.bufferRest()
	}
	n.fetchWarnings()
	if n.failure != nil {
		return n.failure
	}
	if err := c.admit(ctx); err != nil {
		return err
	}
	if n.conn != nil {
		return n.confirmPrimary(ctx)
	}
	m, asUser, err := c.cluster.member(node)
	if err != nil {
		return err
	}
	n.address, n.proxyEpoch, n.asUser, n.home = m.Address, m.epoch, asUser, c.cluster.options.home.Load()
	err = n.pin(ctx, m, c.settings.Load(), &c.borrower)
	if lost, ok := errors.AsType[lostConnection](err); ok {
		return lost.error // the caller's request has not been sent
	}
	return err
}

// Dialect returns the dialect of the nodes.
func (c *Conns) Dialect() dialect.Dialect { return c.cluster.Dialect() }

// NewQueue returns a queue for a statement's rows, which counts towards the proxy's memory limit.
func (c *Conns) NewQueue(limit int) *spill.Queue {
	return spill.NewQueue(limit, c.cluster.options.Memory)
}
