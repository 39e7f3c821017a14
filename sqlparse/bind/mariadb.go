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
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// The binder follows MySQL. If the nodes are MariaDB, a query that MariaDB would answer differently may still be
// relayed to one node, but gets no plan. This file finds those queries, and docs/mariadb.md lists them.

func (b *binder) leaveToNode(what string) {
	if b.NoPlan == nil {
		b.NoPlan = sqlerr.Unsupported("%s across MariaDB nodes, since Shoal would follow MySQL's rules", what)
	}
}

// aggregatesOfMySQL have other digits or another text on MariaDB.
var aggregatesOfMySQL = []string{
	"STD", "STDDEV", "STDDEV_POP", "STDDEV_SAMP", "VARIANCE", "VAR_POP", "VAR_SAMP", "JSON_ARRAYAGG", "JSON_OBJECTAGG",
}

// checkTextForMariaDB looks at the words of a statement or a view.
func (b *binder) checkTextForMariaDB() {
	text := b.stmt.Text
	var hasDefault, hasOuterJoin bool
	for i := range text.Tokens {
		switch {
		case text.IsAny(i, aggregatesOfMySQL...) && text.Is(i+1, "("):
			b.leaveToNode(strings.ToUpper(text.Name(i)))
		case text.Is(i, "BYTE", ")") && text.IsAny(i-1, "CHAR", ")"):
			b.leaveToNode("a cast to CHAR BYTE")
		case text.Kind(i) == lex.Hex && text.Raw(i)[0] != '0' &&
			(text.IsAny(i-1, arithmetic...) || text.IsAny(i+1, arithmetic...) || b.inView > 0 && text.Is(i+1, "AS")):
			b.leaveToNode("a literal X'...' as a number or as a view's column")
		}
		hasDefault = hasDefault || text.Is(i, "DEFAULT", "(")
		hasOuterJoin = hasOuterJoin || text.IsAny(i, "LEFT", "RIGHT") && !text.Is(i+1, "(")
	}
	if hasDefault && hasOuterJoin {
		b.leaveToNode("DEFAULT() with an outer join")
	}
}

var arithmetic = []string{"+", "-", "*", "/", "%"}

// checkBlockForMariaDB looks at a SELECT whose clauses have been bound.
func (b *binder) checkBlockForMariaDB(stmt *ast.SelectStmt, blk *block, from rel.Node) {
	for i, key := range blk.groupBy {
		isRepeated := slices.ContainsFunc(blk.groupBy[:i], func(other rel.Expr) bool { return rel.Equal(key, other) })
		if blk.rollup && (isRepeated || key.Facts().Constant()) {
			b.leaveToNode("ROLLUP over a repeated or constant column")
		}
	}
	for _, s := range rel.Subqueries(blk.selected()...) {
		if blk.rollup && s.Facts().Cols.Overlaps(blk.from) {
			b.leaveToNode("a correlated subquery above ROLLUP")
		}
	}
	for _, key := range blk.orderBy {
		if _, isSubquery := key.expr.(*rel.Subquery); isSubquery && key.expr.Type().Members != nil {
			b.leaveToNode("ORDER BY a subquery that gives an ENUM or a SET")
		}
	}
	for _, call := range blk.aggregates {
		b.checkAggregateForMariaDB(call.agg.Fn.Name, call.args)
	}
	for _, w := range blk.windows {
		b.checkAggregateForMariaDB(w.call.Fn.Name, w.args)
	}
	isAmbiguous := func(spec *ast.WindowSpec) bool { return namesHidingAlias(spec, stmt) }
	if len(blk.windows) > 0 && slices.ContainsFunc(sqlparse.Find[*ast.WindowSpec](stmt), isAmbiguous) {
		b.leaveToNode("a window that names a column which an alias hides")
	}
	b.checkOuterValuesForMariaDB(from)
}

func (b *binder) checkAggregateForMariaDB(name string, args []rel.Expr) {
	if len(args) == 0 {
		return
	}
	switch t := args[0].Type(); {
	case strings.HasPrefix(name, "BIT_") && t.Kind.IsText() && t.Collation == types.Binary:
		b.leaveToNode(name + " of binary strings")
	case (name == "MIN" || name == "MAX") && t.Kind == types.Bit:
		b.leaveToNode(name + " of a BIT")
	case name == "AVG" && t.Members != nil:
		b.leaveToNode("AVG of an ENUM or a SET")
	case t.Kind == types.Numeric && (t.Scale > types.MaxScale ||
		name == "AVG" && int(t.Scale)+b.Settings.DivPrecisionIncrement > types.MaxScale):
		b.leaveToNode(name + " with more than 30 decimals")
	}
}

// namesHidingAlias reports whether a clause has a bare name, outside aggregates, that the select list both reads as a
// column and gives to something else as its alias.
func namesHidingAlias(clause ast.Node, stmt *ast.SelectStmt) bool {
	if stmt.Fields == nil {
		return false
	}
	var aggregated []*ast.ColumnName
	for _, call := range sqlparse.Find[*ast.AggregateFuncExpr](clause) {
		aggregated = append(aggregated, sqlparse.Find[*ast.ColumnName](call)...)
	}
	named, read := sqlparse.Find[*ast.ColumnName](clause), sqlparse.Find[*ast.ColumnName](stmt.Fields)
	for _, f := range stmt.Fields.Fields {
		isAlias := func(name *ast.ColumnName) bool { return name.Name.L == f.AsName.L }
		if column, ok := bare(f.Expr).(*ast.ColumnNameExpr); f.AsName.L == "" || ok && isAlias(column.Name) {
			continue
		}
		isBare := func(name *ast.ColumnName) bool {
			return isAlias(name) && name.Table.O == "" && !slices.Contains(aggregated, name)
		}
		if slices.ContainsFunc(named, isBare) && slices.ContainsFunc(read, isAlias) {
			return true
		}
	}
	return false
}

// checkOuterValuesForMariaDB finds an integer column that equals an outer value with a fraction. Shoal sends that value
// as a constant, which MariaDB rounds if the column has an index.
func (b *binder) checkOuterValuesForMariaDB(plan rel.Node) {
	switch plan.(type) {
	case *rel.Filter, *rel.Join:
	default:
		return
	}
	var local rel.ColSet
	for _, input := range plan.Inputs() {
		b.checkOuterValuesForMariaDB(input)
		local = local.Union(input.Props().Cols)
	}
	isRounded := func(column, value rel.Expr) bool {
		cols, kind := value.Facts().Cols, value.Type().Kind
		return column.Type().Kind.IsInteger() && column.Facts().Cols.Overlaps(local) &&
			kind.IsNumber() && !kind.IsInteger() && !cols.Empty() && !cols.Overlaps(local)
	}
	for pending := slices.Clone(plan.Exprs()); len(pending) > 0; pending = pending[1:] {
		call, ok := pending[0].(*rel.Call)
		if !ok {
			continue
		}
		pending = append(pending, call.Args...)
		isEquality := call.Fn.Name == "=" || call.Fn.Name == "<=>"
		if isEquality && (isRounded(call.Args[0], call.Args[1]) || isRounded(call.Args[1], call.Args[0])) {
			b.leaveToNode("a subquery that compares an integer with an outer value that may have a fraction")
		}
	}
}

// checkSetOperationForMariaDB finds blocks that are combined before their types are those of the whole. MySQL converts
// them first, and MariaDB afterwards.
func (b *binder) checkSetOperationForMariaDB(blocks []ast.Node, operands []term, like []*rel.Column) {
	intersects := func(block ast.Node) bool { return operatorBefore(block) == ast.Intersect }
	isNested := slices.ContainsFunc(operands, func(t term) bool { return len(t.blocks) > 1 }) && len(operands) > 1 ||
		len(blocks) > 2 && slices.ContainsFunc(blocks, intersects)
	for _, operand := range operands {
		for _, r := range operand.blocks {
			for i := range min(len(r.fields), len(like)) {
				t, whole := r.fields[i].col.Type(), like[i].Type()
				isSame := t.Kind == whole.Kind && t.Scale == whole.Scale && t.Collation == whole.Collation
				if isNested && !isSame && t.Kind != types.Null && (!t.Kind.IsInteger() || !whole.Kind.IsInteger()) {
					b.leaveToNode("nested set operations of mixed types")
				}
			}
		}
	}
}

// checkVariablesForMariaDB finds a result whose type comes from a user variable that is unset or a decimal. MariaDB
// gives those other types. In a condition, the type does not show.
func (b *binder) checkVariablesForMariaDB(function string, args []rel.Expr) {
	for i, arg := range args {
		isDecimal := rel.AsCall(arg, "@") != nil && arg.Type().Kind == types.Numeric
		if (isDecimal || arg == rel.Expr(unsetVariable)) && shapesResult(function, i, len(args)) && !b.parameterize {
			b.leaveToNode("computing with a user variable that is unset or a DECIMAL")
		}
	}
}

// narrowForMariaDB makes a recursion refuse an integer that may not fit MariaDB's column, which is an INT for a small
// literal.
func narrowForMariaDB(to *functions.Range, first *rel.Column) {
	const intDigits, intBits = 10, 32
	if first.Table == nil && first.Type().Length <= intDigits {
		to.Bits, to.Guessed = intBits, true
	}
}
