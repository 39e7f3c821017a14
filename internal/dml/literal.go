package dml

import (
	"slices"
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// ValueLiteral returns SQL that has the effect of a query's value. column is the column that the value is assigned to,
// or nil if the value is part of an expression.
func ValueLiteral(v types.Value, column *schema.Column) (string, error) {
	switch {
	case v.Null || v.Type.Kind != types.JSON:
		return scalarLiteral(v, column), nil
	case takesText(column):
		return types.StringSQL("utf8mb4", v.Bytes), nil
	}
	return exactjson.Restore(v.Bytes)
}

// takesText reports whether a column keeps only the text of a document.
func takesText(column *schema.Column) bool { return column != nil && column.Type.Kind == types.String }

func scalarLiteral(v types.Value, column *schema.Column) string {
	t := v.Type
	toNumber := column != nil && column.Type.Kind.IsNumber()
	toText := column != nil && column.Type.Kind.IsText()
	keepsZeros := t.Has(types.ZeroFill) && toText && column.Large // MySQL gives a VARCHAR the bare number
	switch {
	case v.Null:
	case t.Kind == types.Uint && column != nil && !keepsZeros,
		t.Kind == types.Bit && !toText, t.Kind == types.Year && toNumber:
		return strconv.FormatUint(uint64(v.Int), 10)
	case keepsZeros:
		return types.StringSQL("utf8mb4", v.AppendText(nil))
	case t.Members != nil && toNumber:
		return strconv.FormatUint(MemberNumber(v), 10)
	case t.Kind.IsText() && t.Collation.Foreign():
		return types.StringSQL("utf8mb4", v.Bytes)
	case t.Kind.IsText() && !t.Has(types.BinaryLiteral):
		return types.StringSQL(t.Collation.Charset(), v.Bytes)
	}
	return string(v.AppendSQL(nil))
}

// MemberNumber returns an ENUM or SET as a number.
func MemberNumber(v types.Value) (n uint64) {
	if v.Type.Kind == types.Enum {
		return uint64(slices.Index(*v.Type.Members, string(v.Bytes)) + 1)
	}
	for member := range strings.SplitSeq(string(v.Bytes), ",") {
		if at := slices.Index(*v.Type.Members, member); at >= 0 {
			n |= 1 << at
		}
	}
	return n
}
