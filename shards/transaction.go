package shards

import (
	"context"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards/pool"
	"github.com/shoal-sql/shoal/shards/segment"
)

// Transaction tells [Conns] which statements a node must run before its next request, such as XA START.
type Transaction interface {
	// Prelude appends the statements that must succeed on the node before its next request, which
	// the connection will run under the given settings. Calls for different nodes may be concurrent.
	Prelude(statements []string, node int, settings *Settings) []string
	// Pipelines reports whether a change may be sent to the node before the statements that precede it have succeeded.
	Pipelines(node int) bool
	// IsLasting is false if the transaction only holds the snapshot of one query.
	IsLasting() bool
	// Segments returns nil if the next request needs no place in the cluster's binary log.
	Segments() *segment.Numbering
}

// branch is a node session's part in a transaction.
type branch struct {
	// joined says that the connection belongs to the transaction, and wrote that it changed rows.
	joined, wrote bool
	// aborted is the error with which the node rolled the whole branch back.
	aborted error
	// prelude holds the statements that must precede the next request. With pipelined, the request is sent without
	// waiting for their replies.
	prelude   []string
	pipelined bool
}

// Begin opens a transaction. Each connection that is used from now on stays until [Conns.End].
func (c *Conns) Begin(t Transaction) {
	// Idle connections go back first: holding one while waiting for admission could deadlock.
	for _, n := range c.allSessions() {
		n.mu.Lock()
		n.releaseIfIdle()
		n.mu.Unlock()
	}
	c.transaction = t
}

func (n *nodeSession) releaseIfIdle() {
	if n.streaming == nil && n.kept == 0 && !n.dirty {
		n.fetchWarnings()
		n.release()
	}
}

// End forgets the transaction, whose branches the caller has ended or abandoned. The statement goes on.
func (c *Conns) End() {
	for _, n := range c.allSessions() {
		n.mu.Lock()
		if n.joined && n.kept == 0 {
			n.failure = nil
		}
		n.branch = branch{prelude: n.prelude[:0]}
		n.joinedID.Store(0)
		// Only a pool sends what [Conns.EndSoon] has left, and the rest of the statement may wait for that branch.
		if n.conn != nil && n.conn.HasUnsent() {
			n.releaseIfIdle()
		}
		if n.conn != nil {
			_ = n.conn.Flush() // the next read reports a failure
		}
		n.mu.Unlock()
	}
	c.transaction = nil
	if c.admitted {
		c.admitted = false
		c.cluster.transactions.Release()
	}
}

// MarkReadOnly says that the statement changes nothing. Its requests are then pipelined with their preludes, since a
// read does no harm if its prelude fails.
func (c *Conns) MarkReadOnly() { c.readOnly = true }

// MayWait says that the statement may wait for a lock or keep its connection. It then leaves room in the pools for
// statements that do neither.
func (c *Conns) MayWait() { c.mayWait = true }

// MarkWritten says that the transaction may have changed rows on the node, though no reply counted any.
func (c *Conns) MarkWritten(to Target) {
	n := c.session(to)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.wrote = n.joined
}

// noteChange records that a statement has changed rows, if it has.
func (n *nodeSession) noteChange(ok wire.OK) {
	if ok.AffectedRows > 0 {
		n.wrote, n.committed = n.joined, n.committed || !n.joined
	}
}

// HasCommitted reports whether changes have been committed since [Conns.ForgetCommits]. No request may be running.
func (c *Conns) HasCommitted() bool {
	return slices.ContainsFunc(c.allSessions(), func(n *nodeSession) bool { return n.committed })
}

// MarkCommitted says that the transaction has committed changes on a node. No request may be running.
func (c *Conns) MarkCommitted(on Target) { c.session(on).committed = true }

// ForgetCommits is called between statements.
func (c *Conns) ForgetCommits() {
	for _, n := range c.allSessions() {
		n.committed = false
	}
}

// HasWritten reports whether the transaction may have changed rows on the node.
func (c *Conns) HasWritten(to Target) bool {
	n := c.session(to)
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.wrote
}

// Aborted returns the error with which a node rolled back or lost its branch, or nil.
func (c *Conns) Aborted() error {
	for _, n := range c.allSessions() {
		n.mu.Lock()
		err := n.aborted
		if n.joined && err == nil {
			err = n.failure
		}
		if n.joined && err == nil && n.conn != nil && n.conn.Endpoint.Err() != nil {
			err = nodeFailure(n.address, n.conn.Endpoint.Err())
		}
		n.mu.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// Abandon closes the connection to a node. Its branch is rolled back, unless it is prepared.
func (c *Conns) Abandon(to Target) {
	_ = c.Settle()
	n := c.session(to)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.endRequests()
	if n.conn != nil {
		_ = n.discardConn(context.Background(), errors.New("its connection was given up"), false)
	}
}

// CloseStreams discards the rows that the statement has not read.
func (c *Conns) CloseStreams() {
	_ = c.Settle() // whoever sent those statements ahead learns of their failure
	for _, n := range c.allSessions() {
		n.mu.Lock()
		n.endRequests()
		n.mu.Unlock()
	}
}

func (c *Conns) class() pool.Class {
	switch {
	case c.transaction != nil && c.transaction.IsLasting():
		return pool.Transaction
	case c.mayWait:
		return pool.Waiter
	}
	return pool.Quick
}

// admit waits until the transaction, if there is one, may take connections.
func (c *Conns) admit(ctx context.Context) error {
	c.borrower.SetClass(c.class())
	if c.transaction == nil || !c.transaction.IsLasting() {
		return nil
	}
	c.admitting.Lock()
	defer c.admitting.Unlock()
	if c.admitted {
		return nil
	}
	if !c.cluster.transactions.TryAcquire() {
		_, size := c.cluster.transactions.Load()
		ctx, cancel := context.WithTimeoutCause(ctx, c.cluster.options.WaitTimeout, sqlerr.New(
			mysql.ER_TOO_MANY_CONCURRENT_TRXS,
			"Too many active concurrent transactions: this proxy's pools have room for %d", size))
		defer cancel()
		if err := c.cluster.transactions.Acquire(ctx); err != nil {
			return err
		}
	}
	c.admitted = true
	return nil
}

// join makes a session part of the transaction, if there is one.
func (c *Conns) join(n *nodeSession, node int) {
	if c.transaction != nil {
		n.joined = true
		n.joinedID.Store(n.conn.ID())
		n.prelude = c.transaction.Prelude(n.prelude, node, c.settings.Load())
		n.pipelined = c.readOnly || c.transaction.Pipelines(node)
	}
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

// JoinedIDs returns, by node, the ids of the connections that are in the transaction, or 0. Any goroutine
// may call it, also while a request runs.
func (c *Conns) JoinedIDs() []uint32 {
	var ids []uint32
	for _, n := range c.allSessions() {
		ids = append(ids, n.joinedID.Load())
	}
	return ids
}
