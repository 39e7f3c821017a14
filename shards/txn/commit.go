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
	"github.com/shoal-sql/shoal/shards/segment"
	"github.com/shoal-sql/shoal/shards/window"
)

// A transaction that wrote on several nodes commits in two phases. Its lowest writing node is the decider.
//
//  1. The decider inserts a decision row into shoal.commit_decisions, as part of its own uncommitted branch. At the
//     same time the other writers are prepared.
//  2. The decider commits in one phase. It is never prepared.
//  3. The other writers commit.
//
// Invariant: the transaction has committed if and only if its decision row has.
//
// The decider's branch begins before any other is prepared. So whoever finds a prepared branch can wait until no node
// has an active one, and then look for the row: a row means commit, and no row means that the transaction can never
// commit. recovery.go does that when a proxy or a node fails between the steps.
//
// Steps 2 and 3 run within a commit window, so that no reader sees one without the other. The branches that changed
// nothing are never prepared. Those that may have locks end after the decision, because the locks must be held until
// the changes are committed. Nobody waits for the others.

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
	holding, idle := t.byLocks(t.nodes())
	t.dismiss(idle)
	var writers, unchanged []int
	for _, node := range holding {
		if t.hasWritten(node) {
			writers = append(writers, node)
		} else {
			unchanged = append(unchanged, node)
		}
	}
	if len(holding) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	// A statement that took locks may have seen another commit before that had reached all its nodes. This commit
	// waits for that one, or a reader could see this one's effects without their cause.
	earlier := t.coordinator.windows.Commits(holding...)
	awaitEarlier := func() error { return earlier.Await(ctx, holding...) }
	if len(writers) > 1 {
		return t.commitInTwoPhases(ctx, writers, unchanged, awaitEarlier)
	}
	if err := awaitEarlier(); err != nil {
		t.rollBackOn(holding)
		return rolledBack(err)
	}
	if len(writers) == 1 {
		if err := t.commitInOnePhase(ctx, writers[0]); err != nil {
			t.rollBackOn(unchanged)
			return err
		}
	}
	// As in two phases, the unchanged branches keep their locks until the writer has committed.
	t.awaitEnds(t.sendEnds(ctx, unchanged, commitActive))
	return nil
}

func (t *Tx) commitInOnePhase(ctx context.Context, node int) error {
	windows := t.coordinator.windows
	if err := windows.Enter(ctx, &t.request, window.Commit, node); err != nil {
		t.rollBackOn([]int{node})
		return rolledBack(err)
	}
	defer windows.Leave(&t.request)
	_, err := t.sendEnd(ctx, node, commitActive).wait()
	if err == nil {
		t.conns.MarkCommitted(shards.On(node))
		return nil
	}
	t.abandon(node)
	if shards.IsLost(err) || ctx.Err() != nil {
		return OutcomeUnknown(err)
	}
	return err
}

func (t *Tx) commitInTwoPhases(ctx context.Context, writers, unchanged []int, awaitEarlier func() error) error {
	decider, others, begun := writers[0], writers[1:], time.Now()
	var w *window.Window
	err := t.prepare(ctx, decider, others)
	if err == nil {
		err = awaitEarlier()
	}
	if err == nil {
		spec := window.Spec{Kind: window.Commit, Nodes: writers, XID: string(t.id), Prepared: others}
		w, err = t.coordinator.windows.Open(ctx, spec)
	}
	if err != nil {
		// The decider goes first: until its row is gone, recovery could not finish a branch that fails to end.
		t.rollBackOn([]int{decider})
		t.rollBackOn(slices.Concat(others, unchanged))
		return rolledBack(err)
	}
	defer w.Close()
	failpoint.Reach("commit.prepared")
	// This is step 2.
	if _, err := t.sendEnd(ctx, decider, commitIdle).wait(); err != nil {
		t.abandon(decider)
		var committed bool
		var unreadable error
		// The commit may have happened with only its reply lost, so the decision row is asked.
		if wasRefused := sqlerr.Is(err, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE) && !shards.IsLost(err); !wasRefused {
			committed, unreadable = t.coordinator.awaitDecision(t.id, decider, begun)
		}
		if unreadable != nil {
			t.abandon(slices.Concat(others, unchanged)...) // recovery ends the prepared branches
			w.Stall([]int{decider}, others)
			return OutcomeUnknown(err)
		}
		if !committed {
			t.rollBackOn(slices.Concat(others, unchanged))
			return rolledBack(err)
		}
	}
	t.conns.MarkCommitted(shards.On(decider))
	failpoint.Reach("commit.decided")
	t.finishCommit(w, others, unchanged)
	failpoint.Reach("commit.finished")
	return nil
}

// prepare runs step 1.
func (t *Tx) prepare(ctx context.Context, decider int, others []int) error {
	decision := fmt.Sprintf("INSERT INTO shoal.commit_decisions VALUES (%s, %d)", t.id.literal(), time.Now().Unix())
	failpoint.Reach("commit.begun")
	deciding := append(t.lastMark(decider, len(others), decision), t.id.xa("END"))
	batches := []shards.Batch{t.conns.Send(ctx, shards.On(decider), deciding...)}
	for _, node := range others {
		failpoint.Reach("commit.preparing")
		preparing := []string{t.id.xa("END"), t.id.xa("PREPARE")}
		if t.marksLog {
			// The decider's log counts the prepared branches, but a node does not log one that has changed nothing. The
			// row commits only after the decider's, so the invariant holds for it too.
			preparing = append(t.lastMark(node, 0, decision), preparing...)
		}
		batches = append(batches, t.conns.Send(ctx, shards.On(node), preparing...))
	}
	return awaitAll(batches)
}

// lastMark returns some statements, and then the mark that ends a branch's part of the cluster's binary log.
func (t *Tx) lastMark(node, prepared int, statements ...string) []string {
	if !t.marksLog {
		return statements
	}
	return append(statements, segment.Mark{Segment: t.openSegment(node), Prepared: prepared}.SQL())
}

func (t *Tx) openSegment(node int) segment.Segment {
	if t.options.LeftOutOfLog {
		return segment.Copies
	}
	return t.segments.Open(node)
}

// awaitAll waits for all the batches, and returns the first error.
func awaitAll(batches []shards.Batch) (err error) {
	for _, batch := range batches {
		err = cmp.Or(err, batch.Wait())
	}
	return err
}

// finishCommit runs step 3. It cannot fail the transaction: recovery commits any branch that it does not reach.
func (t *Tx) finishCommit(w *window.Window, prepared, unchanged []int) {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	var committing []endingBranch
	for _, node := range prepared {
		failpoint.Reach("commit.finishing")
		committing = append(committing, t.sendEnd(ctx, node, commitPrepared))
	}
	ending := t.sendEnds(ctx, unchanged, commitActive)
	if failed := t.awaitEnds(committing); failed != nil {
		w.Stall(failed, failed)
		t.coordinator.Recover()
	}
	w.Close()
	t.awaitEnds(ending)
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
