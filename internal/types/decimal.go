package types

import (
	"cmp"
	"math"
	"math/bits"
)

// The limits of the DECIMAL type.
const (
	MaxPrecision = 65
	MaxScale     = 30
)

// MySQL computes with up to nine groups of nine digits, split at the point. That decides how many
// hidden digits a quotient has and where a result overflows.
const (
	groupDigits = 9
	maxGroups   = 9
	// maxProductScale is MaxScale digits plus one for rounding, rounded up to whole groups.
	maxProductScale = 36
)

// Decimal is an exact number of fixed width that carries its own scale. The zero value is 0.
//
// The arithmetic methods store their result in the receiver, which may be an operand, and report
// false if it overflows.
type Decimal struct {
	// low is the signed coefficient or, in a wide number, the lowest word of its magnitude.
	low   int64
	high  [3]uint64
	top   uint32
	scale uint8
	// wide is set exactly when the magnitude exceeds math.MaxInt64. Only then are high, top and
	// negative in use.
	wide, negative bool
}

const maxNarrowDigits = 18

var powersOfTen = func() (powers [20]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

// NewDecimal returns coefficient / 10^scale.
func NewDecimal(coefficient int64, scale int) (d Decimal) {
	d.SetInt(coefficient)
	d.scale = uint8(scale)
	return d
}

// SetInt sets d to n with a scale of 0.
func (d *Decimal) SetInt(n int64) {
	d.setNarrow(n, 0)
	if n == math.MinInt64 {
		d.wide, d.negative = true, true
	}
}

// setNarrow writes in place. Assigning a literal would build it on the stack and stall on the copy.
func (d *Decimal) setNarrow(coefficient int64, scale uint8) {
	*d = Decimal{}
	d.low, d.scale = coefficient, scale
}

// DecimalFromUint returns n with a scale of 0.
func DecimalFromUint(n uint64) Decimal { return Decimal{low: int64(n), wide: n > math.MaxInt64} }

// Scale returns the number of digits held after the point.
func (d Decimal) Scale() int { return int(d.scale) }

// IsZero reports whether d is 0.
func (d Decimal) IsZero() bool { return d.low == 0 && !d.wide }

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int {
	switch {
	case !d.wide:
		return cmp.Compare(d.low, 0)
	case d.negative:
		return -1
	}
	return 1
}

// Neg returns -d.
func (d Decimal) Neg() Decimal {
	if d.wide {
		d.negative = !d.negative
	} else {
		d.low = -d.low
	}
	return d
}

// Abs returns the magnitude of d.
func (d Decimal) Abs() Decimal {
	if d.Sign() < 0 {
		return d.Neg()
	}
	return d
}

func magnitude(n int64) uint64 {
	sign := n >> 63
	return uint64((n ^ sign) - sign)
}

// narrowProduct multiplies two coefficients if the product is narrow too.
func narrowProduct(a, b int64) (int64, bool) {
	high, low := bits.Mul64(magnitude(a), magnitude(b))
	return a * b, high|low>>63 == 0
}

// narrowAt returns the coefficient of d at a scale no smaller than its own, if that is narrow.
func (d *Decimal) narrowAt(scale uint8) (int64, bool) {
	shift := scale - d.scale
	if shift == 0 || shift > maxNarrowDigits {
		return d.low, shift == 0 && !d.wide
	}
	high, low := bits.Mul64(magnitude(d.low), powersOfTen[shift])
	return d.low * int64(powersOfTen[shift]), high|low>>63 == 0 && !d.wide
}

// Cmp returns -1, 0 or 1 as d is less than, equal to or greater than other.
func (d *Decimal) Cmp(other *Decimal) int {
	if d.scale == other.scale && !d.wide && !other.wide {
		return cmp.Compare(d.low, other.low)
	}
	scale := max(d.scale, other.scale)
	a, okA := d.narrowAt(scale)
	b, okB := other.narrowAt(scale)
	if okA && okB {
		return cmp.Compare(a, b)
	}
	return compareWide(d, other)
}

// Add sets d to a + b.
func (d *Decimal) Add(a, b *Decimal) bool {
	x, y, scale, okA, okB := a.low, b.low, a.scale, !a.wide, !b.wide
	if a.scale < b.scale {
		scale = b.scale
		x, okA = a.narrowAt(scale)
	} else if a.scale > b.scale {
		y, okB = b.narrowAt(scale)
	}
	sum := x + y
	if okA && okB && (sum^x)&(sum^y) >= 0 && sum != math.MinInt64 {
		d.setNarrow(sum, scale)
		return true
	}
	return d.addWide(a, b, false)
}

// Sub sets d to a - b. It repeats the start of [Decimal.Add], because a shared helper would cost a call for each row.
func (d *Decimal) Sub(a, b *Decimal) bool {
	x, y, scale, okA, okB := a.low, b.low, a.scale, !a.wide, !b.wide
	if a.scale < b.scale {
		scale = b.scale
		x, okA = a.narrowAt(scale)
	} else if a.scale > b.scale {
		y, okB = b.narrowAt(scale)
	}
	difference := x - y
	if okA && okB && (x^y)&(x^difference) >= 0 && difference != math.MinInt64 {
		d.setNarrow(difference, scale)
		return true
	}
	return d.addWide(a, b, true)
}

// Mul sets d to a * b.
func (d *Decimal) Mul(a, b *Decimal) bool {
	scale := a.scale + b.scale
	if product, ok := narrowProduct(a.low, b.low); ok && !a.wide && !b.wide && scale <= maxProductScale {
		d.setNarrow(product, scale)
		return true
	}
	return d.mulWide(a, b)
}

func groups(digits int) int { return (digits + groupDigits - 1) / groupDigits }

// Div sets d to a / b, where b is not zero. Like MySQL, it cuts the quotient off after whole groups
// of nine digits, at least increment more than the operands have between them.
func (d *Decimal) Div(a, b *Decimal, increment int) bool {
	if a.IsZero() {
		*d = Decimal{}
		return true
	}
	scale := groupDigits * max(groups(a.Scale())+groups(b.Scale()), groups(a.Scale()+b.Scale()+increment))
	shift := scale + b.Scale() - a.Scale()
	if !a.wide && !b.wide && shift < len(powersOfTen) {
		high, low := bits.Mul64(magnitude(a.low), powersOfTen[shift])
		if divisor := magnitude(b.low); high < divisor/2 || high == 0 && low <= math.MaxInt64 {
			quotient, _ := bits.Div64(high, low, divisor)
			sign := (a.low ^ b.low) >> 63
			d.setNarrow((int64(quotient)^sign)-sign, uint8(scale))
			return true
		}
	}
	return d.divWide(a, b, scale)
}

// Mod sets d to the remainder of a / b, where b is not zero. It has the sign of a.
func (d *Decimal) Mod(a, b *Decimal) bool {
	scale := max(a.scale, b.scale)
	x, okA := a.narrowAt(scale)
	y, okB := b.narrowAt(scale)
	if okA && okB {
		d.setNarrow(x%y, scale)
		return true
	}
	return d.modWide(a, b)
}

// Rounding says which way digits are dropped.
type Rounding uint8

// The roundings.
const (
	HalfAwayFromZero Rounding = iota
	TowardZero
	Floor
	Ceiling
)

// step returns what to add to a truncated coefficient, given the sign of the dropped digits and
// whether they reach one half.
func (r Rounding) step(sign int, half bool) int64 {
	if r == HalfAwayFromZero && half || r == Floor && sign < 0 || r == Ceiling && sign > 0 {
		return int64(sign)
	}
	return 0
}

// Round returns d with scale digits after the point, or as many as there is room for. A negative
// scale rounds to tens, hundreds and so on.
func (d Decimal) Round(scale int, rounding Rounding) Decimal {
	drop := d.Scale() - scale
	switch {
	case drop == 0:
		return d
	case drop < 0:
		if low, ok := d.narrowAt(uint8(scale)); ok {
			return Decimal{low: low, scale: uint8(scale)}
		}
	case !d.wide && scale >= 0 && drop <= maxNarrowDigits:
		unit := int64(powersOfTen[drop])
		rest := d.low % unit
		step := rounding.step(cmp.Compare(rest, 0), 2*magnitude(rest) >= uint64(unit))
		return Decimal{low: d.low/unit + step, scale: uint8(scale)}
	}
	return d.roundWide(scale, rounding)
}

// Trim drops zeros from the end of the fraction until scale digits are left.
func (d Decimal) Trim(scale int) Decimal {
	if d.wide {
		return d.trimWide(scale)
	}
	for d.Scale() > scale && d.low%10 == 0 {
		d.low /= 10
		d.scale--
	}
	return d
}

// Int64 returns d rounded to an integer, or the nearest limit and false if that does not fit.
func (d Decimal) Int64(rounding Rounding) (int64, bool) {
	d = d.Round(0, rounding)
	switch {
	case !d.wide:
		return d.low, true
	case d.negative:
		return math.MinInt64, d == NewDecimal(math.MinInt64, 0)
	}
	return math.MaxInt64, false
}

// Uint64 returns d rounded to an integer, or the nearest limit and false if that does not fit.
func (d Decimal) Uint64(rounding Rounding) (uint64, bool) {
	d = d.Round(0, rounding)
	switch {
	case d.Sign() < 0:
		return 0, false
	case d.high != [3]uint64{} || d.top != 0:
		return math.MaxUint64, false
	}
	return uint64(d.low), true
}

// IntegerDigits returns the number of digits before the point, not counting a lone zero.
func (d Decimal) IntegerDigits() int {
	if d.wide {
		var buffer [maxGroups * groupDigits]byte
		return max(len(d.appendDigits(buffer[:0]))-d.Scale(), 0)
	}
	return max(countDigits(magnitude(d.low))-d.Scale(), 0)
}

// countDigits returns 0 for 0.
func countDigits(n uint64) int {
	digits := bits.Len64(n) * 1233 >> 12 // log10(2), from below
	if n >= powersOfTen[digits] {
		digits++
	}
	return digits
}
