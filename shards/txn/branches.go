package txn

import (
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/segment"
)

// branch is the transaction's state on one node.
type branch struct {
	begun bool
	// guarded says that its connection has autocommit off. So a change that is sent right behind XA START cannot commit
	// by itself if that fails.
	guarded bool
	// mayHoldLocks says that it has served more than plain queries.
	mayHoldLocks bool
	// registered says that InnoDB has started its own transaction for the branch.
	registered bool
	// markers lists the savepoints that exist on the node.
	markers []marker
}

// Prelude implements [shards.Transaction].
func (t *Tx) Prelude(statements []string, node int, settings *shards.Settings) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	b := t.branchOn(node)
	b.mayHoldLocks = b.mayHoldLocks || !t.readsPlainly
	if !b.begun {
		b.guarded = t.mayWrite && !t.snapshotOnly
		if b.guarded {
			statements = append(statements, "SET autocommit = 0")
		}
		statements = t.appendStart(statements, OptionsOf(settings))
		b.begun = true
	}
	return t.appendSavepoints(statements, node)
}

// Pipelines implements [shards.Transaction]. After a deadlock, an XA branch refuses further changes.
func (t *Tx) Pipelines(int) bool { return t.mayWrite && !t.snapshotOnly }

// IsLasting implements [shards.Transaction].
func (t *Tx) IsLasting() bool { return !t.snapshotOnly }

// Segments implements [shards.Transaction].
func (t *Tx) Segments() *segment.Numbering {
	if !t.marksLog || t.options.LeftOutOfLog || t.readsPlainly || t.snapshotOnly {
		return nil
	}
	return &t.segments
}

// branchOn needs the lock held.
func (t *Tx) branchOn(node int) *branch {
	for len(t.branches) <= node {
		t.branches = append(t.branches, branch{})
	}
	return &t.branches[node]
}

func (t *Tx) appendStart(statements []string, session Options) []string {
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
	if t.marksLog {
		t.segments.Reset()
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
	holding, idle := t.byLocks(nodes)
	t.dismiss(idle)
	t.rollBackOn(holding)
	t.forgetBranches()
}

// abandon closes the connections to some nodes, which rolls back any branch there that is not prepared.
func (t *Tx) abandon(nodes ...int) {
	for _, node := range nodes {
		t.conns.Abandon(shards.On(node))
	}
}

func (t *Tx) hasWritten(node int) bool { return t.conns.HasWritten(shards.On(node)) }
