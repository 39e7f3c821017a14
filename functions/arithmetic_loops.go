package functions

import (
	"math"
	"math/bits"
)

// These loops have the type [span]: each stops at the first row that overflows or divides by zero.

func addInts(out, a, b []int64) int {
	out, b = out[:len(a)], b[:len(a)]
	for i, x := range a {
		sum := x + b[i]
		if (sum^x)&(sum^b[i]) < 0 {
			return i
		}
		out[i] = sum
	}
	return len(a)
}

func subtractInts(out, a, b []int64) int {
	out, b = out[:len(a)], b[:len(a)]
	for i, x := range a {
		difference := x - b[i]
		if (x^b[i])&(x^difference) < 0 {
			return i
		}
		out[i] = difference
	}
	return len(a)
}

func multiplyInts(out, a, b []int64) int {
	out, b = out[:len(a)], b[:len(a)]
	for i, x := range a {
		y := b[i]
		if uint64((x+1<<31)|(y+1<<31))>>32 != 0 { // two 32-bit factors cannot overflow
			high, low := bits.Mul64(uint64(x), uint64(y))
			if int64(high)-x>>63&y-y>>63&x != int64(low)>>63 {
				return i
			}
		}
		out[i] = x * y
	}
	return len(a)
}

func isInfinite(f float64) bool { return math.Abs(f) > math.MaxFloat64 }

func addDoubles(out, a, b []float64) int {
	out, b = out[:len(a)], b[:len(a)]
	for i, x := range a {
		out[i] = x + b[i]
		if isInfinite(out[i]) {
			return i
		}
	}
	return len(a)
}

func subtractDoubles(out, a, b []float64) int {
	out, b = out[:len(a)], b[:len(a)]
	for i, x := range a {
		out[i] = x - b[i]
		if isInfinite(out[i]) {
			return i
		}
	}
	return len(a)
}

func multiplyDoubles(out, a, b []float64) int {
	out, b = out[:len(a)], b[:len(a)]
	for i, x := range a {
		out[i] = x * b[i]
		if isInfinite(out[i]) {
			return i
		}
	}
	return len(a)
}

func divideDoubles(out, a, b []float64) int {
	out, b = out[:len(a)], b[:len(a)]
	for i, x := range a {
		out[i] = x / b[i]
		if b[i] == 0 || isInfinite(out[i]) {
			return i
		}
	}
	return len(a)
}
