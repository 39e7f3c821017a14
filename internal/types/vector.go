package types

import (
	"bytes"
	"slices"
)

// Sel is a selection vector: the active rows of a batch, in ascending order. Code that receives one never modifies it.
type Sel []int32

// Dense reports whether the selection is 0, 1, 2 and so on without a gap.
func (s Sel) Dense() bool { return len(s) == s.Span() }

// Span returns the length that a vector needs to hold the selected rows.
func (s Sel) Span() int {
	if len(s) == 0 {
		return 0
	}
	return int(s[len(s)-1]) + 1
}

var firstRows = countTo(1 << 14)

// All selects the first n rows.
func All(n int) Sel {
	if n <= len(firstRows) {
		return firstRows[:n:n]
	}
	return countTo(n)
}

func countTo(n int) Sel {
	s := make(Sel, n)
	for i := range s {
		s[i] = int32(i)
	}
	return s
}

// Vector is one column of a batch. Only the slice that Type.Kind.Storage names is in use. The contents of a slot that
// is NULL or not selected are undefined.
type Vector struct {
	Type     Type
	Ints     []int64
	Floats   []float64
	Decimals []Decimal
	// Bytes may point into another vector's memory, and is valid until that vector is reset.
	Bytes [][]byte
	Nulls []bool
	// HasNulls is false only if no element of Nulls is set.
	HasNulls bool
	// Const says that slot 0 stands for every row. Arguments of kernels may be Const; the columns
	// of a batch never are.
	Const bool

	arena []byte
}

// NewVector returns a vector of n rows, none of them NULL.
func NewVector(t Type, n int) *Vector {
	v := &Vector{Type: t}
	v.Reset(n)
	return v
}

// ConstVector returns a Const vector of the value.
func ConstVector(value Value) *Vector {
	v := NewVector(value.Type, 1)
	v.Set(0, value)
	v.Const = true
	return v
}

// Len returns the number of slots.
func (v *Vector) Len() int { return len(v.Nulls) }

// Reset makes the vector n rows long with none NULL, and reuses the memory of its strings.
func (v *Vector) Reset(n int) {
	if v.HasNulls {
		clear(v.Nulls)
		v.HasNulls = false
	}
	v.arena = v.arena[:0]
	if n != len(v.Nulls) {
		v.Resize(n)
	}
}

// Resize changes the length and keeps the contents. New slots are not NULL.
func (v *Vector) Resize(n int) {
	if n < len(v.Nulls) {
		clear(v.Nulls[n:])
	}
	v.Nulls = resized(v.Nulls, n)
	switch v.Type.Kind.Storage() {
	case InInts:
		v.Ints = resized(v.Ints, n)
	case InFloats:
		v.Floats = resized(v.Floats, n)
	case InDecimals:
		v.Decimals = resized(v.Decimals, n)
	case InBytes:
		v.Bytes = resized(v.Bytes, n)
	}
}

func resized[T any](s []T, n int) []T {
	if n > cap(s) {
		s = slices.Grow(s, max(n, 2*len(s))-len(s))
	}
	return s[:n]
}

// Slot returns the index that holds the given row. Slot(-1) is therefore a mask that turns any row
// into its slot without a branch.
func (v *Vector) Slot(row int32) int32 {
	if v.Const {
		return 0
	}
	return row
}

// SetNull makes slot i NULL.
func (v *Vector) SetNull(i int32) {
	v.Nulls[i], v.HasNulls = true, true
}

// Alloc returns n bytes that stay valid until the next Reset.
func (v *Vector) Alloc(n int) []byte {
	const minChunk, maxChunk = 256, 1 << 20
	used := len(v.arena)
	if used+n > cap(v.arena) {
		v.arena, used = make([]byte, 0, max(n, min(2*cap(v.arena), maxChunk), minChunk)), 0
	}
	v.arena = v.arena[:used+n]
	return v.arena[used : used+n : used+n]
}

// SetBytes stores a copy of b in slot i.
func (v *Vector) SetBytes(i int32, b []byte) {
	v.Bytes[i] = v.Alloc(len(b))
	copy(v.Bytes[i], b)
}

// Value boxes a row. The result shares no memory with the vector.
func (v *Vector) Value(row int32) Value {
	i := v.Slot(row)
	value := Value{Type: v.Type, Null: v.Nulls[i]}
	if value.Null {
		return value
	}
	switch v.Type.Kind.Storage() {
	case InInts:
		value.Int = v.Ints[i]
	case InFloats:
		value.Float = v.Floats[i]
	case InDecimals:
		value.Decimal = v.Decimals[i]
	case InBytes:
		value.Bytes = bytes.Clone(v.Bytes[i])
	}
	return value
}

// Set stores a value of the vector's own type in slot i, sharing its bytes.
func (v *Vector) Set(i int32, value Value) {
	if value.Null {
		v.SetNull(i)
		return
	}
	v.Nulls[i] = false
	switch v.Type.Kind.Storage() {
	case InInts:
		v.Ints[i] = value.Int
	case InFloats:
		v.Floats[i] = value.Float
	case InDecimals:
		v.Decimals[i] = value.Decimal
	case InBytes:
		v.Bytes[i] = value.Bytes
	}
}
