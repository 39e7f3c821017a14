package functions

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/shoal-sql/shoal/internal/types"
)

// integer is a sign and a magnitude, so that signed and unsigned operands can be combined.
type integer struct {
	size     uint64
	negative bool
}

func signed(n int64) integer {
	if n < 0 {
		return integer{-uint64(n), true}
	}
	return integer{size: uint64(n)}
}

func integerAt(v *types.Vector, slot int32) integer {
	if v.Type.Kind == types.Int {
		return signed(v.Ints[slot])
	}
	return integer{size: uint64(v.Ints[slot])}
}

func (r *row) integer(n int) integer { return integerAt(r.args[n], r.args[n].Slot(r.i)) }

// setInteger stores n if the result's type holds it.
func (r *row) setInteger(n integer) bool {
	isSigned := r.out.Type.Kind == types.Int
	if n.negative && n.size > 0 {
		r.setInt(-int64(n.size))
		return isSigned && n.size <= 1<<63
	}
	r.setInt(int64(n.size))
	return !isSigned || n.size <= math.MaxInt64
}

func (a integer) add(b integer) (integer, bool) {
	switch {
	case a.negative == b.negative:
		sum, carry := bits.Add64(a.size, b.size, 0)
		return integer{sum, a.negative}, carry == 0
	case a.size >= b.size:
		return integer{a.size - b.size, a.negative}, true
	}
	return integer{b.size - a.size, b.negative}, true
}

func (a integer) subtract(b integer) (integer, bool) { return a.add(integer{b.size, !b.negative}) }

func (a integer) multiply(b integer) (integer, bool) {
	high, low := bits.Mul64(a.size, b.size)
	return integer{low, a.negative != b.negative}, high == 0
}

func (a integer) compare(b integer) int {
	switch {
	case a.negative != b.negative:
		return int(truth(b.negative) - truth(a.negative))
	case a.negative:
		return cmp.Compare(b.size, a.size)
	}
	return cmp.Compare(a.size, b.size)
}
