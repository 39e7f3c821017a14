package functions

import (
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/types"
)

func init() {
	define("BENCHMARK", 2, 2, func(r *Request) (*Call, error) {
		return &Call{
			Type:     integerType(1, false),
			ArgTypes: []types.Type{asInteger(r.Args[0].Type), r.Args[1].Type},
			Repeats:  true,
			NewLazy:  newBenchmark,
		}, nil
	})
}

// newBenchmark evaluates the second argument as many times for each row as the first says. A row
// leaves the selection when its count is reached.
//
// As in MySQL, being killed ends the repeats without an error. Whatever runs next notices the kill.
func newBenchmark() LazyKernel {
	var live types.Sel
	return func(ctx *Context, out *types.Vector, args []Lazy, rows types.Sel) error {
		counts, err := args[0](rows)
		if err != nil {
			return err
		}
		live = live[:0]
		for _, i := range rows {
			out.Ints[i] = 0
			if slot := counts.Slot(i); counts.Nulls[slot] {
				out.SetNull(i)
			} else if integerAt(counts, slot).negative {
				ctx.warn(mysql.ER_WRONG_VALUE_FOR_TYPE, "Incorrect count value: '%d' for function benchmark",
					counts.Ints[slot])
				out.SetNull(i)
			} else {
				live = append(live, i)
			}
		}
		for done := uint64(0); ; {
			var until uint64
			live, until = stillDue(live, counts, done)
			if len(live) == 0 {
				return nil
			}
			for ; done < until; done++ {
				if ctx.Err() != nil {
					return nil //nolint:nilerr // see above
				}
				if _, err := args[1](live); err != nil {
					return err
				}
			}
		}
	}
}

// stillDue keeps the rows whose count exceeds done, and returns the least of their counts.
func stillDue(rows types.Sel, counts *types.Vector, done uint64) (due types.Sel, least uint64) {
	due, least = rows[:0], math.MaxUint64
	for _, i := range rows {
		if count := uint64(counts.Ints[counts.Slot(i)]); count > done {
			due, least = append(due, i), min(least, count)
		}
	}
	return due, least
}
