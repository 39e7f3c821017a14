package write

import (
	"context"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse/bind"
	"github.com/shoal-sql/shoal/vexec"
)

// StrictWarnings are those of a query that are errors when it is part of a write in strict mode.
var StrictWarnings = []uint16{
	mysql.ER_TRUNCATED_WRONG_VALUE, mysql.ER_WRONG_VALUE_FOR_TYPE, mysql.ER_WARN_DATA_OUT_OF_RANGE,
	mysql.ER_DIVISION_BY_ZERO, mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD, mysql.WARN_DATA_TRUNCATED,
	mysql.ER_DATA_TOO_LONG, mysql.ER_CUT_VALUE_GROUP_CONCAT, mysql.ER_DATETIME_FUNCTION_OVERFLOW,
	mysql.ER_WARN_ALLOWED_PACKET_OVERFLOWED,
	3020,       // the logarithm of zero
	3155, 3156, // a JSON value that does not fit a cast
}

// source is the query of a write, with the context whose text it was planned from.
type source struct {
	c    *stmt.Context
	plan *planner.Plan
	// oneLane says that the reader of its rows uses the connections too.
	oneLane bool
}

// Query runs a query that is part of an INSERT.
func (w *writer) Query(ctx context.Context, q dml.Query, emit func([]types.Value) error) error {
	c, err := w.in(ctx).WithSQL([]byte(q.SQL))
	if err != nil {
		return err
	}
	s, err := w.planSource(c, q.AsText)
	if err != nil {
		return err
	}
	if !q.Interleaved {
		return w.read(s, q.Ignore, emit)
	}
	s.oneLane = true
	return w.read(s, q.Ignore, func(row []types.Value) error {
		defer s.c.AsEngine()
		w.c.AsClient()
		return emit(row)
	})
}

// planSource plans the query in a text. If that takes rows with SKIP LOCKED, it first claims them.
func (w *writer) planSource(c *stmt.Context, asText []int) (source, error) {
	return w.planAs(c, planner.Source{LocksGaps: w.LocksGaps, AsText: asText})
}

func (w *writer) planAs(c *stmt.Context, how planner.Source) (source, error) {
	defer w.c.AsClient() // package dml goes on under the client's settings
	pl := w.runner.Planner
	how.Finish = preserveDocuments
	p, err := pl.ForWrite(c, how, w.report.rules())
	if err != nil || w.report.onlyPlans() {
		return source{c: c, plan: p}, err
	}
	claimed, err := w.runner.Query.WithClaimedRows(c, p)
	if err == nil && claimed != c {
		p, err = pl.ForWrite(claimed, how, nil)
	}
	return source{c: claimed, plan: p}, err
}

// read passes each of a source's rows to emit. ignore leaves as warnings what strict mode would make errors.
func (w *writer) read(s source, ignore bool, emit func([]types.Value) error) error {
	defer w.c.AsClient()
	c, p := s.c, s.plan
	planned, _, err := w.runner.Planner.Complete(c, p, nil)
	if err != nil {
		return err
	}
	each := rowByRow(p.Bound, planned, emit)
	env := w.report.env()
	env.Small = s.oneLane
	x, err := w.runner.Query.Execute(c, p, planned, env, func(_ *vexec.Execution, b *vexec.Batch) error {
		return each(b)
	})
	err = explainOpaque(planned, err)
	c.CollectWarnings()
	c.Diagnostics.Remove(dml.IsAboutText) // the text is Shoal's, not the client's
	if err != nil {
		return err
	}
	w.report.addQuery(p, planned, x)
	if ignore || !w.Mode.Has(functions.StrictTables) {
		return nil
	}
	return c.Diagnostics.Escalate(StrictWarnings)
}

// explainOpaque gives the refusal of a document that would change its own wording.
func explainOpaque(planned *physical.Plan, err error) error {
	if errors.Is(err, types.ErrOpaqueJSON) && slices.ContainsFunc(planned.Cols, isDocument) {
		return errDocumentWouldChange
	}
	return err
}

// rowByRow returns a function that passes emit each row of a batch that is within the query's LIMIT.
func rowByRow(bound *bind.Bound, planned *physical.Plan, emit func([]types.Value) error) func(*vexec.Batch) error {
	window, row := vexec.Counter{Offset: bound.Offset, Count: bound.Count}, make([]types.Value, len(planned.Cols))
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
