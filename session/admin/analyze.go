package admin

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/stats"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
)

// Analyze answers ANALYZE TABLE. It refreshes the nodes' statistics for their own planners, and the catalog's for
// Shoal's.
func Analyze(c *stmt.Context) error {
	report, tables, err := maintainOnNodes(c)
	if err != nil {
		return err
	}
	c.Conns.Use(shards.ServiceSettings)
	for _, table := range tables {
		if err := measure(c, table); err != nil {
			return err
		}
	}
	c.Conns.TakeWarnings() // they are about Shoal's sampling
	return c.ReplyRows(report)
}

func measure(c *stmt.Context, table *schema.Table) error {
	measured, err := stats.Measure(c.Ctx, c.Conns, c.Catalog.Snapshot(), table)
	if err != nil {
		return err
	}
	return c.Locks.Change(c.Ctx, func(change *mdl.Change) error {
		if change.Snapshot().Table(table.Name) == nil {
			return nil // it was dropped meanwhile
		}
		return change.SetStatistics(c.Ctx, table.Name, measured)
	})
}

// KeepStatistics samples the tables that are new or have changed, until ctx is done. It looks for them at an interval,
// while this proxy is the leader.
func KeepStatistics(ctx context.Context, s *services.Services, interval time.Duration) {
	const restPerWork = 5 // so sampling takes at most a sixth of the time
	refresher := stats.Refresher{Cluster: s.Nodes.Reserve(1)}
	for rest := interval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		if !s.Peers.IsLeader() {
			continue
		}
		start := time.Now()
		fresh, err := refresher.Refresh(ctx, s.Catalog.Snapshot())
		rest = max(interval, restPerWork*time.Since(start))
		err = errors.Join(err, storeStatistics(ctx, s.Locks, fresh))
		if err != nil && ctx.Err() == nil {
			slog.Debug("statistics were not refreshed", "error", err)
		}
	}
}

// storeStatistics skips a table that was changed or analyzed while it was sampled.
func storeStatistics(ctx context.Context, locks *mdl.Manager, fresh map[*schema.Table]*schema.Table) error {
	if len(fresh) == 0 {
		return nil
	}
	return locks.Change(ctx, func(change *mdl.Change) (err error) {
		for old, measured := range fresh {
			if err == nil && change.Snapshot().Table(old.Name) == old {
				err = change.SetStatistics(ctx, old.Name, measured)
			}
		}
		return err
	})
}
