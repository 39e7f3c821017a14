package functions

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/types"
)

// integerReader returns how to read the first argument, if it is a whole number as it stands: an
// integer, a binary literal, or the number of an ENUM or SET.
func integerReader(from types.Type) func(*row) int64 {
	switch {
	case from.Kind.IsInteger():
		return func(r *row) int64 { return r.int(0) }
	case from.Has(types.BinaryLiteral):
		return func(r *row) (n int64) {
			for _, b := range r.bytes(0) {
				n = n<<8 | int64(b)
			}
			return n
		}
	case from.Kind == types.Enum, from.Kind == types.Set:
		if number, err := types.MemberNumbers(from); err == nil {
			return func(r *row) int64 { return int64(number(r.bytes(0))) }
		}
	}
	return nil
}

func toBool(from types.Type) func() Kernel {
	switch {
	case from.Kind.Storage() == types.InInts:
		return eachRow(func(r *row) { r.setBool(r.int(0) != 0) })
	case from.Kind == types.Numeric:
		return eachRow(func(r *row) { r.setBool(!r.decimal(0).IsZero()) })
	case from.Kind == types.JSON:
		return jsonTruth
	}
	read := doubleReader(from)
	if read == nil {
		return nil
	}
	return eachRow(func(r *row) { r.setBool(read(r) != 0) })
}

// toYear reads the two-digit years that a YEAR column may be compared with.
func toYear(from types.Type) func() Kernel {
	if !from.Kind.IsInteger() {
		return nil
	}
	return eachRow(func(r *row) {
		if n := r.count(0); 0 < n && n < 100 {
			r.setInt(int64(fullYear(int(n))))
		} else {
			r.setInt(n)
		}
	})
}

func toInteger(from types.Type) func() Kernel {
	if from.Kind.IsInteger() {
		return copyArgument
	}
	if read := integerReader(from); read != nil {
		return eachRow(func(r *row) { r.setInt(read(r)) })
	}
	switch {
	case from.Kind.Storage() == types.InFloats:
		return eachRow(func(r *row) {
			r.setInt(nearestInteger(r.float(0)))
			if math.Abs(r.float(0)) >= 1<<63 && !r.args[0].Const {
				r.warnTruncated("INTEGER", 0)
			}
		})
	case from.Kind == types.Numeric:
		return eachRow(func(r *row) {
			n, ok := r.decimal(0).Int64(types.HalfAwayFromZero)
			r.setInt(n)
			if !ok {
				r.warnTruncated("DECIMAL", 0)
			}
		})
	case from.Kind.IsTemporal():
		return eachRow(func(r *row) { r.setInt(temporalInteger(r.int(0), from.Kind)) })
	case from.Kind == types.String:
		return eachRow(func(r *row) {
			n, negative := r.parseInteger(0)
			if n < 0 && !negative && isColumn(from) { // other strings wrap round
				n = math.MaxInt64
				r.warnTruncated("INTEGER", 0)
			}
			r.setInt(n)
		})
	}
	return nil
}

// isColumn guesses whether a string comes straight from a column, for which MySQL has conversions
// of its own.
func isColumn(t types.Type) bool { return t.Coercibility == types.Implicit }

func nearestInteger(f float64) int64 {
	switch {
	case f >= 1<<63:
		return math.MaxInt64
	case f <= math.MinInt64:
		return math.MinInt64
	}
	return int64(math.RoundToEven(f))
}

// parseInteger reads the integer that a string begins with. One beyond the signed range is returned
// as the bits of an unsigned one.
func (r *row) parseInteger(n int) (value int64, negative bool) {
	text := bytes.TrimLeft(r.asciiText(n), " \t")
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		negative, text = text[0] == '-', text[1:]
	}
	size, digits, fits := readDigits(text)
	if negative && size > 1<<63 {
		size, fits = 1<<63, false
	}
	if digits == 0 || !fits || !isBlank(text[digits:]) {
		r.warnTruncated("INTEGER", n)
	}
	if negative {
		return -int64(size), digits > 0
	}
	return int64(size), false
}

// readDigits reads the digits that text begins with. A number that does not fit becomes the largest.
func readDigits(text []byte) (n uint64, length int, fits bool) {
	for fits = true; length < len(text) && isDigit(text[length]); length++ {
		high, low := bits.Mul64(n, 10)
		n = low + uint64(text[length]-'0')
		if high != 0 || n < low {
			n, fits = math.MaxUint64, false
		}
	}
	return n, length, fits
}

func isDigit(b byte) bool { return b-'0' <= 9 }

func toDouble(from, to types.Type) func() Kernel {
	if from.Kind.Storage() == types.InFloats && (to.Kind == types.Double || from.Kind == types.Float) {
		return copyArgument
	}
	read := doubleReader(from)
	switch {
	case read == nil:
		return nil
	case to.Kind == types.Float:
		return eachRow(func(r *row) { r.setFloat(float64(float32(read(r)))) })
	}
	return eachRow(func(r *row) { r.setFloat(read(r)) })
}

func doubleReader(from types.Type) func(*row) float64 {
	if from.Kind == types.Int {
		return func(r *row) float64 { return float64(r.int(0)) }
	}
	if read := integerReader(from); read != nil {
		return func(r *row) float64 { return float64(uint64(read(r))) }
	}
	switch {
	case from.Kind.Storage() == types.InFloats:
		return func(r *row) float64 { return r.float(0) }
	case from.Kind == types.Numeric:
		return func(r *row) float64 { return r.decimal(0).Float64() }
	case from.Kind.IsTemporal():
		return func(r *row) float64 { return temporalDouble(r.int(0), from.Kind) }
	case from.Kind == types.String:
		return func(r *row) float64 {
			f, whole := parseDouble(r.asciiText(0))
			if !whole {
				r.warnTruncated("DOUBLE", 0)
			}
			return f
		}
	case from.Kind == types.JSON:
		return jsonDouble
	}
	return nil
}

// parseDouble reads the number that text begins with, and reports whether that was all of it.
func parseDouble(text []byte) (f float64, whole bool) {
	text = bytes.TrimLeft(text, " \t")
	length := types.NumberLength(text)
	if length == 0 {
		return 0, isBlank(text)
	}
	f, ok := types.ParseFloat(text[:length])
	if !ok {
		return math.Copysign(math.MaxFloat64, f), false
	}
	return f, isBlank(text[length:])
}

func toDecimal(from, to types.Type) func() Kernel {
	scale, keep := int(to.Scale), to.Has(types.Unrounded)
	switch {
	case from.Kind == types.Int && (keep || scale == 0):
		return integersToDecimals
	case from.Kind == types.Numeric && keep:
		return copyArgument
	}
	read := decimalReader(from)
	switch {
	case read == nil:
		return nil
	case keep:
		return eachRow(func(r *row) { r.setDecimal(read(r)) })
	}
	if to.Length < types.MaxPrecision || wholeDigits(asDecimal(from)) <= wholeDigits(to) {
		return eachRow(func(r *row) { r.setDecimal(read(r).Round(scale, types.HalfAwayFromZero)) })
	}
	// The type was cut down to the largest precision, so it may not hold every value.
	largest := types.LargestDecimal(types.MaxPrecision, scale)
	return eachRow(func(r *row) { r.setClipped(read(r), to, largest) })
}

// setClipped stores d as a column of the type would, given the type's largest value.
func (r *row) setClipped(d types.Decimal, t types.Type, largest types.Decimal) {
	d = d.Round(int(t.Scale), types.HalfAwayFromZero)
	if d.IntegerDigits() > wholeDigits(t) {
		r.ctx.warn(mysql.ER_WARN_DATA_OUT_OF_RANGE, "Out of range value for column 'cast(%s as %s)' at row 1",
			r.shown(0), t)
		if d.Sign() < 0 {
			largest = largest.Neg()
		}
		d = largest
	}
	r.setDecimal(d)
}

func integersToDecimals() Kernel {
	return func(_ *Context, out *types.Vector, args []*types.Vector, rows types.Sel) error {
		arg, results := args[0], out.Decimals
		for _, i := range rows {
			results[i].SetInt(arg.Ints[arg.Slot(i)])
		}
		return nil
	}
}

func decimalReader(from types.Type) func(*row) types.Decimal {
	if from.Kind == types.Int {
		return func(r *row) types.Decimal { return types.NewDecimal(r.int(0), 0) }
	}
	if read := integerReader(from); read != nil {
		return func(r *row) types.Decimal { return types.DecimalFromUint(uint64(read(r))) }
	}
	switch {
	case from.Kind == types.Numeric:
		return func(r *row) types.Decimal { return *r.decimal(0) }
	case from.Kind.IsTemporal():
		return func(r *row) types.Decimal { return temporalDecimal(r.int(0), from) }
	case from.Kind.Storage() == types.InFloats:
		return func(r *row) types.Decimal {
			d, ok := types.DecimalFromFloat(r.float(0))
			if !ok {
				r.warnTruncated("DECIMAL", 0)
				return hugeDecimal(r.float(0) < 0)
			}
			return d
		}
	case from.Kind == types.String:
		return parseDecimal
	}
	return nil
}

func parseDecimal(r *row) types.Decimal {
	text := bytes.TrimLeft(r.asciiText(0), whiteSpace)
	length := types.NumberLength(text)
	d, ok := types.ParseDecimal(text[:length])
	if length == 0 && isColumn(r.args[0].Type) {
		r.ctx.warn(mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD, "Incorrect DECIMAL value: '0' for column '' at row -1")
	}
	if !ok || !isBlank(text[length:]) {
		r.warnTruncated("DECIMAL", 0)
	}
	if !ok && length > 0 {
		return hugeDecimal(text[0] == '-')
	}
	return d
}

// hugeDecimal stands in for a number that no DECIMAL holds.
func hugeDecimal(negative bool) types.Decimal {
	d := types.LargestDecimal(types.MaxPrecision, 0)
	if negative {
		return d.Neg()
	}
	return d
}

// temporalParts returns the digits of a value before the point, as in YYYYMMDDHHMMSS, and the
// microseconds. Both have the value's sign.
func temporalParts(value int64, kind types.Kind) (whole, micros int64) {
	if kind == types.Time {
		seconds := value / types.Second
		return seconds/3600*10000 + seconds/60%60*100 + seconds%60, value % types.Second
	}
	m := types.Moment(value)
	date := int64(m.Year()*10000 + m.Month()*100 + m.Day())
	if kind == types.Date {
		return date, 0
	}
	clock, micros := temporalParts(m.Clock(), types.Time)
	return date*1_000_000 + clock, micros
}

func temporalInteger(value int64, kind types.Kind) int64 {
	if kind == types.Time {
		value = roundMicros(value, 0)
	} else if rounded, ok := roundMoment(types.Moment(value), 0); ok {
		value = int64(rounded)
	}
	whole, _ := temporalParts(value, kind)
	return whole
}

func temporalDouble(value int64, kind types.Kind) float64 {
	whole, micros := temporalParts(value, kind)
	return float64(whole) + float64(micros)/float64(types.Second)
}

func temporalDecimal(value int64, t types.Type) types.Decimal {
	whole, micros := temporalParts(value, t.Kind)
	d := types.NewDecimal(whole, 0)
	fraction := types.NewDecimal(micros, types.MaxFraction).Round(int(t.Scale), types.TowardZero)
	d.Add(&d, &fraction)
	return d
}
