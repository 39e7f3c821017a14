package rel

import (
	"slices"

	"github.com/shoal-sql/shoal/functions"
)

// Node is a relational operator. Its output is a bag of rows over Props().Cols, in no order.
type Node interface {
	Props() *Props
	Inputs() []Node
	// Exprs returns the node's own expressions.
	Exprs() []Expr
	// With returns the same operator over other inputs and expressions.
	With(inputs []Node, exprs []Expr) Node
	// Describe returns one line for EXPLAIN.
	Describe() string
}

// Props are what is known of a node's output without looking at data.
type Props struct {
	Cols ColSet
	// Outer are the columns that the node reads but does not produce: its correlation.
	Outer   ColSet
	NotNull ColSet
	// Keys are sets of columns on which no two rows agree. An empty key means at most one row.
	Keys []ColSet
	// NeverEmpty says that there is at least one row.
	NeverEmpty bool
	Volatility functions.Volatility
}

// Volatile reports whether running the node more or less often could be noticed.
func (p *Props) Volatile() bool { return p.Volatility >= functions.Volatile }

// UniqueOn reports whether no two rows agree on the columns.
func (p *Props) UniqueOn(cols ColSet) bool {
	return slices.ContainsFunc(p.Keys, func(key ColSet) bool { return key.SubsetOf(cols) })
}

// AtMostOneRow reports whether the node cannot give two rows.
func (p *Props) AtMostOneRow() bool { return p.UniqueOn(ColSet{}) }

// derived gives a node its Props.
type derived struct{ props Props }

// Props implements Node.
func (d *derived) Props() *Props { return &d.props }

// inherit sets the properties that every node takes from its inputs and expressions.
func (d *derived) inherit(inputs []Node, exprs []Expr) {
	facts := FactsOf(exprs...)
	var available ColSet
	for _, input := range inputs {
		p := input.Props()
		available = available.Union(p.Cols)
		facts.Cols = facts.Cols.Union(p.Outer.Minus(p.Cols))
		facts.Volatility = max(facts.Volatility, p.Volatility)
	}
	d.props.Outer = facts.Cols.Minus(available)
	d.props.Volatility = facts.Volatility
}

// WithInputs returns n over other inputs.
func WithInputs(n Node, inputs ...Node) Node { return n.With(inputs, n.Exprs()) }

// SortKey is one item of an ORDER BY.
type SortKey struct {
	Col  *Column
	Desc bool
}

// Order is a list of sort keys, the most significant first.
type Order []SortKey

// Columns returns the columns sorted on.
func (o Order) Columns() []*Column {
	columns := make([]*Column, len(o))
	for i, key := range o {
		columns[i] = key.Col
	}
	return columns
}

// Cols returns the set of columns sorted on.
func (o Order) Cols() ColSet { return SetOf(o.Columns()...) }

// Ascending returns the order by the given columns.
func Ascending(columns []*Column) Order {
	order := make(Order, len(columns))
	for i, c := range columns {
		order[i].Col = c
	}
	return order
}

// Query is a plan with the columns and order that its reader wants.
type Query struct {
	Plan  Node
	Cols  []*Column
	Order Order
}

// Needs returns the columns that the plan must produce.
func (q Query) Needs() ColSet { return q.Order.Cols().With(q.Cols...) }
