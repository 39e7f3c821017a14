package physical

import (
	"github.com/shoal-sql/shoal/internal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// exprPrinter writes expressions in the form in which the user wrote them.
type exprPrinter struct {
	connection types.Collation
	// leaf returns the SQL of an expression that is not to be spelled out, or nil.
	leaf func(rel.Expr) SQL
}

func (p exprPrinter) print(dst SQL, e rel.Expr) SQL {
	if sql := p.leaf(e); sql != nil {
		return append(dst, sql...)
	}
	if c, ok := e.(*rel.Const); ok {
		return append(dst, Piece{Text: string(c.Value.AppendSQLIn(nil, p.connection))})
	}
	call := e.(*rel.Call) //nolint:forcetypeassert // leaf takes every other kind of expression
	for i, piece := range functions.Syntax(call.Fn.Name, call.Fn.Option, len(call.Args)) {
		if i > 0 {
			at := len(dst)
			if dst = p.print(dst, call.Args[i-1]); len(dst) == at+1 && dst[at].Value == call.Args[i-1] {
				dst[at].Value = asArgument(call, i-1)
			}
		}
		dst = append(dst, Piece{Text: piece})
	}
	return dst
}

// asArgument converts a computed value beforehand if its literal would be converted differently:
// no literal is an ENUM, or has a column's hold on its collation.
func asArgument(call *rel.Call, i int) rel.Expr {
	arg := call.Args[i]
	if _, isParam := arg.(*rel.Param); isParam || len(call.Fn.ArgTypes) == 0 {
		return arg
	}
	from, to := arg.Type(), call.Fn.ArgTypes[i]
	switch from.Kind {
	case types.Enum, types.Set, types.Bit, types.Year:
		return &rel.Coerce{Arg: arg, To: to}
	case types.String:
		if to.Kind == types.String && to.Collation != from.Collation {
			to.Coercibility = from.Coercibility
			return &rel.Coerce{Arg: arg, To: to}
		}
	}
	return arg
}
