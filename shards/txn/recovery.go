package txn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

const (
	recoveryInterval = 500 * time.Millisecond
	// stallLimit is how long a proxy may keep a branch prepared before its connections are killed.
	stallLimit = 5 * time.Second
	// A decision is kept for a while after its last branch has gone, for a proxy that lost the reply.
	decisionLife  = 30 * time.Second
	purgeInterval = 5 * time.Second
	purgeBatch    = 2000
)

// doubt is a transaction with prepared branches.
type doubt struct {
	nodes []int
	since time.Time
}

func (c *Coordinator) recoverForever(ctx context.Context) {
	var doubts map[xid]doubt
	var purged time.Time
	for {
		doubts = c.recoverOnce(ctx, doubts)
		for time.Since(purged) >= purgeInterval && !c.purge(ctx) {
			purged = time.Now()
		}
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
		case <-time.After(recoveryInterval):
		}
	}
}

// listPrepared returns the transactions that have prepared branches, and whether all nodes answered.
func (c *Coordinator) listPrepared(ctx context.Context) (doubts map[xid]doubt, complete bool) {
	var mu sync.Mutex
	doubts = map[xid]doubt{}
	failures := c.onEachNode(func(node int) error {
		rows, err := c.ask(ctx, node, "XA RECOVER")
		mu.Lock()
		defer mu.Unlock()
		for _, row := range rows {
			if id, ok := parseXID(row[3]); ok && string(row[0]) == format {
				doubts[id] = doubt{append(doubts[id].nodes, node), time.Now()}
			}
		}
		return err
	})
	return doubts, errors.Join(failures...) == nil
}

// recoverOnce settles the transactions that were in doubt in the pass before and still are.
func (c *Coordinator) recoverOnce(ctx context.Context, before map[xid]doubt) map[xid]doubt {
	doubts, _ := c.listPrepared(ctx)
	old := map[xid]doubt{}
	for id, d := range doubts {
		if earlier, ok := before[id]; ok {
			d.since = earlier.since
			doubts[id], old[id] = d, d
		}
	}
	c.inDoubt.Store(uint64(len(old)))
	if len(old) > 0 {
		c.dropOwned(ctx, old)
	}
	for id, d := range old {
		if committed, err := c.decision(ctx, id); err == nil {
			c.settle(ctx, id, d.nodes, committed)
		}
	}
	return doubts
}

// dropOwned takes out the transactions that still have a connection, and kills those of the stalled.
func (c *Coordinator) dropOwned(ctx context.Context, doubts map[xid]doubt) {
	all := maps.Clone(doubts)
	var mu sync.Mutex
	c.onEachNode(func(node int) error {
		owners, err := c.owners(ctx, node)
		for connection, id := range owners {
			mu.Lock()
			delete(doubts, id)
			mu.Unlock()
			if d, ok := all[id]; ok && time.Since(d.since) > stallLimit {
				slog.Warn("ending a connection whose commit has stalled", "transaction", id, "node", node)
				_, _ = c.ask(ctx, node, fmt.Sprint("KILL ", connection)) // the next pass sees what came of it
			}
		}
		return err
	})
}

// decision reports whether a transaction with a prepared branch has committed. Any node may have been
// its decider, so it takes all of them to say no.
func (c *Coordinator) decision(ctx context.Context, id xid) (committed bool, err error) {
	found := errors.New("found")
	failures := c.onEachNode(func(node int) error {
		committed, err := c.decidedOn(ctx, id, node)
		if committed {
			return found
		}
		return err
	})
	if slices.Contains(failures, found) {
		return true, nil
	}
	return false, errors.Join(failures...)
}

// decidedOn looks for a decision row. The lock makes it wait for one that is pending.
func (c *Coordinator) decidedOn(ctx context.Context, id xid, node int) (bool, error) {
	rows, err := c.ask(ctx, node, "SELECT 1 FROM shoal.commit_decisions WHERE id = "+id.literal()+" LOCK IN SHARE MODE")
	return len(rows) > 0, err
}

// awaitDecision asks the decider for a short while what became of a commit whose reply was lost. A
// proxy that was paused meanwhile cannot trust the absence of a row, which may have been purged.
func (c *Coordinator) awaitDecision(id xid, decider int, asked time.Time) (committed bool, err error) {
	for deadline := time.Now().Add(askTimeout); ; time.Sleep(100 * time.Millisecond) {
		committed, err = c.decidedOn(context.Background(), id, decider)
		if err == nil && !committed && time.Since(asked) > decisionLife/2 {
			return false, errors.New("the decision may have been purged")
		} else if err == nil || time.Now().After(deadline) {
			return committed, err
		}
	}
}

func (c *Coordinator) settle(ctx context.Context, id xid, nodes []int, committed bool) {
	verb := "ROLLBACK"
	if committed {
		verb = "COMMIT"
	}
	for _, node := range nodes {
		// A branch that is unknown was settled by another proxy, or will be listed again.
		if _, err := c.ask(ctx, node, id.xa(verb)); err == nil {
			slog.Info("settled a transaction that was in doubt", "transaction", id, "node", node,
				"committed", committed)
		} else if !sqlerr.Is(err, mysql.ER_XAER_NOTA) {
			slog.Warn("could not settle a transaction that is in doubt", "transaction", id, "node", node, "error", err)
		}
	}
}

// purge deletes a batch of old decisions on each node, and reports whether there are more. A decision
// is needed only while a branch is listed, and all were prepared before it could be read.
func (c *Coordinator) purge(ctx context.Context) (more bool) {
	cutoff := time.Now().Add(-decisionLife)
	old := make([][][][]byte, c.cluster.Size())
	for node := range old {
		var err error
		old[node], err = c.ask(ctx, node,
			fmt.Sprintf("SELECT id FROM shoal.commit_decisions WHERE id < %s AND decided_at < %d ORDER BY id LIMIT %d",
				xidAt(cutoff, 0).literal(), cutoff.Unix(), purgeBatch))
		if err != nil {
			return false
		}
	}
	doubts, complete := c.listPrepared(ctx)
	for node, rows := range old {
		var spent []string
		for _, row := range rows {
			if id, ok := parseXID(row[0]); ok && complete && doubts[id].nodes == nil {
				spent = append(spent, id.literal())
			}
		}
		if len(spent) > 0 {
			// The hint keeps a small table from being scanned, which would wait for pending rows.
			_, err := c.ask(ctx, node,
				"DELETE shoal.commit_decisions FROM shoal.commit_decisions FORCE INDEX (PRIMARY) WHERE id IN ("+
					strings.Join(spent, ",")+")")
			if err != nil && ctx.Err() == nil {
				slog.Warn("could not purge old decisions", "node", node, "error", err)
			}
			more = more || err == nil && len(spent) == purgeBatch
		}
	}
	return more
}
