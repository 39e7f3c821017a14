package shards

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards/dialect"
)

// Batch is some short statements that control a transaction, and were pipelined to a node. Each runs even if an earlier
// one fails. The batch holds the node's connection until [Batch.Wait] or [Batch.WaitToEnd].
type Batch struct {
	ctx     context.Context
	session *nodeSession // nil if nothing could be sent
	count   int
	err     error
}

// Send sends statements without waiting for replies, so that one goroutine can keep many nodes busy.
// They run under whatever settings a connection that is already pinned has, and must leave no state on it.
func (c *Conns) Send(ctx context.Context, to Target, statements ...string) Batch {
	_ = c.Settle() // whoever sent those statements ahead learns of their failure
	n := c.session(to)
	n.mu.Lock()
	if err := c.connect(ctx, n, to.Node()); err != nil {
		n.mu.Unlock()
		return Batch{err: err}
	}
	c.join(n, to.Node())
	n.queuePrelude()
	n.conn.SendAll(statements)()
	return Batch{ctx: ctx, session: n, count: len(statements)}
}

// Wait waits for all replies. It returns the first error, or the loss of the connection.
func (b Batch) Wait() error {
	_, err := b.wait(b.count, false)
	return err
}

// WaitToEnd is for statements that end the transaction on their node. It reports whether the last one that it waited
// for succeeded. It does not wait for a given number of final statements: if one of those fails, the connection's next
// request does.
func (b Batch) WaitToEnd(unawaited int) (ended bool, err error) {
	return b.wait(b.count-unawaited, true)
}

func (b Batch) wait(awaited int, ends bool) (succeeded bool, first error) {
	n := b.session
	if n == nil {
		return false, b.err
	}
	defer n.mu.Unlock()
	err := n.awaitPrelude()
	n.interrupter.watch(b.ctx, n.pool, n.conn)
	for i := 0; i < awaited && !isFatal(err); i++ {
		first = cmp.Or(first, err)
		err = n.readPipelined(new(Result))
	}
	if err == nil && n.conn.Broken() {
		err = errors.New("the connection has failed")
	}
	// A node reports the start and end of a transaction as a change, though neither leaves anything behind.
	n.conn.Last.Status &^= mysql.SERVER_SESSION_STATE_CHANGED
	n.conn.Forget(b.count - awaited)
	if ends && err == nil {
		n.conn.Last.Status = mysql.SERVER_STATUS_AUTOCOMMIT
	}
	n.conn.Last.AffectedRows = 0 // a decision row is not a change of the client's
	if refusal, ok := errors.AsType[*sqlerr.Error](first); ok && mayMeanDemotion(refusal) {
		first = n.explainDemotion(refusal)
	}
	_, err = n.endStatement(b.ctx, err)
	if first == nil || IsLost(err) {
		first = err
	}
	return err == nil, first
}

// EndSoon is for statements that end a branch which holds only a view. They go out with the connection's next request,
// which saves the node a wake-up, or after a few milliseconds if there is none. If one fails, so does that request.
func (c *Conns) EndSoon(to Target, statements ...string) {
	_ = c.Settle() // whoever sent those statements ahead learns of their failure
	n := c.session(to)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.fetchWarnings()
	switch {
	case n.conn == nil:
	case n.conn.Broken() || n.streaming != nil:
		_ = n.discardConn(context.Background(), errors.New("its connection was given up"), false)
	default:
		for _, sql := range append(n.prelude, statements...) {
			_ = n.conn.Queue(mysql.COM_QUERY, []byte(sql)) // a failure to write shows at the next read
			n.conn.Forget(1)
		}
		n.prelude, n.conn.Last.Status = n.prelude[:0], mysql.SERVER_STATUS_AUTOCOMMIT
	}
}

// readPipelined reads the reply to the oldest statement that has none yet.
func (n *nodeSession) readPipelined(into *Result) error {
	n.conn.Resume()
	count, err := n.conn.ReadReply()
	if err != nil {
		return err
	}
	return n.readResult(into, count)
}

// isFatal reports whether an error leaves a connection unusable.
func isFatal(err error) bool {
	nodeErr, answered := errors.AsType[*sqlerr.Error](err)
	return err != nil && (!answered || dialect.EndsConnection(nodeErr))
}
