package ddl

import (
	"context"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// exchangePartition swaps rows between two single tables, which changes no definition.
func (s *statement) exchangePartition(ctx context.Context, tree *syntax.AlterTable, table *schema.Table) error {
	other, err := s.target(ctx, *tree.Exchange)
	if err != nil {
		return err
	}
	if table.Placement != schema.Single || other != nil && other.Placement != schema.Single {
		return sqlerr.Unsupported("EXCHANGE PARTITION with a sharded or broadcast table")
	}
	if err := tabledef.LockExclusive(ctx, s.job, table.Name, tree.Exchange.Name); err != nil {
		return err
	}
	if !s.job.Services.Nodes.HasGTIDs() || other == nil || other.View != "" || other.Unversioned {
		// There is no log to agree with, or MySQL refuses the statement.
		if err := s.job.Forward(ctx, tree.Input.SQL); err != nil {
			return err
		}
		return s.job.Commit(ctx, nil)
	}
	// The log must show the statement just if it has run. The other table then has the partition's tablespace.
	decision := jobs.ClientStep(metadataStore, string(tree.Input.SQL))
	decision.OfTablespace = true
	if err := s.nodes.UntilChanged(ctx, s.snapshot.Fold(other.Name), &decision); err != nil {
		return err
	}
	if decision.Before[shards.MetadataStore.Node()] == "" {
		return sqlerr.Unsupported("EXCHANGE PARTITION on nodes with GTIDs, if %s is partitioned or shares its "+
			"tablespace", other.Table)
	}
	return s.job.Commit(ctx, &decision)
}
