package txn

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// A query of several nodes must see each transaction on all of them or on none. There are three ways to ensure that,
// and barrier.go says why they work. From the cheapest to the dearest:
//
//  1. Open a snapshot on each node, and check the barrier's marks in them. A failed check means a rollback, so this is
//     only for a transaction that holds no locks.
//  2. Hold the barrier while the snapshots are opened.
//  3. Hold the barrier for the whole query. This is only for a READ COMMITTED transaction that holds locks.
//
// ensureView decides which queries get that guarantee.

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
	// Plain says that it reads some table from a snapshot, and Locking that it reads some table with locks.
	Plain, Locking bool
	Mode           SnapshotMode
	// Options apply if no transaction is open.
	Options Options
}

// MayLock is called before a statement that is not a query, and so may take locks. Outside a transaction, those end
// with the statement.
func (t *Tx) MayLock() { t.hasLocks = t.open }

// BeforeRead gives a query a consistent view of its nodes, as far as its mode and the isolation level ask for one.
// The query must be followed by [Tx.ReleaseBarrier].
func (t *Tx) BeforeRead(ctx context.Context, r Read) error {
	switch {
	case t.open && t.snapshotOnly:
		t.rollBackBranches() // they hold the snapshot of an earlier query of this statement, perhaps of other nodes
	case t.open:
	case r.Relayed:
		return nil // the node's own autocommit gives it one view
	case !r.Locking && (r.Mode == NoSnapshots || r.Options.Isolation == ReadUncommitted):
		return nil // it has neither locks nor snapshots to keep
	default:
		t.Begin(r.Options)
		t.forStatement, t.snapshotOnly = true, !r.Locking
	}
	locks := r.Locking || t.options.Isolation == Serializable && !t.snapshotOnly
	err := t.ensureView(ctx, r)
	t.hasLocks = t.hasLocks || locks
	t.hasRead = t.hasRead || r.Plain && err == nil
	return err
}

// ensureView does what the query needs of the open transaction before it reads.
func (t *Tx) ensureView(ctx context.Context, r Read) error {
	level := t.options.Isolation
	switch {
	case !r.Plain || r.Mode == NoSnapshots:
		return nil
	case t.snapshotOnly:
		return t.snapshot(ctx, r.Nodes)
	case level == ReadCommitted && !r.Relayed && !r.Locking:
		return t.ensureCommittedView(ctx, r)
	case level != RepeatableRead:
		return nil // the query reads one node, or takes locks, or accepts uncommitted rows
	case t.hasRead:
		return nil // the view must not change
	case len(r.Nodes) < 2 && r.Mode != StrictSnapshots:
		return nil // each node takes its own snapshot when the transaction first reads it
	case t.forStatement:
		return t.snapshot(ctx, r.Nodes)
	}
	return t.SnapshotAll(ctx, r.Nodes) // later statements may read other nodes
}

// ensureCommittedView serves READ COMMITTED, where a branch takes a new view for each statement, so the views cannot
// be opened and checked in advance. If the branches hold no locks, snapshot-only branches replace them for this query.
// Otherwise the barrier must be held for the whole query. That delays all commits on several nodes, so only the first
// query does it, unless the mode is strict.
func (t *Tx) ensureCommittedView(ctx context.Context, r Read) (err error) {
	if t.canRestart() {
		t.rollBackBranches()
		t.snapshotOnly = true
		return t.snapshot(ctx, r.Nodes)
	}
	needsBarrier := len(r.Nodes) > 1 && (!t.hasRead || r.Mode == StrictSnapshots)
	if !needsBarrier || t.releaseBarrier != nil {
		return nil
	}
	if err := t.connect(ctx, r.Nodes); err != nil {
		return err
	}
	t.releaseBarrier, err = t.coordinator.barrier.hold(ctx, r.Nodes)
	return err
}

// ReleaseBarrier lets commits pass again if the query has been holding the barrier. An error means that the barrier
// was lost early, so the query may have seen part of a transaction.
func (t *Tx) ReleaseBarrier() error {
	release := t.releaseBarrier
	t.releaseBarrier = nil
	if release == nil {
		return nil
	}
	return release()
}

// canRestart reports whether the branches can be rolled back and begun again without losing a lock or a change.
func (t *Tx) canRestart() bool {
	return !t.hasLocks && !slices.ContainsFunc(t.nodes(), t.hasWritten)
}

// SnapshotAll gives the transaction one consistent snapshot of all nodes. If needed is not nil, a node that is down
// and is not in it is left out.
func (t *Tx) SnapshotAll(ctx context.Context, needed []int) error {
	var nodes []int
	for node := range t.coordinator.cluster.Size() {
		err := t.conns.Pin(ctx, shards.On(node))
		optional := needed != nil && !slices.Contains(needed, node)
		switch {
		case err == nil:
			nodes = append(nodes, node)
		case !optional || !sqlerr.Is(err, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE):
			return err
		}
	}
	return t.snapshot(ctx, nodes)
}

// snapshot opens snapshots of the nodes that agree on which transactions have committed.
func (t *Tx) snapshot(ctx context.Context, nodes []int) error {
	if len(nodes) < 2 {
		return nil
	}
	if err := t.connect(ctx, nodes); err != nil {
		return err
	}
	opened, err := t.openConsistently(ctx, nodes)
	t.hasRead = err == nil
	// A later statement must not read from snapshots that were opened but not verified.
	switch {
	case err == nil || !opened:
	case t.canRestart() && t.conns.Aborted() == nil:
		t.rollBackBranches()
	default:
		t.abandon(nodes[0]) // losing a branch rolls the whole transaction back
	}
	return err
}

// openConsistently opens the snapshots optimistically if the transaction holds no locks. If their marks do not cancel,
// or if it holds locks, it opens them under the barrier. opened says that some snapshot may be open.
func (t *Tx) openConsistently(ctx context.Context, nodes []int) (opened bool, err error) {
	if t.canRestart() {
		consistent, err := t.openSnapshots(ctx, nodes)
		if err != nil || consistent {
			return true, err
		}
		t.rollBackBranches()
	}
	release, err := t.coordinator.barrier.hold(ctx, nodes)
	if err != nil {
		return false, err
	}
	_, err = t.openSnapshots(ctx, nodes)
	return true, cmp.Or(err, release())
}

// connect takes the connections in advance, so that no reader waits for one while it holds the barrier.
func (t *Tx) connect(ctx context.Context, nodes []int) error {
	for _, node := range nodes {
		if err := t.conns.Pin(ctx, shards.On(node)); err != nil {
			return err
		}
	}
	return nil
}

// openSnapshots reads the barrier's marks, which opens each node's snapshot, and reports whether they cancel.
func (t *Tx) openSnapshots(ctx context.Context, nodes []int) (consistent bool, err error) {
	sql := []byte("SELECT BIT_XOR(mark) FROM shoal.commit_gate WHERE peer IN (")
	for _, node := range nodes {
		sql = append(strconv.AppendInt(sql, int64(node), 10), ',')
	}
	var sum, mark uint64
	for _, batch := range t.sendToAll(ctx, nodes, string(sql[:len(sql)-1])+") LIMIT 1") {
		result, failure := batch.Wait()
		if failure == nil {
			failure = result.Rows[0].Scan(&mark)
		}
		sum, err = sum^mark, cmp.Or(failure, err)
	}
	return sum == 0, err
}

// endRead ends the branches that served only one statement's queries.
func (t *Tx) endRead() {
	if !t.snapshotOnly {
		_ = t.Commit() // it has locked rows but changed none, so the outcome does not matter
		return
	}
	t.conns.CloseStreams()
	t.endBranches(t.nodes(), "COMMIT AND NO CHAIN NO RELEASE")
	t.forgetBranches()
	t.conns.End()
	t.snapshotOnly = false
	if t.forStatement {
		t.close()
	} else {
		t.conns.Begin(t)
	}
}
