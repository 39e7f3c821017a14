package functions

import "github.com/shoal-sql/shoal/internal/types"

// RefuseIf returns the call that fails with a refusal if its argument is true, and is otherwise true itself. A plan has
// it where only the rows show whether Shoal can give MySQL's answer.
func RefuseIf(refusal error) *Call {
	return &Call{
		Name: "REFUSE_IF", Internal: true, Volatility: Effectful, Type: types.BoolType,
		ArgTypes: []types.Type{types.BoolType},
		NewKernel: func() Kernel {
			return func(_ *Context, out *types.Vector, args []*types.Vector, rows types.Sel) error {
				for _, i := range rows {
					if slot := args[0].Slot(i); !args[0].Nulls[slot] && args[0].Ints[slot] != 0 {
						return refusal
					}
				}
				fill(out, rows, types.BoolValue(true))
				return nil
			}
		},
	}
}
