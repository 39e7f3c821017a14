package physical

import (
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// exprPrinter writes expressions in the form in which the user wrote them.
type exprPrinter struct {
	// operand says that what is printed lies inside something other than AND and OR.
	operand    bool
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
	rows := asRowList(call)
	if rows != nil && p.operand && len(rows[0]) > 1 {
		// MySQL would think a negated list never true of a NULL, and drop an outer join's unmatched rows.
		return p.rowList(append(dst, Piece{Text: "COALESCE"}), rows)
	}
	if rows != nil {
		return p.rowList(dst, rows)
	}
	p.operand = p.operand || call.Fn.Name != "AND" && call.Fn.Name != "OR"
	for i, piece := range functions.Syntax(call.Fn.Name, call.Fn.Option, len(call.Args)) {
		if i > 0 {
			dst = p.argument(dst, call, i-1)
		}
		dst = append(dst, Piece{Text: piece})
	}
	return dst
}

func (p exprPrinter) argument(dst SQL, call *rel.Call, i int) SQL {
	arg := call.Args[i]
	// An outer column reaches the node as a constant, which MySQL looks up in indexes that do not fit.
	if p.comparesOuter(call) {
		t := arg.Type()
		as := call.Fn.ArgTypes[i]
		local := arg.Facts().Cols.Overlaps(*p.local)
		switch {
		case !local && !arg.Facts().Cols.Empty() && t.Kind.IsNumber() && !t.Kind.IsInteger():
			// MySQL rounds a constant expression, though not a literal, for an index on integers.
			return append(dst, Piece{Value: asArgument(call, i)})
		case local && t.Kind == types.String && as.Kind == types.String && as.Collation != t.Collation &&
			as.Collation != types.Binary:
			// MySQL uses any index for a _bin collation, even one that treats trailing spaces differently.
			dst = p.print(append(dst, Piece{Text: "(CONVERT("}), arg)
			return append(dst,
				Piece{Text: " USING " + as.Collation.Charset() + ") COLLATE " + as.Collation.Name() + ")"})
		}
	}
	at := len(dst)
	dst = p.print(dst, arg)
	if len(dst) == at+1 && dst[at].Value == arg {
		dst[at].Value = asArgument(call, i)
	}
	return dst
}

func (p exprPrinter) comparesOuter(call *rel.Call) bool {
	return p.local != nil && !call.Facts().Cols.SubsetOf(*p.local) && len(call.Fn.ArgTypes) > 0 &&
		slices.Contains(comparisons, call.Fn.Name)
}

// comparisons are the operators that an index can serve.
var comparisons = []string{"=", "<=>", "<", "<=", ">", ">=", "BETWEEN", "IN"}

// asArgument converts a computed value beforehand if MySQL would convert its literal differently. No literal is an ENUM
// or a FLOAT, or has the coercibility of a column.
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
		return fmt.Appendf(dst, "CAST(NULL AS DECIMAL(%d,%d))", min(max(t.Length, uint32(t.Scale), 1), 65),
			min(t.Scale, 30))
	case types.Date:
		return append(dst, "CAST(NULL AS DATE)"...)
	case types.DateTime, types.Timestamp:
		return fmt.Appendf(dst, "CAST(NULL AS DATETIME(%d))", t.Scale)
	case types.Time:
		return fmt.Appendf(dst, "CAST(NULL AS TIME(%d))", t.Scale)
	}
	return append(dst, "NULL"...)
}
