package functions

import "github.com/shoal-sql/shoal/internal/types"

func init() {
	define("AND", 2, many, connective(false))
	define("OR", 2, many, connective(true))
	define("NOT", 1, 1, func(r *Request) (*Call, error) {
		return strict(types.BoolType, r.each(asBool), eachRow(func(r *row) { r.setBool(r.int(0) == 0) }))
	})
	define("XOR", 2, 2, func(r *Request) (*Call, error) {
		return strict(types.BoolType, r.each(asBool), eachRow(func(r *row) {
			r.setBool((r.int(0) != 0) != (r.int(1) != 0))
		}))
	})
	define("IS NULL", 1, 1, test(func(t types.Type) types.Type { return t }, func(r *row) { r.setBool(r.isNull(0)) }))
	define("IS TRUE", 1, 1, test(asBool, func(r *row) { r.setBool(!r.isNull(0) && r.int(0) != 0) }))
	define("IS FALSE", 1, 1, test(asBool, func(r *row) { r.setBool(!r.isNull(0) && r.int(0) == 0) }))
}

// test resolves a predicate that is never NULL.
func test(as func(types.Type) types.Type, body func(*row)) resolver {
	return func(r *Request) (*Call, error) {
		return &Call{Type: types.BoolType, ArgTypes: r.each(as), NewKernel: eachRow(body)}, nil
	}
}

// connective resolves AND or OR. The first operand that has the decisive value settles a row, and
// later operands do not see it.
func connective(decisive bool) resolver {
	newLazy := func() LazyKernel {
		var scratch types.Sel
		return func(_ *Context, out *types.Vector, args []Lazy, rows types.Sel) error {
			scratch = sized(scratch, len(rows))
			for _, arg := range args {
				operand, err := arg(rows)
				if err != nil {
					return err
				}
				rows = settle(out, operand, decisive, rows, scratch)
				if len(rows) == 0 {
					break
				}
			}
			return nil
		}
	}
	return func(r *Request) (*Call, error) {
		return &Call{Type: types.BoolType, ArgTypes: r.each(asBool), NewLazy: newLazy}, nil
	}
}

// settle folds one operand into out, and returns the rows that are still undecided. The result reuses the memory of
// open.
func settle(out, operand *types.Vector, decisive bool, rows, open types.Sel) types.Sel {
	n, mask, results, values := 0, operand.Slot(-1), out.Ints, operand.Ints
	if !operand.HasNulls && !out.HasNulls {
		for _, i := range rows {
			value := truth(values[i&mask] != 0)
			results[i], open[n] = value, i
			n += int(value ^ truth(decisive))
		}
		return open[:n]
	}
	for _, i := range rows {
		value := values[i&mask] != 0
		results[i] = truth(value)
		if operand.Nulls[i&mask] {
			out.SetNull(i)
		} else if value == decisive {
			out.Nulls[i] = false
			continue
		}
		open[n] = i
		n++
	}
	return open[:n]
}
