package functions

import (
	"bytes"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

func init() {
	defineAggregate("BIT_AND", 1, 1, foldBits(-1, func(a, b int64) int64 { return a & b }))
	defineAggregate("BIT_OR", 1, 1, foldBits(0, func(a, b int64) int64 { return a | b }))
	defineAggregate("BIT_XOR", 1, 1, foldBits(0, func(a, b int64) int64 { return a ^ b }))
}

func foldBits(start int64, fold func(a, b int64) int64) func(*Request) (*Aggregate, error) {
	const longest, tooLong = 511, 3514
	return func(r *Request) (*Aggregate, error) {
		t := r.Args[0].Type
		if !isBitString(t) {
			return foldInts(types.UintType, start, fold)(r)
		}
		if t.Length > longest {
			return nil, sqlerr.New(tooLong, "Aggregate bitwise functions cannot accept arguments longer than 511 "+
				"bytes; consider using the SUBSTRING() function")
		}
		// There is no Merge: a part without rows gives a string of the maximum length, which may differ from the length
		// of the other parts' results.
		empty := bytes.Repeat([]byte{byte(start)}, int(t.Length))
		return &Aggregate{
			Type: types.StringType(int(t.Length), types.Binary, types.Coercible), ArgTypes: r.types(),
			New: func() Accumulator { return &byteFolder{empty: empty, fold: fold} },
		}, nil
	}
}

// byteFolder folds binary strings of one length. A group's state is nil until its first value.
type byteFolder struct {
	states[[]byte]
	empty []byte
	fold  func(a, b int64) int64
}

func (f *byteFolder) Add(_ *Context, args []*types.Vector, groups []int32, rows types.Sel) error {
	const unequalLengths = 3513
	for _, i := range rows {
		switch state, value := &f.of[groups[i]], args[0].Bytes[i]; {
		case args[0].Nulls[i]:
		case *state == nil:
			*state = append([]byte{}, value...)
		case len(*state) != len(value):
			return sqlerr.New(unequalLengths, "Binary operands of bitwise operators must be of equal length")
		default:
			for n, b := range value {
				(*state)[n] = byte(f.fold(int64((*state)[n]), int64(b)))
			}
		}
	}
	return nil
}

func (f *byteFolder) Result(_ *Context, out *types.Vector, first int) error {
	for i, state := range f.wanted(out, first) {
		if state == nil {
			state = f.empty
		}
		out.SetBytes(int32(i), state)
	}
	return nil
}
