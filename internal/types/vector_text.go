package types

import (
	"fmt"
	"strconv"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// ErrNegativeZeroTime is the error for -00:00:00, which MySQL produces when it rounds a negative TIME to zero. A vector
// cannot hold that value.
var ErrNegativeZeroTime = sqlerr.Unsupported("the TIME -00:00:00 across nodes")

// ParseText parses a text-protocol field that is not NULL into slot i. It copies the bytes. A DECIMAL keeps all its
// digits, except trailing zeros beyond the type's scale.
func (v *Vector) ParseText(i int32, text []byte) error {
	ok := true
	switch v.Type.Kind {
	case Null:
		ok = false
	case Int:
		v.Ints[i], ok = parseSigned(text)
	case Uint, Year:
		var n uint64
		n, ok = parseDigits(text)
		v.Ints[i] = int64(n)
	case Bit:
		v.Ints[i], ok = int64(bigEndian(text)), len(text) <= 8
	case Float, Double:
		v.Floats[i], ok = ParseFloat(text)
	case Numeric:
		d := &v.Decimals[i]
		*d, ok = ParseDecimal(text)
		if d.scale > v.Type.Scale {
			*d = d.Trim(int(v.Type.Scale))
		}
	case Date, DateTime, Timestamp:
		var m Moment
		m, ok = ParseMoment(text)
		v.Ints[i] = int64(m)
	case Time:
		v.Ints[i], ok = ParseTime(text)
		if ok && v.Ints[i] == 0 && text[0] == '-' {
			return ErrNegativeZeroTime
		}
	default:
		v.SetBytes(i, text)
	}
	if !ok {
		return fmt.Errorf("%.80q is not a value of type %s", string(text), v.Type)
	}
	return nil
}

// AppendText appends what MySQL sends for slot i, which is not NULL, in the text protocol.
func (v *Vector) AppendText(dst []byte, i int32) []byte {
	t, start := &v.Type, len(dst)
	switch t.Kind.Storage() {
	case InBytes:
		return append(dst, v.Bytes[i]...)
	case InInts:
		dst = AppendInteger(dst, v.Ints[i], t)
	case InFloats:
		dst = AppendFloat(dst, v.Floats[i], *t)
	case InDecimals:
		scale := t.Scale
		if t.Has(OwnScale) && t.Has(Unrounded) {
			scale = min(scale, v.Decimals[i].scale)
		}
		dst = v.Decimals[i].Round(int(scale), HalfAwayFromZero).AppendText(dst)
	}
	if t.Has(ZeroFill) {
		return fillWithZeros(dst, start, t)
	}
	return dst
}

// AppendText appends what MySQL sends for the value, which is not NULL, in the text protocol.
func (v Value) AppendText(dst []byte) []byte { return ConstVector(v).AppendText(dst, 0) }

// AppendInteger appends the text of a value of any kind that Ints hold.
func AppendInteger(dst []byte, n int64, t *Type) []byte {
	switch t.Kind {
	case Uint:
		return strconv.AppendUint(dst, uint64(n), 10)
	case Year:
		return AppendPadded(dst, uint64(n), 4)
	case Bit:
		for shift := (max(int(t.Length), 1) - 1) &^ 7; shift >= 0; shift -= 8 {
			dst = append(dst, byte(uint64(n)>>shift))
		}
		return dst
	case Date:
		return Moment(n).AppendDate(dst)
	case DateTime, Timestamp:
		return Moment(n).AppendDateTime(dst, int(t.Scale))
	case Time:
		return AppendTime(dst, n, int(t.Scale))
	}
	return strconv.AppendInt(dst, n, 10)
}

func fillWithZeros(dst []byte, start int, t *Type) []byte {
	width := int(t.Length)
	if t.Kind == Numeric && t.Scale > 0 {
		width++ // the point
	}
	end, missing := len(dst), width-(len(dst)-start)
	if missing <= 0 {
		return dst
	}
	dst = appendZeros(dst, missing)
	copy(dst[start+missing:], dst[start:end])
	appendZeros(dst[:start], missing)
	return dst
}
