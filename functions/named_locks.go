package functions

import "github.com/shoal-sql/shoal/internal/types"

// NamedLock returns the call of GET_LOCK or a related function. As in MySQL, other conditions may be tested first.
func NamedLock(name string, args []types.Type) *Call {
	call := &Call{Name: name, Type: types.IntType, ArgTypes: args, Internal: true, Volatility: Repeating}
	if name == "IS_USED_LOCK" || name == "RELEASE_ALL_LOCKS" {
		call.Type = types.UintType
	}
	call.NewKernel = func() Kernel {
		return func(ctx *Context, out *types.Vector, args []*types.Vector, rows types.Sel) (err error) {
			values := make([]types.Value, len(args))
			for _, i := range rows {
				for n, arg := range args {
					values[n] = arg.Value(i)
				}
				out.Ints[i], out.Nulls[i], err = ctx.Client.CallLockFunction(name, values)
				if err != nil {
					return err
				}
			}
			return nil
		}
	}
	return call
}
