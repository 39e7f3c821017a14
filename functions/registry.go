package functions

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// many is the most arguments of a function that takes any number.
const many = math.MaxInt

// A resolver picks the result type, argument types and kernel of one function.
type resolver func(*Request) (*Call, error)

type definition[T any] struct {
	minArgs, maxArgs int
	resolve          func(*Request) (*T, error)
}

var (
	scalars    = map[string]definition[Call]{}
	aggregates = map[string]definition[Aggregate]{}
)

// define registers a scalar function. It is for init functions.
func define(name string, minArgs, maxArgs int, resolve resolver) {
	scalars[name] = definition[Call]{minArgs, maxArgs, resolve}
}

// defineAggregate registers an aggregate function. It is for init functions.
func defineAggregate(name string, minArgs, maxArgs int, resolve func(*Request) (*Aggregate, error)) {
	aggregates[name] = definition[Aggregate]{minArgs, maxArgs, resolve}
}

// alias gives further names to a function that is already defined.
func alias[T any](in map[string]definition[T], name string, others ...string) {
	for _, other := range others {
		in[other] = in[name]
	}
}

// Names lists the scalar functions that have kernels.
func Names() []string { return slices.Sorted(maps.Keys(scalars)) }

// HasKernels reports whether a name is among [Names].
func HasKernels(name string) bool { return scalars[name].resolve != nil }

// AggregateNames lists the aggregate functions.
func AggregateNames() []string { return slices.Sorted(maps.Keys(aggregates)) }

// Resolve returns the call of a scalar function. The error is [ErrNoKernel] if Shoal does not
// compute it exactly for these arguments, or else the one that MySQL gives.
func Resolve(request Request) (*Call, error) {
	call, err := lookUp(scalars, &request)
	if err != nil {
		return nil, err
	}
	if request.Name != "IS NULL" && (request.readsForeignText() || call.Type.Collation.Foreign()) {
		return nil, ErrNoKernel
	}
	if call.Type.Kind == types.Numeric && slices.ContainsFunc(request.types(), types.Type.HasExtraDecimals) {
		return nil, ErrNoKernel
	}
	if request.Settings.MariaDB && request.differsOnMariaDB(call) {
		return nil, ErrNoKernel
	}
	call.Name, call.Option = request.Name, request.Option
	call.Volatility = max(call.Volatility, VolatilityOf(request.Name, len(request.Args)))
	if err := request.checkReachable(call.ArgTypes); err != nil {
		return nil, err
	}
	return call, nil
}

// ResolveAggregate is [Resolve] for aggregate functions.
func ResolveAggregate(request Request) (*Aggregate, error) {
	aggregate, err := lookUp(aggregates, &request)
	if err != nil {
		return nil, err
	}
	aggregate.Name, aggregate.Option = request.Name, request.Option
	if err := request.checkReachable(aggregate.ArgTypes); err != nil {
		return nil, err
	}
	return aggregate, nil
}

func lookUp[T any](in map[string]definition[T], r *Request) (*T, error) {
	found, ok := in[r.Name]
	if !ok {
		return nil, ErrNoKernel
	}
	if len(r.Args) < found.minArgs || len(r.Args) > found.maxArgs {
		return nil, sqlerr.New(mysql.ER_WRONG_PARAMCOUNT_TO_NATIVE_FCT,
			"Incorrect parameter count in the call to native function '%s'", r.Name)
	}
	return found.resolve(r)
}

// checkReachable makes sure that each argument can be converted to its type. Like MySQL, it rejects
// a bad constant even if no row would reach it.
func (r *Request) checkReachable(argTypes []types.Type) error {
	for i, to := range argTypes {
		if r.Args[i].hasZoneOffset() && to.Kind != types.String {
			return ErrNoKernel // only a node knows the session's time zone
		}
		conversion, err := Convert(r.Args[i].Type, to, r.Settings)
		value := r.Args[i].Value
		if conversion != nil && value != nil && (to.Kind == types.String || to.Has(types.ErrorIfInvalid)) {
			quiet := &Context{Context: context.Background(), Warn: func(sqlerr.Warning) {}}
			_, err = newInner(conversion).run(quiet, types.All(1), types.ConstVector(*value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Request) readsForeignText() bool {
	return slices.ContainsFunc(r.Args, func(arg Argument) bool { return arg.Type.Collation.Foreign() })
}

// types returns the arguments' own types.
func (r *Request) types() []types.Type { return typesOf(r.Args) }

func typesOf(args []Argument) []types.Type {
	list := make([]types.Type, len(args))
	for i, arg := range args {
		list[i] = arg.Type
	}
	return list
}

// each returns the arguments' types as a kernel takes them.
func (r *Request) each(as func(types.Type) types.Type) []types.Type {
	list := r.types()
	for i, t := range list {
		list[i] = as(t)
	}
	return list
}

// knownInt returns the value of an argument that is a known integer.
func (r *Request) knownInt(n int) (int64, bool) {
	value := r.Args[n].Value
	if value == nil || value.Null || !value.Type.Kind.IsInteger() {
		return 0, false
	}
	return clampUnsigned(value.Int, value.Type), true
}

// strict returns a call whose result is NULL where any argument is.
func strict(result types.Type, argTypes []types.Type, newKernel func() Kernel) (*Call, error) {
	return &Call{
		Type: result, ArgTypes: argTypes, Strict: true, NewKernel: func() Kernel { return skipNulls(newKernel()) },
	}, nil
}
