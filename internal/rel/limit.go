package rel

import (
	"fmt"
	"math"
)

// Unlimited is the Count of a [Limit] that only sorts or skips.
const Unlimited = math.MaxUint64

// Limit keeps Count rows after the first Offset, in the given order.
type Limit struct {
	derived
	Input         Node
	Order         Order
	Offset, Count uint64
	// Per, if set, limits each group of rows that agree on this column separately.
	Per *Column
	// Partial allows each part of the input to be limited by itself.
	Partial bool
	// Final marks the statement's own limit if it skips rows, which FOUND_ROWS() counts.
	Final bool
}

// NewLimit returns l with its properties derived.
func NewLimit(l Limit) *Limit {
	l.props = *l.Input.Props()
	l.props.NeverEmpty = l.props.NeverEmpty && l.Offset == 0 && l.Count > 0
	if l.Count <= 1 && l.Per == nil && !l.Partial {
		l.props.Keys = []ColSet{{}}
	}
	return &l
}

// End returns how many rows the limit looks at.
func (l *Limit) End() uint64 {
	if l.Count > Unlimited-l.Offset {
		return Unlimited
	}
	return l.Offset + l.Count
}

// Reads returns the input columns that the limit needs.
func (l *Limit) Reads() ColSet {
	if l.Per != nil {
		return l.Order.Cols().With(l.Per)
	}
	return l.Order.Cols()
}

// Inputs implements Node.
func (l *Limit) Inputs() []Node { return []Node{l.Input} }

// Exprs implements Node.
func (*Limit) Exprs() []Expr { return nil }

// With implements Node.
func (l *Limit) With(inputs []Node, _ []Expr) Node {
	moved := *l
	moved.Input = inputs[0]
	return NewLimit(moved)
}

// Describe implements Node.
func (l *Limit) Describe() string { return "Limit " + l.Bounds() }

// Bounds describes which rows are kept.
func (l *Limit) Bounds() string {
	text := fmt.Sprint(l.Count)
	if l.Count == Unlimited {
		text = "all"
	}
	if l.Partial {
		text = "partial " + text
	}
	if l.Offset > 0 {
		text += fmt.Sprint(" skip ", l.Offset)
	}
	if l.Per != nil {
		text += " per " + Format(l.Per)
	}
	if len(l.Order) > 0 {
		text += " by " + l.Order.String()
	}
	return text
}
