package functions

import (
	"math/bits"
	"slices"

	"github.com/shoal-sql/shoal/internal/types"
)

func init() {
	for name, operate := range map[string]func(a, b uint64) uint64{
		"&":  func(a, b uint64) uint64 { return a & b },
		"|":  func(a, b uint64) uint64 { return a | b },
		"^":  func(a, b uint64) uint64 { return a ^ b },
		"<<": func(a, b uint64) uint64 { return a << b },
		">>": func(a, b uint64) uint64 { return a >> b },
	} {
		define(name, 2, 2, onBits(types.UintType, func(r *row) {
			r.setInt(int64(operate(uint64(r.int(0)), uint64(r.int(1)))))
		}))
	}
	define("~", 1, 1, onBits(types.UintType, func(r *row) { r.setInt(^r.int(0)) }))
	define("BIT_COUNT", 1, 1, onBits(types.IntType, func(r *row) {
		r.setInt(int64(bits.OnesCount64(uint64(r.int(0)))))
	}))
}

// isBitString reports whether bit operators treat the value as a string of bits of any length.
func isBitString(t types.Type) bool {
	return t.Kind == types.String && t.Collation == types.Binary && !t.Has(types.BinaryLiteral)
}

func onBits(result types.Type, body func(*row)) resolver {
	return func(r *Request) (*Call, error) {
		if slices.ContainsFunc(r.types(), isBitString) {
			return nil, ErrNoKernel
		}
		return strict(result, r.each(asInteger), eachRow(body))
	}
}
