package write

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/vexec"
)

// Values is the sink of a query whose rows are stored in variables. Like the query of a write, that runs in the engine,
// so that no value loses digits or its type. Only a query that a node must answer gives text.
type Values struct {
	// Emit takes a row, which is valid only while it runs.
	Emit func(row []types.Value) error
	// AsText is as in [dml.Query].
	AsText []int
	// Width, unless it is 0, is the number of columns that the query must have.
	Width int
	// Locks gives its tables shared locks, as MySQL does for the subqueries of an expression in a stored program.
	Locks bool

	columns []wire.Column
}

// ReadValues answers a query whose sink is a [Values].
func (r *Runner) ReadValues(c *stmt.Context, into *Values) error {
	w := &writer{runner: r, c: *c}
	s, err := w.planAs(c, planner.Source{ForVariables: true, LocksGaps: into.Locks, AsText: into.AsText})
	if sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET) && !c.MayReadShards(c.Text) && !c.NeedsEngine() {
		return r.Query.RunUnplanned(c, sqlparse.TraitsOf(c.Text))
	}
	if err == nil {
		err = into.checkWidth(len(s.plan.Bound.Query.Cols))
	}
	if err != nil {
		return err
	}
	bound := s.plan.Bound
	planned, _, err := r.Planner.Complete(s.c, s.plan, nil)
	if err != nil {
		return err
	}
	var found uint64
	each := rowByRow(bound, planned, into.Emit)
	x, err := r.Query.Execute(s.c, s.plan, planned, vexec.Env{}, func(_ *vexec.Execution, b *vexec.Batch) error {
		found += uint64(len(b.Rows))
		return each(b)
	})
	if err != nil {
		return explainOpaque(planned, err)
	}
	c.Vars.FoundRows = found + x.Skipped()
	return nil
}

func (v *Values) checkWidth(columns int) error {
	if v.Width == 0 || v.Width == columns {
		return nil
	}
	return sqlerr.New(mysql.ER_WRONG_NUMBER_OF_COLUMNS_IN_SELECT,
		"The used SELECT statements have a different number of columns")
}

// SetStatus implements [wire.Sink].
func (*Values) SetStatus(uint16) {}

// WriteColumns implements [wire.Sink].
func (v *Values) WriteColumns(columns []wire.Column) error {
	v.columns = columns
	return v.checkWidth(len(columns))
}

// WriteRow implements [wire.Sink].
func (v *Values) WriteRow(text []byte) error {
	fields, err := shards.SplitRow(text, len(v.columns))
	row := make([]types.Value, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		t := planner.TypeOf(v.columns[i])
		if t.Kind == types.String {
			t = types.StringType(len(fields[i]), types.Collation(v.columns[i].Collation), types.Implicit)
		}
		row[i] = types.NullValue(t)
		if fields[i] != nil {
			vector := types.NewVector(t, 1)
			err = vector.ParseText(0, fields[i])
			row[i] = vector.Value(0)
		}
	}
	if err != nil {
		return err
	}
	return v.Emit(row)
}

// EndRows implements [wire.Sink].
func (*Values) EndRows(uint16) error { return nil }

// WriteOK implements [wire.Sink].
func (*Values) WriteOK(wire.OK) error { return nil }
