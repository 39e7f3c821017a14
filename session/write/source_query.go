package write

import (
	"context"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse/bind"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
	"github.com/shoal-sql/shoal/vexec"
)

// strictWarnings are those of a query that are errors when it is part of a write in strict mode.
var strictWarnings = []uint16{
	mysql.ER_TRUNCATED_WRONG_VALUE, mysql.ER_WRONG_VALUE_FOR_TYPE, mysql.ER_WARN_DATA_OUT_OF_RANGE,
	mysql.ER_DIVISION_BY_ZERO, mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD, mysql.WARN_DATA_TRUNCATED,
	mysql.ER_DATA_TOO_LONG, mysql.ER_CUT_VALUE_GROUP_CONCAT, mysql.ER_DATETIME_FUNCTION_OVERFLOW,
	mysql.ER_WARN_ALLOWED_PACKET_OVERFLOWED,
	3020,       // the logarithm of zero
	3155, 3156, // a JSON value that does not fit a cast
}

// Query runs a query that is part of the write.
func (w *writer) Query(ctx context.Context, q dml.Query, emit func([]types.Value) error) error {
	defer w.c.AsClient() // package dml goes on under the client's settings
	c, p, err := w.plan(ctx, q)
	if err != nil {
		return err
	}
	pl := w.runner.Planner
	planned, _, err := pl.Complete(c, p, nil)
	if err != nil {
		return err
	}
	storesDocuments := slices.ContainsFunc(planned.Cols, isDocument)
	if storesDocuments {
		if err := preserveDocuments(pl.Builder(c, p), planned, q.AsText); err != nil {
			return err
		}
	}
	err = w.runner.Query.Each(c, p, planned, rowByRow(p.Bound, len(planned.Cols), emit))
	if storesDocuments && errors.Is(err, types.ErrOpaqueJSON) {
		err = errDocumentWouldChange
	}
	c.CollectWarnings()
	c.Diagnostics.Remove(dml.IsAboutText) // the text is Shoal's, not the client's
	if err != nil || q.Ignore || !w.Mode.Has(functions.StrictTables) {
		return err
	}
	return c.Diagnostics.Escalate(strictWarnings)
}

func (w *writer) plan(ctx context.Context, q dml.Query) (*stmt.Context, *planner.Plan, error) {
	c, err := w.in(ctx).WithSQL([]byte(q.SQL))
	if err != nil {
		return nil, nil, err
	}
	lock := func(table *schema.Table) string { return w.lockingClause(q, table) }
	p, err := w.runner.Planner.Internal(c, lock)
	if err != nil {
		return nil, nil, err
	}
	claimed, err := w.runner.Query.WithClaimedRows(c, p)
	if err == nil && claimed != c {
		p, err = w.runner.Planner.Internal(claimed, lock)
	}
	return claimed, p, err
}

// lockingClause locks as MySQL does in a write: the changed tables always, and the others where the isolation level has
// gap locks, or in a DELETE or an UPDATE of several tables.
func (w *writer) lockingClause(q dml.Query, table *schema.Table) string {
	switch {
	case slices.ContainsFunc(q.Changed, func(changed *schema.Table) bool { return changed.Name == table.Name }):
		return "FOR UPDATE"
	case w.LocksGaps, len(q.Changed) > 0 && locksAllSources(w.input):
		return "FOR SHARE"
	}
	return ""
}

func locksAllSources(input syntax.Input) bool {
	if input.IsAny(0, "INSERT", "REPLACE", "LOAD") {
		return false
	}
	change := syntax.ParseUpdateOrDelete(input)
	return change.Deletes || len(input.TableRefs(change.From)) > 1
}

// rowByRow returns a function that passes emit each row of a batch that is within the query's LIMIT.
func rowByRow(bound *bind.Bound, width int, emit func([]types.Value) error) func(*vexec.Batch) error {
	window, row := vexec.Counter{Offset: bound.Offset, Count: bound.Count}, make([]types.Value, width)
	return func(all *vexec.Batch) error {
		b := window.Take(all)
		for _, i := range b.Rows {
			for n := range row {
				row[n] = b.Cols[n].Value(i)
			}
			if err := emit(row); err != nil {
				return err
			}
		}
		return nil
	}
}
