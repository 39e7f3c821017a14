package txn

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/shards"
)

const (
	// decisionLife is the least time that a decision row is kept, for a proxy that lost the reply to its commit.
	decisionLife  = 30 * time.Second
	purgeInterval = 5 * time.Second
	purgeBatch    = 2000
)

// purgeDecisions deletes the old decision rows that recovery can no longer need.
func (c *Coordinator) purgeDecisions(ctx context.Context) {
	for more := true; more; {
		more = c.purgeBatch(ctx)
	}
}

// purgeBatch deletes a batch of rows on each node, and reports whether there may be more.
//
// The rows are read before the prepared branches are listed. All branches of a transaction were prepared before its
// row became visible, so a row whose transaction is not listed afterwards has no branch left.
func (c *Coordinator) purgeBatch(ctx context.Context) (more bool) {
	cutoff := time.Now().Add(-decisionLife)
	selectOld := fmt.Sprintf("SELECT id FROM shoal.commit_decisions WHERE id < %s AND decided_at < %d "+
		"ORDER BY id LIMIT %d", xidAt(cutoff, 0).literal(), cutoff.Unix(), purgeBatch)
	old := make([][]shards.Row, c.cluster.Size())
	for node := range old {
		var err error
		old[node], err = c.query(ctx, node, selectOld)
		if err != nil {
			return false
		}
	}
	prepared, complete := c.listPrepared(ctx)
	if !complete {
		return false
	}
	for node, rows := range old {
		var unneeded []string
		for _, row := range rows {
			if id, ok := parseXID(row[0]); ok && prepared[id].nodes == nil {
				unneeded = append(unneeded, id.literal())
			}
		}
		if len(unneeded) == 0 {
			continue
		}
		// Without the hint a small table is scanned, which would wait for uncommitted rows.
		_, err := c.query(ctx, node, "DELETE shoal.commit_decisions FROM shoal.commit_decisions "+
			"FORCE INDEX (PRIMARY) WHERE id IN ("+strings.Join(unneeded, ",")+")")
		if err != nil && ctx.Err() == nil {
			slog.Warn("could not purge old decisions", "node", node, "error", err)
		}
		more = more || err == nil && len(unneeded) == purgeBatch
	}
	return more
}
