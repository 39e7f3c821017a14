package query

import (
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse/bind"
	"github.com/shoal-sql/shoal/vexec"
)

// result streams the engine's rows to a statement's sink.
type result struct {
	c *stmt.Context
	// columns are written with the first row, so that an early error is the whole reply.
	columns []wire.Column
	// width is the number of columns in the plan.
	width   int
	started bool
	// verbatim says that batches hold whole encoded rows.
	verbatim bool
	// binarySink is the sink if it takes rows in the binary format, which binaryRow builds.
	binarySink wire.PacketSink
	binaryRow  wire.BinaryRow

	window vexec.Counter
	// countAll is SQL_CALC_FOUND_ROWS.
	countAll             bool
	skipped, sent, found uint64
	row, field           []byte
}

func newResult(c *stmt.Context, columns []wire.Column, bound *bind.Bound) *result {
	r := &result{c: c, columns: columns, width: len(bound.Query.Cols), countAll: bound.CountAll}
	r.window = vexec.Counter{Offset: bound.Offset, Count: bound.Count}
	if sink, ok := c.Sink.(wire.PacketSink); ok && sink.WantsBinary() {
		r.binarySink = sink
	}
	if !bound.Limited {
		r.window.Count = c.Settings.SelectLimit
	}
	return r
}

func (r *result) start() error {
	if r.started {
		return nil
	}
	r.started = true
	if r.width != len(r.columns) {
		// The home node has a column that is not in the catalog yet.
		return sqlerr.New(mysql.ER_TABLE_DEF_CHANGED, "Table definition has changed, please retry transaction")
	}
	return r.c.WriteColumns(r.columns)
}

func (r *result) write(all *vexec.Batch) error {
	if err := r.start(); err != nil {
		return err
	}
	for _, v := range all.Cols {
		if r.c.Settings.Results == 0 && v.Type.Collation.Foreign() {
			return sqlerr.Unsupported("unconverted results in the character set %s across nodes",
				v.Type.Collation.Charset())
		}
	}
	b := r.window.Take(all)
	r.found += uint64(len(all.Rows))
	r.sent += uint64(len(b.Rows))
	for _, i := range b.Rows {
		if err := r.writeRow(&b, i); err != nil {
			return err
		}
	}
	if r.window.Count == 0 && !r.countAll {
		return vexec.ErrEnough
	}
	return nil
}

func (r *result) writeRow(b *vexec.Batch, i int32) error {
	switch {
	case r.verbatim:
		return r.c.Sink.WriteRow(b.Cols[0].Bytes[i])
	case r.binarySink != nil:
		return r.writeBinary(b, i)
	}
	r.row = r.row[:0]
	for n, v := range b.Cols {
		if v.Nulls[i] {
			r.row = wire.AppendNull(r.row)
		} else {
			r.row = wire.AppendField(r.row, r.text(v, i, &r.columns[n]))
		}
	}
	return r.c.Sink.WriteRow(r.row)
}

func (r *result) writeBinary(b *vexec.Batch, i int32) error {
	row := &r.binaryRow
	row.Begin(r.columns)
	for n, v := range b.Cols {
		switch kind := v.Type.Kind; {
		case v.Nulls[i]:
			row.AddNull()
		case (kind == types.Int || kind == types.Uint && v.Ints[i] >= 0) && row.AddInt(v.Ints[i]):
		case kind == types.Double && row.AddDouble(v.Floats[i]):
		default:
			if err := row.AddText(r.text(v, i, &r.columns[n])); err != nil {
				return err
			}
		}
	}
	return r.binarySink.CopyRow(row.Payload)
}

// text returns the field for a value that is not NULL. It is valid until the next call.
func (r *result) text(v *types.Vector, i int32, column *wire.Column) []byte {
	switch kind := v.Type.Kind; {
	case r.c.Binary != nil && kind.Storage() == types.InFloats: // all its digits, not just those that text shows
		r.field = strconv.AppendFloat(r.field[:0], v.Floats[i], 'g', -1, 64)
	case kind == types.JSON || kind.IsText() && types.Collation(column.Collation) != types.Binary:
		return r.c.Settings.InResults(v.Bytes[i], v.Type.Collation)
	default:
		r.field = v.AppendText(r.field[:0], i)
	}
	return r.field
}

func (r *result) end() error {
	if err := r.start(); err != nil {
		return err
	}
	if r.countAll {
		return r.c.EndRows(r.found)
	}
	return r.c.EndRows(r.skipped + r.sent) // MySQL counts the rows that OFFSET skipped as found
}
