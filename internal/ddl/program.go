package ddl

import (
	"context"

	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// changeProgram creates, alters or drops a trigger, procedure, function or event. Only one node has those.
func (s *statement) changeProgram(ctx context.Context, tree *syntax.Program) error {
	name := tree.Name.Name
	if tree.Name.Err != nil {
		return tree.Name.Err
	}
	if err := s.snapshot.CheckWritable(name.Database); err != nil {
		return err
	}
	to := tree.NewName
	if tree.Verb == "ALTER" && to != nil && to.Err == nil && to.Name.Database != name.Database {
		return sqlerr.Unsupported("moving an event to another database: create it there")
	}
	if tree.Loadable {
		return sqlerr.Unsupported("loadable functions")
	}
	if err := programs.Check(tree, s.snapshot); err != nil {
		return err
	}
	if tree.Object == "EVENT" && tree.Verb != "DROP" {
		if err := programs.CheckEvent(ctx, s.nodes, s.snapshot, tree); err != nil {
			return err
		}
	}
	s.job.Change.Touch(name) // the new catalog version makes proxies check their calls again
	if tree.Object == "TRIGGER" {
		if err := s.touchTableOfTrigger(ctx, tree); err != nil {
			return err
		}
	}
	return s.job.Forward(ctx, s.request.SQL)
}

// touchTableOfTrigger is needed because snapshots say which tables have triggers.
func (s *statement) touchTableOfTrigger(ctx context.Context, tree *syntax.Program) error {
	name := tree.Name.Name
	rows, err := s.nodes.Query(ctx, shards.MetadataStore, "SELECT event_object_table FROM information_schema.triggers "+
		"WHERE trigger_schema = "+types.TextSQL(name.Database)+" AND trigger_name = "+types.TextSQL(name.Table))
	switch {
	case len(rows) > 0:
		s.job.Change.Touch(schema.Name{Database: name.Database, Table: rows[0].Text(0)})
	case tree.Table != nil:
		s.job.Change.Touch(tree.Table.Name)
	}
	return err
}
