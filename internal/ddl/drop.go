package ddl

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// drop carries out DROP TABLE and DROP VIEW.
func (s *statement) drop(ctx context.Context, tree *syntax.Drop) error {
	names, dropped, err := s.findDropped(ctx, tree)
	if err != nil {
		return err
	}
	if tree.Err != nil {
		return tree.Err
	}
	if len(names) == 0 || len(dropped) < len(tree.Tables) && tree.IfExists.Empty() {
		return s.job.Forward(ctx, s.request.SQL) // for MySQL's error or notes
	}
	if err := tabledef.LockExclusive(ctx, s.job, names...); err != nil {
		return err
	}
	decision, others := s.asWritten(metadataStore), jobs.DropTables(s.nodes.Others(), names...)
	if tree.Object == "VIEW" {
		others = jobs.OwnStep(s.nodes.Others(), "DROP VIEW IF EXISTS "+jobs.Quote(names...))
		others.Tolerates = []uint16{mysql.ER_WRONG_OBJECT}
	}
	for _, table := range dropped {
		decision = decision.While(table.Name) // the statement is atomic, so any one name shows whether it has run
		s.draft.Record(table.Name, nil)
		if tabledef.HasCounter(table) {
			s.draft.SetCounter(table.Name, 0)
		}
	}
	return s.draft.Commit(ctx, &decision, others, jobs.DropTables(s.nodes.All(), tabledef.EntryTables(dropped...)...))
}

// findDropped returns the names to drop on the other nodes, and the tables or views that the metadata store has.
func (s *statement) findDropped(
	ctx context.Context, tree *syntax.Drop,
) (names []schema.Name, dropped []*schema.Table, err error) {
	for _, object := range tree.Tables {
		table, err := s.target(ctx, object)
		if err != nil {
			return nil, nil, err
		}
		if table != nil {
			if isView := table.View != ""; isView == (tree.Object == "VIEW") {
				names, dropped = append(names, object.Name), append(dropped, table)
			}
			continue
		}
		// A table that only other nodes have is dropped too, but never outside the cluster's databases.
		ours, err := s.nodes.Exists(ctx, shards.MetadataStore, schema.Name{Database: object.Name.Database})
		if err != nil {
			return nil, nil, err
		}
		if ours {
			names = append(names, object.Name)
		}
	}
	return names, dropped, nil
}

func (s *statement) truncate(ctx context.Context, tree *syntax.Truncate) error {
	table, err := s.target(ctx, tree.Table)
	if err != nil {
		return err
	}
	if table == nil || table.View != "" {
		return s.job.Forward(ctx, s.request.SQL) // for MySQL's error
	}
	name := tree.Table.Name
	if err := tabledef.LockExclusive(ctx, s.job, name); err != nil {
		return err
	}
	var steps []jobs.Step
	if table.Placement != schema.Single {
		steps = append(steps, jobs.OwnStep(s.nodes.Others(), "TRUNCATE "+jobs.Quote(name)))
	}
	for _, entries := range tabledef.EntryTables(table) {
		steps = append(steps, jobs.OwnStep(s.nodes.All(), "TRUNCATE "+jobs.Quote(entries)))
	}
	emptied := *table
	emptied.Rows = -1 // drops the statistics
	s.draft.Record(name, &emptied)
	if tabledef.HasCounter(table) {
		s.draft.SetCounter(name, 0)
	}
	decision := s.asWritten(metadataStore)
	return s.draft.Commit(ctx, &decision, steps...)
}
