package ddl

import (
	"cmp"
	"context"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/tabledef"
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
	s.job.Change.Touch(name) // the new catalog version makes proxies check their calls again
	if tree.Object == programs.Trigger {
		if err := s.lockTableOfTrigger(ctx, tree); err != nil {
			return err
		}
	}
	sql, err := s.guardedIfNeeded(ctx, tree)
	if err != nil {
		return err
	}
	// No write may miss a trigger, and no reader of the binary log a program, even if this proxy dies meanwhile.
	decision := jobs.ClientStep(metadataStore, string(sql))
	decision.Program = tree.Object
	if err := s.nodes.UntilChanged(ctx, name, &decision); err != nil {
		return cmp.Or(s.checkSyntax(ctx, tree), err)
	}
	commit := func() error { return s.job.Commit(ctx, &decision) }
	if tree.Object == programs.Event && tree.Verb != "DROP" && s.job.Services.Nodes.HasReplicaSets() {
		return programs.ChangeEvent(ctx, s.job.Change.Store(), commit)
	}
	return commit()
}

// guardedIfNeeded returns the statement, with a guard if it defines a trigger or an event that Shoal must run.
func (s *statement) guardedIfNeeded(ctx context.Context, tree *syntax.Program) ([]byte, error) {
	if tree.Object != programs.Trigger && tree.Object != programs.Event || s.request.ProgramBody() < 0 {
		return s.request.SQL, nil
	}
	inventory, err := programs.Read(ctx, s.nodes, s.snapshot)
	if err != nil {
		return nil, err
	}
	needsGuard, err := inventory.NeedsGuard(ctx, s.nodes.Conns, tree)
	if err != nil || !needsGuard {
		return s.request.SQL, err
	}
	if tree.Table != nil && inventory.HasUnguardedTriggers(tree.Table.Name) {
		return nil, &programs.Takeover{Tables: []schema.Name{tree.Table.Name}}
	}
	// An error should quote the client's own text.
	return s.request.WithGuard(), s.checkSyntax(ctx, tree)
}

// lockTableOfTrigger keeps clients from a table until their snapshots say which triggers it has.
func (s *statement) lockTableOfTrigger(ctx context.Context, tree *syntax.Program) error {
	name := tree.Name.Name
	rows, err := s.nodes.Query(ctx, shards.MetadataStore, "SELECT event_object_table FROM information_schema.triggers "+
		"WHERE trigger_schema = "+types.TextSQL(name.Database)+" AND trigger_name = "+types.TextSQL(name.Table))
	on := tree.Table
	if on == nil && len(rows) > 0 {
		on = &syntax.ObjectName{Name: schema.Name{Database: name.Database, Table: rows[0].Text(0)}}
	}
	if on == nil || err != nil {
		return err
	}
	if table, err := s.target(ctx, *on); table == nil || err != nil {
		return err
	}
	s.job.Touch(on.Name)
	return tabledef.LockExclusive(ctx, s.job, on.Name)
}
