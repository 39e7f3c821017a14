package shards

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// Transaction is what [Conns] needs to know of a transaction: what to tell a node before a request.
type Transaction interface {
	// Prelude appends the statements that must succeed on the node before its next request, which
	// the connection will run under the given settings. Calls for different nodes may be concurrent.
	Prelude(statements []string, node int, settings *Settings) []string
}

// branch is a link's part in a transaction.
type branch struct {
	// joined says that the connection belongs to the transaction, and wrote that it changed rows.
	joined, wrote bool
	// aborted is the error with which the node rolled the whole branch back.
	aborted error
	// prelude is yet to be sent. With pipelined, the request need not wait for its replies.
	prelude   []string
	pipelined bool
}

// Begin opens a transaction. Each connection that is used from now on stays until [Conns.End].
func (c *Conns) Begin(t Transaction) {
	// Nobody may hold a connection while waiting to be admitted.
	for _, l := range c.allLinks() {
		l.mu.Lock()
		if l.reading == nil && l.kept == 0 && !l.dirty {
			l.fetchWarnings()
			l.release()
		}
		l.mu.Unlock()
	}
	c.transaction = t
}

// End forgets the transaction, whose branches the caller has ended or abandoned. The statement goes on.
func (c *Conns) End() {
	for _, l := range c.allLinks() {
		l.mu.Lock()
		if l.joined && l.kept == 0 {
			l.failure = nil
		}
		l.branch = branch{prelude: l.prelude[:0]}
		l.joinedID.Store(0)
		l.mu.Unlock()
	}
	c.transaction = nil
	if c.admitted {
		c.admitted = false
		<-c.cluster.transactions
	}
}

// OnlyReads says that the statement changes nothing, so that no harm is done if a request of its is
// sent together with a prelude that fails.
func (c *Conns) OnlyReads() { c.onlyReads = true }

// Wrote says that the transaction may have changed rows on the node, though no reply counted any.
func (c *Conns) Wrote(node int) {
	l := c.link(node)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wrote = l.joined
}

// HasWritten reports whether the transaction may have changed rows on the node.
func (c *Conns) HasWritten(node int) bool {
	l := c.link(node)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.wrote
}

// Aborted returns the error with which the transaction lost a branch, if it has.
func (c *Conns) Aborted() error {
	for _, l := range c.allLinks() {
		l.mu.Lock()
		err := l.aborted
		if l.joined && err == nil {
			err = l.failure
		}
		l.mu.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// Abandon closes the connection to a node. Its branch is rolled back, unless it is prepared.
func (c *Conns) Abandon(node int) {
	l := c.link(node)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endRequests()
	if l.conn != nil {
		_ = l.lose(context.Background(), errors.New("its connection was given up"), false)
	}
}

// CloseStreams discards the rows that the statement has not read.
func (c *Conns) CloseStreams() {
	for _, l := range c.allLinks() {
		l.mu.Lock()
		l.endRequests()
		l.mu.Unlock()
	}
}

// admit waits until the transaction, if there is one, may take connections.
func (c *Conns) admit(ctx context.Context) error {
	if c.transaction == nil {
		return nil
	}
	c.admitting.Lock()
	defer c.admitting.Unlock()
	if c.admitted {
		return nil
	}
	select {
	case c.cluster.transactions <- struct{}{}:
	default:
		select {
		case c.cluster.transactions <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(c.cluster.options.WaitTimeout):
			return sqlerr.New(mysql.ER_TOO_MANY_CONCURRENT_TRXS,
				"Too many active concurrent transactions: this proxy's pools have room for %d",
				cap(c.cluster.transactions))
		}
	}
	c.admitted = true
	return nil
}

// join makes a link part of the transaction, if there is one.
func (c *Conns) join(l *link, node int) {
	if c.transaction != nil {
		l.joined, l.pipelined = true, c.onlyReads
		l.joinedID.Store(l.conn.ID())
		l.prelude = c.transaction.Prelude(l.prelude, node, c.settings.Load())
	}
}

// maxPipelined keeps a request that follows a prelude within one packet and the socket's buffer.
const maxPipelined = 32 << 10

// post sends a request, whose reply is next after [link.passPrelude]. A write waits for the prelude's
// replies, since it would commit by itself if its branch had not begun.
func (l *link) post(ctx context.Context, command byte, argument []byte) (err error) {
	if len(l.prelude) > 0 {
		l.queuePrelude()
		if l.pipelined && len(argument) <= maxPipelined {
			_ = l.conn.Send(command, argument) // awaitPrelude reports it
			return nil
		}
		err = l.awaitPrelude()
	}
	l.interrupter.watch(ctx, l.pool, l.conn)
	if err != nil {
		return err
	}
	return l.conn.Send(command, argument)
}

// passPrelude reads the replies to a prelude that was sent together with the request, if there is one.
func (l *link) passPrelude(ctx context.Context) error {
	if len(l.prelude) == 0 {
		return nil
	}
	err := l.awaitPrelude()
	l.interrupter.watch(ctx, l.pool, l.conn)
	l.conn.NextReply()
	return err
}

func (l *link) queuePrelude() {
	for _, sql := range l.prelude {
		_ = l.conn.Queue(mysql.COM_QUERY, []byte(sql)) // a failure to write shows at the first read
	}
}

// awaitPrelude sends what is queued and reads the prelude's replies. No KILL may come between, so it
// has a deadline instead. Its error is not the node's own, and so costs the connection.
func (l *link) awaitPrelude() error {
	count := len(l.prelude)
	l.prelude = l.prelude[:0]
	if err := l.conn.Flush(); err != nil || count == 0 {
		return err
	}
	l.conn.SetDeadline(time.Now().Add(choreTimeout))
	defer l.conn.SetDeadline(time.Time{})
	for range count {
		err := l.conn.ReadQueuedReply()
		if refusal, answered := errors.AsType[*sqlerr.Error](err); answered {
			return fmt.Errorf("it could not take part in the transaction: %s", refusal.Message)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// rollsBackAll reports whether an error means that the node has undone the whole branch.
func rollsBackAll(e *sqlerr.Error) bool {
	switch e.Code {
	case mysql.ER_LOCK_DEADLOCK, mysql.ER_LOCK_TABLE_FULL, mysql.ER_XA_RBROLLBACK, mysql.ER_XA_RBTIMEOUT,
		mysql.ER_XA_RBDEADLOCK:
		return true
	}
	return false
}
