package rbo

import (
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// foldConstants evaluates calls whose arguments are all constants. It does not fold parameters, or calls in an argument
// that must be evaluated repeatedly, such as BENCHMARK's.
var foldConstants = on("FoldConstants", func(p *Planner, n rel.Node) rel.Node {
	return rel.MapNode(n, unchanged, p.fold)
})

func (p *Planner) fold(e rel.Expr) rel.Expr {
	e = rel.MapOperands(e, p.fold)
	call, ok := e.(*rel.Call)
	if !ok || call.Repeated || !keepsTypeAsLiteral(call.Type()) {
		return e
	}
	for _, arg := range call.Args {
		if _, ok := arg.(*rel.Const); !ok {
			return e
		}
	}
	if value, ok := rel.Evaluate(call, nil, p.Settings); ok && !value.Null {
		return &rel.Const{Value: value}
	}
	return e
}

// keepsTypeAsLiteral reports whether MySQL gives the printed literal the same type as the expression that it replaces.
func keepsTypeAsLiteral(t types.Type) bool {
	switch t.Kind {
	case types.Int, types.Numeric, types.Date, types.DateTime, types.Time:
		return t.Traits&^types.Boolean == 0
	}
	return false
}
