package ddl

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// metadataStore is the node that runs a client's statement first, and whose answer decides.
var metadataStore = jobs.Only(shards.MetadataStore)

// missingObjectErrors are the errors of a node that lacks a stored function, or something that was made directly on
// the metadata store. They can only be about a single table or a view, of which such a node has no rows.
var missingObjectErrors = []uint16{
	mysql.ER_BAD_DB_ERROR, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_TABLE_ERROR, mysql.ER_FILE_NOT_FOUND,
	mysql.ER_SP_DOES_NOT_EXIST, mysql.ER_VIEW_INVALID, mysql.ER_FUNC_INEXISTENT_NAME_COLLISION,
	mysql.ER_FK_CANNOT_OPEN_PARENT,
}

// statement is one attempt to carry out a request as a job.
type statement struct {
	request Request
	job     *jobs.Job
	// nodes and snapshot are the job's.
	nodes    *jobs.Executor
	snapshot *schema.Snapshot
	draft    *tabledef.Draft

	droppedDatabase string
	// hasBlockingWay says that the statement has become a move, and may be run again without one if that is refused.
	hasBlockingWay bool
}

func runStatement(
	ctx context.Context, s *services.Services, request Request, work func(context.Context, *statement) error,
) (Result, error) {
	var st *statement
	var result Result
	err := afterTakeovers(ctx, s, request, func() (err error) {
		result, err = runJob(ctx, s, request, func(ctx context.Context, j *jobs.Job) error {
			st = &statement{request: request, job: j, nodes: j.Nodes, snapshot: j.Snapshot, draft: tabledef.NewDraft(j)}
			return work(ctx, st)
		})
		return err
	})
	if err == nil {
		result.DroppedDatabase = st.droppedDatabase
	}
	return result, err
}

func (s *statement) run(ctx context.Context, tree syntax.Statement) error {
	head := tree.Head()
	if head.Temporary {
		return sqlerr.Unsupported("%s TEMPORARY", head.Verb)
	}
	s.logAsWritten(head)
	switch tree := tree.(type) {
	case *syntax.Database:
		return s.changeDatabase(ctx, tree)
	case *syntax.CreateTable:
		return s.createTable(ctx, tree)
	case *syntax.AlterTable:
		return s.alterTable(ctx, tree)
	case *syntax.Index:
		return s.changeIndex(ctx, tree)
	case *syntax.RenameTables:
		return s.renameTables(ctx, tree)
	case *syntax.Drop:
		return s.drop(ctx, tree)
	case *syntax.Truncate:
		return s.truncate(ctx, tree)
	case *syntax.View:
		return s.defineView(ctx, tree)
	case *syntax.Program:
		return s.changeProgram(ctx, tree)
	case *syntax.Other:
		if tree.Err != nil {
			return tree.Err
		}
	}
	return sqlerr.Unsupported("%s %s", head.Verb, head.Object)
}

// target checks that the statement may change what a name stands for, and returns that table or view, or nil.
func (s *statement) target(ctx context.Context, object syntax.ObjectName) (*schema.Table, error) {
	if object.Err != nil {
		return nil, object.Err
	}
	if err := s.snapshot.CheckWritable(object.Name.Database); err != nil {
		return nil, err
	}
	if err := s.job.RequireFree(object.Name); err != nil {
		return nil, err
	}
	table, err := s.job.Change.Find(ctx, object.Name)
	if table != nil && s.request.MayChange != nil {
		return table, s.request.MayChange(object.Name)
	}
	return table, err
}

func (s *statement) checkSyntax(ctx context.Context, tree syntax.Statement) error {
	s.nodes.Conns.Use(s.nodes.ClientSettings)
	defer s.nodes.Conns.TakeWarnings()
	return checkSyntax(ctx, s.nodes.Conns, tree)
}

// asWritten returns the step that runs the client's statement unchanged.
func (s *statement) asWritten(nodes []int) jobs.Step {
	return jobs.ClientStep(nodes, string(s.request.SQL))
}

// rescan parses SQL that Shoal has put together from a client's, and that must be of a given kind.
func rescan[Tree syntax.Statement](like syntax.Input, sql string) (tree Tree, err error) {
	in, err := like.Rescan(sql)
	if err != nil {
		return tree, err
	}
	tree, ok := syntax.Parse(in).(Tree)
	if !ok {
		return tree, in.SyntaxError(0)
	}
	return tree, nil
}
