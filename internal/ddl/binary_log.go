package ddl

import (
	"context"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// The cluster's binary log shows a schema change as a statement that one MySQL can run: without a placement, and with
// the client's account as its definer.

// logAs says what the log shows of the job, if that succeeds.
func (s *statement) logAs(sql string) {
	s.job.Plan.Logged = &jobs.LoggedStatement{SQL: []byte(sql), Database: s.request.Database, AsClient: true}
}

func (s *statement) logAsWritten(head *syntax.Header) {
	editor := rewrite.New(s.request.Text)
	if s.request.Definer != "" {
		editor.Replace(head.DefinerClause, s.request.Definer+" ")
	}
	s.logAs(string(editor.SQL()))
}

// logCreation is called once the metadata store has the table. It logs that definition if a replica would not get the
// same one from the client's statement. model is nil unless LIKE names a table that a replica has.
func (s *statement) logCreation(ctx context.Context, tree *syntax.CreateTable, table, model *schema.Table) error {
	hasGeneratedKey := table.Columns[0].Name == "my_row_id" // from sql_generate_invisible_primary_key
	if tree.Query.Empty() && (tree.Like == nil || model != nil) && !hasGeneratedKey {
		editor := rewrite.New(tree.Input.Text)
		editor.Delete(tree.Placement.Span)
		s.logAs(editor.Span(tree.Input.All())) // this also drops a placement that is in a comment
		return nil
	}
	shown, err := tabledef.Read(ctx, s.job, tree.Table.Name)
	if err == nil {
		s.job.Plan.Logged = &jobs.LoggedStatement{SQL: shown.Input.SQL, Database: tree.Table.Name.Database}
	}
	return err
}

// logAlteration leaves out ALGORITHM and LOCK too, with which a replica might be unable to comply.
func (a alter) logAlteration() {
	switch {
	case !a.setsPlacement && len(a.options) == 0:
	case a.hasWorkForNodes() || a.to != a.table.Name:
		a.logAs(a.sql(a.table.Name, a.renamingSQL()...))
	default:
		a.job.Plan.Logged = nil
	}
}
