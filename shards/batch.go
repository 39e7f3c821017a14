package shards

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// Batch is some short statements that were sent to a node together. A failure of one does not keep the
// next from running. The node's connection is taken until [Batch.Wait].
type Batch struct {
	ctx    context.Context
	link   *link // nil once all is read
	unread int
	last   Result
	err    error
}

// Send sends statements without waiting for replies, so that one goroutine can keep many nodes busy.
// They run under whatever settings a connection that is already pinned has, and must leave no state on it.
func (c *Conns) Send(ctx context.Context, node int, statements ...string) *Batch {
	l := c.link(node)
	l.mu.Lock()
	if err := c.connect(ctx, l, node); err != nil {
		l.mu.Unlock()
		return &Batch{err: err}
	}
	c.join(l, node)
	l.queuePrelude()
	for _, sql := range statements {
		_ = l.conn.Queue(mysql.COM_QUERY, []byte(sql)) // the flush reports it
	}
	b := &Batch{ctx: ctx, link: l, unread: len(statements)}
	err := l.awaitPrelude()
	l.interrupter.watch(ctx, l.pool, l.conn)
	if err != nil {
		b.end(err)
	}
	return b
}

// Next waits for the next reply, and returns the first error so far.
func (b *Batch) Next() error {
	if b.link == nil {
		return b.err
	}
	b.unread, b.last = b.unread-1, Result{}
	b.link.conn.NextReply()
	count, err := b.link.conn.ReadReply()
	if err == nil {
		err = b.link.readResult(&b.last, count)
	}
	refusal, answered := errors.AsType[*sqlerr.Error](err)
	if b.unread == 0 || err != nil && (!answered || closesConnection(refusal)) {
		b.end(err)
	} else {
		b.err = cmp.Or(b.err, err)
	}
	return b.err
}

func (b *Batch) end(err error) {
	if b.link.conn != nil {
		// A node reports the start and end of a transaction as a change, though neither leaves anything behind.
		b.link.conn.Last.Status &^= mysql.SERVER_SESSION_STATE_CHANGED
	}
	b.last.OK, err = b.link.end(b.ctx, err)
	if b.err == nil || IsLost(err) {
		b.err = err
	}
	b.link.mu.Unlock()
	b.link = nil
}

// Wait waits for all replies. It returns the last, and the first error or the loss of the connection.
func (b *Batch) Wait() (*Result, error) {
	for b.link != nil {
		_ = b.Next() // b.err keeps it
	}
	return &b.last, b.err
}
