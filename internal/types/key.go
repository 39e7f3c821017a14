package types

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// A KeyFunc appends a self-delimiting key for slot i, which may be NULL. It keeps scratch space, so
// it is for one goroutine.
type KeyFunc func(dst []byte, v *Vector, i int32) []byte

// The first byte of a key.
const (
	nullKey = iota
	negativeKey
	zeroKey
	positiveKey
	valueKey
)

// EqualityKey returns keys that are equal exactly when GROUP BY puts the values together. Those of
// signed and unsigned integers are equal when the numbers are.
func EqualityKey(t Type) (KeyFunc, error) {
	switch t.Kind {
	case Numeric:
		return decimalIdentity, nil
	case Double:
		if t.Has(Tolerant) {
			return shownKey(t.Scale), nil
		}
	case JSON:
		return jsonKey(false), nil
	case String, Enum, Set:
		collator, err := collatorOf(t)
		return func(dst []byte, v *Vector, i int32) []byte {
			if v.Nulls[i] {
				return append(dst, nullKey)
			}
			dst = append(dst, valueKey, 0, 0, 0, 0)
			start := len(dst)
			dst = collator.AppendIdentity(dst, v.Bytes[i])
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
			return dst
		}, err
	}
	return OrderKey(t)
}

// OrderKey returns keys whose byte order is that of ORDER BY, with NULL first. No key is a prefix of
// another, so inverting the bytes reverses the order.
func OrderKey(t Type) (KeyFunc, error) {
	switch t.Kind {
	case Uint, Bit:
		return unsignedKey, nil
	case Float, Double:
		return floatKey, nil
	case Numeric:
		return decimalOrder, nil
	case JSON:
		return jsonKey(true), nil
	case Enum, Set:
		return memberOrder(t)
	case String, Geometry:
		collator, err := collatorOf(t)
		return func(dst []byte, v *Vector, i int32) []byte {
			if v.Nulls[i] {
				return append(dst, nullKey)
			}
			return collator.appendOrder(append(dst, valueKey), v.Bytes[i])
		}, err
	}
	return signedKey, nil
}

func collatorOf(t Type) (*Collator, error) {
	if t.Kind == Geometry || t.Collation == 0 {
		return NewCollator(Binary), nil
	}
	if !t.Collation.Supported() && t.Collation.info().table.Load() == nil {
		return nil, sqlerr.Unsupported("comparing strings of collation %s across nodes", t.Collation.Name())
	}
	return NewCollator(t.Collation), nil
}

func signedKey(dst []byte, v *Vector, i int32) []byte {
	if v.Nulls[i] {
		return append(dst, nullKey)
	}
	tag := byte(positiveKey)
	if v.Ints[i] < 0 {
		tag = negativeKey
	}
	return binary.BigEndian.AppendUint64(append(dst, tag), uint64(v.Ints[i]))
}

func unsignedKey(dst []byte, v *Vector, i int32) []byte {
	if v.Nulls[i] {
		return append(dst, nullKey)
	}
	return binary.BigEndian.AppendUint64(append(dst, positiveKey), uint64(v.Ints[i]))
}

// IntegerKeySize is the size of the key of any value that is held in Ints and is not NULL.
const IntegerKeySize = 9

// PutIntegerKeys writes the keys of some rows, stride bytes apart. The type must be held in Ints, and no row may be
// NULL. They are the keys that both [EqualityKey] and [OrderKey] give for the type.
func PutIntegerKeys(dst []byte, stride int, t Type, v *Vector, rows Sel) {
	var signed int64
	if t.Kind != Uint && t.Kind != Bit {
		signed = -1
	}
	for n, i := range rows {
		key, value := dst[n*stride:][:IntegerKeySize], v.Ints[i]
		key[0] = byte(positiveKey + (negativeKey-positiveKey)&(value>>63)&signed)
		binary.BigEndian.PutUint64(key[1:], uint64(value))
	}
}

// shownKey gives the same key to all doubles that print the same at a scale.
func shownKey(scale uint8) KeyFunc {
	const exactUpTo = 1 << 53
	unit := math.Pow10(int(scale))
	return func(dst []byte, v *Vector, i int32) []byte {
		if v.Nulls[i] {
			return append(dst, nullKey)
		}
		f := v.Floats[i]
		if math.Abs(f*unit) < exactUpTo {
			f = math.Round(f*unit)/unit + 0 // adding 0 turns -0 into 0
		}
		return binary.BigEndian.AppendUint64(append(dst, valueKey), math.Float64bits(f))
	}
}

func floatKey(dst []byte, v *Vector, i int32) []byte {
	switch f := v.Floats[i]; {
	case v.Nulls[i]:
		return append(dst, nullKey)
	case f < 0:
		return binary.BigEndian.AppendUint64(append(dst, negativeKey), ^math.Float64bits(f))
	default:
		return binary.BigEndian.AppendUint64(append(dst, positiveKey), math.Float64bits(math.Abs(f)))
	}
}

func decimalIdentity(dst []byte, v *Vector, i int32) []byte {
	if v.Nulls[i] {
		return append(dst, nullKey)
	}
	if d := v.Decimals[i].Trim(0); !d.wide {
		return binary.BigEndian.AppendUint64(append(dst, valueKey, d.scale), uint64(d.low))
	}
	return decimalOrder(dst, v, i)
}

func decimalOrder(dst []byte, v *Vector, i int32) []byte {
	if v.Nulls[i] {
		return append(dst, nullKey)
	}
	var buffer [anyScale]byte
	d := &v.Decimals[i]
	digits := d.appendDigits(buffer[:0])
	return appendNumberOrder(dst, d.Sign() < 0, digits, len(digits)-d.Scale())
}

// appendNumberOrder appends the key of 0.digits * 10^point. Only zero may have a leading zero.
func appendNumberOrder(dst []byte, negative bool, digits []byte, point int) []byte {
	digits = bytes.TrimRight(digits, "0")
	if len(digits) == 0 {
		return append(dst, zeroKey)
	}
	start := len(dst)
	dst = binary.BigEndian.AppendUint16(append(dst, positiveKey), uint16(point+1<<15))
	dst = append(append(dst, digits...), 0)
	if negative {
		dst[start] = negativeKey
		for i := start + 1; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

func memberOrder(t Type) (KeyFunc, error) {
	number, err := MemberNumbers(t)
	return func(dst []byte, v *Vector, i int32) []byte {
		if v.Nulls[i] {
			return append(dst, nullKey)
		}
		return binary.BigEndian.AppendUint64(append(dst, valueKey), number(v.Bytes[i]))
	}, err
}

// MemberNumbers returns the function that gives the number of an ENUM or SET value: its position
// from 1, or its members' bits. The value and the type's Members are in its character set.
func MemberNumbers(t Type) (func(text []byte) uint64, error) {
	if t.Members == nil || t.Kind == Set && !t.Collation.KeepsASCII() {
		return nil, sqlerr.Unsupported("the order of this ENUM or SET expression across nodes")
	}
	positions := make(map[string]uint64, len(*t.Members))
	for i, member := range *t.Members {
		positions[member] = uint64(i + 1)
	}
	if t.Kind == Enum {
		return func(text []byte) uint64 { return positions[string(text)] }, nil
	}
	return func(text []byte) (members uint64) {
		for len(text) > 0 {
			var member []byte
			member, text, _ = bytes.Cut(text, []byte{','})
			members |= 1 << (positions[string(member)] - 1)
		}
		return members
	}, nil
}

// appendTerminated appends raw so that the order is kept and no result is a prefix of another.
func appendTerminated(dst, raw []byte) []byte {
	for {
		zero := bytes.IndexByte(raw, 0)
		if zero < 0 {
			return append(append(dst, raw...), 0, 0)
		}
		dst, raw = append(append(dst, raw[:zero]...), 0, 0xFF), raw[zero+1:]
	}
}

func appendUint32(dst []byte, n uint32) []byte { return binary.BigEndian.AppendUint32(dst, n) }
