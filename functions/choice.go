package functions

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/types"
)

func init() {
	define("IF", 3, 3, resolveCase)
	define("CASE", 3, many, resolveCase)
	define("CASE OF", 4, many, resolveCaseOf)
	define("IFNULL", 2, 2, resolveCoalesce)
	define("COALESCE", 1, many, resolveCoalesce)
	define("NULLIF", 2, 2, resolveNullIf)
	define("ANY_VALUE", 1, 1, func(r *Request) (*Call, error) {
		call, err := resolveCoalesce(r)
		if err == nil {
			call.Strict, call.NewKernel, call.NewLazy = true, copyArgument, nil
		}
		return call, err
	})
}

// choiceTypes returns the type of a function whose result is one of the arguments at the given
// positions, and stores their types in argTypes.
func choiceTypes(r *Request, positions []int, argTypes []types.Type) (types.Type, error) {
	list := make([]types.Type, len(positions))
	for i, n := range positions {
		list[i] = r.Args[n].Type
	}
	if some(list, types.Float) {
		for i, n := range positions {
			if list[i].Kind == types.Int && r.Args[n].Constant {
				list[i] = types.IntType // a literal is a BIGINT, however short
			}
		}
	}
	result, err := commonType(r.Name, list, r.Settings)
	if result.Kind == types.Year || result.Kind == types.Bit {
		result = asNumber(result) // only a column keeps the special text form of these types
	}
	for _, n := range positions {
		switch t := r.Args[n].Type; {
		case result.Kind == types.Numeric && t.Kind != types.Null:
			argTypes[n] = asDecimal(t)
		case result.Kind == types.String:
			argTypes[n] = textIn(t, result.Collation)
		case result.Kind == types.Float:
			argTypes[n] = asDouble(t) // only printing narrows it
		default:
			argTypes[n] = result
		}
	}
	return result, err
}

// branchTypes is choiceTypes for CASE, whose results are every second argument from first, and the
// last. Unlike COALESCE it shows a DECIMAL with the scale of the branch.
func branchTypes(r *Request, first int, argTypes []types.Type) (types.Type, error) {
	positions := append(stride(first, len(r.Args)-1, 2), len(r.Args)-1)
	result, err := choiceTypes(r, positions, argTypes)
	isShorter := func(n int) bool { return argTypes[n].Scale < result.Scale || argTypes[n].Has(types.OwnScale) }
	if result.Kind == types.Numeric && !result.Has(types.Unrounded) && slices.ContainsFunc(positions, isShorter) {
		result.Traits |= types.Unrounded
		if !r.Settings.MariaDB { // which shows every branch with the result's decimals
			result.Traits |= types.OwnScale
		}
	}
	return result, err
}

// stride lists the positions from first up to end.
func stride(first, end, step int) (positions []int) {
	for n := first; n < end; n += step {
		positions = append(positions, n)
	}
	return positions
}

func resolveCase(r *Request) (*Call, error) {
	if slices.ContainsFunc(stride(0, len(r.Args)-1, 2), func(n int) bool { return r.Args[n].Type.Kind == types.JSON }) {
		return nil, ErrNoKernel // here a document is read as a number
	}
	argTypes := r.each(asBool)
	result, err := branchTypes(r, 1, argTypes)
	return &Call{Type: result, ArgTypes: argTypes, NewLazy: func() LazyKernel {
		var b branches
		return func(_ *Context, out *types.Vector, args []Lazy, rows types.Sel) error {
			return b.choose(out, args, rows, func(n int, rows types.Sel) (*types.Vector, error) {
				return args[n](rows)
			})
		}
	}}, err
}

// branches is the scratch space of a CASE.
type branches struct{ taken, open types.Sel }

// choose evaluates each result for the rows whose condition is the first to hold. Its arguments are
// pairs of condition and result, then the ELSE.
func (b *branches) choose(
	out *types.Vector, args []Lazy, rows types.Sel, condition func(n int, rows types.Sel) (*types.Vector, error),
) error {
	b.taken, b.open = sized(b.taken, len(rows)), sized(b.open, len(rows))
	for n := 0; n+1 < len(args) && len(rows) > 0; n += 2 {
		holds, err := condition(n, rows)
		if err != nil {
			return err
		}
		taken, open, mask := 0, 0, holds.Slot(-1)
		for _, i := range rows {
			yes := int(truth(holds.Ints[i&mask] != 0) &^ truth(holds.Nulls[i&mask]))
			b.taken[taken], b.open[open] = i, i
			taken, open = taken+yes, open+1-yes
		}
		if err := evaluateInto(out, args[n+1], b.taken[:taken]); err != nil {
			return err
		}
		rows = b.open[:open]
	}
	return evaluateInto(out, args[len(args)-1], rows)
}

func evaluateInto(out *types.Vector, arg Lazy, rows types.Sel) error {
	if len(rows) == 0 {
		return nil
	}
	v, err := arg(rows)
	if err == nil {
		out.CopyRows(v, rows)
	}
	return err
}

func resolveCaseOf(r *Request) (*Call, error) {
	argTypes := make([]types.Type, len(r.Args))
	probes, err := planProbes(r, stride(1, len(r.Args)-1, 2), argTypes)
	if err != nil {
		return nil, err
	}
	result, err := branchTypes(r, 2, argTypes)
	newLazy := func() LazyKernel { return newCaseOf(probes, argTypes) }
	return &Call{Type: result, ArgTypes: argTypes, NewLazy: newLazy}, err
}

func newCaseOf(probes []*probe, argTypes []types.Type) LazyKernel {
	converters, equals := make([]*inner, len(argTypes)), make([]*inner, len(argTypes))
	for _, p := range probes {
		converter := newInner(p.conversion)
		for _, n := range p.others {
			// CASE compares doubles exactly, whatever their scale.
			as := p.as
			if as.Kind == types.Double {
				as = types.DoubleType
			}
			call, _ := strict(types.BoolType, nil, comparisonKernel(equal, as, argTypes[n]))
			converters[n], equals[n] = converter, newInner(call)
		}
	}
	var b branches
	return func(ctx *Context, out *types.Vector, args []Lazy, rows types.Sel) error {
		subject, err := args[0](rows)
		if err != nil {
			return err
		}
		var converted *types.Vector
		return b.choose(out, args[1:], rows, func(n int, rows types.Sel) (*types.Vector, error) {
			n++
			if n == 1 || converters[n] != converters[n-2] {
				converted, err = converters[n].run(ctx, rows, subject)
				if err != nil {
					return nil, err
				}
			}
			other, err := args[n](rows)
			if err != nil {
				return nil, err
			}
			return equals[n].run(ctx, rows, converted, other)
		})
	}
}

// eitherTypes is choiceTypes for a function whose result is any of its arguments.
func eitherTypes(r *Request) (result types.Type, argTypes []types.Type, err error) {
	argTypes = r.types()
	result, err = choiceTypes(r, stride(0, len(r.Args), 1), argTypes)
	return result, argTypes, err
}

func resolveCoalesce(r *Request) (*Call, error) {
	result, argTypes, err := eitherTypes(r)
	return &Call{Type: result, ArgTypes: argTypes, NewLazy: newCoalesce}, err
}

func newCoalesce() LazyKernel {
	var missing types.Sel
	return func(_ *Context, out *types.Vector, args []Lazy, rows types.Sel) error {
		for _, arg := range args {
			v, err := arg(rows)
			if err != nil {
				return err
			}
			out.CopyRows(v, rows)
			if !v.HasNulls {
				break
			}
			still := missing[:0]
			for _, i := range rows {
				if out.Nulls[i] {
					still = append(still, i)
				}
			}
			missing, rows = still, still
			if len(rows) == 0 {
				break
			}
		}
		return nil
	}
}

// resolveNullIf evaluates the second argument only where the first is not NULL.
func resolveNullIf(r *Request) (*Call, error) {
	first := r.Args[0].Type
	if first.Kind.IsTemporal() || first.Kind == types.Year || first.Kind == types.Bit {
		return nil, ErrNoKernel // the result is of another kind
	}
	equals, err := resolveComparison(&Request{Name: "=", Args: r.Args, Settings: r.Settings})
	if err != nil {
		return nil, err
	}
	result := first
	result.Traits &^= types.ZeroFill | types.BinaryLiteral | types.Boolean
	if first.Kind == types.Enum || first.Kind == types.Set {
		result = textIn(first, first.Collation)
	}
	conversion, err := Convert(first, equals.ArgTypes[0], r.Settings)
	return &Call{Type: result, ArgTypes: []types.Type{first, equals.ArgTypes[1]}, NewLazy: func() LazyKernel {
		convert, compare := newInner(conversion), newInner(equals)
		var present types.Sel
		return func(ctx *Context, out *types.Vector, args []Lazy, rows types.Sel) error {
			if err := evaluateInto(out, args[0], rows); err != nil {
				return err
			}
			present = slices.DeleteFunc(append(present[:0], rows...), func(i int32) bool { return out.Nulls[i] })
			if len(present) == 0 {
				return nil
			}
			return nullWhereEqual(ctx, out, convert, compare, args[1], present)
		}
	}}, err
}

func nullWhereEqual(ctx *Context, out *types.Vector, convert, compare *inner, other Lazy, rows types.Sel) error {
	a, err := convert.run(ctx, rows, out)
	if err != nil {
		return err
	}
	b, err := other(rows)
	if err != nil {
		return err
	}
	same, err := compare.run(ctx, rows, a, b)
	for _, i := range rows {
		if same.Ints[i] != 0 && !same.Nulls[i] {
			out.SetNull(i)
		}
	}
	return err
}
