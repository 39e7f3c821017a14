package txn

import (
	"cmp"
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/shards"
)

// branch is the transaction's state on one node.
type branch struct {
	begun bool
	// plain says that it is not an XA branch, so that a stored procedure may end it. See plain.go.
	plain bool
	// registered says that InnoDB has started its own transaction for the branch.
	registered bool
	// markers lists the savepoints that exist on the node. Each entry is the id of the latest savepoint that the marker
	// stands for.
	markers []int
}

// Prelude implements [shards.Transaction].
func (t *Tx) Prelude(statements []string, node int, settings *shards.Settings) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	b := t.branchOn(node)
	if !b.begun {
		statements = t.appendStart(statements, OptionsOf(settings), b.plain)
		b.begun = true
	}
	return t.appendSavepoints(statements, b)
}

// IsLasting implements [shards.Transaction].
func (t *Tx) IsLasting() bool { return !t.snapshotOnly }

// branchOn needs the lock held.
func (t *Tx) branchOn(node int) *branch {
	for len(t.branches) <= node {
		t.branches = append(t.branches, branch{})
	}
	return &t.branches[node]
}

func (t *Tx) appendStart(statements []string, session Options, plain bool) []string {
	options := t.options
	if t.snapshotOnly {
		options.Isolation = RepeatableRead
	}
	if options != session {
		statements = append(statements, options.sql())
	}
	if t.snapshotOnly {
		return append(statements, "START TRANSACTION WITH CONSISTENT SNAPSHOT")
	}
	if plain {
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
	if t.snapshot.history != nil {
		t.snapshot.history.recordTransaction(true)
	}
	t.id, t.branches, t.hasLocks = "", t.branches[:0], false
	t.snapshot = snapshot{nodes: t.snapshot.nodes[:0]}
}

// rollBackBranches rolls back on all nodes. The transaction stays open, and begins new branches when it is next used.
func (t *Tx) rollBackBranches() {
	nodes := t.nodes()
	if len(nodes) == 0 {
		return
	}
	t.conns.CloseStreams()
	if t.snapshotOnly {
		t.endBranches(nodes, "ROLLBACK AND NO CHAIN NO RELEASE")
	} else {
		t.rollBackOn(nodes)
	}
	t.forgetBranches()
}

// rollBackOn rolls back the XA branches on some nodes, whether they are active or prepared.
func (t *Tx) rollBackOn(nodes []int) { t.endBranches(nodes, t.id.xa("END"), t.id.xa("ROLLBACK")) }

// abandon closes the connections to some nodes, which rolls back any branch there that is not prepared.
func (t *Tx) abandon(nodes ...int) {
	for _, node := range nodes {
		t.conns.Abandon(shards.On(node))
	}
}

func (t *Tx) hasWritten(node int) bool { return t.isPlain(node) || t.conns.HasWritten(shards.On(node)) }

// endBranches runs the statements that end a branch on all the nodes at once. Only the last statement's outcome counts,
// because XA END fails after a deadlock or a prepare.
func (t *Tx) endBranches(nodes []int, statements ...string) {
	ctx, cancel := context.WithTimeout(context.Background(), endTimeout)
	defer cancel()
	t.awaitEnds(nodes, t.sendToAll(ctx, nodes, statements...))
}

func (t *Tx) sendToAll(ctx context.Context, nodes []int, statements ...string) []*shards.Batch {
	batches := make([]*shards.Batch, len(nodes))
	for i, node := range nodes {
		batches[i] = t.send(ctx, node, statements...)
	}
	return batches
}

// awaitEnds waits for the batches that end some branches, and abandons each branch whose last statement failed.
// It returns the nodes of those.
func (t *Tx) awaitEnds(nodes []int, batches []*shards.Batch) (failed []int) {
	for i, batch := range batches {
		// Wait's error may be that of an earlier statement, so the last reply's status is tested instead. An error
		// reply has none. Every OK reply has this flag, because connections to the nodes are always in autocommit.
		if last, _ := batch.Wait(); last.OK.Status&mysql.SERVER_STATUS_AUTOCOMMIT == 0 {
			t.abandon(nodes[i])
			failed = append(failed, nodes[i])
		}
	}
	return failed
}

// awaitAll waits for all the batches, and returns the first error.
func awaitAll(batches []*shards.Batch) (err error) {
	for _, batch := range batches {
		_, failure := batch.Wait()
		err = cmp.Or(err, failure)
	}
	return err
}
