package physical

import (
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// exprPrinter writes expressions in the form in which the user wrote them.
type exprPrinter struct {
	connection types.Collation
	// leaf returns the SQL of an expression that is not to be spelled out, or nil.
	leaf func(rel.Expr) SQL
	// local has the columns of a fragment's tables; it is nil where there are no tables.
	local *rel.ColSet
}

func (p exprPrinter) print(dst SQL, e rel.Expr) SQL {
	if sql := p.leaf(e); sql != nil {
		return append(dst, sql...)
	}
	if c, ok := e.(*rel.Const); ok {
		return append(dst, Piece{Text: string(appendLiteral(nil, c.Value, p.connection))})
	}
	call := e.(*rel.Call) //nolint:forcetypeassert // leaf takes every other kind of expression
	for i, piece := range functions.Syntax(call.Fn.Name, call.Fn.Option, len(call.Args)) {
		if i > 0 && p.isOuterFraction(call, call.Args[i-1]) {
			dst = append(dst, Piece{Value: asArgument(call, i-1)})
		} else if i > 0 {
			at := len(dst)
			if dst = p.print(dst, call.Args[i-1]); len(dst) == at+1 && dst[at].Value == call.Args[i-1] {
				dst[at].Value = asArgument(call, i-1)
			}
		}
		dst = append(dst, Piece{Text: piece})
	}
	return dst
}

// isOuterFraction reports whether arg is compared, depends on outer columns only, and may have a
// fraction. Shoal must then compute it, because MySQL rounds a constant expression, though not a
// literal, when it looks it up in an index on integers.
func (p exprPrinter) isOuterFraction(call *rel.Call, arg rel.Expr) bool {
	cols, kind := arg.Facts().Cols, arg.Type().Kind
	return p.local != nil && !cols.Empty() && !cols.Overlaps(*p.local) && kind.IsNumber() && !kind.IsInteger() &&
		slices.Contains([]string{"=", "<=>", "<", "<=", ">", ">=", "BETWEEN", "IN"}, call.Fn.Name)
}

// asArgument converts a computed value beforehand if its literal would be converted differently:
// no literal is an ENUM or a FLOAT, or has a column's hold on its collation.
func asArgument(call *rel.Call, i int) rel.Expr {
	arg := call.Args[i]
	if _, isParam := arg.(*rel.Param); isParam || len(call.Fn.ArgTypes) == 0 {
		return arg
	}
	from, to := arg.Type(), call.Fn.ArgTypes[i]
	switch from.Kind {
	case types.Enum, types.Set, types.Bit, types.Year, types.Float:
		return &rel.Coerce{Arg: arg, To: to}
	case types.String:
		if to.Kind == types.String && to.Collation != from.Collation {
			to.Coercibility = from.Coercibility
			return &rel.Coerce{Arg: arg, To: to}
		}
	}
	return arg
}

// appendLiteral writes a value. A NULL keeps its type, on which that of the result may depend.
func appendLiteral(dst []byte, v types.Value, connection types.Collation) []byte {
	if !v.Null {
		return v.AppendSQLIn(dst, connection)
	}
	switch t := v.Type; t.Kind {
	case types.Int, types.Year:
		return append(dst, "CAST(NULL AS SIGNED)"...)
	case types.Uint, types.Bit:
		return append(dst, "CAST(NULL AS UNSIGNED)"...)
	case types.Float, types.Double:
		return append(dst, "CAST(NULL AS DOUBLE)"...)
	case types.Numeric:
		return fmt.Appendf(dst, "CAST(NULL AS DECIMAL(%d,%d))", min(max(t.Length, uint32(t.Scale), 1), 65), min(t.Scale, 30))
	case types.Date:
		return append(dst, "CAST(NULL AS DATE)"...)
	case types.DateTime, types.Timestamp:
		return fmt.Appendf(dst, "CAST(NULL AS DATETIME(%d))", t.Scale)
	case types.Time:
		return fmt.Appendf(dst, "CAST(NULL AS TIME(%d))", t.Scale)
	}
	return append(dst, "NULL"...)
}
