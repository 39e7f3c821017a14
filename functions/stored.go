package functions

import "github.com/shoal-sql/shoal/internal/types"

// Stored names a stored function that Shoal runs itself.
type Stored struct {
	Database, Name string
	// Invoker is the definer of the view that has the call, or empty if the client is the caller.
	Invoker string
	// Through is as in [Call].
	Through string
	// IsPure says that the function is deterministic and changes nothing.
	IsPure bool
}

// Interpreted returns the call of a stored function. onNode is the one that a node would be asked for.
func Interpreted(onNode Call, stored Stored) *Call {
	call := onNode
	call.Stored, call.Internal, call.Volatility = &stored, true, Effectful
	if stored.IsPure {
		call.Volatility = Stable
	}
	call.NewKernel = func() Kernel {
		return func(ctx *Context, out *types.Vector, args []*types.Vector, rows types.Sel) error {
			values := make([]types.Value, len(args))
			for _, i := range rows {
				for n, arg := range args {
					values[n] = arg.Value(i)
				}
				result, err := ctx.Client.CallFunction(&stored, values)
				if err != nil {
					return err
				}
				out.Set(i, result)
			}
			return nil
		}
	}
	return &call
}
