package functions

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

var testSettings = &Settings{
	Collation: types.Utf8mb4Default, DivPrecisionIncrement: 4, GroupConcatMaxLen: 1024, MaxAllowedPacket: 1 << 26,
	BlockEncryptionMode: "aes-128-ecb",
}

// expression is a tree of kernels, put together as the engine does it.
type expression struct {
	Argument
	evaluate Lazy
}

type builder struct {
	testing.TB
	ctx *Context
}

func newBuilder(t testing.TB) builder {
	return builder{t, &Context{Context: context.Background(), Warn: func(sqlerr.Warning) {}}}
}

func given(v *types.Vector) expression {
	return expression{
		Argument{Type: v.Type, Constant: v.Const}, func(types.Sel) (*types.Vector, error) { return v, nil },
	}
}

// vector reads n values from their text, or NULL.
func (b builder) vector(t types.Type, n int, text func(i int) any) *types.Vector {
	v := types.NewVector(t, n)
	for i := range n {
		if value := text(i); value == nil {
			v.SetNull(int32(i))
		} else {
			require.NoError(b, v.ParseText(int32(i), fmt.Append(nil, value)))
		}
	}
	return v
}

func (b builder) column(t types.Type, values ...any) expression {
	return given(b.vector(t, len(values), func(i int) any { return values[i] }))
}

func (b builder) constant(t types.Type, value any) expression {
	v := b.vector(t, 1, func(int) any { return value })
	v.Const = true
	return given(v)
}

func (b builder) int(n int) expression { return b.constant(types.IntType, n) }

func (b builder) text(s string) expression {
	return b.constant(types.StringType(len(s), types.Utf8mb4Default, types.Coercible), s)
}

// call takes a function's name and, after a slash, its option.
func (b builder) call(name string, args ...expression) expression {
	request := Request{Name: name, Settings: testSettings}
	if len(name) > 1 {
		request.Name, request.Option, _ = strings.Cut(name, "/")
	}
	for _, arg := range args {
		request.Args = append(request.Args, arg.Argument)
	}
	call, err := Resolve(request)
	require.NoError(b, err)
	lazies := make([]Lazy, len(args))
	for n, arg := range args {
		conversion, err := Convert(arg.Type, call.ArgTypes[n], testSettings)
		require.NoError(b, err)
		lazies[n] = arg.evaluate
		if conversion != nil {
			lazies[n] = b.run(conversion, arg.Constant, arg.evaluate)
		}
	}
	return expression{Argument{Type: call.Type}, b.run(call, false, lazies...)}
}

func (b builder) run(call *Call, constant bool, args ...Lazy) Lazy {
	out := &types.Vector{Type: call.Type, Const: constant}
	if call.NewLazy != nil {
		kernel := call.NewLazy()
		return func(rows types.Sel) (*types.Vector, error) {
			out.Reset(rows.Span())
			return out, kernel(b.ctx, out, args, rows)
		}
	}
	kernel, vectors := call.NewKernel(), make([]*types.Vector, len(args))
	return func(rows types.Sel) (_ *types.Vector, err error) {
		if constant {
			rows = types.All(1)
		}
		for n, arg := range args {
			vectors[n], err = arg(rows)
			if err != nil {
				return nil, err
			}
		}
		out.Reset(rows.Span())
		return out, kernel(b.ctx, out, vectors, rows)
	}
}

// results returns the text of the first n rows, between spaces.
func (b builder) results(e expression, n int) string {
	v, err := e.evaluate(types.All(n))
	require.NoError(b, err)
	return textOf(v)
}

func textOf(v *types.Vector) string {
	texts := make([]string, v.Len())
	for i := range texts {
		texts[i] = "NULL"
		if !v.Nulls[i] {
			texts[i] = string(v.AppendText(nil, int32(i)))
		}
	}
	return strings.Join(texts, " ")
}
