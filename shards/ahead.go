package shards

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards/pool"
)

// A query may depend on statements that usually succeed, such as those that open its snapshot. They can be sent ahead,
// and the query right behind them, so that both take one trip.
//
// Invariant: no reply to a later request is used, from any node, until all that was sent ahead has been answered and
// has passed its checks.

// ErrAheadFailed is what requests get after a statement that was sent ahead has failed. Their caller must start again.
var ErrAheadFailed = sqlerr.New(mysql.ER_QUERY_INTERRUPTED, "A statement that the query depends on has failed")

// ahead is what one client has sent ahead.
type ahead struct {
	// pending says that there are unread replies, or that they have failed. Only then is the lock needed. It keeps a
	// request from being written while its connection is read.
	pending atomic.Bool
	mu      sync.Mutex
	sent    []sentAhead
	checks  []func() bool
	failed  bool
}

// sentAhead is the statements that one node was sent together. accept may be nil, and gets the result of the last.
type sentAhead struct {
	conn   *pool.Conn
	count  int
	accept func(*Result) bool
}

// SendAhead sends queries, and any prelude that they need, without waiting for the replies. Until [Conns.EndAhead],
// the client's requests must change nothing.
func (c *Conns) SendAhead(ctx context.Context, to Target, accept func(*Result) bool, queries ...string) error {
	n, err := c.ready(ctx, to)
	if err != nil {
		return err
	}
	defer n.mu.Unlock()
	if err := n.awaitTurn(ctx); err != nil {
		return err
	}
	a := &c.ahead
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sent = append(a.sent, sentAhead{n.conn, len(n.prelude) + len(queries), accept})
	a.pending.Store(true)
	n.queuePrelude()
	n.prelude = n.prelude[:0]
	n.conn.SendAll(queries)()
	return nil
}

// CheckAhead adds a check that runs once the replies have been read, even if one has failed.
func (c *Conns) CheckAhead(check func() (passed bool)) {
	c.ahead.checks = append(c.ahead.checks, check)
	c.ahead.pending.Store(true)
}

// Settle waits for what was sent ahead, and returns nil or [ErrAheadFailed]. Any goroutine may call it.
func (c *Conns) Settle() error { return c.ahead.settle() }

// EndAhead is like [Conns.Settle], and then lets requests succeed again. No request may be running.
func (c *Conns) EndAhead() error {
	err := c.Settle()
	if err != nil {
		c.CloseStreams()
		c.ahead.failed = false
		c.ahead.pending.Store(false)
	}
	return err
}

func (a *ahead) settle() error {
	if !a.pending.Load() {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.settleLocked()
}

func (a *ahead) settleLocked() error {
	deadline := time.Now().Add(serviceTimeout)
	for _, s := range a.sent {
		a.failed = !s.succeeds(deadline) || a.failed
	}
	for _, check := range a.checks {
		a.failed = !check() || a.failed
	}
	a.sent, a.checks = slices.Delete(a.sent, 0, len(a.sent)), slices.Delete(a.checks, 0, len(a.checks))
	a.pending.Store(a.failed)
	if a.failed {
		return ErrAheadFailed
	}
	return nil
}

// succeeds reads the replies. A connection that fails stays broken, so its next request finds that out.
func (s sentAhead) succeeds(deadline time.Time) bool {
	s.conn.SetDeadline(deadline)
	defer s.conn.SetDeadline(time.Time{})
	reader := nodeSession{conn: s.conn}
	var last Result
	var failure error
	for i := 0; i < s.count && !s.conn.Broken(); i++ {
		last = Result{}
		failure = cmp.Or(failure, reader.readPipelined(&last))
	}
	return failure == nil && !s.conn.Broken() && (s.accept == nil || s.accept(&last))
}

// writeBehind sends a request and its prelude behind statements that have yet to be answered. It reports false if
// there are none, or if it had to wait for them.
func (n *nodeSession) writeBehind(command byte, argument []byte) (sent bool, err error) {
	a := n.ahead
	if !a.pending.Load() {
		return false, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.failed || command == mysql.COM_STMT_PREPARE || len(argument) > wire.MaxPipelined {
		return false, a.settleLocked()
	}
	n.queuePrelude()
	_ = n.conn.Send(command, argument) // the first read reports it
	return true, nil
}

// skipReply discards the reply to a query that is no longer wanted. It returns only errors that end the connection.
func (n *nodeSession) skipReply() error {
	n.interrupter.expire()
	count, err := n.conn.ReadReply()
	const columnsAndRows = 2
	for list := 0; count > 0 && list < columnsAndRows && err == nil; list++ {
		err = n.conn.SkipList()
	}
	if isFatal(err) {
		return err
	}
	return nil
}
