package txn

import (
	"context"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/window"
)

// A plain query must see one state of all its nodes, and a REPEATABLE READ transaction the same state throughout. A
// view of one node needs only a request of package window. Views of several nodes are opened within a read window.
//
// A REPEATABLE READ transaction cannot know at its first query which nodes it will read. So it opens a view on every
// node, unless [History] predicts that it will stay on one. A node can be added to its snapshot later only if nothing
// has committed there since the first query.

// SnapshotMode is the value of the variable shoal_snapshot.
type SnapshotMode string

// The modes.
const (
	DefaultSnapshots SnapshotMode = "default"
	StrictSnapshots  SnapshotMode = "strict"
	NoSnapshots      SnapshotMode = "off"
)

// openingLimit is how long a node that does not answer may keep a read window open, at the first attempt.
const openingLimit = 250 * time.Millisecond

// openViewSQL is a read that opens a branch's view, and finds nothing.
const openViewSQL = "SELECT 1 FROM shoal.commit_decisions WHERE id = '' LIMIT 1"

// ErrSnapshotTooOld says that a query cannot be given the state that its isolation level asks for. Its transaction is
// rolled back.
var ErrSnapshotTooOld = sqlerr.New(mysql.ER_LOCK_DEADLOCK,
	"A node has changed since the snapshot that this query needs; try restarting transaction")

// Read describes a query that is about to run.
type Read struct {
	// Nodes lists the nodes that it may read, in ascending order. [Tx.BeforeRead] does not keep the slice.
	Nodes []int
	// Relayed says that it is one statement on one node.
	Relayed bool
	// Plain says that it reads some table from a snapshot, and Locking that it reads some table with locks.
	Plain, Locking bool
	Mode           SnapshotMode
	// Options apply if no transaction is open.
	Options Options
	// History, which may be nil, is that of the query's fingerprint.
	History *History
}

// snapshot is the state that the plain queries of a REPEATABLE READ transaction see.
type snapshot struct {
	// nodes has those with a view, and is empty until the first query. takenAt is a time before that query.
	nodes   []int
	takenAt window.Time
	// implicit says that the view of the only node is opened by whichever query reads a row first.
	implicit bool
	// history is that of the first query if it needed only firstNode, until the transaction reads another node.
	history   *History
	firstNode int
}

// MayLock is called before a statement that is not a query, and so may take locks and change rows. Outside a
// transaction, the locks end with the statement.
func (t *Tx) MayLock() {
	t.hasLocks, t.mayWrite, t.readsPlainly = t.open, true, false
	t.conns.MayWait()
	t.declareWrites()
}

// BeforeCall is called before a procedure that may change rows, and so may commit each of its statements.
func (t *Tx) BeforeCall() {
	t.calls = true
	t.declareWrites()
}

// declareWrites tells the connections whether the statement's requests may commit by themselves.
func (t *Tx) declareWrites() {
	switch {
	case t.calls && !t.open:
		t.conns.DeclareCall()
	case t.mayWrite && !t.open:
		t.conns.Declare(window.Commit)
	default:
		t.conns.Declare(0)
	}
}

// BeforeRead gives a query a consistent view of its nodes, as far as its mode and the isolation level ask for one. At
// READ COMMITTED, a query that the engine runs inside a transaction needs [Tx.HoldCommits] as well.
func (t *Tx) BeforeRead(ctx context.Context, r Read) error {
	unordered := r.Mode == NoSnapshots || r.Options.Isolation == ReadUncommitted
	if r.Locking {
		t.conns.MayWait()
	}
	if len(r.Nodes) == 1 && r.History != nil {
		t.timed, t.timedSince = r.History, time.Now()
	}
	switch {
	case t.snapshotOnly:
		t.rollBackBranches() // they hold the snapshot of an earlier query of this statement, perhaps of other nodes
	case t.open:
	case !r.Locking && unordered, r.Relayed && (unordered || !r.Plain || t.mayWrite):
		return nil // it needs no view, or is ordered as a commit
	case r.Relayed && (r.Locking || !r.History.predictsSlow()):
		t.conns.Declare(window.Read) // the node's own autocommit gives it one view
		return nil
	default:
		t.Begin(r.Options)
		t.forStatement, t.snapshotOnly = true, !r.Locking
	}
	locks := r.Locking || t.options.Isolation == Serializable && !t.snapshotOnly
	t.readsPlainly = !locks && !t.mayWrite && t.programSince == 0
	t.declareWrites()
	if len(r.Nodes) > 1 && locks {
		t.conns.PinAll(ctx, r.Nodes) // the query reports a failure, if it needs that node
	}
	err := t.ensureView(ctx, r)
	t.hasLocks = t.hasLocks || locks
	return err
}

// ensureView does what the query needs of the open transaction before it reads.
func (t *Tx) ensureView(ctx context.Context, r Read) error {
	switch level := t.options.Isolation; {
	case !r.Plain || r.Mode == NoSnapshots || len(r.Nodes) == 0:
		return nil
	case t.snapshotOnly && len(r.Nodes) == 1 && !r.History.predictsSlow(),
		level == ReadCommitted && r.Relayed && !t.snapshotOnly:
		t.conns.Declare(window.Read)
		return nil
	case t.snapshotOnly:
		return t.takeSnapshot(ctx, slices.Clone(r.Nodes))
	case level != RepeatableRead:
		return nil // the query takes locks, or accepts uncommitted rows, or runs under HoldCommits
	case t.hasSnapshot():
		return t.extendSnapshot(ctx, r.Nodes)
	}
	return t.firstRead(ctx, r)
}

func (t *Tx) hasSnapshot() bool { return len(t.snapshot.nodes) > 0 || t.onReplicas.lasting }

// HasViews reports whether a later query may read from a view that a node has already opened. Without snapshots,
// nothing records which branches have one.
func (t *Tx) HasViews(mode SnapshotMode) bool {
	mayHaveUnrecorded := mode == NoSnapshots && t.options.Isolation == RepeatableRead && t.HasBranches()
	return t.open && (t.hasSnapshot() || mayHaveUnrecorded)
}

// firstRead gives a REPEATABLE READ transaction its snapshot.
func (t *Tx) firstRead(ctx context.Context, r Read) error {
	onOneNode := len(r.Nodes) == 1
	mayGuess := r.Mode != StrictSnapshots && t.programSince == 0
	staysThere := t.coordinator.cluster.Size() == 1 || mayGuess && r.History.predictsOneNode()
	var err error
	if onOneNode && staysThere && !r.History.predictsSlow() {
		t.assumeView(r.Nodes[0], t.coordinator.windows.Now())
		t.conns.Declare(window.Read)
	} else {
		err = t.SnapshotAll(ctx, r.Nodes)
	}
	if onOneNode && err == nil {
		t.snapshot.history, t.snapshot.firstNode = r.History, r.Nodes[0]
	}
	return err
}

// BeforeProgram is called before a statement whose stored programs may run plain queries on their node. The first of
// those opens a view there. That cannot be done for it in advance, since it may first wait for a lock.
func (t *Tx) BeforeProgram(ctx context.Context, mode SnapshotMode) error {
	if mode == NoSnapshots {
		return nil
	}
	t.programSince = t.coordinator.windows.Now()
	if !t.hasSnapshot() {
		return nil
	}
	defer t.declareWrites()
	return t.extendSnapshot(ctx, []int{shards.SingleTables.Node()})
}

// afterProgram takes the view that the statement's programs may have opened for the transaction's snapshot.
func (t *Tx) afterProgram() {
	if t.programSince != 0 && t.open && t.options.Isolation == RepeatableRead && !t.hasSnapshot() {
		t.assumeView(shards.SingleTables.Node(), t.programSince)
	}
	t.programSince = 0
}

// assumeView starts a snapshot of one node, whose view a statement after a time may have opened.
func (t *Tx) assumeView(node int, after window.Time) {
	t.snapshot.nodes, t.snapshot.takenAt, t.snapshot.implicit = append(t.snapshot.nodes[:0], node), after, true
}

// extendSnapshot adds the nodes of a later query to the snapshot, if it lacks any.
func (t *Tx) extendSnapshot(ctx context.Context, nodes []int) error {
	s := &t.snapshot
	if t.onReplicas.lasting {
		s.takenAt = t.onReplicas.takenAt
	}
	if s.history != nil && (len(nodes) > 1 || nodes[0] != s.firstNode) {
		s.history.recordTransaction(false)
		s.history = nil
	}
	var added []int
	for _, node := range nodes {
		if !slices.Contains(s.nodes, node) {
			added = append(added, node)
		}
	}
	if added == nil {
		if s.implicit {
			t.conns.Declare(window.Read)
		}
		return nil
	}
	opening := added
	if s.implicit {
		opening = slices.Concat(s.nodes, added) // the first view must not open later than these
	}
	w, err := t.openWindow(ctx, window.Spec{Kind: window.Read, Nodes: opening})
	if err != nil {
		return err
	}
	defer w.Close()
	if overlaps, _ := w.Overlaps(added); overlaps || t.coordinator.windows.CommittedSince(s.takenAt, added) {
		t.onReplicas.keepToPrimaries()
		return ErrSnapshotTooOld
	}
	if err := t.openViews(ctx, opening); err != nil {
		t.abandon(added[0]) // some views may be open, so the transaction cannot go on
		return err
	}
	s.nodes, s.implicit = append(s.nodes, added...), false
	return nil
}

// SnapshotAll gives the transaction one consistent snapshot of all nodes. If needed is not nil, a node that is down
// and is not in it is left out.
func (t *Tx) SnapshotAll(ctx context.Context, needed []int) error {
	isOptional := func(node int) bool { return needed != nil && !slices.Contains(needed, node) }
	nodes := slices.DeleteFunc(t.coordinator.cluster.All(), func(node int) bool {
		return isOptional(node) && t.coordinator.cluster.IsDown(node)
	})
	failures := t.conns.PinAll(ctx, nodes)
	for _, node := range nodes {
		err := failures[node]
		if err != nil && (!isOptional(node) || !sqlerr.Is(err, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE)) {
			return err
		}
	}
	return t.takeSnapshot(ctx, slices.DeleteFunc(nodes, func(node int) bool { return failures[node] != nil }))
}

// takeSnapshot opens views of some nodes that agree on which transactions have committed. It keeps the slice.
func (t *Tx) takeSnapshot(ctx context.Context, nodes []int) error {
	for limit := openingLimit; ; limit = 0 {
		w, err := t.openWindow(ctx, window.Spec{Kind: window.Read, Nodes: nodes})
		if err != nil {
			return err
		}
		takenAt := t.coordinator.windows.Now()
		if !t.canRestart() {
			limit = 0
		}
		if t.sendsAhead {
			t.snapshot = snapshot{nodes: append(t.snapshot.nodes[:0], nodes...), takenAt: takenAt}
			return t.sendViewsAhead(ctx, w, nodes, limit)
		}
		inTime, err := within(w, limit, func() error { return t.openViews(ctx, nodes) })
		if err == nil && inTime {
			t.snapshot = snapshot{nodes: append(t.snapshot.nodes[:0], nodes...), takenAt: takenAt}
			return nil
		}
		t.dropViews(nodes)
		if err != nil {
			return err
		}
	}
}

// dropViews makes sure that no statement reads from views that may disagree.
func (t *Tx) dropViews(nodes []int) {
	if t.canRestart() && t.conns.Aborted() == nil {
		t.rollBackOn(t.nodes())
		t.forgetBranches()
	} else {
		t.abandon(nodes[0]) // losing a branch rolls the whole transaction back
	}
}

// within runs f and closes a window. Unless the limit is 0 it closes the window after that long at the latest, and
// reports whether f ended first.
func within(w *window.Window, limit time.Duration, f func() error) (inTime bool, err error) {
	defer w.Close()
	if limit == 0 {
		return true, f()
	}
	timer := time.AfterFunc(limit, w.Close)
	err = f()
	return timer.Stop(), err
}

// openWindow takes the connections first, so that nobody waits for one while the window is open.
func (t *Tx) openWindow(ctx context.Context, spec window.Spec) (*window.Window, error) {
	failures := t.conns.PinAll(ctx, spec.Nodes)
	for _, node := range spec.Nodes {
		if err := failures[node]; err != nil {
			return nil, err
		}
	}
	return t.coordinator.windows.Open(ctx, spec)
}

// openViews opens the view of each node that has none yet.
func (t *Tx) openViews(ctx context.Context, nodes []int) error {
	defer t.takingNoLocks()()
	batches := make([]shards.Batch, len(nodes))
	for i, node := range nodes {
		batches[i] = t.conns.Send(ctx, shards.On(node), t.viewStatements()...)
	}
	return awaitAll(batches)
}

// viewStatements returns what opens a branch's view. A branch that only holds a snapshot does so as it begins.
func (t *Tx) viewStatements() []string {
	if t.snapshotOnly {
		return nil
	}
	return []string{openViewSQL}
}

// takingNoLocks says that the requests until restore take no locks, whatever the statement does.
func (t *Tx) takingNoLocks() (restore func()) {
	was := t.readsPlainly
	t.readsPlainly = true
	return func() { t.readsPlainly = was }
}

// canRestart reports whether the branches can be rolled back and begun again without losing a lock or a change.
func (t *Tx) canRestart() bool {
	return !t.hasLocks && !slices.ContainsFunc(t.nodes(), t.hasWritten)
}

// endRead ends the branches that served only one statement's queries.
func (t *Tx) endRead() {
	if !t.snapshotOnly {
		_ = t.Commit() // a statement that changes rows commits before its reply, so the outcome does not matter
		return
	}
	t.conns.CloseStreams()
	t.dismiss(t.nodes())
	t.close()
}
