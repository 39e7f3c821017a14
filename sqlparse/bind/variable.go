package bind

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
)

func (b *binder) variable(node *ast.VariableExpr, sc *scope) rel.Expr {
	name := strings.ToLower(node.Name)
	switch fact := sqlparse.SystemVariableFact(name); {
	case node.IsSystem && !node.IsGlobal && (functions.IsClientFact(fact) || functions.IsSettingFact(fact)):
		return b.clientFact(fact)
	case node.IsSystem && node.IsGlobal && functions.IsClientFact(sqlparse.SystemVariableFact("global."+name)):
		return b.clientFact(sqlparse.SystemVariableFact("global." + name))
	case node.IsSystem:
		if !isPlainName(strings.ToUpper(strings.ReplaceAll(name, ".", ""))) {
			return b.Fail(sqlerr.Unsupported("the system variable %s", name))
		}
		if node.IsGlobal {
			name = "GLOBAL." + name
		}
		return b.Resolve(functions.Request{Name: "@@", Option: name})
	case slices.Contains(b.env.Unset, name):
		return unsetVariable
	case node.Value != nil:
		value := b.expr(node.Value, sc)
		return rel.NewCall(functions.AssignVariable(name, value.Type()), []rel.Expr{value}, b.Repeating)
	}
	current := b.env.Client.UserVariable(name).Type
	return rel.NewCall(functions.ReadVariable(name, current, b.traits.Assigns, b.Settings), nil, b.Repeating)
}

// unsetVariable is a NULL whose type its context decides.
var unsetVariable = &rel.Const{Value: rel.Null.Value}

// withTypedVariables types a variable that was never set as MySQL does, where the type affects the result. Among
// numbers it is a DOUBLE if one of them is, and otherwise a DECIMAL of the largest scale.
func (b *binder) withTypedVariables(function string, args []rel.Expr) []rel.Expr {
	if b.Settings.MariaDB {
		b.checkVariablesForMariaDB(function, args)
	}
	if len(b.env.Unset) == 0 {
		return args
	}
	var unset []int
	like := types.NullType
	for i, arg := range args {
		switch kind := arg.Type().Kind; {
		case !shapesResult(function, i, len(args)):
		case arg == rel.Expr(unsetVariable):
			unset = append(unset, i)
		case kind == types.Float || kind == types.Double:
			like = types.DoubleType
		case kind == types.Numeric && like.Kind != types.Double:
			like = types.DecimalType(types.MaxPrecision, types.MaxScale)
		case kind.IsInteger() && like.Kind == types.Null:
			like = types.IntType
		case kind != types.Null && !kind.IsNumber():
			return args
		}
	}
	for _, i := range unset {
		args[i] = &rel.Const{Value: types.NullValue(like)}
	}
	return args
}

// shapesResult reports whether argument i of n is one of those whose common type is the result's.
func shapesResult(function string, i, n int) bool {
	switch function {
	case "IF", "CASE", "CASE OF":
		return i == n-1 || i > 0 && (n-i)%2 == 0
	case "IFNULL", "COALESCE", "GREATEST", "LEAST", "+", "-", "*", "/", "%":
		return true
	}
	return false
}

func (b *binder) clientFact(name string) rel.Expr {
	b.bound.NeedsEngine = b.bound.NeedsEngine || b.inView > 0
	if name == "CURRENT_USER" && b.definer != "" {
		account := b.definer
		if b.env.AccountOf != nil {
			account = b.env.AccountOf(account)
		}
		t := types.StringType(len(account), types.Utf8mb3GeneralCI, types.SystemConstant)
		return &rel.Const{Value: types.Value{Type: t, Bytes: []byte(account)}}
	}
	return rel.NewCall(functions.ClientFact(name, b.env.Client.Fact(name).Type), nil, b.Repeating)
}

// withFractions lets an operand that is an integer variable keep the fraction that the statement may
// assign to it, if the operator computes with fractions. So @sum := @sum + price can start from 0.
func (b *binder) withFractions(operands []rel.Expr) []rel.Expr {
	if !b.traits.Assigns {
		return operands
	}
	has := func(kinds ...types.Kind) bool {
		return slices.ContainsFunc(operands, func(e rel.Expr) bool { return slices.Contains(kinds, e.Type().Kind) })
	}
	as := types.DecimalType(int(types.UintType.Length), 0)
	as.Traits |= types.Unrounded
	if has(types.Float, types.Double, types.String) {
		as = types.DoubleType
	} else if !has(types.Numeric) {
		return operands
	}
	for i, operand := range operands {
		if read := rel.AsCall(operand, "@"); read != nil && read.Type().Kind.IsInteger() {
			operands[i] = rel.NewCall(functions.ReadVariableAs(read.Fn.Option, as, true, b.Settings), nil, b.Repeating)
		}
	}
	return operands
}

// countVariable returns the user variable that stands where a window function takes a count, or "".
func (b *binder) countVariable(node ast.ExprNode) string {
	switch node := node.(type) {
	case *ast.VariableExpr:
		return strings.ToLower(node.Name)
	case *sqlparse.Literal:
		return b.stmt.OffsetVariable(node)
	}
	return ""
}

// inReadingOrder gives assignments the rows in the order in which one MySQL would read them.
func (b *binder) inReadingOrder(from relation) rel.Node {
	order := from.readingOrder()
	if !b.traits.Assigns || len(order) == 0 {
		return from.plan
	}
	return rel.NewLimit(rel.Limit{Input: from.plan, Order: order, Count: rel.Unlimited})
}

func (r relation) readingOrder() rel.Order {
	if len(r.order) > 0 {
		return r.order
	}
	return r.natural
}

// listsKeys reports whether a condition picks rows of one table by a list of primary keys. One MySQL
// returns those in key order, and ORMs that read back what they have inserted rely on that.
func listsKeys(cond rel.Expr, from relation) bool {
	_, oneTable := from.plan.(*rel.Scan)
	isList := rel.AsCall(cond, "IN") != nil || rel.AsCall(cond, "OR") != nil
	return oneTable && isList && len(from.natural) > 0 && cond.Facts().Cols.SubsetOf(from.natural.Cols())
}
