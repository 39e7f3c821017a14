package rel

import (
	"errors"
	"slices"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/types"
)

// A Typer finds the type of a call that Shoal has no kernel for, by asking a node. The call's Fn has
// only its name and option.
type Typer func(*Call) (types.Type, error)

// Builder makes the columns and calls of one statement. It keeps the first error and from then on
// returns NULL constants, so that callers need check [Builder.Err] only at the end.
type Builder struct {
	Settings *functions.Settings
	Typer    Typer
	// Repeating is set while building an argument that must be evaluated repeatedly, such as BENCHMARK's.
	Repeating bool
	// NoPlan, if set, is the refusal that the statement gets unless one node can answer it as it stands.
	NoPlan error

	columns []*Column
	err     error
}

// Fail records an error, and returns an expression to carry on with.
func (b *Builder) Fail(err error) Expr {
	if b.err == nil {
		b.err = err
	}
	return Null
}

// Err returns the first error.
func (b *Builder) Err() error { return b.err }

// NewColumn returns a column with a new id.
func (b *Builder) NewColumn(name string, t types.Type) *Column {
	c := &Column{ID: len(b.columns) + 1, Name: name, typ: t}
	c.set = SetOf(c)
	b.columns = append(b.columns, c)
	return c
}

// Collations lists those of the columns made so far.
func (b *Builder) Collations() (all []types.Collation) {
	for _, c := range b.columns {
		if c.typ.Kind.IsText() && !slices.Contains(all, c.typ.Collation) {
			all = append(all, c.typ.Collation)
		}
	}
	return all
}

// Copies returns a new column like each of the given ones.
func (b *Builder) Copies(columns []*Column) []*Column {
	copies, _ := Map(columns, func(c *Column) *Column { return b.NewColumn(c.Name, c.typ) })
	return copies
}

// Define returns a new column for an expression.
func (b *Builder) Define(name string, e Expr) Def { return Def{b.NewColumn(name, e.Type()), e} }

// Columns lists a set's columns by id.
func (b *Builder) Columns(set ColSet) []*Column {
	var columns []*Column
	for id := range set.IDs() {
		columns = append(columns, b.columns[id-1])
	}
	return columns
}

// Call resolves a function by name.
func (b *Builder) Call(name string, args ...Expr) Expr {
	return b.Resolve(functions.Request{Name: name}, args...)
}

// Resolve completes a request with the arguments and resolves it.
func (b *Builder) Resolve(request functions.Request, args ...Expr) Expr {
	if b.err != nil {
		return Null
	}
	request = b.complete(request, args)
	fn, err := functions.Resolve(request)
	if errors.Is(err, functions.ErrNoKernel) {
		fn = &functions.Call{
			Name: request.Name, Option: request.Option, Volatility: functions.VolatilityOf(request.Name, len(args)),
		}
		fn.Type, err = b.Typer(NewCall(fn, args, false))
	}
	if err != nil {
		return b.Fail(err)
	}
	// The call keeps the name that was asked for, even if it resolved to another function's definition.
	named := *fn
	named.Name, named.Option = request.Name, request.Option
	return NewCall(&named, args, b.Repeating)
}

// Request returns the request for a function of the given arguments.
func (b *Builder) Request(name, option string, args []Expr) functions.Request {
	return b.complete(functions.Request{Name: name, Option: option}, args)
}

func (b *Builder) complete(request functions.Request, args []Expr) functions.Request {
	request.Settings = b.Settings
	request.Args = make([]functions.Argument, len(args))
	for i, arg := range args {
		request.Args[i] = functions.Argument{Type: arg.Type(), Constant: arg.Facts().Constant()}
		if c, ok := arg.(*Const); ok {
			request.Args[i].Value = &c.Value
		}
	}
	return request
}

// Agg returns an aggregate call with a new column for its result.
func (b *Builder) Agg(name string, args ...*Column) Agg {
	fn, err := functions.ResolveAggregate(b.Request(name, "", Exprs(args)))
	if err != nil {
		b.Fail(err)
		fn = &functions.Aggregate{Name: name}
	}
	return Agg{Col: b.NewColumn(ColumnName(name), fn.Type), Fn: fn, Args: args}
}

// Carry returns the aggregates that keep columns through a grouping, under their own ids.
func (b *Builder) Carry(cols ColSet) []Agg {
	var aggs []Agg
	for _, c := range b.Columns(cols) {
		fn, err := functions.ResolveAggregate(b.Request(AnyValue, "", []Expr{c}))
		if err != nil {
			b.Fail(err)
			return nil
		}
		aggs = append(aggs, Agg{Col: c, Fn: fn, Args: []*Column{c}})
	}
	return aggs
}

// And joins one or more conditions.
func (b *Builder) And(conds ...Expr) Expr { return b.connect("AND", conds) }

// Or joins one or more alternatives.
func (b *Builder) Or(conds ...Expr) Expr { return b.connect("OR", conds) }

func (b *Builder) connect(name string, conds []Expr) Expr {
	if len(conds) == 1 {
		return conds[0]
	}
	return b.Call(name, conds...)
}

// ColumnName names a computed column after its function.
func ColumnName(function string) string {
	name := []byte(function)
	for i, c := range name {
		name[i] = c | 0x20
		if name[i] < 'a' || name[i] > 'z' {
			name[i] = '_'
		}
	}
	return string(name)
}
