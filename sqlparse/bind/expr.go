package bind

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

var operators = map[opcode.Op]string{
	opcode.LogicAnd: "AND", opcode.LogicOr: "OR", opcode.LogicXor: "XOR",
	opcode.Plus: "+", opcode.Minus: "-", opcode.Mul: "*", opcode.Div: "/", opcode.IntDiv: "DIV", opcode.Mod: "%",
	opcode.And: "&", opcode.Or: "|", opcode.Xor: "^", opcode.LeftShift: "<<", opcode.RightShift: ">>",
}

var comparisons = map[opcode.Op]string{
	opcode.EQ: "=", opcode.NE: "<>", opcode.LT: "<", opcode.LE: "<=", opcode.GT: ">", opcode.GE: ">=",
	opcode.NullEQ: "<=>",
}

// condition binds a WHERE or ON clause.
func (b *binder) condition(node ast.ExprNode, sc *scope) rel.Expr {
	defer set(&b.parameterize, true)()
	return b.truth(node, sc)
}

func (b *binder) exprs(nodes []ast.ExprNode, sc *scope) []rel.Expr {
	exprs := make([]rel.Expr, len(nodes))
	for i, node := range nodes {
		exprs[i] = b.expr(node, sc)
	}
	return exprs
}

func (b *binder) expr(node ast.ExprNode, sc *scope) rel.Expr {
	switch node := bare(node).(type) {
	case *sqlparse.Literal:
		return b.literal(node)
	case *ast.ColumnNameExpr:
		return b.column(node.Name, sc)
	case *ast.PositionExpr:
		return integer(node.N)
	case *ast.BinaryOperationExpr:
		return b.binary(node, sc)
	case *ast.UnaryOperationExpr:
		return b.unary(node, sc)
	case *ast.IsNullExpr:
		return b.negatedIf(node.Not, b.Call("IS NULL", b.expr(node.Expr, sc)))
	case *ast.IsTruthExpr:
		return b.negatedIf(node.Not, b.Call(map[bool]string{true: "IS TRUE", false: "IS FALSE"}[node.True != 0],
			b.truth(node.Expr, sc)))
	case *ast.BetweenExpr:
		return b.negatedIf(node.Not,
			b.Call("BETWEEN", b.exprs([]ast.ExprNode{node.Expr, node.Left, node.Right}, sc)...))
	case *ast.PatternInExpr:
		return b.negatedIf(node.Not, b.in(node, sc))
	case *ast.PatternLikeOrIlikeExpr:
		return b.negatedIf(node.Not, b.like(node, sc))
	case *ast.PatternRegexpExpr:
		return b.negatedIf(node.Not, b.Call("REGEXP_LIKE", b.expr(node.Expr, sc), b.expr(node.Pattern, sc)))
	case *ast.CaseExpr:
		return b.caseExpr(node, sc)
	case *ast.SubqueryExpr:
		return b.single(b.row(node, sc))
	case *ast.RowExpr:
		return b.single(b.row(node, sc))
	case *ast.ExistsSubqueryExpr:
		return b.negatedIf(node.Not, b.exists(node.Sel, sc))
	case *ast.CompareSubqueryExpr:
		return b.quantified(node, sc)
	case *ast.FuncCallExpr:
		return b.function(node, sc)
	case *ast.FuncCastExpr:
		return b.cast(node, sc)
	case *ast.SetCollationExpr:
		return b.collate(b.expr(node.Expr, sc), node.Collate)
	case *ast.AggregateFuncExpr:
		return b.aggregate(node, sc)
	case *ast.WindowFuncExpr:
		return b.windowFunction(node, sc)
	case *ast.VariableExpr:
		return b.variable(node, sc)
	case *ast.ValuesExpr:
		return rel.Null // it has a value only in ON DUPLICATE KEY UPDATE
	case *ast.MatchAgainst:
		return b.relevance(node, sc)
	case *ast.DefaultExpr:
		return b.columnDefault(node, sc)
	default:
		return b.Fail(unsupported(node))
	}
}

// bare strips what has no effect on an expression: parentheses and a unary plus.
func bare(node ast.ExprNode) ast.ExprNode {
	for {
		if parentheses, ok := node.(*ast.ParenthesesExpr); ok {
			node = parentheses.Expr
		} else if unary, ok := node.(*ast.UnaryOperationExpr); ok && unary.Op == opcode.Plus {
			node = unary.V
		} else {
			return node
		}
	}
}

func (b *binder) negatedIf(negate bool, e rel.Expr) rel.Expr {
	if negate {
		return b.Call("NOT", e)
	}
	return e
}

func (b *binder) binary(node *ast.BinaryOperationExpr, sc *scope) rel.Expr {
	if search := b.searchComparison(node, sc); search != nil {
		return search
	}
	if name, ok := comparisons[node.Op]; ok {
		return b.compareRows(name, b.row(node.L, sc), b.row(node.R, sc))
	}
	operands := []ast.ExprNode{node.R, node.L}
	for node.Op == opcode.LogicAnd || node.Op == opcode.LogicOr {
		left, ok := bare(operands[len(operands)-1]).(*ast.BinaryOperationExpr)
		if !ok || left.Op != node.Op {
			break
		}
		operands = append(operands[:len(operands)-1], left.R, left.L)
	}
	slices.Reverse(operands)
	args, bind := make([]rel.Expr, len(operands)), b.expr
	if node.Op == opcode.LogicAnd || node.Op == opcode.LogicOr || node.Op == opcode.LogicXor {
		bind = b.truth
	}
	for i, operand := range operands {
		args[i] = bind(operand, sc)
	}
	return b.Call(operators[node.Op], b.withFractions(b.withTypedVariables(operators[node.Op], args))...)
}

func (b *binder) unary(node *ast.UnaryOperationExpr, sc *scope) rel.Expr {
	switch node.Op {
	case opcode.Minus:
		operand := b.expr(node.V, sc)
		if _, isCall := operand.(*rel.Call); isCall {
			operand = b.pin(operand) // the negation of a negative constant is a DECIMAL
		}
		return b.Call("NEGATE", operand)
	case opcode.BitNeg:
		return b.Call("~", b.expr(node.V, sc))
	}
	return b.Call("NOT", b.truth(node.V, sc))
}

func (b *binder) like(node *ast.PatternLikeOrIlikeExpr, sc *scope) rel.Expr {
	args := []rel.Expr{b.expr(node.Expr, sc), b.expr(node.Pattern, sc)}
	if !node.IsLike { // the stand-in for SOUNDS LIKE
		return b.Call("=", b.Call("SOUNDEX", args[0]), b.Call("SOUNDEX", args[1]))
	}
	if node.EscapeExplicit {
		escape, ok := b.stmt.Escape(node)
		if !ok {
			return b.Fail(sqlerr.Unsupported("this ESCAPE"))
		}
		args = append(args, b.hiddenExpr(escape, sc))
	}
	return b.Call("LIKE", args...)
}

// hiddenExpr binds an expression that the parser did not see. The plan depends on its literals.
func (b *binder) hiddenExpr(tokens lex.Span, sc *scope) rel.Expr {
	var text lex.Text
	if err := text.Scan(b.stmt.Text.Append([]byte("DO "), tokens.From, tokens.To), b.stmt.Text.Mode); err != nil {
		return b.Fail(err)
	}
	stmt, err := sqlparse.Parse(&text, b.stmt.Charsets, b.stmt.Mode)
	if err != nil {
		return b.Fail(err)
	}
	do, ok := stmt.Root.(*ast.DoStmt)
	if !ok || len(sqlparse.Find[*ast.TableName](do)) > 0 {
		return b.Fail(sqlerr.Unsupported("a subquery in ESCAPE"))
	}
	defer set(&b.stmt, stmt)()
	defer set(&b.inView, b.inView+1)()
	return b.expr(do.Exprs[0], sc)
}

func (b *binder) caseExpr(node *ast.CaseExpr, sc *scope) rel.Expr {
	name, test := "CASE", b.truth
	var args []rel.Expr
	if node.Value != nil {
		name, test, args = "CASE OF", b.expr, append(args, b.expr(node.Value, sc))
	}
	for _, when := range node.WhenClauses {
		args = append(args, test(when.Expr, sc), b.expr(when.Result, sc))
	}
	if node.ElseClause == nil {
		return b.Call(name, b.withTypedVariables(name, append(args, rel.Null))...)
	}
	return b.Call(name, b.withTypedVariables(name, append(args, b.expr(node.ElseClause, sc)))...)
}

func (b *binder) collate(e rel.Expr, name string) rel.Expr {
	collation, ok := types.CollationByName(strings.ToLower(name))
	if !ok {
		return b.Fail(sqlerr.Unsupported("the collation %s", name))
	}
	target := types.StringType(0, collation, types.Explicit)
	return b.Resolve(functions.Request{Name: "COLLATE", Option: lex.QuoteName(collation.Name()),
		Target: target}, b.pin(e))
}
