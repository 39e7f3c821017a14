package txn

import (
	"context"

	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/segment"
)

// ending is a way to end a branch.
type ending uint8

const (
	// rollBack is for a branch in any state.
	rollBack ending = iota
	// commitActive and commitIdle commit in one phase, before and after XA END.
	commitActive
	commitIdle
	commitPrepared
)

// endSQL returns the statements that end a node's branch.
func (t *Tx) endSQL(node int, how ending) []string {
	switch {
	case !t.snapshotOnly:
	case how == rollBack:
		return []string{"ROLLBACK AND NO CHAIN NO RELEASE"}
	default:
		return []string{"COMMIT AND NO CHAIN NO RELEASE"}
	}
	switch how {
	case commitActive:
		statements := []string{t.id.xa("END"), t.id.commitInOnePhase()}
		if t.marksLog && t.openSegment(node).Kind == segment.Copy {
			return append(t.lastMark(node, 0), statements...)
		}
		return statements
	case commitIdle:
		return []string{t.id.commitInOnePhase()}
	case commitPrepared:
		return []string{t.id.xa("COMMIT")}
	}
	return []string{t.id.xa("END"), t.id.xa("ROLLBACK")}
}

// endingBranch is a branch whose end has been sent.
type endingBranch struct {
	node  int
	batch shards.Batch
	// restoring counts the final statements that only turn autocommit on again.
	restoring int
}

const restoreAutocommitSQL = "SET autocommit = 1"

func (t *Tx) sendEnd(ctx context.Context, node int, how ending) endingBranch {
	e, statements := endingBranch{node: node}, t.endSQL(node, how)
	if how != rollBack && t.branches[node].guarded {
		e.restoring, statements = 1, append(statements, restoreAutocommitSQL)
	}
	defer t.takingNoLocks()()
	e.batch = t.conns.Send(ctx, shards.On(node), statements...)
	return e
}

// wait reports whether the branch has ended. It may have despite an error, because XA END fails after a deadlock or a
// prepare.
func (e endingBranch) wait() (ended bool, err error) { return e.batch.WaitToEnd(e.restoring) }

func (t *Tx) sendEnds(ctx context.Context, nodes []int, how ending) []endingBranch {
	sent := make([]endingBranch, len(nodes))
	for i, node := range nodes {
		sent[i] = t.sendEnd(ctx, node, how)
	}
	return sent
}

// awaitEnds abandons each branch that fails to end, and returns the nodes of those.
func (t *Tx) awaitEnds(sent []endingBranch) (failed []int) {
	for _, e := range sent {
		if ended, _ := e.wait(); !ended {
			failed = append(failed, e.node)
		}
	}
	t.abandon(failed...)
	return failed
}

// rollBackOn rolls back the branches on some nodes at once, whether they are active or prepared.
func (t *Tx) rollBackOn(nodes []int) {
	ctx, cancel := context.WithTimeout(context.Background(), endTimeout)
	defer cancel()
	t.awaitEnds(t.sendEnds(ctx, nodes, rollBack))
	for _, node := range nodes {
		if t.branches[node].guarded { // sent with the rollback, this would erase its warnings
			t.conns.Tidy(shards.On(node), restoreAutocommitSQL)
		}
	}
}

// byLocks tells the nodes whose branches may hold locks or changes from those that only hold a view.
func (t *Tx) byLocks(nodes []int) (holding, idle []int) {
	for _, node := range nodes {
		if !t.snapshotOnly && (t.branches[node].mayHoldLocks || t.hasWritten(node)) {
			holding = append(holding, node)
		} else {
			idle = append(idle, node)
		}
	}
	return holding, idle
}

// dismiss ends branches that only hold a view. Nobody can tell when they end, so it does not wait for them.
func (t *Tx) dismiss(nodes []int) {
	for _, node := range nodes {
		statements := t.endSQL(node, commitActive)
		if t.branches[node].guarded {
			statements = append(statements, restoreAutocommitSQL)
		}
		t.conns.EndSoon(shards.On(node), statements...)
	}
}
