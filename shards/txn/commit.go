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

const (
	// commitTimeout bounds each half of a commit, which no client may interrupt.
	commitTimeout = time.Minute
	// endTimeout bounds a rollback. A node that needs longer goes on with it after its connection is closed.
	endTimeout = 10 * time.Minute
)

// Commit commits the transaction, if there is one, and ends it whatever happens. An error means that
// it was rolled back, unless it is one that [Unknown] made.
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
	var writers, readers []int
	for _, node := range t.nodes() {
		if t.conns.HasWritten(node) {
			writers = append(writers, node)
		} else {
			readers = append(readers, node)
		}
	}
	if len(writers)+len(readers) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	var err error
	switch len(writers) {
	case 0:
	case 1:
		err = t.commitOne(ctx, writers[0])
	default:
		return t.commitMany(ctx, writers, readers)
	}
	if err != nil {
		t.endBranches(readers, t.id.xa("END"), t.id.xa("ROLLBACK"))
		return err
	}
	// The readers' locks must last until the changes are committed.
	t.awaitEnds(readers, t.sendToAll(ctx, readers, t.id.xa("END"), t.id.commitInOnePhase()))
	return nil
}

func (t *Tx) commitOne(ctx context.Context, node int) error {
	_, err := t.conns.Send(ctx, node, t.id.xa("END"), t.id.commitInOnePhase()).Wait()
	if err == nil {
		return nil
	}
	t.conns.Abandon(node)
	if shards.IsLost(err) || ctx.Err() != nil {
		return Unknown(err)
	}
	return err
}

// commitMany commits in two phases. The first writer is the decider: it is never prepared, and its
// own commit, which holds the decision row, is the transaction's.
func (t *Tx) commitMany(ctx context.Context, writers, readers []int) error {
	decider, others, begun := writers[0], writers[1:], time.Now()
	if err := t.prepare(ctx, writers); err != nil {
		// The decider goes first: while its row is pending, recovery leaves the others alone.
		t.endBranches(writers[:1], t.id.xa("END"), t.id.xa("ROLLBACK"))
		t.endBranches(slices.Concat(others, readers), t.id.xa("END"), t.id.xa("ROLLBACK"))
		return rolledBack(err)
	}
	failpoint.Reach("commit.prepared")
	if _, err := t.conns.Send(ctx, decider, t.id.commitInOnePhase()).Wait(); err != nil {
		t.conns.Abandon(decider)
		committed, doubt := t.coordinator.awaitDecision(t.id, decider, begun)
		if doubt != nil {
			for _, node := range slices.Concat(others, readers) {
				t.conns.Abandon(node)
			}
			return Unknown(err)
		} else if !committed {
			t.endBranches(slices.Concat(others, readers), t.id.xa("END"), t.id.xa("ROLLBACK"))
			return rolledBack(err)
		}
	}
	failpoint.Reach("commit.decided")
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	var finishing []*shards.Batch
	for _, node := range others {
		failpoint.Reach("commit.finishing")
		finishing = append(finishing, t.conns.Send(ctx, node, t.id.xa("COMMIT")))
	}
	leaving := t.sendToAll(ctx, readers, t.id.xa("END"), t.id.commitInOnePhase())
	if !t.awaitEnds(others, finishing) {
		t.coordinator.Recover()
	}
	t.awaitEnds(readers, leaving)
	failpoint.Reach("commit.finished")
	return nil
}

// prepare takes the writers through the gate in ascending order, and prepares all but the decider. No
// branch is prepared before the decision row is pending, so a missing row means a dead transaction.
func (t *Tx) prepare(ctx context.Context, writers []int) error {
	entries := gateEntries(t.coordinator.nextSlot.Add(1)%slots, writers)
	decision := fmt.Sprintf("INSERT INTO shoal.commit_decisions VALUES (%s, %d)", t.id.literal(), time.Now().Unix())
	failpoint.Reach("commit.begun")
	_, err := t.conns.Send(ctx, writers[0], entries[0], decision, t.id.xa("END")).Wait()
	var preparing []*shards.Batch
	for i := 1; i < len(writers) && err == nil; i++ {
		failpoint.Reach("commit.preparing")
		batch := t.conns.Send(ctx, writers[i], entries[i], t.id.xa("END"), t.id.xa("PREPARE"))
		preparing, err = append(preparing, batch), batch.Next()
	}
	for _, batch := range preparing {
		_, failure := batch.Wait()
		err = cmp.Or(err, failure)
	}
	return err
}

func rolledBack(cause error) error {
	if sqlerr.Is(cause, mysql.ER_LOCK_DEADLOCK) {
		return cause
	}
	return sqlerr.New(mysql.ER_XA_RBROLLBACK, "The transaction was rolled back: %s", sqlerr.From(cause).Message)
}

// Unknown returns the error of a commit that may or may not have happened.
func Unknown(cause error) error {
	const resolutionUnknown = "08007"
	return &sqlerr.Error{Code: mysql.ER_ERROR_DURING_COMMIT, State: resolutionUnknown,
		Message: "The outcome is unknown: the transaction is either committed on all its nodes or on none. " +
			sqlerr.From(cause).Message}
}
