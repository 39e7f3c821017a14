package txn

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// SnapshotMode is the value of the variable shoal_snapshot.
type SnapshotMode string

// The modes.
const (
	DefaultSnapshots SnapshotMode = "default"
	StrictSnapshots  SnapshotMode = "strict"
	NoSnapshots      SnapshotMode = "off"
)

// Read describes a query that is about to run.
type Read struct {
	// Nodes lists the nodes that it may read, in ascending order.
	Nodes []int
	// Relayed says that it is one statement on one node.
	Relayed bool
	// Plain and Locking say which kinds of reading it does.
	Plain, Locking bool
	Mode           SnapshotMode
	// Options apply if no transaction is open.
	Options Options
}

// MayLock is called before a statement that is not a query.
func (t *Tx) MayLock() { t.hasLocks = t.open }

// BeforeRead sees to it that the query does not find half of a transaction, as far as its mode says.
// The query must be followed by [Tx.LeaveGate].
func (t *Tx) BeforeRead(ctx context.Context, r Read) (err error) {
	if !t.open {
		if r.Relayed || !r.Locking && (r.Mode == NoSnapshots || r.Options.Isolation == ReadUncommitted) {
			return nil
		}
		t.Begin(r.Options)
		t.forStatement, t.viewOnly = true, !r.Locking
	} else if t.viewOnly {
		t.rollBackBranches() // an earlier query of this statement's may have read other nodes
	}
	locking := r.Locking || t.options.Isolation == Serializable && !t.viewOnly
	defer func() { t.hasLocks, t.hasSnapshot = t.hasLocks || locking, t.hasSnapshot || r.Plain && err == nil }()
	switch level := t.options.Isolation; {
	case !r.Plain || r.Mode == NoSnapshots:
		return nil
	case t.viewOnly:
		return t.pin(ctx, r.Nodes)
	case level == ReadCommitted && !r.Relayed && !r.Locking:
		return t.beforeCommittedRead(ctx, r)
	case level != RepeatableRead || t.hasSnapshot || len(r.Nodes) < 2 && r.Mode != StrictSnapshots:
		return nil
	case t.forStatement:
		return t.pin(ctx, r.Nodes)
	}
	return t.PinAll(ctx, r.Nodes)
}

// beforeCommittedRead serves READ COMMITTED, whose branches keep no snapshot. Branches without locks
// can be swapped for ones that do. Otherwise only a closed gate helps, which holds up all commits.
func (t *Tx) beforeCommittedRead(ctx context.Context, r Read) (err error) {
	if t.canRestart() {
		t.rollBackBranches()
		t.viewOnly = true
		return t.pin(ctx, r.Nodes)
	}
	if len(r.Nodes) > 1 && t.leaveGate == nil && (r.Mode == StrictSnapshots || !t.hasSnapshot) {
		if err := t.connect(ctx, r.Nodes); err != nil {
			return err
		}
		t.leaveGate, err = t.coordinator.gate.close(ctx, r.Nodes)
	}
	return err
}

// LeaveGate lets commits pass again if a query has been keeping them out. An error means that one may
// have passed before.
func (t *Tx) LeaveGate() error {
	leave := t.leaveGate
	t.leaveGate = nil
	if leave == nil {
		return nil
	}
	return leave()
}

func (t *Tx) canRestart() bool {
	return !t.hasLocks && !slices.ContainsFunc(t.nodes(), t.conns.HasWritten)
}

// PinAll gives the transaction one snapshot of all nodes. If some are needed, any other that is down
// is left out.
func (t *Tx) PinAll(ctx context.Context, needed []int) error {
	var nodes []int
	for node := range t.coordinator.cluster.Size() {
		err := t.conns.Pin(ctx, node)
		if err == nil {
			nodes = append(nodes, node)
		} else if needed == nil || slices.Contains(needed, node) ||
			!sqlerr.Is(err, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE) {
			return err
		}
	}
	return t.pin(ctx, nodes)
}

// pin opens snapshots of the nodes that agree on which transactions have committed. It first tries
// its luck, if it can take the snapshots back.
func (t *Tx) pin(ctx context.Context, nodes []int) (err error) {
	if len(nodes) < 2 {
		return nil
	}
	if err := t.connect(ctx, nodes); err != nil {
		return err
	}
	// Snapshots that were not vetted must not be read by a later statement.
	opened := false
	defer func() {
		t.hasSnapshot = err == nil
		if err != nil && opened && t.canRestart() && t.conns.Aborted() == nil {
			t.rollBackBranches()
		} else if err != nil && opened {
			t.conns.Abandon(nodes[0])
		}
	}()
	if t.canRestart() {
		opened = true
		if agree, err := t.openSnapshots(ctx, nodes); err != nil || agree {
			return err
		}
		t.rollBackBranches()
		opened = false
	}
	leave, err := t.coordinator.gate.close(ctx, nodes)
	if err != nil {
		return err
	}
	opened = true
	_, err = t.openSnapshots(ctx, nodes)
	return cmp.Or(err, leave())
}

// connect takes the connections first, so that nobody waits for one behind a closed gate.
func (t *Tx) connect(ctx context.Context, nodes []int) error {
	for _, node := range nodes {
		if err := t.conns.Pin(ctx, node); err != nil {
			return err
		}
	}
	return nil
}

// openSnapshots reads the gate's marks, which opens the snapshots, and reports whether they agree.
func (t *Tx) openSnapshots(ctx context.Context, nodes []int) (agree bool, err error) {
	sql := []byte("SELECT BIT_XOR(mark) FROM shoal.commit_gate WHERE peer IN (")
	for _, node := range nodes {
		sql = append(strconv.AppendInt(sql, int64(node), 10), ',')
	}
	var sum uint64
	for _, batch := range t.sendToAll(ctx, nodes, string(sql[:len(sql)-1])+") LIMIT 1") {
		if result, failure := batch.Wait(); failure != nil {
			err = failure
		} else {
			sum ^= number(result.Rows[0][0])
		}
	}
	return sum == 0, err
}

// endReading ends branches that served only one statement's queries.
func (t *Tx) endReading() {
	if !t.viewOnly {
		_ = t.Commit() // it has locked rows, but changed none
		return
	}
	t.conns.CloseStreams()
	t.endBranches(t.nodes(), "COMMIT AND NO CHAIN NO RELEASE")
	t.forgetBranches()
	t.conns.End()
	t.viewOnly = false
	if t.forStatement {
		t.close()
	} else {
		t.conns.Begin(t)
	}
}
