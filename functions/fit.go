package functions

import (
	"math"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// Range is what a numeric column of a recursive CTE can hold.
type Range struct {
	Column string
	Type   types.Type
	// Bits is the size of an integer. Guessed says that MySQL may have chosen a larger one.
	Bits    int
	Guessed bool
}

// Fit returns the call that checks a number against a range. It takes the number as both arguments, and returns the
// first. A number out of range gives MySQL's error in strict mode. Otherwise it is refused, because Shoal does not
// imitate what MySQL would store.
func Fit(t types.Type, to Range, s *Settings) *Call {
	lowest, highest := to.bounds()
	failure := sqlerr.New(mysql.ER_WARN_DATA_OUT_OF_RANGE, "Out of range value for column '%s' at row 1", to.Column)
	if to.Guessed || !s.Mode.Has(StrictTables) {
		failure = sqlerr.Unsupported("a recursive CTE whose column %s outgrows the type of its first part", to.Column)
	}
	return &Call{
		Name: "FIT", Internal: true, Type: t, ArgTypes: []types.Type{t, asDecimal(t)},
		NewKernel: func() Kernel {
			return func(_ *Context, out *types.Vector, args []*types.Vector, rows types.Sel) error {
				for _, i := range rows {
					if slot := args[1].Slot(i); !args[1].Nulls[slot] {
						stored := args[1].Decimals[slot].Round(int(to.Type.Scale), types.HalfAwayFromZero)
						if stored.Cmp(&lowest) < 0 || stored.Cmp(&highest) > 0 {
							return failure
						}
					}
				}
				out.CopyRows(args[0], rows)
				return nil
			}
		},
	}
}

func (r Range) bounds() (lowest, highest types.Decimal) {
	switch unused := 64 - r.Bits; r.Type.Kind {
	case types.Numeric:
		highest = types.LargestDecimal(int(r.Type.Length), int(r.Type.Scale))
		return highest.Neg(), highest
	case types.Uint:
		highest, _ = types.ParseDecimal(strconv.AppendUint(nil, math.MaxUint64>>unused, 10))
		return lowest, highest
	default:
		return types.NewDecimal(math.MinInt64>>unused, 0), types.NewDecimal(math.MaxInt64>>unused, 0)
	}
}
