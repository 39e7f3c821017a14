package txn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/failpoint"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// A transaction that wrote on several nodes commits in two phases. Its lowest writing node is the decider.
//
//  1. The decider inserts a decision row into shoal.commit_decisions, as part of its own uncommitted branch.
//  2. The other writers are prepared.
//  3. The decider commits in one phase. It is never prepared.
//  4. The other writers commit.
//
// Invariant: the transaction has committed if and only if its decision row has.
//
// The row is inserted before any branch is prepared. So whoever finds a prepared branch can make a locking read of
// the row, which waits while the decider's branch is open: a row means commit, and no row means that the transaction
// can never commit. recovery.go does that when a proxy or a node fails between the steps.
//
// In steps 1 and 2 each writer also enters the commit barrier (barrier.go). The branches that changed nothing are never
// prepared. They end after the decision, because their locks must be held until the changes are committed.

const (
	// commitTimeout bounds the steps up to the decision, and again those after it. No client may interrupt them.
	commitTimeout = time.Minute
	// endTimeout bounds a rollback. A node that needs longer goes on with it after its connection is closed.
	endTimeout = 10 * time.Minute
)

// Commit commits the transaction, if there is one, and ends it whatever happens. An error means that
// it was rolled back, unless it is one that [OutcomeUnknown] made.
func (t *Tx) Commit() error {
	if !t.open {
		return nil
	}
	t.conns.CloseStreams()
	if lost := cmp.Or(t.lost, t.conns.Aborted()); lost != nil {
		t.Rollback()
		return rolledBack(lost)
	}
	defer t.close()
	t.savepoints = t.savepoints[:0]
	var writers, unchanged []int
	for _, node := range t.nodes() {
		if t.hasWritten(node) {
			writers = append(writers, node)
		} else {
			unchanged = append(unchanged, node)
		}
	}
	if len(writers)+len(unchanged) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	if len(writers) > 1 {
		return t.commitInTwoPhases(ctx, writers, unchanged)
	}
	if len(writers) == 1 {
		if err := t.commitInOnePhase(ctx, writers[0]); err != nil {
			t.rollBackOn(unchanged)
			return err
		}
	}
	// As in two phases, the unchanged branches keep their locks until the writer has committed.
	t.awaitEnds(unchanged, t.sendToAll(ctx, unchanged, t.id.xa("END"), t.id.commitInOnePhase()))
	return nil
}

func (t *Tx) commitInOnePhase(ctx context.Context, node int) error {
	_, err := t.send(ctx, node, t.id.xa("END"), t.id.commitInOnePhase()).Wait()
	if err == nil {
		return nil
	}
	t.abandon(node)
	if shards.IsLost(err) || ctx.Err() != nil {
		return OutcomeUnknown(err)
	}
	return err
}

func (t *Tx) commitInTwoPhases(ctx context.Context, writers, unchanged []int) error {
	decider, others, begun := writers[0], writers[1:], time.Now()
	if err := t.prepare(ctx, writers); err != nil {
		// The decider goes first: until its row is gone, recovery could not finish a branch that fails to end.
		t.rollBackOn([]int{decider})
		t.rollBackOn(slices.Concat(others, unchanged))
		return rolledBack(err)
	}
	failpoint.Reach("commit.prepared")
	// This is step 3.
	if _, err := t.send(ctx, decider, t.id.commitInOnePhase()).Wait(); err != nil {
		// The commit may have happened with only its reply lost, so the decision row is asked.
		t.abandon(decider)
		committed, unreadable := t.coordinator.awaitDecision(t.id, decider, begun)
		if unreadable != nil {
			t.abandon(slices.Concat(others, unchanged)...) // recovery ends the prepared branches
			return OutcomeUnknown(err)
		}
		if !committed {
			t.rollBackOn(slices.Concat(others, unchanged))
			return rolledBack(err)
		}
	}
	failpoint.Reach("commit.decided")
	t.finishCommit(others, unchanged)
	failpoint.Reach("commit.finished")
	return nil
}

// prepare runs steps 1 and 2. The writers enter the barrier one after another, in ascending order of the nodes.
func (t *Tx) prepare(ctx context.Context, writers []int) error {
	enterBarrier := barrierEntries(t.coordinator.nextSlot.Add(1)%barrierSlots, writers)
	decision := fmt.Sprintf("INSERT INTO shoal.commit_decisions VALUES (%s, %d)", t.id.literal(), time.Now().Unix())
	failpoint.Reach("commit.begun")
	_, err := t.send(ctx, writers[0], enterBarrier[0], decision, t.id.xa("END")).Wait()
	var preparing []*shards.Batch
	for i := 1; i < len(writers) && err == nil; i++ {
		failpoint.Reach("commit.preparing")
		batch := t.conns.Send(ctx, shards.On(writers[i]), enterBarrier[i], t.id.xa("END"), t.id.xa("PREPARE"))
		preparing = append(preparing, batch)
		// Only the barrier entry is awaited here, so the nodes prepare in parallel.
		err = batch.Next()
	}
	for _, batch := range preparing {
		_, failure := batch.Wait()
		err = cmp.Or(err, failure)
	}
	return err
}

// finishCommit runs step 4. It cannot fail the transaction: recovery commits any branch that it does not reach.
func (t *Tx) finishCommit(prepared, unchanged []int) {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	var committing []*shards.Batch
	for _, node := range prepared {
		failpoint.Reach("commit.finishing")
		committing = append(committing, t.conns.Send(ctx, shards.On(node), t.id.xa("COMMIT")))
	}
	ending := t.sendToAll(ctx, unchanged, t.id.xa("END"), t.id.commitInOnePhase())
	if !t.awaitEnds(prepared, committing) {
		t.coordinator.Recover()
	}
	t.awaitEnds(unchanged, ending)
}

func rolledBack(cause error) error {
	if sqlerr.Is(cause, mysql.ER_LOCK_DEADLOCK) {
		return cause
	}
	return sqlerr.New(mysql.ER_XA_RBROLLBACK, "The transaction was rolled back: %s", sqlerr.From(cause).Message)
}

// OutcomeUnknown returns the error of a commit that may or may not have happened.
func OutcomeUnknown(cause error) error {
	const resolutionUnknown = "08007"
	return &sqlerr.Error{
		Code:  mysql.ER_ERROR_DURING_COMMIT,
		State: resolutionUnknown,
		Message: "The outcome is unknown: the transaction is either committed on all its nodes or on none. " +
			sqlerr.From(cause).Message,
	}
}
