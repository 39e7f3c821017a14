package types

import (
	"bytes"
	"math/bits"
	"strconv"
	"unsafe"
)

// ParseDecimal reads a number with an optional sign, fraction and exponent. It reports false for any
// other text and for a number too large to hold.
func ParseDecimal(text []byte) (Decimal, bool) {
	var coefficient int64
	digits, point, rest := 0, -1, text
	if len(rest) > 0 && rest[0] == '-' {
		rest = rest[1:]
	}
	for _, c := range rest {
		switch {
		case c-'0' <= 9 && digits < maxNarrowDigits:
			coefficient = 10*coefficient + int64(c-'0')
			digits++
		case c == '.' && point < 0:
			point = digits
		default:
			return parseWideDecimal(text)
		}
	}
	if len(rest) < len(text) {
		coefficient = -coefficient
	}
	if point < 0 {
		point = digits
	}
	return Decimal{low: coefficient, scale: uint8(digits - point)}, digits > 0
}

// numeral is the text of a number taken apart.
type numeral struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

func leadingDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

// scanNumeral reads the number at the start of text, and returns its length, or 0 if there is none.
func scanNumeral(text []byte) (n numeral, length int) {
	const hugeExponent = 1 << 24
	var rest []byte
	n.negative, rest = cutSign(text)
	n.whole, rest = leadingDigits(rest)
	if len(rest) > 0 && rest[0] == '.' {
		n.fraction, rest = leadingDigits(rest[1:])
	}
	if len(n.whole)+len(n.fraction) == 0 {
		return n, 0
	}
	if len(rest) > 0 && rest[0]|0x20 == 'e' {
		negative, unsigned := cutSign(rest[1:])
		if digits, after := leadingDigits(unsigned); len(digits) > 0 {
			for _, c := range digits {
				n.exponent = min(10*n.exponent+int(c-'0'), hugeExponent)
			}
			rest = after
			if negative {
				n.exponent = -n.exponent
			}
		}
	}
	return n, len(text) - len(rest)
}

// NumberLength returns the length of the longest prefix of text that is a number.
func NumberLength(text []byte) int {
	_, length := scanNumeral(text)
	return length
}

// significant appends the digits from the first that is not zero. The number is 0.digits * 10^point.
func (n numeral) significant(dst []byte) (digits []byte, point int) {
	digits = bytes.TrimLeft(append(append(dst, n.whole...), n.fraction...), "0")
	return digits, len(digits) - len(n.fraction) + n.exponent
}

func parseWideDecimal(text []byte) (d Decimal, ok bool) {
	n, length := scanNumeral(text)
	if length == 0 || length < len(text) {
		return d, false
	}
	var buffer [2 * anyScale]byte
	digits, point := n.significant(buffer[:0])
	scale := min(max(len(digits)-point, 0), anyScale)
	if len(digits) == 0 || point+scale <= 0 {
		return Decimal{scale: uint8(scale)}, true
	}
	if point > anyScale {
		return d, false
	}
	digits = digits[:min(len(digits), point+scale)]

	w := newWorkspace()
	defer w.release()
	w.x.SetInt64(0)
	for rest := digits; len(rest) > 0; {
		chunk := rest[:min(len(rest), maxNarrowDigits)]
		rest = rest[len(chunk):]
		value, _ := parseDigits(chunk)
		w.x.Add(w.z.Mul(&w.x, bigPowers[len(chunk)]), w.y.SetUint64(value))
	}
	w.z.Mul(&w.x, bigPowers[point+scale-len(digits)])
	if n.negative {
		w.z.Neg(&w.z)
	}
	ok = w.store(&d, scale, anyScale)
	return d, ok
}

// appendDigits appends the magnitude of the coefficient.
func (d *Decimal) appendDigits(dst []byte) []byte {
	if !d.wide {
		return strconv.AppendUint(dst, magnitude(d.low), 10)
	}
	words := [...]uint64{uint64(d.top), d.high[2], d.high[1], d.high[0], uint64(d.low)}
	var chunks [len(words)]uint64
	n := 0
	for ; words != [len(words)]uint64{}; n++ {
		for i := range words {
			words[i], chunks[n] = bits.Div64(chunks[n], words[i], powersOfTen[maxNarrowDigits])
		}
	}
	dst = strconv.AppendUint(dst, chunks[n-1], 10)
	for i := n - 2; i >= 0; i-- {
		dst = AppendPadded(dst, chunks[i], maxNarrowDigits)
	}
	return dst
}

// AppendText appends d with all the digits that it holds.
func (d Decimal) AppendText(dst []byte) []byte {
	if d.Sign() < 0 {
		dst = append(dst, '-')
	}
	if d.scale == 0 {
		return d.appendDigits(dst)
	}
	var buffer [anyScale]byte
	digits := d.appendDigits(buffer[:0])
	if point := len(digits) - d.Scale(); point > 0 {
		return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
	}
	return append(appendZeros(append(dst, "0."...), d.Scale()-len(digits)), digits...)
}

func (d Decimal) String() string { return string(d.AppendText(nil)) }

// Float64 returns the nearest double.
func (d Decimal) Float64() float64 {
	if !d.wide && magnitude(d.low) < 1<<53 && d.scale <= maxNarrowDigits {
		return float64(d.low) / float64(powersOfTen[d.scale]) // both are exact, so this rounds once
	}
	var buffer [anyScale + 3]byte
	f, _ := ParseFloat(d.AppendText(buffer[:0]))
	return f
}

// DecimalFromFloat returns the shortest decimal that reads back as f, or false if f is too large.
func DecimalFromFloat(f float64) (Decimal, bool) {
	var buffer [32]byte
	format := byte('e')
	if -1e18 < f && f < 1e18 {
		format = 'f'
	}
	return ParseDecimal(strconv.AppendFloat(buffer[:0], f, format, -1, 64))
}

// ParseFloat is strconv.ParseFloat for bytes, without a copy.
func ParseFloat(text []byte) (float64, bool) {
	f, err := strconv.ParseFloat(unsafe.String(unsafe.SliceData(text), len(text)), 64)
	return f, err == nil
}
