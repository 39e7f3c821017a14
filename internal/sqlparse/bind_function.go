package sqlparse

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	tidb "github.com/pingcap/tidb/pkg/parser/mysql"

	"github.com/shoal-sql/shoal/internal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/types"
)

// synonyms maps the parser's names for functions to the ones that can be printed as NAME(a, b).
var synonyms = map[string]string{
	"ADDDATE": "DATE_ADD", "SUBDATE": "DATE_SUB", "POSITION": "LOCATE", "SUBSTR": "SUBSTRING",
	"CHAR_FUNC": "CHAR", "INSERT_FUNC": "INSERT", "JSON_MEMBEROF": "MEMBER OF", "ISNULL": "IS NULL",
}

// typedByArgumentTypes has the functions whose result type depends on no argument's value, so that
// their literals can stay parameters.
var typedByArgumentTypes = map[string]bool{
	"DATE_ADD": true, "DATE_SUB": true, "IF": true, "IFNULL": true, "COALESCE": true, "CONCAT": true,
	"LOWER": true, "UPPER": true, "UNHEX": true, "MD5": true,
}

func (b *binder) function(node *ast.FuncCallExpr, sc *scope) rel.Expr {
	request := functions.Request{Name: strings.ToUpper(node.FnName.O)}
	if synonym, ok := synonyms[request.Name]; ok {
		request.Name = synonym
	}
	switch name := request.Name; {
	case node.Schema.O != "" || !isPlainName(name) && node.Tp == ast.FuncCallExprTypeGeneric && request.Name != "IS NULL":
		return b.Fail(sqlerr.Unsupported("the stored function %s on sharded tables", node.FnName.O))
	case pinsConnection[name]:
		return b.Fail(sqlerr.Unsupported("%s()", name))
	case node.FnName.L == ast.DateLiteral:
		return b.temporalLiteral(types.Date, "DATE", node.Args[0])
	case node.FnName.L == ast.TimeLiteral:
		return b.temporalLiteral(types.Time, "TIME", node.Args[0])
	case node.FnName.L == ast.TimestampLiteral:
		return b.temporalLiteral(types.DateTime, "DATETIME", node.Args[0])
	case name == "GROUPING":
		return b.grouping(node, sc)
	case name == "LAST_INSERT_ID" && len(node.Args) == 1:
		return rel.NewCall(functions.SetLastInsertID(), b.exprs(node.Args, sc), b.Repeating)
	case functions.IsClientFact(name):
		return b.clientFact(name)
	case name == "BENCHMARK" && len(node.Args) == 2:
		count := b.expr(node.Args[0], sc)
		restore := set(&b.Repeating, true)
		repeated := b.expr(node.Args[1], sc)
		restore()
		return b.Resolve(request, count, repeated)
	}
	args := b.exprs(b.takeKeywords(&request, node.Args), sc)
	if !typedByArgumentTypes[request.Name] {
		args = b.pinAll(args)
	}
	return b.Resolve(request, args...)
}

func isPlainName(name string) bool {
	return !strings.ContainsFunc(name, func(c rune) bool { return c != '_' && (c < 'A' || c > 'Z') && (c < '0' || c > '9') })
}

// takeKeywords moves what the parser lists among the arguments, but is part of the syntax, into the
// request. It returns the true arguments.
func (b *binder) takeKeywords(request *functions.Request, written []ast.ExprNode) []ast.ExprNode {
	var args []ast.ExprNode
	for _, arg := range written {
		switch arg := arg.(type) {
		case *ast.TimeUnitExpr:
			request.Option = arg.Unit.String()
		case *ast.GetFormatSelectorExpr:
			request.Option = arg.Selector.String()
		case *ast.TrimDirectionExpr:
			request.Option = arg.Direction.String()
		default:
			args = append(args, arg)
		}
	}
	last := len(args) - 1
	switch name := request.Name; {
	case name == "TRIM" && len(args) == 2:
		request.Option = cmp.Or(request.Option, "BOTH")
		return []ast.ExprNode{args[1], args[0]}
	case name == "CONVERT":
		request.Name, request.Target = "CONVERT USING", b.inCharset(text(args[1]))
		request.Option = lex.QuoteName(request.Target.Collation.Charset())
		return args[:1]
	case name == "CHAR":
		if charset := text(args[last]); charset != "" {
			request.Target = b.inCharset(charset)
			request.Option = " USING " + lex.QuoteName(request.Target.Collation.Charset())
		}
		return args[:last]
	case name == "WEIGHT_STRING" && len(args) == 3:
		request.Option = fmt.Sprintf(" AS %s(%s)", text(args[1]), text(args[2]))
		return args[:1]
	}
	return args
}

func (b *binder) inCharset(charset string) types.Type {
	collation, ok := types.DefaultCollation(strings.ToLower(charset))
	if !ok {
		b.Fail(sqlerr.Unsupported("the character set %s", charset))
		collation = types.Binary
	}
	return types.StringType(math.MaxUint32, collation, types.Implicit)
}

// castTargets has the targets that take no length.
var castTargets = map[byte]struct {
	kind    types.Kind
	spelled string
}{
	tidb.TypeDate: {types.Date, "DATE"}, tidb.TypeYear: {types.Year, "YEAR"}, tidb.TypeJSON: {types.JSON, "JSON"},
	tidb.TypeDouble: {types.Double, "DOUBLE"}, tidb.TypeFloat: {types.Float, "FLOAT"},
}

func (b *binder) cast(node *ast.FuncCastExpr, sc *scope) rel.Expr {
	arg, to := b.expr(node.Expr, sc), node.Tp
	request := functions.Request{Name: "CAST"}
	scale := max(to.GetDecimal(), 0)
	switch code := to.GetType(); code {
	case tidb.TypeLonglong:
		request.Target, request.Option = types.IntType, "SIGNED"
		if tidb.HasUnsignedFlag(to.GetFlag()) {
			request.Target, request.Option = types.UintType, "UNSIGNED"
		}
	case tidb.TypeNewDecimal:
		return b.toDecimal(arg, cmp.Or(to.GetFlen(), 10), scale)
	case tidb.TypeDatetime:
		request.Target, request.Option = types.Type{Kind: types.DateTime, Scale: uint8(scale)}, fmt.Sprintf("DATETIME(%d)", scale)
	case tidb.TypeDuration:
		request.Target, request.Option = types.Type{Kind: types.Time, Scale: uint8(scale)}, fmt.Sprintf("TIME(%d)", scale)
	case tidb.TypeString, tidb.TypeVarString:
		request.Target, request.Option = b.stringTarget(node)
	default:
		request.Target, request.Option = types.Type{Kind: castTargets[code].kind}, castTargets[code].spelled
		if request.Target.Kind.Storage() == types.InFloats {
			request.Target.Scale = types.FloatingScale
		}
	}
	return b.Resolve(request, arg)
}

func (b *binder) stringTarget(node *ast.FuncCastExpr) (types.Type, string) {
	to := node.Tp
	target, name, suffix := types.StringType(math.MaxUint32, b.Settings.Collation, types.Implicit), "CHAR", ""
	if to.GetCharset() == "binary" {
		target.Collation, name = types.Binary, "BINARY"
	} else if node.ExplicitCharSet {
		target = b.inCharset(to.GetCharset())
		suffix = " CHARACTER SET " + target.Collation.Charset()
	}
	if length := to.GetFlen(); length >= 0 && node.FunctionType != ast.CastBinaryOperator {
		target.Length, name = uint32(length), fmt.Sprintf("%s(%d)", name, length)
	}
	return target, name + suffix
}
