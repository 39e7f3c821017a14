package interpreter

import (
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/spill"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/write"
	"github.com/shoal-sql/shoal/sqlparse/routine"
)

// cursor is an open cursor. As in MySQL, it has the rows that its query had when it was opened.
type cursor struct {
	rows  *spill.Queue
	types []types.Type
}

var errNotOpen = sqlerr.New(mysql.ER_SP_CURSOR_NOT_OPEN, "Cursor is not open")

func (f *frame) open(declared *routine.Cursor) error {
	if f.cursors[declared] != nil {
		return sqlerr.New(mysql.ER_SP_CURSOR_ALREADY_OPEN, "Cursor is already open")
	}
	sql, err := f.spell("", declared.Query, "")
	if err != nil {
		return err
	}
	c, rowCount := &cursor{rows: f.c.Conns.NewQueue(spill.DefaultQueueLimit)}, f.c.Vars.RowCount
	var encoded []byte
	err = f.query(sql, new(write.Values), func(row []value) error {
		encoded, c.types = encoded[:0], c.types[:0]
		for _, v := range row {
			encoded, c.types = appendValue(encoded, v), append(c.types, v.Type)
		}
		return c.rows.Add(encoded)
	})
	if err != nil {
		c.rows.Close()
		return err
	}
	if f.cursors == nil {
		f.cursors = map[*routine.Cursor]*cursor{}
	}
	f.cursors[declared], f.c.Vars.RowCount = c, rowCount
	return nil
}

func (f *frame) fetch(s *routine.Fetch) error {
	c := f.cursors[s.Cursor]
	switch {
	case c == nil:
		return errNotOpen
	case len(c.types) > 0 && len(c.types) != len(s.Into):
		return sqlerr.New(mysql.ER_SP_WRONG_NO_OF_FETCH_ARGS, "Incorrect number of FETCH variables")
	}
	encoded, err := c.rows.Next()
	if errors.Is(err, io.EOF) {
		return errNoData
	}
	for i := 0; i < len(s.Into) && err == nil; i++ {
		var v value
		v, encoded = nextValue(encoded, c.types[i])
		err = f.assign(s.Into[i], v)
	}
	return err
}

func (f *frame) close(declared *routine.Cursor) error {
	c := f.cursors[declared]
	if c == nil {
		return errNotOpen
	}
	c.rows.Close()
	delete(f.cursors, declared)
	return nil
}

func (f *frame) closeCursors() {
	for _, c := range f.cursors {
		c.rows.Close()
	}
}

// appendValue appends a field that [nextValue] reads. A document is kept as its exact SQL.
func appendValue(dst []byte, v value) []byte {
	switch storage := v.Type.Kind.Storage(); {
	case v.Null:
		return wire.AppendNull(dst)
	case v.Type.Kind == types.JSON:
		return wire.AppendField(dst, []byte(v.exact))
	case storage == types.InInts:
		return wire.AppendField(dst, binary.LittleEndian.AppendUint64(nil, uint64(v.Int)))
	case storage == types.InFloats:
		return wire.AppendField(dst, binary.LittleEndian.AppendUint64(nil, math.Float64bits(v.Float)))
	case storage == types.InDecimals:
		return wire.AppendField(dst, v.Decimal.AppendPacked(nil))
	}
	return wire.AppendField(dst, v.Bytes)
}

func nextValue(encoded []byte, t types.Type) (v value, rest []byte) {
	field, isNull, rest, _ := wire.NextField(encoded) // appendValue has written it
	v.Value = types.Value{Type: t, Null: isNull}
	switch storage := t.Kind.Storage(); {
	case isNull:
	case t.Kind == types.JSON:
		v.exact = string(field)
	case storage == types.InInts:
		v.Int = int64(binary.LittleEndian.Uint64(field))
	case storage == types.InFloats:
		v.Float = math.Float64frombits(binary.LittleEndian.Uint64(field))
	case storage == types.InDecimals:
		v.Decimal.Unpack(field)
	default:
		v.Bytes = append([]byte{}, field...)
	}
	return v, rest
}
