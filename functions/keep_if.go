package functions

import "github.com/shoal-sql/shoal/internal/types"

const keepIf = "KEEP_IF"

// KeepIf returns the call with which ROLLUP sets a key to NULL. It gives its second argument if the first is true, and
// otherwise NULL. Unlike IF it keeps the exact type, so an ENUM still sorts as one.
func KeepIf(t types.Type) *Call {
	return &Call{
		Name: keepIf, Internal: true, Type: t, ArgTypes: []types.Type{types.BoolType, t},
		NewKernel: func() Kernel {
			return func(_ *Context, out *types.Vector, args []*types.Vector, rows types.Sel) error {
				out.CopyRows(args[1], rows)
				for _, i := range rows {
					if args[0].Ints[args[0].Slot(i)] == 0 {
						out.SetNull(i)
					}
				}
				return nil
			}
		},
	}
}
