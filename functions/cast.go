package functions

import (
	"fmt"
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

func init() {
	define("CAST", 1, 1, resolveCast)
	define("CONVERT USING", 1, 1, func(r *Request) (*Call, error) { return castToString(r, math.MaxUint32) })
	define("COLLATE", 1, 1, resolveCollate)
	define("DATE", 1, 1, func(*Request) (*Call, error) { return converted(types.Type{Kind: types.Date}) })
}

// converted returns a call that does no more than the implicit conversion.
func converted(to types.Type) (*Call, error) {
	return &Call{Type: to, ArgTypes: []types.Type{to}, Strict: true, NewKernel: copyArgument}, nil
}

func resolveCast(r *Request) (*Call, error) {
	from, to := r.Args[0].Type, r.Target
	switch to.Kind {
	case types.Int, types.Uint:
		return castToInteger(r)
	case types.Numeric:
		return castToDecimal(r)
	case types.Double:
		return converted(types.DoubleType)
	case types.Float:
		result := types.Type{Kind: types.Float, Length: types.DoubleType.Length, Scale: types.FloatingScale}
		return strict(result, r.each(asDouble), eachRow(func(r *row) {
			r.setFloat(float64(float32(r.float(0))))
			if math.Abs(r.float(0)) > math.MaxFloat32 {
				r.outOfRange(types.Double, "cast("+r.shown(0)+" as float)")
			}
		}))
	case types.Year:
		return castToYear(r)
	case types.Date, types.DateTime, types.Time:
		if to.Scale > types.MaxFraction {
			return nil, ErrNoKernel // a node reports the error in its own words
		}
		return converted(types.Type{Kind: to.Kind, Scale: to.Scale})
	case types.String:
		return castToString(r, to.Length)
	case types.JSON:
		if !from.Kind.IsText() && KeepsKindInJSON(from) {
			return converted(asJSON(from))
		}
	}
	return nil, ErrNoKernel
}

func castToInteger(r *Request) (*Call, error) {
	from, to := r.Args[0].Type, integerType(int(types.IntType.Length), r.Target.Kind == types.Uint)
	switch {
	case from.Kind == types.String && !from.Has(types.BinaryLiteral):
		return strict(to, r.types(), eachRow(func(r *row) {
			n, negative := r.parseInteger(0)
			r.setInt(n)
			if negative && n != math.MinInt64 && to.Kind == types.Uint {
				r.ctx.warn(mysql.ER_UNKNOWN_ERROR,
					"Cast to unsigned converted negative integer to its positive complement")
			} else if !negative && n < 0 && to.Kind == types.Int {
				r.ctx.warn(mysql.ER_UNKNOWN_ERROR,
					"Cast to signed converted positive out-of-range integer to its negative complement")
			}
		}))
	case from.Kind == types.Numeric && to.Kind == types.Uint:
		return strict(to, r.types(), eachRow(func(r *row) {
			n, ok := r.decimal(0).Int64(types.HalfAwayFromZero)
			if n > 0 {
				var size uint64
				size, ok = r.decimal(0).Uint64(types.HalfAwayFromZero)
				n = int64(size)
			}
			r.setInt(n)
			if !ok {
				r.warnTruncated("DECIMAL", 0)
			}
		}))
	}
	return converted(to)
}

func castToDecimal(r *Request) (*Call, error) {
	precision, scale := int(r.Target.Length), int(r.Target.Scale)
	if precision > types.MaxPrecision || scale > min(precision, types.MaxScale) {
		return nil, ErrNoKernel // a node reports the error in its own words
	}
	to, largest := types.DecimalType(precision, scale), types.LargestDecimal(precision, scale)
	return strict(to, r.each(asDecimal), eachRow(func(r *row) { r.setClipped(*r.decimal(0), to, largest) }))
}

func castToYear(r *Request) (*Call, error) {
	const first, last = 1901, 2155
	isDate := r.Args[0].Type.Kind.HasDate()
	if !isDate && !r.Args[0].Type.Kind.IsInteger() {
		return nil, ErrNoKernel
	}
	return strict(asNumber(r.Target), r.types(), eachRow(func(r *row) {
		n := r.count(0)
		if isDate {
			n = int64(types.Moment(n).Year())
		}
		switch {
		case 0 < n && n < 100 && !isDate:
			r.setInt(int64(fullYear(int(n))))
		case n == 0, first <= n && n <= last:
			r.setInt(n)
		default:
			r.warnTruncated("YEAR", 0)
			r.setNull()
		}
	}))
}

func castToString(r *Request, length uint32) (*Call, error) {
	s, from, target := r.Settings, r.Args[0].Type, r.Target.Collation
	source := rankOf(from).collation
	if !source.Supported() || !target.Supported() || source == types.Binary && from.Kind != types.Null &&
		(!target.KeepsASCII() || target.Charset() == "ascii") {
		return nil, ErrNoKernel
	}
	result := stringType(uint64(length), textRank{target, types.Implicit})
	if length == math.MaxUint32 {
		result = stringType(textLength(from)*uint64(source.MaxBytes()), rankOf(result))
	}
	return strict(result, []types.Type{textIn(from, source)}, eachRow(func(r *row) {
		text := r.bytes(0)
		if source == types.Binary && target.WellFormed(text) < len(text) {
			valid := target.WellFormed(text)
			r.ctx.warn(mysql.ER_INVALID_CHARACTER_STRING, "Invalid %s character string: '%X'", target.Charset(),
				text[valid:min(valid+3, len(text))])
			text = text[:valid]
			if s.Mode.Has(StrictTables) {
				r.setNull()
				return
			}
		}
		r.scratch, _ = types.AppendTranscoded(r.scratch[:0], text, source, target)
		if length == math.MaxUint32 {
			r.setBuilt(r.scratch)
		} else {
			r.setCutOrPadded(r.scratch, int(length), target, s)
		}
	}))
}

func (r *row) setCutOrPadded(text []byte, length int, c types.Collation, s *Settings) {
	if c == types.Binary && length > len(text) {
		if r.fitsPacket(int64(length), "cast_as_binary", s) {
			padded := r.alloc(length)
			clear(padded[copy(padded, text):])
		}
		return
	}
	end := c.CharOffset(text, length)
	r.setBuilt(text[:end])
	if end < len(text) {
		name := "CHAR"
		if c == types.Binary {
			name = "BINARY"
		}
		r.warnTruncated(fmt.Sprintf("%s(%d)", name, length), 0)
	}
}

func resolveCollate(r *Request) (*Call, error) {
	from, target := r.Args[0].Type, r.Target.Collation
	if !from.Kind.IsText() {
		return nil, ErrNoKernel
	}
	if from.Collation.Charset() != target.Charset() {
		return nil, sqlerr.New(mysql.ER_COLLATION_CHARSET_MISMATCH,
			"COLLATION '%s' is not valid for CHARACTER SET '%s'", target.Name(), from.Collation.Charset())
	}
	return converted(stringType(textLength(from), textRank{target, types.Explicit}))
}
