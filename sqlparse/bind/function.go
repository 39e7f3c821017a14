package bind

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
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
	"LOWER": true, "UPPER": true, "UNHEX": true, "MD5": true, "CONVERT USING": true,
}

func (b *binder) function(node *ast.FuncCallExpr, sc *scope) rel.Expr {
	if column := b.scannedType(node, sc); column != nil {
		return column
	}
	request := functions.Request{Name: strings.ToUpper(node.FnName.O)}
	if synonym, ok := synonyms[request.Name]; ok {
		request.Name = synonym
	}
	switch name := request.Name; {
	case node.Schema.O != "" || !isPlainName(name) && node.Tp == ast.FuncCallExprTypeGeneric &&
		request.Name != "IS NULL":
		return b.storedFunction(lex.QuoteName(cmp.Or(node.Schema.O, b.env.Database))+"."+lex.QuoteName(node.FnName.O),
			node, sc)
	case sqlparse.PinsConnection(name):
		return b.namedLock(name, b.exprs(node.Args, sc))
	case node.FnName.L == ast.DateLiteral:
		return b.temporalLiteral(types.Date, "DATE", node.Args[0])
	case node.FnName.L == ast.TimeLiteral:
		return b.temporalLiteral(types.Time, "TIME", node.Args[0])
	case node.FnName.L == ast.TimestampLiteral:
		return b.temporalLiteral(types.DateTime, "DATETIME", node.Args[0])
	case name == "JSON_VALUE" && len(node.Args) == 2:
		index, _ := strconv.Atoi(text(node.Args[1]))
		request.Option = b.jsonValueClauses(b.hiddenTokens(index))
		return b.Resolve(request, b.pin(b.expr(node.Args[0], sc)))
	case name == "ST_COLLECT": // an aggregate, though the parser takes it for a function
		return b.Fail(sqlerr.Unsupported("ST_COLLECT on sharded tables"))
	case name == "CUBE":
		const secondaryEngineFailed = 3889
		return b.Fail(sqlerr.New(secondaryEngineFailed,
			`Secondary engine operation failed. `+
				`Reason: "No secondary engine defined for at least one of the query tables".`))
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
	case isPlainName(name) && !functions.HasKernels(name) && b.env.IsStored != nil &&
		b.env.IsStored(b.env.Database, name):
		if b.inView > 0 { // otherwise it stays bare, since a built-in function of that name comes first
			name = lex.QuoteName(b.env.Database) + "." + name
		}
		return b.storedFunction(name, node, sc)
	}
	args := b.withTypedVariables(request.Name, b.arguments(&request, node.Args, sc))
	if instant := b.unixTimestamp(request.Name, args, sc); instant != nil {
		return instant
	}
	if request.Name == "NULLIF" && len(args) == 2 && args[0].Facts().Volatile() { // MySQL evaluates it twice
		return b.Call("IF", b.Call("=", args...), rel.Null, b.expr(node.Args[0], sc))
	}
	if !typedByArgumentTypes[request.Name] {
		args = b.pinAll(args)
	}
	return b.resolveShowing(request, args...)
}

func (b *binder) namedLock(name string, args []rel.Expr) rel.Expr {
	b.bound.NeedsEngine, b.bound.UsesNamedLocks = true, true
	argTypes := make([]types.Type, len(args))
	for i, arg := range args {
		argTypes[i] = arg.Type()
	}
	return rel.NewCall(functions.NamedLock(name, argTypes), args, b.Repeating)
}

// storedFunction binds a call, given the function's name as a node is to be sent it.
func (b *binder) storedFunction(name string, node *ast.FuncCallExpr, sc *scope) rel.Expr {
	b.bound.CallsStored = true
	resolved := b.Resolve(functions.Request{Name: "STORED FUNCTION", Option: name}, b.exprs(node.Args, sc)...)
	call, ok := resolved.(*rel.Call)
	if !ok || b.env.Interprets == nil {
		return resolved
	}
	stored := functions.Stored{Database: cmp.Or(node.Schema.O, b.env.Database), Name: node.FnName.O, Invoker: b.definer}
	if !b.env.Interprets(&stored) {
		return resolved
	}
	b.bound.NeedsEngine = true
	fn := functions.Interpreted(*call.Fn, stored)
	for _, arg := range call.Args {
		fn.ArgTypes = append(fn.ArgTypes, arg.Type())
	}
	return rel.NewCall(fn, call.Args, b.Repeating)
}

func (b *binder) arguments(request *functions.Request, written []ast.ExprNode, sc *scope) []rel.Expr {
	if request.Name == "IF" && len(written) > 0 {
		return append([]rel.Expr{b.truth(written[0], sc)}, b.exprs(written[1:], sc)...)
	}
	return b.exprs(b.takeKeywords(request, written), sc)
}

func isPlainName(name string) bool {
	return !strings.ContainsFunc(name, func(c rune) bool {
		return c != '_' && (c < 'A' || c > 'Z') && (c < '0' || c > '9')
	})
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

// jsonValueClauses returns all that follows JSON_VALUE's document, as SQL for a node.
func (b *binder) jsonValueClauses(tokens lex.Span) string {
	t := b.stmt.Text
	mode := lex.Mode{NoBackslashEscapes: b.Settings.Mode.Has(functions.NoBackslashEscapes)}
	var sql strings.Builder
	for i := tokens.From; i < tokens.To; i++ {
		if t.Spaced(i) {
			sql.WriteByte(' ')
		}
		if t.Kind(i) == lex.String { // a view's strings are written for another sql_mode
			sql.Write(lex.AppendQuoted(nil, []byte(b.stmt.InUTF8(t.Unquoted(i))), mode))
		} else {
			sql.WriteString(b.stmt.InUTF8(t.Raw(i)))
		}
	}
	return sql.String()
}

// hiddenTokens returns the tokens that an index in the tree stands for.
func (b *binder) hiddenTokens(index int) lex.Span {
	tokens, err := b.stmt.Hidden(index)
	if err != nil {
		b.Fail(err)
	}
	return tokens
}
