package rel

import "github.com/shoal-sql/shoal/internal/types"

// Unnest unpacks the rows that a MySQL node has packed into one value: a JSON array that holds an array of text fields
// for each row. Binary fields are in hexadecimal.
type Unnest struct {
	derived
	Cols   []*Column
	Packed Expr
}

// NewUnnest returns the rows of a packed value, which are none if it is NULL.
func NewUnnest(cols []*Column, packed Expr) *Unnest {
	u := &Unnest{Cols: cols, Packed: packed}
	u.inherit(nil, u.Exprs())
	u.props.Cols = SetOf(cols...)
	return u
}

// PackedAsHex reports whether a column's fields are in hexadecimal.
func PackedAsHex(c *Column) bool {
	t := c.Type()
	return t.Kind == types.Bit || t.Kind.Storage() == types.InBytes && t.Collation == types.Binary
}

// Inputs implements Node.
func (*Unnest) Inputs() []Node { return nil }

// Exprs implements Node.
func (u *Unnest) Exprs() []Expr { return []Expr{u.Packed} }

// With implements Node.
func (u *Unnest) With(_ []Node, exprs []Expr) Node { return NewUnnest(u.Cols, exprs[0]) }

// Describe implements Node.
func (u *Unnest) Describe() string { return "Unnest (" + List(u.Cols) + ") of " + Format(u.Packed) }
