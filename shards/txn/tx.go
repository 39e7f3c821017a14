package txn

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// Isolation is a level as the variable transaction_isolation spells it.
type Isolation string

// The isolation levels.
const (
	ReadUncommitted Isolation = "READ-UNCOMMITTED"
	ReadCommitted   Isolation = "READ-COMMITTED"
	RepeatableRead  Isolation = "REPEATABLE-READ"
	Serializable    Isolation = "SERIALIZABLE"
)

// Options are the characteristics of a transaction.
type Options struct {
	Isolation Isolation
	ReadOnly  bool
}

// OptionsOf returns the characteristics that a connection with these settings gives a transaction.
func OptionsOf(settings *shards.Settings) Options {
	return Options{
		Isolation: Isolation(strings.Trim(settings.Variable("transaction_isolation"), "'")),
		ReadOnly:  settings.Variable("transaction_read_only") == "1",
	}
}

// Into returns settings that give a transaction these characteristics.
func (o Options) Into(settings *shards.Settings) *shards.Settings {
	readOnly := "0"
	if o.ReadOnly {
		readOnly = "1"
	}
	return settings.WithVariables(map[string]string{
		"transaction_isolation": "'" + string(o.Isolation) + "'", "transaction_read_only": readOnly,
	})
}

func (o Options) sql() string {
	access := ", READ WRITE"
	if o.ReadOnly {
		access = ", READ ONLY"
	}
	return "SET TRANSACTION ISOLATION LEVEL " + strings.ReplaceAll(string(o.Isolation), "-", " ") + access
}

// Tx is one client's transactions, one after another. Only the client's goroutine calls its methods.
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
	// lost is why a transaction that the client has yet to end was rolled back.
	lost error
	// hasSnapshot says that some node may have fixed what the transaction reads, and hasLocks that
	// some may hold its locks or changes.
	hasSnapshot, hasLocks bool
	savepoints            []savepoint
	lastSavepoint         int
	// viewOnly says that the branches are plain transactions, which hold one statement's snapshot.
	viewOnly bool
	// leaveGate is set while the statement keeps commits from passing the gate.
	leaveGate func() error

	// mu guards what the lanes of a statement change as they reach nodes.
	mu sync.Mutex
	// id is empty until there is an XA branch.
	id       xid
	branches []branch
}

// branch is what a node has been told of the transaction.
type branch struct {
	begun bool
	// registered says that InnoDB knows of the branch.
	registered bool
	// markers lists the savepoints that the node has, each by the id of the latest that it stands for.
	markers []int
}

// NewTx returns the transactions of the client that owns conns.
func (c *Coordinator) NewTx(conns *shards.Conns, interrupt func(cause error)) *Tx {
	return &Tx{coordinator: c, conns: conns, interrupt: interrupt}
}

// Open reports whether there is a transaction that outlasts the statement.
func (t *Tx) Open() bool { return t.open && !t.forStatement }

// Options returns the characteristics of the open transaction.
func (t *Tx) Options() Options { return t.options }

// Isolation returns the level of the open transaction.
func (t *Tx) Isolation() string { return string(t.options.Isolation) }

// Begin opens a transaction, which must be the only one. It costs nothing until a node is used.
func (t *Tx) Begin(options Options) {
	t.open, t.options = true, options
	t.conns.Begin(t)
}

// Prelude implements [shards.Transaction].
func (t *Tx) Prelude(statements []string, node int, settings *shards.Settings) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.branches) <= node {
		t.branches = append(t.branches, branch{})
	}
	b := &t.branches[node]
	if !b.begun {
		statements, b.begun = t.appendStart(statements, OptionsOf(settings)), true
	}
	return t.appendSavepoints(statements, b)
}

func (t *Tx) appendStart(statements []string, session Options) []string {
	options := t.options
	if t.viewOnly {
		options.Isolation = RepeatableRead
	}
	if options != session {
		statements = append(statements, options.sql())
	}
	if t.viewOnly {
		return append(statements, "START TRANSACTION")
	}
	if t.id == "" {
		t.id = newXID()
		t.coordinator.mu.Lock()
		t.coordinator.active[t.id] = t
		t.coordinator.mu.Unlock()
	}
	return append(statements, t.id.xa("START"))
}

// nodes lists the nodes that have a branch, in ascending order.
func (t *Tx) nodes() []int {
	nodes := make([]int, 0, len(t.branches))
	for node := range t.branches {
		if t.branches[node].begun {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// forgetBranches is called once the branches have ended, so that new ones may begin.
func (t *Tx) forgetBranches() {
	if t.id != "" {
		t.coordinator.mu.Lock()
		delete(t.coordinator.active, t.id)
		t.coordinator.mu.Unlock()
	}
	t.id, t.branches, t.hasSnapshot, t.hasLocks = "", t.branches[:0], false, false
}

// close is the end of every transaction.
func (t *Tx) close() {
	t.forgetBranches()
	t.open, t.forStatement, t.viewOnly, t.lost, t.savepoints = false, false, false, nil, t.savepoints[:0]
	t.conns.End()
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

func (t *Tx) rollBackBranches() {
	if nodes := t.nodes(); len(nodes) == 0 {
		return
	} else if t.conns.CloseStreams(); t.viewOnly {
		t.endBranches(nodes, "ROLLBACK AND NO CHAIN NO RELEASE")
	} else {
		t.endBranches(nodes, t.id.xa("END"), t.id.xa("ROLLBACK"))
	}
	t.forgetBranches()
}

// endBranches runs the statements that end a branch on all the nodes at once, and reports whether all
// did. Only the last statement counts: XA END fails after a deadlock.
func (t *Tx) endBranches(nodes []int, statements ...string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), endTimeout)
	defer cancel()
	return t.awaitEnds(nodes, t.sendToAll(ctx, nodes, statements...))
}

func (t *Tx) sendToAll(ctx context.Context, nodes []int, statements ...string) []*shards.Batch {
	batches := make([]*shards.Batch, len(nodes))
	for i, node := range nodes {
		batches[i] = t.conns.Send(ctx, node, statements...)
	}
	return batches
}

func (t *Tx) awaitEnds(nodes []int, batches []*shards.Batch) (all bool) {
	all = true
	for i, batch := range batches {
		// Only a reply that is no error has a status, and every node connection is in autocommit.
		if last, _ := batch.Wait(); last.OK.Status&mysql.SERVER_STATUS_AUTOCOMMIT == 0 {
			t.conns.Abandon(nodes[i])
			all = false
		}
	}
	return all
}

// BeginStatement is called before each statement of the client's.
func (t *Tx) BeginStatement() { t.step.Add(1) }

// Lost returns an error if the transaction was rolled back without the client's having been told so
// in a way that it understands. Until it ends the transaction, its statements must not run.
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
	_ = t.LeaveGate() // a statement that has failed has no use for the verdict
	if !t.open {
		return
	}
	aborted := t.conns.Aborted()
	switch {
	case sqlerr.Is(outcome, mysql.ER_LOCK_DEADLOCK), t.forStatement && outcome != nil:
		t.Rollback()
	case t.viewOnly || t.forStatement:
		t.endReading()
	case aborted != nil:
		t.savepoints = t.savepoints[:0]
		t.rollBackBranches()
		t.conns.End()
		t.lost = cmp.Or(t.lost, aborted)
	}
}

// Atomically makes one statement of all that f does on the nodes: if f fails, all of it is undone.
// Outside a transaction it is a transaction of its own, with the given options. Calls may nest.
func (t *Tx) Atomically(options Options, f func() error) error {
	if t.viewOnly {
		t.endReading()
	}
	own := !t.open
	if own {
		t.Begin(options)
		t.forStatement = true
	}
	t.hasLocks = true
	if !own {
		return t.withinSavepoint(f)
	}
	if err := f(); err != nil {
		t.Rollback()
		return err
	}
	return t.Commit()
}
