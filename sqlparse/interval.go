package sqlparse

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"
)

// intervalReach corrects the tree of INTERVAL 1 DAY + a > b. The parser ends the sum at a, but for
// MySQL its second operand runs on to the next AND, OR or XOR.
type intervalReach struct{ *Statement }

func (intervalReach) Enter(n ast.Node) (ast.Node, bool) { return n, false }

func (v intervalReach) Leave(n ast.Node) (ast.Node, bool) {
	var first *ast.ExprNode
	switch n := n.(type) {
	case *ast.BinaryOperationExpr:
		if n.Op != opcode.LogicAnd && n.Op != opcode.LogicOr && n.Op != opcode.LogicXor {
			first = &n.L
		}
	case *ast.IsNullExpr:
		first = &n.Expr
	case *ast.BetweenExpr:
		first = &n.Expr
	case *ast.PatternInExpr:
		first = &n.Expr
	case *ast.PatternLikeOrIlikeExpr:
		first = &n.Expr
	}
	outer, isExpr := n.(ast.ExprNode)
	if first == nil || !isExpr {
		return n, true
	}
	sum, ok := (*first).(*ast.FuncCallExpr)
	if !ok || sum.FnName.L != ast.DateAdd {
		return n, true
	}
	if token, _ := slices.BinarySearch(v.offsets, sum.OriginTextPosition()); !v.Text.Is(token, "INTERVAL") {
		return n, true
	}
	*first, sum.Args[0] = sum.Args[0], outer
	return sum, true
}
