package txn

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/segment"
	"github.com/shoal-sql/shoal/shards/window"
)

// Tx runs one client's transactions, one after another. Only the client's goroutine calls its methods.
//
// An open transaction is in one of three states:
//
//   - The client began it, and it has XA branches.
//   - forStatement: it has XA branches, for one write or locking query in autocommit.
//   - forStatement and snapshotOnly: it holds the snapshot of one plain query in autocommit.
type Tx struct {
	coordinator *Coordinator
	conns       *shards.Conns
	// interrupt stops the client's running statement. Any goroutine may call it.
	interrupt func(cause error)
	// step counts the starts and ends of statements, so it is odd while one runs.
	step atomic.Uint64

	// open says that there is a transaction, and forStatement that it ends with the statement.
	open, forStatement bool
	options            Options
	// lost is the error with which a failure rolled back a transaction that the client has not ended yet.
	lost       error
	snapshot   snapshot
	onReplicas replicaView
	// hasLocks says that some branch may hold locks or changes.
	hasLocks      bool
	savepoints    []savepoint
	lastSavepoint int
	// snapshotOnly says that the branches are not XA branches but plain transactions, which only hold one query's
	// snapshot.
	snapshotOnly bool
	// mayWrite says that the running statement may change rows, and calls that it does so in a procedure.
	mayWrite, calls bool
	// readsPlainly says that it is a query that takes no locks.
	readsPlainly bool
	// sendsAhead says that it runs under [Tx.Optimistically], and sentViews that its views were sent ahead.
	sendsAhead, sentViews bool
	// attempt is set while it runs under [Tx.LockAtOnce]. Any goroutine may use it.
	attempt atomic.Pointer[restartable]
	// timed is the history of the running query, if that reads one node.
	timed      *History
	timedSince time.Time
	// programSince is a time before the running statement, if its stored programs may run plain queries.
	programSince window.Time
	// marksLog says that the changes are divided into segments, for the cluster's binary log.
	marksLog bool
	segments segment.Numbering
	// request is for a commit on one node.
	request window.Request

	// mu guards the fields below, which a statement's goroutines change as they reach nodes.
	mu sync.Mutex
	// id is empty until there is an XA branch.
	id       xid
	branches []branch
}

// NewTx returns the transactions of the client that owns conns.
func (c *Coordinator) NewTx(conns *shards.Conns, interrupt func(cause error)) *Tx {
	conns.UseWindows(c.windows)
	return &Tx{coordinator: c, conns: conns, interrupt: interrupt}
}

// OrderCommits is for a client's connections that have no [Tx]. Each request for rows on them counts as a commit.
func (c *Coordinator) OrderCommits(conns *shards.Conns) {
	conns.UseWindows(c.windows)
	conns.Declare(window.Commit)
}

// Open reports whether there is a transaction that outlasts the statement.
func (t *Tx) Open() bool { return t.open && !t.forStatement }

// Options returns the characteristics of the open transaction.
func (t *Tx) Options() Options { return t.options }

// Isolation returns the level of the open transaction.
func (t *Tx) Isolation() string { return string(t.options.Isolation) }

// Begin opens a transaction, which must be the only one. It costs nothing until a node is used.
func (t *Tx) Begin(options Options) {
	t.open, t.options, t.marksLog = true, options, t.coordinator.cluster.HasGTIDs()
	t.conns.Begin(t)
	t.declareWrites()
}

// close resets the state at the end of every transaction.
func (t *Tx) close() {
	t.forgetBranches()
	if t.onReplicas.lasting {
		t.onReplicas.close()
	}
	t.open, t.forStatement, t.snapshotOnly, t.lost, t.savepoints = false, false, false, nil, t.savepoints[:0]
	t.conns.End()
	t.declareWrites()
}

// Rollback undoes the transaction, if there is one. It cannot fail: a node that does not answer loses
// its connection, and the branch with it.
func (t *Tx) Rollback() {
	if t.open {
		t.savepoints = t.savepoints[:0]
		t.rollBackBranches()
		t.close()
	}
}

// BeginStatement is called before each statement of the client's.
func (t *Tx) BeginStatement() {
	t.step.Add(1)
	t.conns.ForgetCommits()
}

// Lost returns an error if a failure has rolled back the open transaction. The client's statements must not run until
// it ends the transaction, or they would commit without the earlier ones.
func (t *Tx) Lost() error {
	if t.lost == nil {
		return nil
	}
	return sqlerr.New(mysql.ER_XA_RBROLLBACK, "The transaction was rolled back, and must be ended with ROLLBACK: %s",
		sqlerr.From(t.lost).Message)
}

// EndStatement is called after each statement, with its outcome.
func (t *Tx) EndStatement(outcome error) {
	defer t.step.Add(1)
	t.afterProgram()
	t.mayWrite, t.calls, t.readsPlainly = false, false, false
	t.declareWrites()
	if t.timed != nil {
		t.timed.recordQuery(time.Since(t.timedSince))
		t.timed = nil
	}
	if !t.open {
		return
	}
	aborted := t.conns.Aborted()
	switch {
	case sqlerr.Is(outcome, mysql.ER_LOCK_DEADLOCK), t.forStatement && outcome != nil:
		t.Rollback()
	case t.forStatement:
		t.endRead()
	case aborted != nil:
		t.savepoints = t.savepoints[:0]
		t.rollBackBranches()
		t.conns.End()
		t.lost = cmp.Or(t.lost, aborted)
	}
}

// Nest runs the sub-statements of a function or a trigger, within [Tx.Atomically]. To them the transaction is open,
// even if it ends with their statement.
func (t *Tx) Nest(run func() error) error {
	forStatement := t.forStatement
	t.forStatement = false
	defer func() {
		t.forStatement, t.timed = forStatement, nil
		t.MayLock()
	}()
	return run()
}

// Atomically runs f as one statement: if f fails, all that it did on the nodes is undone. Outside a transaction it
// begins and commits one with the given options. Calls may nest.
func (t *Tx) Atomically(options Options, f func() error) error {
	if t.snapshotOnly {
		t.endRead()
	}
	own := !t.open
	if own {
		t.Begin(options)
		t.forStatement = true
	}
	t.hasLocks, t.readsPlainly = true, false
	if !own {
		return t.withinSavepoint(f)
	}
	if err := f(); err != nil {
		t.Rollback()
		return err
	}
	return t.Commit()
}
