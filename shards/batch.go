package shards

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards/dialect"
)

// Batch is some short statements that were pipelined to a node. Each runs even if an earlier one fails. The batch holds
// the node's connection until [Batch.Wait].
type Batch struct {
	ctx     context.Context
	session *nodeSession // nil once all is read
	// started says that the replies to the prelude have been read.
	started bool
	unread  int
	last    Result
	err     error
}

// Send sends statements without waiting for replies, so that one goroutine can keep many nodes busy.
// They run under whatever settings a connection that is already pinned has, and must leave no state on it.
func (c *Conns) Send(ctx context.Context, to Target, statements ...string) *Batch {
	n := c.session(to)
	n.mu.Lock()
	if err := c.connect(ctx, n, to.Node()); err != nil {
		n.mu.Unlock()
		return &Batch{err: err}
	}
	c.join(n, to.Node())
	n.queuePrelude()
	for _, sql := range statements {
		_ = n.conn.Queue(mysql.COM_QUERY, []byte(sql)) // the flush reports it
	}
	_ = n.conn.Flush() // the first read reports it
	return &Batch{ctx: ctx, session: n, unread: len(statements)}
}

// next reads the next reply, or those of the prelude.
func (b *Batch) next() {
	n := b.session
	if !b.started {
		b.started = true
		err := n.awaitPrelude()
		n.interrupter.watch(b.ctx, n.pool, n.conn)
		if err != nil || b.unread == 0 {
			b.end(err)
		}
		return
	}
	b.unread, b.last = b.unread-1, Result{}
	n.conn.NextReply()
	count, err := n.conn.ReadReply()
	if err == nil {
		err = n.readResult(&b.last, count)
	}
	nodeErr, answered := errors.AsType[*sqlerr.Error](err)
	if b.unread == 0 || err != nil && (!answered || dialect.EndsConnection(nodeErr)) {
		b.end(err)
	} else {
		b.err = cmp.Or(b.err, err)
	}
}

func (b *Batch) end(err error) {
	if b.session.conn != nil {
		// A node reports the start and end of a transaction as a change, though neither leaves anything behind.
		b.session.conn.Last.Status &^= mysql.SERVER_SESSION_STATE_CHANGED
	}
	b.last.OK, err = b.session.endStatement(b.ctx, err)
	if b.err == nil || IsLost(err) {
		b.err = err
	}
	b.session.mu.Unlock()
	b.session = nil
}

// Wait waits for all replies. It returns the last, and the first error or the loss of the connection.
func (b *Batch) Wait() (*Result, error) {
	for b.session != nil {
		b.next()
	}
	return &b.last, b.err
}
