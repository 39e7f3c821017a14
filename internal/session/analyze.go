package session

import (
	"context"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/shards/stats"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/wire"
)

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
	s.conns.Warnings() // only the home node's are the client's
	return s.replyFetched(out, report)
}

func (s *Session) measure(ctx context.Context, table *schema.Table) error {
	measured, err := stats.Measure(ctx, s.conns, s.engine.catalog.Snapshot(), table)
	if err != nil {
		return err
	}
	return s.engine.catalog.Change(ctx, func(change *catalog.Change) error {
		if change.Snapshot().Table(table.Name) == nil {
			return nil // dropped meanwhile
		}
		return change.SetStatistics(ctx, table.Name, measured)
	})
}
