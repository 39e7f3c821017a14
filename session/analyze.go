package session

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/stats"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// KeepStatistics samples the tables that are new or have changed, looking for them at an interval, until
// ctx is done.
func (e *Engine) KeepStatistics(ctx context.Context, interval time.Duration) {
	const restPerWork = 5
	refresher := stats.Refresher{Cluster: e.Nodes.Reserve(1)}
	for rest := interval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		if !e.Peers.IsLeader() {
			continue
		}
		start := time.Now()
		fresh, err := refresher.Refresh(ctx, e.Catalog.Snapshot())
		rest = max(interval, restPerWork*time.Since(start))
		err = errors.Join(err, e.storeStatistics(ctx, fresh))
		if err != nil && ctx.Err() == nil {
			slog.Debug("statistics were not refreshed", "error", err)
		}
	}
}

// storeStatistics skips a table that was changed or analyzed while it was sampled.
func (e *Engine) storeStatistics(ctx context.Context, fresh map[*schema.Table]*schema.Table) error {
	if len(fresh) == 0 {
		return nil
	}
	return e.Locks.Change(ctx, func(change *mdl.Change) (err error) {
		for old, measured := range fresh {
			if err == nil && change.Snapshot().Table(old.Name) == old {
				err = change.SetStatistics(ctx, old.Name, measured)
			}
		}
		return err
	})
}

// analyze refreshes the nodes' statistics for their own planners, and the catalog's for Shoal's.
func (s *Session) analyze(ctx context.Context, text *lex.Text, out *wire.Client) error {
	report, tables, err := s.maintainOnNodes(ctx, text)
	if err != nil {
		return err
	}
	s.conns.Use(shards.ServiceSettings)
	defer s.conns.Use(s.state.relay)
	for _, table := range tables {
		if err := s.measure(ctx, table); err != nil {
			return err
		}
	}
	s.conns.TakeWarnings() // only the home node's are the client's
	return s.replyFetched(out, report)
}

func (s *Session) measure(ctx context.Context, table *schema.Table) error {
	measured, err := stats.Measure(ctx, s.conns, s.engine.Catalog.Snapshot(), table)
	if err != nil {
		return err
	}
	return s.engine.Locks.Change(ctx, func(change *mdl.Change) error {
		if change.Snapshot().Table(table.Name) == nil {
			return nil // dropped meanwhile
		}
		return change.SetStatistics(ctx, table.Name, measured)
	})
}
