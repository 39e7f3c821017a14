package rel

import (
	"context"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// Evaluate computes an expression of constants and parameters with the kernels that execution uses. It reports false if
// the expression needs anything else. It also reports false on an error or a warning, because only the statement's
// execution may raise those.
func Evaluate(e Expr, param func(*Param) types.Value, settings *functions.Settings) (types.Value, bool) {
	switch e := e.(type) {
	case *Const:
		return e.Value, true
	case *Param:
		return param(e), true
	case *Call:
		if e.Fn.Volatility != functions.Immutable {
			break
		}
		args := make([]types.Value, len(e.Args))
		for i, arg := range e.Args {
			value, ok := Evaluate(arg, param, settings)
			if !ok || len(e.Fn.ArgTypes) == 0 {
				return value, false
			}
			args[i], ok = ConvertValue(value, e.Fn.ArgTypes[i], settings)
			if !ok {
				return value, false
			}
		}
		return invoke(e.Fn, args)
	}
	return types.Value{}, false
}

// Sample is the parameter function for estimates.
func Sample(p *Param) types.Value { return p.Sample }

// ConvertValue converts a value as an argument is converted, unless that warns or fails.
func ConvertValue(value types.Value, to types.Type, settings *functions.Settings) (types.Value, bool) {
	conversion, err := functions.Convert(value.Type, to, settings)
	if err != nil || conversion == nil {
		return value, err == nil
	}
	return invoke(conversion, []types.Value{value})
}

func invoke(fn *functions.Call, values []types.Value) (types.Value, bool) {
	clean := true
	ctx := &functions.Context{Context: context.Background(), Warn: func(sqlerr.Warning) { clean = false }}
	out := types.NewVector(fn.Type, 1)
	args, lazy := make([]*types.Vector, len(values)), make([]functions.Lazy, len(values))
	for i, value := range values {
		args[i] = types.ConstVector(value)
		lazy[i] = func(types.Sel) (*types.Vector, error) { return args[i], nil }
	}
	err := functions.ErrNoKernel
	if fn.NewKernel != nil {
		err = fn.NewKernel()(ctx, out, args, types.All(1))
	} else if fn.NewLazy != nil {
		err = fn.NewLazy()(ctx, out, lazy, types.All(1))
	}
	if err != nil || !clean {
		return types.Value{}, false
	}
	return out.Value(0), true
}
