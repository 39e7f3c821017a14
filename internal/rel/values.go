package rel

import (
	"fmt"
	"slices"
)

// Values is a list of rows written out.
type Values struct {
	derived
	Cols []*Column
	Rows [][]Expr
}

// NewValues returns the rows, whose expressions have the types of the columns.
func NewValues(cols []*Column, rows [][]Expr) *Values {
	v := &Values{Cols: cols, Rows: rows}
	v.inherit(nil, v.Exprs())
	v.props.Cols = SetOf(cols...)
	v.props.NeverEmpty = len(rows) > 0
	if len(rows) <= 1 {
		v.props.Keys = []ColSet{{}}
	}
	return v
}

// Dual returns one row without columns.
func Dual() *Values { return NewValues(nil, [][]Expr{nil}) }

// Inputs implements Node.
func (*Values) Inputs() []Node { return nil }

// Exprs implements Node.
func (v *Values) Exprs() []Expr { return slices.Concat(v.Rows...) }

// With implements Node.
func (v *Values) With(_ []Node, exprs []Expr) Node {
	if len(exprs) == 0 {
		return v
	}
	return NewValues(v.Cols, slices.Collect(slices.Chunk(exprs, len(v.Cols))))
}

// Describe implements Node.
func (v *Values) Describe() string { return fmt.Sprintf("Values %d x (%s)", len(v.Rows), List(v.Cols)) }

// Feed reads rows that an enclosing operator supplies for each run: the outer values of a batched
// subquery, or the last round of a recursion.
type Feed struct {
	derived
	// Source identifies the operator that supplies the rows, by one of that operator's columns.
	Source *Column
	Cols   []*Column
	// Expected is the number of rows to plan for.
	Expected float64
}

// NewFeed returns a feed of the given columns.
func NewFeed(source *Column, cols []*Column, expected float64) *Feed {
	return &Feed{derived: derived{Props{Cols: SetOf(cols...)}}, Source: source, Cols: cols, Expected: expected}
}

// Inputs implements Node.
func (*Feed) Inputs() []Node { return nil }

// Exprs implements Node.
func (*Feed) Exprs() []Expr { return nil }

// With implements Node.
func (f *Feed) With([]Node, []Expr) Node { return f }

// Describe implements Node.
func (f *Feed) Describe() string { return "Feed (" + List(f.Cols) + ")" }
