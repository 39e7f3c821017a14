package rel

import "github.com/shoal-sql/shoal/functions"

// Window adds the results of window functions that share a partitioning and an order.
type Window struct {
	derived
	Input     Node
	Partition []*Column
	Order     Order
	Calls     []WindowCall
}

// WindowCall is one window function with its frame.
type WindowCall struct {
	Col        *Column
	Fn         *functions.Window
	Args       []*Column
	Start, End Bound
}

// BoundKind says how an edge of a frame is found.
type BoundKind uint8

// The kinds of edge.
const (
	Unbounded BoundKind = iota // the partition's edge
	ByRows                     // Rows away from the current row
	ByPeers                    // the edge of the rows that sort equal to the current one
	ByValue                    // the edge of the rows whose Key is within Limit
)

// Bound is one edge of a window frame.
type Bound struct {
	Kind BoundKind
	// Rows is negative for PRECEDING.
	Rows int64
	// Key is the sort column and Limit is Key plus or minus the offset, both in one type.
	Key, Limit *Column
}

// NewWindow returns w with its properties derived.
func NewWindow(w Window) *Window {
	w.props = *w.Input.Props()
	for _, call := range w.Calls {
		w.props.Cols = w.props.Cols.With(call.Col)
	}
	return &w
}

// Reads returns the input columns that the functions need.
func (w *Window) Reads() ColSet {
	cols := w.Order.Cols().With(w.Partition...)
	for _, call := range w.Calls {
		cols = cols.With(call.Args...)
		for _, bound := range []Bound{call.Start, call.End} {
			if bound.Kind == ByValue {
				cols = cols.With(bound.Key, bound.Limit)
			}
		}
	}
	return cols
}

// Inputs implements Node.
func (w *Window) Inputs() []Node { return []Node{w.Input} }

// Exprs implements Node.
func (*Window) Exprs() []Expr { return nil }

// With implements Node.
func (w *Window) With(inputs []Node, _ []Expr) Node {
	moved := *w
	moved.Input = inputs[0]
	return NewWindow(moved)
}

// Describe implements Node.
func (w *Window) Describe() string {
	text := "Window " + join(w.Calls, ", ", func(c WindowCall) string {
		return Format(c.Col) + " = " + c.Fn.Name + "(" + List(c.Args) + ")"
	})
	if len(w.Partition) > 0 {
		text += " per " + List(w.Partition)
	}
	if len(w.Order) > 0 {
		text += " by " + w.Order.String()
	}
	return text
}
