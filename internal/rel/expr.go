package rel

import (
	"slices"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// Expr is a scalar expression: a [Column], [Const], [Param], [Call], [Coerce] or [Subquery].
type Expr interface {
	Type() types.Type
	Facts() Facts
}

// Facts hold for an expression as a whole, its operands and subqueries included.
type Facts struct {
	// Cols are the columns it reads, apart from those that its subqueries produce.
	Cols        ColSet
	Volatility  functions.Volatility
	HasParam    bool
	HasSubquery bool
}

// Volatile reports whether evaluating the expression more or less often could be noticed.
func (f Facts) Volatile() bool { return f.Volatility >= functions.Volatile }

// Constant reports whether the expression has one value for the whole statement.
func (f Facts) Constant() bool { return f.Cols.Empty() && !f.Volatile() }

// FactsOf combines the facts of several expressions.
func FactsOf(exprs ...Expr) Facts {
	var all Facts
	for _, e := range exprs {
		f := e.Facts()
		all.Cols = all.Cols.Union(f.Cols)
		all.Volatility = max(all.Volatility, f.Volatility)
		all.HasParam = all.HasParam || f.HasParam
		all.HasSubquery = all.HasSubquery || f.HasSubquery
	}
	return all
}

// Column is a column of some node's output. Above that node, or in a subquery, it is a reference.
type Column struct {
	ID   int
	Name string
	// Table and Ordinal are set for a column that a Scan reads.
	Table   *schema.Table
	Ordinal int
	// Scanned is set instead for a column that a Scan computes, because only the node that stores the row can evaluate
	// it. MATCH is an example.
	Scanned Expr

	typ types.Type
	set ColSet
}

// LeadsIndex reports whether the column is the first of an index of its table.
func (c *Column) LeadsIndex() bool {
	return c.Table != nil && c.Scanned == nil && slices.ContainsFunc(c.Table.Indexes, func(index schema.Index) bool {
		return len(index.Columns) > 0 && index.Columns[0] == c.Ordinal
	})
}

// Const is a value that the plan depends on.
type Const struct{ Value types.Value }

// Param is a literal whose value may differ in each run of the plan.
type Param struct {
	// Index counts the statement's literals from 0.
	Index int
	// Sample is the value that the statement was planned with. It is good for estimates only.
	Sample types.Value
}

// Call applies a function or operator.
type Call struct {
	Fn   *functions.Call
	Args []Expr
	// Repeated says that the call is in an argument that must be evaluated repeatedly, such as BENCHMARK's.
	Repeated bool

	facts Facts
}

// Coerce is an implicit conversion that has no SQL form, such as that of a UNION's branches.
type Coerce struct {
	Arg Expr
	To  types.Type
}

// SubqueryKind says how a subquery's rows become a value.
type SubqueryKind uint8

// The kinds of subquery.
const (
	Scalar SubqueryKind = iota // the value of the only row, NULL without one, error 1242 with more
	Exists
	Any // whether Tests hold for any row, under three-valued logic; IN and ALL reduce to it
)

// Subquery is a plan used as an expression. It runs for the rows that reach it.
type Subquery struct {
	Kind SubqueryKind
	Plan Node
	// Cols is the select list.
	Cols []*Column
	// Left and Tests belong to Any: a row matches if Tests[i](Left[i], Cols[i]) is true for every i.
	Left  []Expr
	Tests []*functions.Call
	// Repeated is as for [Call].
	Repeated bool

	facts Facts
}

// Null and True are the constants that rules need.
var (
	Null = &Const{types.NullValue(types.NullType)}
	True = &Const{types.BoolValue(true)}
)

// NewCall returns a call of a resolved function.
func NewCall(fn *functions.Call, args []Expr, repeated bool) *Call {
	facts := FactsOf(args...)
	facts.Volatility = max(facts.Volatility, fn.Volatility)
	return &Call{Fn: fn, Args: args, Repeated: repeated, facts: facts}
}

// NewSubquery returns s with its facts derived.
func NewSubquery(s Subquery) *Subquery {
	props := s.Plan.Props()
	s.facts = FactsOf(s.Left...)
	s.facts.Cols = s.facts.Cols.Union(props.Outer)
	s.facts.Volatility = max(s.facts.Volatility, props.Volatility)
	s.facts.HasSubquery = true
	return &s
}

// Type implements Expr.
func (c *Column) Type() types.Type { return c.typ }

// Type implements Expr.
func (c *Const) Type() types.Type { return c.Value.Type }

// Type implements Expr.
func (p *Param) Type() types.Type { return p.Sample.Type }

// Type implements Expr.
func (c *Call) Type() types.Type { return c.Fn.Type }

// Type implements Expr.
func (c *Coerce) Type() types.Type { return c.To }

// Type implements Expr.
func (s *Subquery) Type() types.Type {
	if s.Kind == Scalar {
		return s.Cols[0].Type()
	}
	return types.BoolType
}

// Facts implements Expr.
func (c *Column) Facts() Facts { return Facts{Cols: c.set} }

// Facts implements Expr.
func (*Const) Facts() Facts { return Facts{} }

// Facts implements Expr.
func (*Param) Facts() Facts { return Facts{HasParam: true} }

// Facts implements Expr.
func (c *Call) Facts() Facts { return c.facts }

// Facts implements Expr.
func (c *Coerce) Facts() Facts { return c.Arg.Facts() }

// Facts implements Expr.
func (s *Subquery) Facts() Facts { return s.facts }

// AsCall returns e as a call of the named function, or nil.
func AsCall(e Expr, name string) *Call {
	if call, ok := e.(*Call); ok && call.Fn.Name == name {
		return call
	}
	return nil
}

// Exprs converts a list of columns to a list of expressions.
func Exprs(columns []*Column) []Expr {
	exprs := make([]Expr, len(columns))
	for i, c := range columns {
		exprs[i] = c
	}
	return exprs
}
