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
	purgeRows     = 2000
)

// purgeSchedule fits the purging of decision rows between the passes of recovery.
type purgeSchedule struct {
	// finished is when a batch last left nothing more to do.
	finished time.Time
}

// runIfDue purges at most one batch, so that a backlog does not delay the next pass. Rows pile up while a node is down,
// and that node's transactions are in doubt when it returns.
func (s *purgeSchedule) runIfDue(purgeBatch func() (more bool)) {
	if time.Since(s.finished) >= purgeInterval && !purgeBatch() {
		s.finished = time.Now()
	}
}

// purgeBatch deletes, on each node, a batch of the old decision rows that recovery can no longer need. It reports
// whether there may be more.
//
// The rows are read before the prepared branches are listed. All branches of a transaction were prepared before its
// row became visible, so a row whose transaction is not listed afterwards has no branch left.
func (c *Coordinator) purgeBatch(ctx context.Context) (more bool) {
	cutoff := time.Now().Add(-decisionLife)
	selectOld := fmt.Sprintf("SELECT id FROM shoal.commit_decisions WHERE id < %s AND decided_at < %d "+
		"ORDER BY id LIMIT %d", xidAt(cutoff, 0).literal(), cutoff.Unix(), purgeRows)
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
		more = more || err == nil && len(unneeded) == purgeRows
	}
	return more
}
