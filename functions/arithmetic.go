package functions

import (
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// arithmetic describes an operator on each class of number.
type arithmetic struct {
	name string
	// digits gives the result's digits before and after the point.
	digits  func(a, b types.Type) (whole, scale int)
	signed  span[int64, int64]
	mixed   func(a, b integer) (integer, bool)
	double  span[float64, float64]
	decimal func(d, a, b *types.Decimal) bool
}

func init() {
	sum := func(a, b types.Type) (int, int) {
		return max(wholeDigits(a), wholeDigits(b)) + 1, int(max(a.Scale, b.Scale))
	}
	product := func(a, b types.Type) (int, int) { return wholeDigits(a) + wholeDigits(b), int(a.Scale + b.Scale) }
	for _, operator := range []arithmetic{
		{"+", sum, addInts, integer.add, addDoubles, (*types.Decimal).Add},
		{"-", sum, subtractInts, integer.subtract, subtractDoubles, (*types.Decimal).Sub},
		{"*", product, multiplyInts, integer.multiply, multiplyDoubles, (*types.Decimal).Mul},
	} {
		define(operator.name, 2, 2, operator.resolve)
	}
	define("/", 2, 2, resolveDivide)
	define("DIV", 2, 2, resolveIntegerDivide)
	define("%", 2, 2, resolveRemainder)
	alias(scalars, "%", "MOD")
	define("NEGATE", 1, 1, resolveNegate)
}

func (op arithmetic) resolve(r *Request) (*Call, error) {
	args := r.each(asNumber)
	a, b := args[0], args[1]
	whole, scale := op.digits(a, b)
	overflow := func(r *row) { r.overflow(op.name) }
	switch {
	case some(args, types.Double):
		return strict(doubleType(int(max(a.Scale, b.Scale))), r.each(asDouble), eachSpan(op.double, overflow))
	case op.name == "*" && (hidesDigits(a) || hidesDigits(b)) && whole+scale > types.MaxPrecision:
		return strict(decimalType(whole, scale, true), r.each(asDecimal), eachRow(multiplyQuotient))
	case some(args, types.Numeric):
		return strict(decimalType(whole, scale, hidesDigits(a) || hidesDigits(b)), r.each(asDecimal),
			eachDecimal(op.decimal, overflow))
	case !some(args, types.Uint):
		return strict(integerType(whole, false), args, eachSpan(op.signed, overflow))
	}
	unsigned := op.name != "-" || !r.Settings.Mode.Has(NoUnsignedSubtraction)
	return strict(integerType(whole, unsigned), args, eachRow(func(r *row) {
		if result, ok := op.mixed(r.integer(0), r.integer(1)); !ok || !r.setInteger(result) {
			overflow(r)
		}
	}))
}

// multiplyQuotient multiplies by a quotient, and refuses a product that has no room for all its digits. The digits that
// MySQL would drop depend on how it has padded the quotient.
func multiplyQuotient(r *row) {
	if !types.ProductFits(r.decimal(0), r.decimal(1)) {
		r.err = sqlerr.Unsupported("a product of more than 81 digits with a quotient, across nodes")
	} else if !r.out.Decimals[r.i].Mul(r.decimal(0), r.decimal(1)) {
		r.overflow("*")
	}
}

// eachDecimal is the driver of decimal operators, which work on the vectors' slots in place.
func eachDecimal(operate func(d, a, b *types.Decimal) bool, overflow func(*row)) func() Kernel {
	return func() Kernel {
		return func(ctx *Context, out *types.Vector, args []*types.Vector, rows types.Sel) error {
			results, a, b := out.Decimals, args[0].Decimals, args[1].Decimals
			maskA, maskB := args[0].Slot(-1), args[1].Slot(-1)
			for _, i := range rows {
				if !operate(&results[i], &a[i&maskA], &b[i&maskB]) {
					r := &row{ctx: ctx, out: out, args: args, i: i}
					overflow(r)
					return r.err
				}
			}
			return nil
		}
	}
}

func (r *row) dividedByZero(s *Settings) {
	r.setNull()
	if s.Mode.Has(ErrorForDivisionByZero) {
		r.ctx.warn(mysql.ER_DIVISION_BY_ZERO, "Division by 0")
	}
}

// quotientType returns the type of a / b, for numbers as asNumber gives them.
func quotientType(a, b types.Type, s *Settings) types.Type {
	if a.Kind == types.Double || b.Kind == types.Double {
		return doubleType(int(max(a.Scale, b.Scale)) + s.DivPrecisionIncrement)
	}
	return decimalType(wholeDigits(a)+int(b.Scale), int(a.Scale)+s.DivPrecisionIncrement, true)
}

func resolveDivide(r *Request) (*Call, error) {
	s, args := r.Settings, r.each(asNumber)
	result := quotientType(args[0], args[1], s)
	if result.Kind == types.Double {
		return strict(result, r.each(asDouble), eachSpan(divideDoubles, func(r *row) {
			if r.float(1) == 0 {
				r.dividedByZero(s)
			} else {
				r.overflow("/")
			}
		}))
	}
	return strict(result, r.each(asDecimal), eachRow(func(r *row) {
		if r.decimal(1).IsZero() {
			r.dividedByZero(s)
		} else if !r.out.Decimals[r.i].Div(r.decimal(0), r.decimal(1), s.DivPrecisionIncrement) {
			r.overflow("/")
		}
	}))
}

func resolveIntegerDivide(r *Request) (*Call, error) {
	s, args := r.Settings, r.each(asNumber)
	result := integerType(int(types.IntType.Length), some(args, types.Uint))
	if every(args, types.Kind.IsInteger) {
		return strict(result, args, eachRow(func(r *row) {
			if a, b := r.integer(0), r.integer(1); b.size == 0 {
				r.dividedByZero(s)
			} else if !r.setInteger(integer{a.size / b.size, a.negative != b.negative}) ||
				r.out.Type.Kind == types.Int && a.size/b.size > math.MaxInt64 {
				r.overflow("DIV")
			}
		}))
	}
	return strict(result, r.each(asDecimal), eachRow(func(r *row) {
		var quotient types.Decimal
		if r.decimal(1).IsZero() {
			r.dividedByZero(s)
			return
		}
		ok := quotient.Div(r.decimal(0), r.decimal(1), 0)
		size, fits := quotient.Abs().Uint64(types.TowardZero)
		if !ok || !fits || !r.setInteger(integer{size, quotient.Sign() < 0}) {
			r.overflow("DIV")
		}
	}))
}

func resolveRemainder(r *Request) (*Call, error) {
	s, args := r.Settings, r.each(asNumber)
	a, b := args[0], args[1]
	whole, scale := max(wholeDigits(a), wholeDigits(b)), int(max(a.Scale, b.Scale))
	switch {
	case some(args, types.Double):
		return strict(doubleType(scale), r.each(asDouble), eachRow(func(r *row) {
			if r.float(1) == 0 {
				r.dividedByZero(s)
			} else {
				r.setFloat(math.Mod(r.float(0), r.float(1)))
			}
		}))
	case some(args, types.Numeric):
		return strict(decimalType(whole, scale, hidesDigits(a) || hidesDigits(b)), r.each(asDecimal),
			eachRow(func(r *row) {
				if r.decimal(1).IsZero() {
					r.dividedByZero(s)
				} else {
					r.out.Decimals[r.i].Mod(r.decimal(0), r.decimal(1))
				}
			}))
	}
	return strict(integerType(whole, a.Kind == types.Uint), args, eachRow(func(r *row) {
		if a, b := r.integer(0), r.integer(1); b.size == 0 {
			r.dividedByZero(s)
		} else {
			r.setInteger(integer{a.size % b.size, a.negative})
		}
	}))
}

// asPlainNumber is asNumber for functions of one number, which read any other type as a DOUBLE.
func asPlainNumber(t types.Type) types.Type {
	if t.Kind.IsNumber() {
		return asNumber(t)
	}
	return asDouble(t)
}

func resolveNegate(r *Request) (*Call, error) {
	arg := asPlainNumber(r.Args[0].Type)
	if arg.Kind.IsInteger() && r.Args[0].Constant {
		// A constant whose top bit is set is negated as a DECIMAL, so the type depends on the value.
		switch value := r.Args[0].Value; {
		case value == nil && arg.Length >= types.IntType.Length:
			return nil, ErrNoKernel
		case value != nil && !value.Null && value.Int < 0 && (arg.Kind == types.Int || value.Int != math.MinInt64):
			arg = asDecimal(arg)
		}
	}
	args := []types.Type{arg}
	switch arg.Kind {
	case types.Double:
		return strict(doubleType(int(arg.Scale)), args, eachRow(func(r *row) { r.setFloat(-r.float(0)) }))
	case types.Numeric:
		return strict(sameDecimal(arg), args, eachRow(func(r *row) { r.setDecimal(r.decimal(0).Neg()) }))
	}
	return strict(integerType(int(arg.Length), false), args, eachRow(func(r *row) {
		if n := r.integer(0); !r.setInteger(integer{n.size, !n.negative}) {
			r.overflow("NEGATE")
		}
	}))
}

// sameDecimal returns the type of a function that keeps a DECIMAL's digits.
func sameDecimal(t types.Type) types.Type {
	return decimalType(wholeDigits(t), int(t.Scale), hidesDigits(t))
}
