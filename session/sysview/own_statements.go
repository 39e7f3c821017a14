package sysview

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/metrics"
	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

var statementColumns = []string{
	"db" + shortText, "statement" + longText, "calls BIGINT UNSIGNED", "errors BIGINT UNSIGNED",
	"total_ms DECIMAL(20,3)", "mean_ms DECIMAL(20,3)", "max_ms DECIMAL(20,3)",
	"rows_pulled BIGINT UNSIGNED", "nodes_per_call DECIMAL(8,2)", "last_seen DATETIME",
	"rows_examined BIGINT UNSIGNED",
}

func (v *Views) statementRows(ctx context.Context, warn func(sqlerr.Warning)) (rows [][]any) {
	for _, s := range v.allSummaries(ctx, warn) {
		var examined any
		if s.KnowsExamined {
			examined = s.Examined
		}
		rows = append(rows, []any{
			orNull(s.Database), s.Text, s.Calls, s.Failed,
			inMilliseconds(s.Took), inMilliseconds(s.Took / time.Duration(s.Calls)), inMilliseconds(s.Longest),
			s.Rows, json.Number(fmt.Sprintf("%.2f", float64(s.Nodes)/float64(s.Calls))), inUTC(s.LastSeen),
			examined,
		})
	}
	return rows
}

// allSummaries returns the counts of all proxies.
func (v *Views) allSummaries(ctx context.Context, warn func(sqlerr.Warning)) []metrics.Summary {
	return metrics.Rank(append(v.summaries(ctx), cluster.Gather(ctx, v.statementsTopic, warn)...))
}

// summaries returns this proxy's counts, after a short wait for the rows that its latest statements examined.
func (v *Views) summaries(ctx context.Context) []metrics.Summary {
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	_ = poll.Until(ctx, poll.Every(time.Millisecond), func() (bool, error) { // later rows show in a later reading
		return v.statements.Measuring.Load() == 0, nil
	})
	return v.statements.Summaries()
}
