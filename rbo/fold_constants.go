package rbo

import (
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// foldConstants computes what depends on constants alone. Parameters are not constants, and an
// argument that is repeated on purpose is left to be repeated.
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

// keepsTypeAsLiteral reports whether a node would take the printed value as it takes the expression.
func keepsTypeAsLiteral(t types.Type) bool {
	switch t.Kind {
	case types.Int, types.Numeric, types.Date, types.DateTime, types.Time:
		return t.Traits&^types.Boolean == 0
	}
	return false
}
