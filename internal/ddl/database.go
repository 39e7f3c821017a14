package ddl

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

func (s *statement) changeDatabase(ctx context.Context, tree *syntax.Database) error {
	if tree.Verb == "ALTER" {
		return s.alterDatabase(ctx, tree)
	}
	if tree.Err != nil {
		return tree.Err
	}
	if err := s.snapshot.CheckWritable(tree.Name); err != nil {
		return err
	}
	exists, err := s.nodes.Exists(ctx, shards.MetadataStore, schema.Name{Database: tree.Name})
	switch {
	case err != nil:
		return err
	case tree.Verb == "CREATE" && !exists:
		return s.createDatabase(ctx, tree)
	case tree.Verb == "DROP" && exists && tree.Options.Empty():
		return s.dropDatabase(ctx, schema.Name{Database: tree.Name})
	}
	return s.job.Forward(ctx, s.request.SQL) // for MySQL's error or note
}

func (s *statement) createDatabase(ctx context.Context, tree *syntax.Database) error {
	others := s.nodes.Others()
	// Dropping the database later must not take tables that were never Shoal's.
	for _, node := range others {
		rows, err := s.nodes.Query(ctx, shards.On(node),
			"SELECT 1 FROM information_schema.tables WHERE table_schema = "+types.TextSQL(tree.Name)+" LIMIT 1")
		if err != nil {
			return err
		}
		if len(rows) > 0 {
			return sqlerr.New(mysql.ER_DB_CREATE_EXISTS,
				"Can't create database '%s'; node %s has tables in a database of that name",
				tree.Name, s.snapshot.Nodes[node])
		}
	}
	if err := s.job.UndoWith(ctx, jobs.DropDatabase(s.nodes.All(), tree.Name)); err != nil {
		return err
	}
	if err := s.job.Forward(ctx, s.request.SQL); err != nil {
		return err
	}
	// The nodes' own default character sets may differ, but a table must be the same on all.
	defaults, err := tabledef.DatabaseDefaults(ctx, s.job, tree.Name)
	if err != nil {
		return err
	}
	create := "CREATE DATABASE IF NOT EXISTS " + tree.Input.Source(tree.Input.From(tree.To))
	if _, err := s.nodes.Send(ctx, jobs.ClientStep(others, create)); err != nil {
		return err
	}
	if err := s.nodes.Exec(ctx, others, "ALTER DATABASE "+lex.QuoteName(tree.Name)+defaults); err != nil {
		return err
	}
	return s.draft.Commit(ctx, nil)
}

func (s *statement) alterDatabase(ctx context.Context, tree *syntax.Database) error {
	name := schema.Name{Database: tree.Name}
	if tree.Unnamed {
		name.Database = tree.Input.Database
	}
	if err := s.snapshot.CheckWritable(name.Database); err != nil {
		return err
	}
	if name.Database != "" {
		if err := tabledef.LockExclusive(ctx, s.job, name); err != nil {
			return err
		}
	}
	decision := s.asWritten(metadataStore)
	return s.draft.Commit(ctx, &decision, s.asWritten(s.nodes.Others()).While(name))
}

func (s *statement) dropDatabase(ctx context.Context, name schema.Name) error {
	if err := tabledef.LockExclusive(ctx, s.job, name); err != nil {
		return err
	}
	var tables []*schema.Table
	for folded, table := range s.snapshot.Tables {
		if folded.Database == s.snapshot.Fold(name).Database {
			tables = append(tables, table)
		}
	}
	s.draft.Record(name, nil)
	s.draft.SetCounter(name, 0)
	s.droppedDatabase = name.Database
	decision := s.asWritten(metadataStore).While(name)
	return s.draft.Commit(ctx, &decision,
		jobs.DropDatabase(s.nodes.Others(), name.Database),
		jobs.DropTables(s.nodes.All(), tabledef.EntryTables(tables...)...))
}
