package vexec

import (
	"context"
	"errors"
	"io"
	"strconv"
	"sync/atomic"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
)

// decoder turns a node's text rows into vectors.
type decoder struct {
	vectors []*types.Vector
	scratch []byte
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
		if len(field) == 0 && v.Type.Kind == types.JSON { // a node sends this for a document that has no exact text
			return types.ErrOpaqueJSON
		}
		if v.Type.Kind == types.Bit { // the fragment selects it as a number
			bits, err := strconv.ParseUint(string(field), 10, 64)
			v.Ints[slot] = int64(bits)
			if err != nil {
				return err
			}
			continue
		}
		// The node sends text as utf8mb4, and vectors hold it in its own character set.
		if v.Type.Kind.IsText() && !types.SameBytes(field, types.Utf8mb4Default, v.Type.Collation) {
			d.scratch, _ = types.AppendTranscoded(d.scratch[:0], field, types.Utf8mb4Default, v.Type.Collation)
			field = d.scratch
		}
		if err := v.ParseText(slot, field); err != nil {
			return err
		}
	}
	return nil
}

// reader reads one node's stream in batches.
type reader struct {
	decoder
	stream Rows
	meter  *meter
	pulled *atomic.Int64
	batch  Batch
	// size grows towards limit, so that a small result allocates little.
	size, limit int
	ended       bool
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
	var n int32
	row := r.meter.decoding(func(payload []byte) error {
		n++
		return r.row(n-1, payload)
	})
	err := r.meter.wait(func() (err error) {
		for n == 0 && err == nil {
			_, err = r.stream.Read(r.size, row)
		}
		return err
	})
	r.pulled.Add(int64(n))
	r.batch = Batch{r.vectors, types.All(int(n))}
	if int(n) == r.size {
		r.size = min(r.size*growth, r.limit)
	}
	r.ended = errors.Is(err, io.EOF)
	if r.ended {
		return nil
	}
	return err
}
