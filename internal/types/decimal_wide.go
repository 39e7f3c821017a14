package types

import (
	"encoding/binary"
	"math/big"
	"sync"
)

// workspace holds the big integers of one wide operation. They are pooled, so wide arithmetic does
// not allocate either.
type workspace struct{ x, y, z, rest big.Int }

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func newWorkspace() *workspace { return workspaces.Get().(*workspace) }

func (w *workspace) release() { workspaces.Put(w) }

var bigPowers = func() (powers [3*maxGroups*groupDigits + 16]*big.Int) {
	powers[0] = big.NewInt(1)
	for i := 1; i < len(powers); i++ {
		powers[i] = new(big.Int).Mul(powers[i-1], big.NewInt(10))
	}
	return powers
}()

const magnitudeBytes = 36

// load sets z to the coefficient of d times 10^shift.
func (w *workspace) load(z *big.Int, d *Decimal, shift int) *big.Int {
	if !d.wide {
		return z.Mul(w.rest.SetInt64(d.low), bigPowers[shift])
	}
	var buffer [magnitudeBytes]byte
	binary.BigEndian.PutUint32(buffer[:], d.top)
	for i, word := range [...]uint64{d.high[2], d.high[1], d.high[0], uint64(d.low)} {
		binary.BigEndian.PutUint64(buffer[4+8*i:], word)
	}
	w.rest.SetBytes(buffer[:])
	if d.negative {
		w.rest.Neg(&w.rest)
	}
	return z.Mul(&w.rest, bigPowers[shift])
}

// align loads x and y with the coefficients of a and b at the larger scale, and returns that.
func (w *workspace) align(a, b *Decimal) int {
	scale := max(a.Scale(), b.Scale())
	w.load(&w.x, a, scale-a.Scale())
	w.load(&w.y, b, scale-b.Scale())
	return scale
}

// store sets d to z / 10^scale, cutting off the groups of the fraction that there is no room for.
// It overwrites the workspace.
func (w *workspace) store(d *Decimal, scale, maxScale int) bool {
	digits := w.z.BitLen() * 1233 >> 12 // log10(2), from below
	if w.z.CmpAbs(bigPowers[digits]) >= 0 {
		digits++
	}
	room := min(groupDigits*(maxGroups-groups(max(digits-scale, 0))), maxScale)
	if room < 0 {
		return false
	}
	coefficient := &w.z
	if scale > room {
		coefficient, _ = w.x.QuoRem(&w.z, bigPowers[scale-room], &w.rest)
		scale = room
	}
	if coefficient.BitLen() < 64 {
		*d = Decimal{low: coefficient.Int64(), scale: uint8(scale)}
		return true
	}
	var buffer [magnitudeBytes]byte
	coefficient.FillBytes(buffer[:])
	word := func(i int) uint64 { return binary.BigEndian.Uint64(buffer[magnitudeBytes-8*(i+1):]) }
	*d = Decimal{
		low: int64(word(0)), high: [3]uint64{word(1), word(2), word(3)}, top: binary.BigEndian.Uint32(buffer[:]),
		scale: uint8(scale), wide: true, negative: coefficient.Sign() < 0,
	}
	return true
}

const anyScale = maxGroups * groupDigits

func compareWide(a, b *Decimal) int {
	w := newWorkspace()
	defer w.release()
	w.align(a, b)
	return w.x.Cmp(&w.y)
}

func (d *Decimal) addWide(a, b *Decimal, subtract bool) bool {
	if a.wide || b.wide {
		// MySQL makes room by cutting the operands short, not the result.
		room := groupDigits * (maxGroups - groups(max(a.mostIntegerDigits(), b.mostIntegerDigits())))
		if max(a.Scale(), b.Scale()) > room {
			room = groupDigits * (maxGroups - groups(max(a.IntegerDigits(), b.IntegerDigits())))
			x, y := a.Round(min(a.Scale(), room), TowardZero), b.Round(min(b.Scale(), room), TowardZero)
			a, b = &x, &y
		}
	}
	w := newWorkspace()
	defer w.release()
	scale := w.align(a, b)
	if subtract {
		w.y.Neg(&w.y)
	}
	w.z.Add(&w.x, &w.y)
	return w.store(d, scale, anyScale)
}

// mostIntegerDigits is a cheap bound on IntegerDigits.
func (d *Decimal) mostIntegerDigits() int {
	const digitsOfTwoWords = 39
	if d.high[1]|d.high[2]|uint64(d.top) == 0 {
		return max(digitsOfTwoWords-d.Scale(), 0)
	}
	return max(anyScale-d.Scale(), 0)
}

// ProductFits reports whether all digits of a product have room, so that neither factor is cut short.
func ProductFits(a, b *Decimal) bool {
	return groups(a.IntegerDigits()+b.IntegerDigits())+groups(a.Scale())+groups(b.Scale()) <= maxGroups
}

// shortenFactors cuts groups off the fractions, half from each, until the product has room.
func shortenFactors(a, b Decimal) (Decimal, Decimal) {
	if groups(a.Scale()) > groups(b.Scale()) {
		a, b = b, a
	}
	shorter, longer := groups(a.Scale()), groups(b.Scale())
	excess := groups(a.IntegerDigits()+b.IntegerDigits()) + shorter + longer - maxGroups
	if excess <= 0 {
		return a, b
	}
	cut := func(d Decimal, kept int) Decimal {
		return d.Round(min(d.Scale(), groupDigits*max(kept, 0)), TowardZero)
	}
	return cut(a, shorter-excess/2), cut(b, longer-(excess-excess/2))
}

func (d *Decimal) mulWide(a, b *Decimal) bool {
	if groups(a.mostIntegerDigits()+b.mostIntegerDigits())+groups(a.Scale())+groups(b.Scale()) > maxGroups {
		x, y := shortenFactors(*a, *b)
		a, b = &x, &y
	}
	w := newWorkspace()
	defer w.release()
	w.z.Mul(w.load(&w.x, a, 0), w.load(&w.y, b, 0))
	return w.store(d, a.Scale()+b.Scale(), maxProductScale)
}

func (d *Decimal) divWide(a, b *Decimal, scale int) bool {
	w := newWorkspace()
	defer w.release()
	scale = min(scale, anyScale)
	w.z.QuoRem(w.load(&w.x, a, scale+b.Scale()-a.Scale()), w.load(&w.y, b, 0), &w.rest)
	return w.store(d, scale, anyScale)
}

func (d *Decimal) modWide(a, b *Decimal) bool {
	w := newWorkspace()
	defer w.release()
	scale := w.align(a, b)
	w.rest.QuoRem(&w.x, &w.y, &w.z)
	return w.store(d, scale, anyScale)
}

// roundWide leaves d as it is if rounding up would overflow.
func (d Decimal) roundWide(scale int, rounding Rounding) Decimal {
	w := newWorkspace()
	defer w.release()
	scale = max(scale, -anyScale-1)
	if drop := d.Scale() - scale; drop < 0 {
		w.load(&w.z, &d, -drop)
	} else {
		w.y.QuoRem(w.load(&w.x, &d, 0), bigPowers[drop], &w.rest)
		step := rounding.step(w.rest.Sign(), w.x.Lsh(&w.rest, 1).CmpAbs(bigPowers[drop]) >= 0)
		w.y.Add(&w.y, w.x.SetInt64(step))
		w.z.Mul(&w.y, bigPowers[max(-scale, 0)])
	}
	w.store(&d, max(scale, 0), anyScale)
	return d
}

func (d Decimal) trimWide(scale int) Decimal {
	var buffer [anyScale]byte
	digits, kept := d.appendDigits(buffer[:0]), d.Scale()
	for n := len(digits) - 1; kept > scale && digits[n] == '0'; n-- {
		kept--
	}
	return d.Round(kept, TowardZero)
}

// LargestDecimal returns the largest value of DECIMAL(precision, scale).
func LargestDecimal(precision, scale int) (d Decimal) {
	w := newWorkspace()
	defer w.release()
	w.z.Sub(bigPowers[precision], bigPowers[0])
	w.store(&d, scale, anyScale)
	return d
}
