package functions

import "github.com/shoal-sql/shoal/internal/types"

// Aggregate is an aggregate function resolved for its arguments. It is immutable.
//
// DISTINCT and ORDER BY inside the call are the caller's work: it feeds each distinct row once, in
// order.
type Aggregate struct {
	Name string
	// Option is GROUP_CONCAT's separator.
	Option string
	Type   types.Type
	// ArgTypes are the types that the accumulator takes. The caller converts with [Convert].
	ArgTypes []types.Type
	// KeepsNulls says that a row with a NULL argument changes the result.
	KeepsNulls bool
	// Merge names the aggregate that combines this one's results over parts of a group, if any.
	Merge string
	New   func() Accumulator
}

// An Accumulator holds the running state of one aggregate for many groups, numbered from 0.
type Accumulator interface {
	// Grow adds empty groups until there are n.
	Grow(n int)
	// Add folds in the selected rows; row i belongs to groups[i]. Arguments are never Const, and are
	// not valid after the call.
	Add(ctx *Context, args []*types.Vector, groups []int32, rows types.Sel) error
	// Result fills all of out, which arrives reset, from the groups first, first+1 and so on. It
	// leaves the state as it is, so more rows may be added.
	Result(ctx *Context, out *types.Vector, first int) error
	// Reset drops all groups.
	Reset()
}
