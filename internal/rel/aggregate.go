package rel

import (
	"slices"

	"github.com/shoal-sql/shoal/functions"
)

// Aggregate gives one row for each group. Without keys it gives one row even for no input.
type Aggregate struct {
	derived
	Input Node
	Keys  []*Column
	Aggs  []Agg
	// Partial allows a group to come out several times, each over a part of its rows.
	Partial bool
}

// Agg is one aggregate call. ANY_VALUE may give its argument's own column as Col.
type Agg struct {
	Col      *Column
	Fn       *functions.Aggregate
	Args     []*Column
	Distinct bool
	Order    Order
}

// AnyValue names the aggregate that carries a column through a grouping.
const AnyValue = "ANY_VALUE"

// NewAggregate returns a grouping.
func NewAggregate(input Node, keys []*Column, aggs []Agg, partial bool) *Aggregate {
	a := &Aggregate{Input: input, Keys: keys, Aggs: aggs, Partial: partial}
	a.inherit(a.Inputs(), nil)
	grouped := SetOf(keys...)
	a.props.Cols = grouped
	a.props.NotNull = grouped.Intersect(input.Props().NotNull)
	for _, agg := range aggs {
		a.props.Cols = a.props.Cols.With(agg.Col)
	}
	a.props.NeverEmpty = len(keys) == 0
	if !partial {
		a.props.Keys = []ColSet{grouped}
	}
	return a
}

// Reads returns the input columns that the grouping needs.
func (a *Aggregate) Reads() ColSet {
	columns := slices.Clone(a.Keys)
	for _, agg := range a.Aggs {
		columns = append(append(columns, agg.Args...), agg.Order.Columns()...)
	}
	return SetOf(columns...)
}

// Inputs implements Node.
func (a *Aggregate) Inputs() []Node { return []Node{a.Input} }

// Exprs implements Node.
func (*Aggregate) Exprs() []Expr { return nil }

// With implements Node.
func (a *Aggregate) With(inputs []Node, _ []Expr) Node {
	return NewAggregate(inputs[0], a.Keys, a.Aggs, a.Partial)
}

// Describe implements Node.
func (a *Aggregate) Describe() string {
	text := "Aggregate"
	if a.Partial {
		text += " partial"
	}
	if len(a.Aggs) > 0 {
		text += " " + join(a.Aggs, ", ", Agg.String)
	}
	if len(a.Keys) > 0 {
		text += " by " + List(a.Keys)
	}
	return text
}

func (a Agg) String() string {
	args := List(a.Args)
	if a.Distinct {
		args = "DISTINCT " + args
	}
	if len(a.Order) > 0 {
		args += " ORDER BY " + a.Order.String()
	}
	return Format(a.Col) + " = " + a.Fn.Name + "(" + args + ")"
}
