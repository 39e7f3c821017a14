package session

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/shards/stats"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/wire"
)

// analyze refreshes the nodes' statistics for their own planners, and the catalog's for Shoal's.
func (s *Session) analyze(ctx context.Context, text *lex.Text, out *wire.Client) error {
	report, err := s.conns.Fetch(ctx, schema.Home, string(text.SQL))
	if err != nil {
		return err
	}
	s.collectWarnings()
	st := s.statement(text)
	var tables []*schema.Table
	for _, item := range st.Split(st.From(st.Skip(st.Skip(1, "NO_WRITE_TO_BINLOG"), "LOCAL") + 1)) {
		name, next, err := st.TableName(item.From)
		if err == nil {
			err = s.engine.catalog.Discover(ctx, name)
		}
		if err != nil {
			return err
		}
		if table := s.engine.catalog.Snapshot().Table(name); table != nil && table.View == "" {
			tables = append(tables, table)
		}
		if next < item.To {
			break // the commas of a histogram clause part columns
		}
	}
	if slices.ContainsFunc(tables, func(table *schema.Table) bool { return table.Placement != schema.Single }) {
		for node := 1; node < len(s.engine.catalog.Snapshot().Nodes); node++ {
			if _, err := s.conns.Fetch(ctx, node, string(text.SQL)); err != nil {
				return err
			}
		}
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
