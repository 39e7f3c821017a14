package ddl

import (
	"context"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// defineView carries out CREATE VIEW and ALTER VIEW. A node's copy of a view sees only that node's rows, so the planner
// expands the definition instead of reading the view.
func (s *statement) defineView(ctx context.Context, tree *syntax.View) error {
	old, err := s.target(ctx, tree.Name)
	if err != nil {
		return err
	}
	if old != nil && !tree.IfNotExists.Empty() {
		// A node may accept this and change nothing, so the catalog must not take the name for a new view.
		return s.job.Forward(ctx, s.request.SQL)
	}
	tables, err := tree.Input.Reads(tree.Body, s.snapshot)
	if err != nil {
		return err
	}
	sources := make([]schema.Name, len(tables))
	for i, table := range tables {
		if table.Database == schema.CatalogDatabase {
			return s.snapshot.CheckWritable(table.Database) // a client could write through the view
		}
		sources[i] = table.Name
	}
	name := tree.Name.Name
	if err := tabledef.LockExclusive(ctx, s.job, name); err != nil {
		return err
	}
	if old == nil {
		if err := tabledef.PrepareName(ctx, s.job, name); err != nil {
			return err
		}
	}
	// The draft needs only the tables that the view reads. Proxies load the real definition from the metadata store.
	s.draft.Record(name, &schema.Table{View: "SELECT 1 FROM " + jobs.Quote(sources...), Rows: -1})
	decision, others := s.asWritten(metadataStore), s.asWritten(s.nodes.Others())
	// A node that cannot have the new definition must not keep the old one.
	others.Tolerates = missingObjectErrors
	others.Otherwise = []byte("DROP VIEW IF EXISTS " + tree.Input.QuoteTable(name))
	if err := s.nodes.UntilChanged(ctx, name, &decision, &others); err != nil {
		return err
	}
	return s.draft.Commit(ctx, &decision, others)
}
