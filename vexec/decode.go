package vexec

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
)

// decoder turns a node's rows into vectors.
type decoder struct {
	// allInUTF8 says that the rows are not a fragment's, so no value travels as bytes.
	allInUTF8     bool
	vectors       []*types.Vector
	scratch, text []byte
	// wholeFields, if set, is the number of fields in rows that are kept whole.
	wholeFields int
}

var errMalformedRow = errors.New("a node sent a malformed row")

func (d *decoder) row(slot int32, payload []byte) error {
	if d.wholeFields > 0 {
		return d.keepWhole(slot, payload)
	}
	for _, v := range d.vectors {
		field, null, rest, ok := wire.NextField(payload)
		payload = rest
		if !ok {
			return errMalformedRow
		}
		if null || v.Type.Kind == types.Null {
			v.SetNull(slot)
			continue
		}
		if err := d.field(v, slot, field); err != nil {
			return err
		}
	}
	return nil
}

// field stores the text of a value that is not NULL.
func (d *decoder) field(v *types.Vector, slot int32, field []byte) error {
	switch kind := v.Type.Kind; {
	case kind == types.JSON && len(field) == 0: // a node sends this for a document that has no exact text
		return types.ErrOpaqueJSON
	case kind == types.Bit: // the fragment selects it as a number
		bits, err := strconv.ParseUint(string(field), 10, 64)
		v.Ints[slot] = int64(bits)
		return err
	case v.Type.TravelsAsBytes() && !d.allInUTF8:
	case kind.IsText() && !types.SameBytes(field, types.Utf8mb4Default, v.Type.Collation):
		// The node sends text as utf8mb4, and vectors hold it in its own character set.
		d.scratch, _ = types.AppendTranscoded(d.scratch[:0], field, types.Utf8mb4Default, v.Type.Collation)
		field = d.scratch
	}
	return v.ParseText(slot, field)
}

// binaryRow stores the fields of a prepared statement's row. Integers and doubles are taken as they are.
func (d *decoder) binaryRow(slot int32, fields []wire.Parameter) error {
	if len(fields) < max(len(d.vectors), d.wholeFields) {
		return errMalformedRow
	}
	if d.wholeFields > 0 {
		d.keepAsText(slot, fields[:d.wholeFields])
		return nil
	}
	for i, v := range d.vectors {
		switch field, kind := &fields[i], v.Type.Kind; {
		case field.Null || kind == types.Null:
			v.SetNull(slot)
		case field.IsInteger() && (kind == types.Int && !field.Unsigned || kind == types.Uint && field.Unsigned):
			v.Ints[slot] = field.Int()
		case field.IsFloat() && kind.Storage() == types.InFloats:
			v.Floats[slot] = field.Float()
		default:
			if err := d.field(v, slot, field.Text(&d.text)); err != nil {
				return err
			}
		}
	}
	return nil
}

// binaryRows marks a stream as that of a prepared statement. A stream of text may have the same methods.
type binaryRows struct{ BinaryRows }

func asBinary(stream BinaryRows) Rows {
	if stream == nil {
		return nil
	}
	return binaryRows{stream}
}

// reader reads one node's stream in batches.
type reader struct {
	decoder
	stream Rows
	// binary has the stream too if its rows are binary.
	binary binaryRows
	meter  *meter
	of     *instance
	batch  Batch
	// size grows towards limit, so that a small result allocates little.
	size, limit int
	ended       bool
	// rows and bytes count the batch that is being read, and onRow is what the stream calls for each of its rows.
	rows  int32
	bytes int
	onRow func([]byte) error
}

// start sends a statement, whose stream open returns.
func (r *reader) start(open func() (Rows, error)) (err error) {
	r.meter.sent()
	r.ended = false
	return r.meter.wait(func() error {
		r.stream, err = open()
		return err
	})
}

// run emits the whole result of a statement.
func (r *reader) run(ctx context.Context, nodes RowSource, node int, sql []byte, emit emit) error {
	if err := r.start(func() (Rows, error) { return nodes.Start(ctx, node, sql) }); err != nil {
		return err
	}
	return r.drain(emit)
}

// drain emits the rest of the stream, and closes it.
func (r *reader) drain(emit emit) error {
	defer r.stream.Close()
	for {
		if err := r.next(); err != nil || len(r.batch.Rows) == 0 {
			return err
		}
		if err := emit(&r.batch); err != nil {
			return err
		}
	}
}

// next fills the batch, which is empty only at the end of the stream.
func (r *reader) next() error {
	const growth = 8
	r.batch.Rows = nil
	if r.ended {
		return nil
	}
	for _, v := range r.vectors {
		v.Reset(r.size)
	}
	if r.onRow == nil {
		r.onRow = r.meter.decoding(r.add)
	}
	r.rows, r.bytes = 0, 0
	r.binary, _ = r.stream.(binaryRows)
	err := r.meter.wait(func() (err error) {
		for r.rows == 0 && err == nil {
			_, err = r.stream.Read(r.size, r.onRow)
		}
		return err
	})
	r.of.pulled.Add(int64(r.rows))
	r.of.pulledBytes.Add(int64(r.bytes))
	r.batch = Batch{r.vectors, types.All(int(r.rows))}
	if int(r.rows) == r.size {
		r.size = min(r.size*growth, r.limit)
	}
	r.ended = errors.Is(err, io.EOF)
	if r.ended {
		return nil
	}
	return err
}

func (r *reader) add(payload []byte) error {
	r.rows++
	r.bytes += len(payload)
	if r.binary.BinaryRows == nil {
		return r.row(r.rows-1, payload)
	}
	fields, err := r.binary.Split(payload)
	if err != nil {
		return err
	}
	return r.binaryRow(r.rows-1, fields)
}
