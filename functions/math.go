package functions

import (
	"cmp"
	"math"

	"github.com/shoal-sql/shoal/internal/types"
)

// Powers, logarithms and trigonometry are left to nodes: Go's results differ from the C library's in
// the last bit.
func init() {
	define("ABS", 1, 1, resolveAbs)
	define("SIGN", 1, 1, func(r *Request) (*Call, error) {
		return strict(integerType(1, false), r.each(asDouble), eachRow(func(r *row) {
			r.setInt(int64(cmp.Compare(r.float(0), 0)))
		}))
	})
	define("CEILING", 1, 1, toWhole(types.Ceiling, math.Ceil))
	alias(scalars, "CEILING", "CEIL")
	define("FLOOR", 1, 1, toWhole(types.Floor, math.Floor))
	define("ROUND", 1, 2, toDigits(types.HalfAwayFromZero, math.RoundToEven))
	define("TRUNCATE", 2, 2, toDigits(types.TowardZero, math.Trunc))
	define("SQRT", 1, 1, onDouble(math.Sqrt))
	define("DEGREES", 1, 1, onDouble(func(f float64) float64 { return f * (180 / float64(math.Pi)) }))
	define("RADIANS", 1, 1, onDouble(func(f float64) float64 { return f * (float64(math.Pi) / 180) }))
	define("GREATEST", 2, many, extreme(greater))
	define("LEAST", 2, many, extreme(less))
}

func onDouble(f func(float64) float64) resolver {
	return func(r *Request) (*Call, error) {
		name := r.Name
		return strict(types.DoubleType, r.each(asDouble), eachRow(func(r *row) {
			result := f(r.float(0))
			r.setFloat(result)
			if math.IsNaN(result) {
				r.setNull()
			} else if isInfinite(result) {
				r.overflow(name)
			}
		}))
	}
}

func resolveAbs(r *Request) (*Call, error) {
	args := r.each(asPlainNumber)
	switch arg := args[0]; arg.Kind {
	case types.Double:
		return strict(doubleType(int(arg.Scale)), args, eachRow(func(r *row) { r.setFloat(math.Abs(r.float(0))) }))
	case types.Numeric:
		return strict(sameDecimal(arg), args, eachRow(func(r *row) { r.setDecimal(r.decimal(0).Abs()) }))
	}
	return strict(integerType(int(args[0].Length), isUnsigned(args[0])), args, eachRow(func(r *row) {
		if !r.setInteger(integer{size: r.integer(0).size}) {
			r.overflow("ABS")
		}
	}))
}

func toWhole(rounding types.Rounding, ofDouble func(float64) float64) resolver {
	const mostDigitsOfInteger = 17
	return func(r *Request) (*Call, error) {
		args := r.each(asPlainNumber)
		arg := args[0]
		digits := wholeDigits(arg) + int(truth(arg.Scale > 0))
		switch {
		case arg.Kind == types.Double:
			return strict(types.DoubleType, args, eachRow(func(r *row) { r.setFloat(ofDouble(r.float(0))) }))
		case arg.Kind != types.Numeric:
			return strict(integerType(digits, isUnsigned(arg)), args, copyArgument)
		case digits > mostDigitsOfInteger+1:
			return strict(decimalType(digits, 0, false), args, eachRow(func(r *row) {
				r.setDecimal(r.decimal(0).Round(0, rounding))
			}))
		}
		return strict(integerType(digits, false), args, eachRow(func(r *row) {
			n, _ := r.decimal(0).Int64(rounding)
			r.setInt(n)
		}))
	}
}

// toDigits resolves ROUND or TRUNCATE.
func toDigits(rounding types.Rounding, ofDouble func(float64) float64) resolver {
	return func(r *Request) (*Call, error) {
		name, args := r.Name, r.each(asInteger)
		arg := asPlainNumber(r.Args[0].Type)
		args[0] = arg
		switch arg.Kind {
		case types.Double:
			return strict(types.DoubleType, args, eachRow(func(r *row) {
				f := roundDouble(r.float(0), r.digits(), ofDouble)
				r.setFloat(f)
				if isInfinite(f) {
					r.overflow(name)
				}
			}))
		case types.Numeric:
			return roundDecimals(r, args, rounding)
		}
		return strict(integerType(int(arg.Length)+1, isUnsigned(arg)), args, eachRow(func(r *row) {
			n := r.integer(0)
			size, fits := types.DecimalFromUint(n.size).Round(min(r.digits(), 0), rounding).Uint64(rounding)
			if !fits || !r.setInteger(integer{size, n.negative}) {
				r.overflow(name)
			}
		}))
	}
}

// digits returns how many digits after the point ROUND or TRUNCATE is to keep.
func (r *row) digits() int {
	const beyondAnyDouble = 400
	if len(r.args) < 2 {
		return 0
	}
	return int(max(min(r.count(1), beyondAnyDouble), -beyondAnyDouble))
}

func roundDouble(f float64, digits int, toWhole func(float64) float64) float64 {
	unit := powerOfTen(max(digits, -digits))
	switch {
	case digits < 0 && isInfinite(unit):
		return 0
	case digits < 0:
		return toWhole(f/unit) * unit
	case isInfinite(unit) || isInfinite(f*unit):
		return f
	}
	return toWhole(f*unit) / unit
}

// powerOfTen is correctly rounded, which math.Pow10 is not for large powers.
func powerOfTen(n int) float64 {
	const lastExact = 22
	if n <= lastExact {
		return math.Pow10(n)
	}
	var text [8]byte
	f, _ := types.ParseFloat(types.AppendPadded(append(text[:0], "1e"...), uint64(n), 1))
	return f
}

func roundDecimals(r *Request, args []types.Type, rounding types.Rounding) (*Call, error) {
	scale := int64(0)
	if len(args) > 1 && r.Args[1].Constant {
		var known bool
		scale, known = r.knownInt(1)
		if !known {
			return nil, ErrNoKernel // the result's scale depends on the value
		}
	} else if len(args) > 1 {
		scale = types.MaxScale
	}
	scale = max(min(scale, int64(args[0].Scale)), 0)
	return strict(decimalType(wholeDigits(args[0])+1, int(scale), false), args, eachRow(func(r *row) {
		r.setDecimal(r.decimal(0).Round(min(r.digits(), int(scale)), rounding))
	}))
}

// extreme resolves GREATEST or LEAST of values that are all numbers, all text, all dates or all times.
func extreme(wins outcomes) resolver {
	return func(r *Request) (*Call, error) {
		list := withoutNulls(r.types())
		isTime := func(k types.Kind) bool { return k == types.Time }
		alike := every(list, types.Kind.IsNumber) || every(list, types.Kind.IsText) ||
			every(list, types.Kind.HasDate) || every(list, isTime)
		if !alike || some(list, types.Bit, types.Year) || len(list) < len(r.Args) {
			return nil, ErrNoKernel
		}
		result, args, err := eitherTypes(r)
		if err == nil && result.Kind == types.String && !result.Collation.Supported() {
			err = ErrNoKernel
		}
		if err != nil {
			return nil, err
		}
		result.Traits &^= types.Boolean
		return strict(result, args, eachRowWith(func() func(*row) {
			order := newOrdering(result, result)
			return func(r *row) {
				best := 0
				for n := 1; n < len(r.args); n++ {
					if order := r.compare(order, n, best); wins.has(order) || order == 0 && wins == greater {
						best = n
					}
				}
				r.setNull() // so that keep does not write over the slot's old string
				keep(r.out, r.i, r.args[best], r.args[best].Slot(r.i))
			}
		}))
	}
}
