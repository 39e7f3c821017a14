package txn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/window"
)

// Recovery ends the prepared branches that their proxy has left behind, by the invariant in commit.go. Every proxy runs
// it, which is safe because all reach the same verdict. A pass has these steps:
//
//  1. List the prepared transactions. One that the previous pass listed too is in doubt.
//  2. Leave those that some connection still works on, but kill the connections of one that has stalled.
//  3. For each of the rest, the orphans, look for its decision row on all nodes. Commit its branches if one node has
//     the row, and roll them back if all answer that they have neither the row nor a branch that could insert it.

const (
	recoveryInterval = 500 * time.Millisecond
	// urgentInterval is the first pause while clients wait for a stalled window. Further pauses double.
	urgentInterval = 10 * time.Millisecond
	// stallLimit is how long a proxy may keep a branch prepared before its connections are killed. A healthy commit may
	// wait that long for its window.
	stallLimit = window.WaitLimit + 2*time.Second
)

// preparedTx is a transaction that has prepared branches.
type preparedTx struct {
	nodes []int
	// since is when recovery first saw it.
	since time.Time
}

func (c *Coordinator) recoverForever(ctx context.Context) {
	var seen map[xid]preparedTx
	var purges purgeSchedule
	for urgent := urgentInterval; ; {
		seen = c.recoverOnce(ctx, seen)
		purges.runIfDue(func() bool { return c.purgeBatch(ctx) })
		pause := recoveryInterval
		if c.windows.NeedsListing() {
			pause, urgent = urgent, min(2*urgent, recoveryInterval)
		} else {
			urgent = urgentInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
			urgent = urgentInterval
		case <-time.After(pause):
		}
	}
}

// listPrepared returns the transactions that have prepared branches, and whether all nodes answered. It also ends the
// windows of the commits that turn out to be over.
func (c *Coordinator) listPrepared(ctx context.Context) (prepared map[xid]preparedTx, complete bool) {
	const formatID, data = 0, 3 // the fields of XA RECOVER
	var mu sync.Mutex
	prepared = map[xid]preparedTx{}
	listing := c.windows.BeginListing()
	failures := c.onEachNode(func(node int) error {
		rows, err := c.query(ctx, node, "XA RECOVER")
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		var listed []string
		for _, row := range rows {
			if id, ok := parseXID(row[data]); ok && row.Text(formatID) == xidFormat {
				prepared[id] = preparedTx{append(prepared[id].nodes, node), time.Now()}
				listed = append(listed, string(id))
			}
		}
		listing.Report(node, listed)
		return nil
	})
	return prepared, errors.Join(failures...) == nil
}

// recoverOnce ends the transactions that are in doubt: those that were prepared in the previous pass and still are.
// It returns all that are prepared now.
func (c *Coordinator) recoverOnce(ctx context.Context, previous map[xid]preparedTx) map[xid]preparedTx {
	prepared, _ := c.listPrepared(ctx)
	inDoubt := map[xid]preparedTx{}
	for id, tx := range prepared {
		if earlier, ok := previous[id]; ok {
			tx.since = earlier.since
			prepared[id], inDoubt[id] = tx, tx
		}
	}
	c.inDoubt.Store(uint64(len(inDoubt)))
	if len(inDoubt) == 0 {
		return prepared
	}
	for id, tx := range c.orphans(ctx, inDoubt) {
		committed, err := c.decision(ctx, id, tx.nodes)
		switch {
		case err != nil:
		case committed:
			c.commitPrepared(ctx, id, tx.nodes)
		default:
			c.endPrepared(ctx, id, tx.nodes, false)
		}
	}
	return prepared
}

// orphans returns the transactions that no connection works on any more. It kills the connections of those that have
// stalled, which makes them orphans in the next pass.
//
// A node that does not answer can make a live transaction look like an orphan. That is safe: the search for its
// decision fails while the decider's branch is active, and a node refuses to end a branch that another connection has.
func (c *Coordinator) orphans(ctx context.Context, inDoubt map[xid]preparedTx) map[xid]preparedTx {
	var mu sync.Mutex
	orphans := maps.Clone(inDoubt)
	c.onEachNode(func(node int) error {
		transactions, err := c.transactionsByConnection(ctx, node)
		for connection, id := range transactions {
			mu.Lock()
			delete(orphans, id)
			mu.Unlock()
			if tx, ok := inDoubt[id]; ok && time.Since(tx.since) > stallLimit {
				slog.Warn("ending a connection whose commit has stalled", "transaction", id, "node", node)
				_, _ = c.query(ctx, node, fmt.Sprint("KILL ", connection)) // the next pass tries again
			}
		}
		return err
	})
	return orphans
}

// decision reports whether a transaction with a prepared branch has committed. Any node may have been its decider, so
// the answer is no only if every node says so.
func (c *Coordinator) decision(ctx context.Context, id xid, prepared []int) (committed bool, err error) {
	var found atomic.Bool
	failures := c.onEachNode(func(node int) error {
		if slices.Contains(prepared, node) {
			return nil // a decider is never prepared
		}
		if err := c.checkEnded(ctx, id, node); err != nil {
			return err
		}
		hasRow, err := c.hasDecision(ctx, id, node)
		if hasRow {
			found.Store(true)
		}
		return err
	})
	if found.Load() {
		return true, nil
	}
	return false, errors.Join(failures...)
}

// checkEnded fails if a transaction still has a branch on a node. The node then refuses to start another of that name.
func (c *Coordinator) checkEnded(ctx context.Context, id xid, node int) error {
	ctx, cancel := context.WithTimeout(ctx, serviceTimeout)
	defer cancel()
	conns := c.service.NewConns().FailFast()
	defer conns.Finish()
	conns.Use(serviceSettings)
	return conns.Send(ctx, shards.On(node), id.xa("START"), id.xa("END"), id.xa("ROLLBACK")).Wait()
}

// hasDecision looks for a decision row on a node. The lock makes it wait while the row is uncommitted.
func (c *Coordinator) hasDecision(ctx context.Context, id xid, node int) (bool, error) {
	sql := "SELECT 1 FROM shoal.commit_decisions WHERE id = " + id.literal() + " LOCK IN SHARE MODE"
	rows, err := c.query(ctx, node, sql)
	return len(rows) > 0, err
}

// awaitDecision asks the decider, for a short while, whether a commit whose reply was lost has happened.
func (c *Coordinator) awaitDecision(id xid, decider int, begun time.Time) (committed bool, err error) {
	ctx, deadline := context.Background(), time.Now().Add(serviceTimeout)
	err = poll.Until(ctx, poll.Every(100*time.Millisecond), func() (answered bool, err error) {
		committed, err = c.hasDecision(ctx, id, decider)
		if err != nil && time.Now().Before(deadline) {
			return false, nil
		}
		return true, err
	})
	// This proxy may have been paused for so long that recovery has finished the commit and purged its row.
	if err == nil && !committed && time.Since(begun) > decisionLife/2 {
		return false, errors.New("the decision may have been purged")
	}
	return committed, err
}

// commitPrepared commits branches within a window, unless the transaction's own window still covers them.
func (c *Coordinator) commitPrepared(ctx context.Context, id xid, nodes []int) {
	if c.windows.Covers(string(id), nodes) {
		c.endPrepared(ctx, id, nodes, true)
		return
	}
	opening, cancel := context.WithTimeout(ctx, serviceTimeout)
	defer cancel()
	spec := window.Spec{Kind: window.Commit, Nodes: nodes, XID: string(id), Prepared: nodes, Recovery: true}
	w, err := c.windows.Open(opening, spec)
	if err != nil {
		return // the next pass tries again
	}
	defer w.Close()
	if failed := c.endPrepared(ctx, id, nodes, true); failed != nil {
		w.Stall(failed, failed)
	}
}

// endPrepared returns the nodes on which the branch may still be prepared.
func (c *Coordinator) endPrepared(ctx context.Context, id xid, nodes []int, committed bool) (failed []int) {
	verb := "ROLLBACK"
	if committed {
		verb = "COMMIT"
	}
	for _, node := range nodes {
		_, err := c.query(ctx, node, id.xa(verb))
		switch {
		case err == nil:
			slog.Info("settled a transaction that was in doubt",
				"transaction", id, "node", node, "committed", committed)
			c.Recover() // a window ends only at the next listing
			continue
		case sqlerr.Is(err, mysql.ER_XAER_NOTA):
			// Another proxy has ended the branch, or a connection still has it and the next pass lists it again.
		default:
			slog.Warn("could not settle a transaction that is in doubt", "transaction", id, "node", node, "error", err)
		}
		failed = append(failed, node)
	}
	return failed
}
