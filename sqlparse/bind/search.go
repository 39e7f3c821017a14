package bind

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/fulltext"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
)

// MATCH ... AGAINST reads a table's index rather than values, so it is a column of the table's scan.
// Whether a row matches is the same on any node. Its relevance is not: that weighs each word by how
// many of the node's rows have it. So Shoal ranks the rows of a sharded table itself, from a second
// column that has the text of those that match.

// search is a MATCH in the text, and the first of the columns that it names.
type search struct {
	node   *ast.MatchAgainst
	column *rel.Column
	// forText stands for the column with the text of the matching rows.
	forText bool
}

// searchColumns returns a column for each MATCH that may mean the table with these fields.
func (b *binder) searchColumns(fields []field) (columns []*rel.Column) {
	for _, node := range b.stmt.Searches {
		var searched []*rel.Column
		for _, name := range node.ColumnNames {
			for _, f := range b.matches(name, fields) {
				searched = append(searched, f.col)
			}
		}
		if len(searched) < len(node.ColumnNames) || b.searches[search{node, searched[0], false}] != nil {
			continue
		}
		fn := &functions.Call{Name: "MATCH", Type: types.DoubleType}
		against, sharded := b.searchText(node), searched[0].Table.Placement == schema.Sharded
		switch expands := node.Modifier.WithQueryExpansion(); {
		case node.Modifier.IsBooleanMode():
			fn.Option = " IN BOOLEAN MODE"
		case expands && sharded: // a node would add only the words of its own matches
			against = rel.NewCall(functions.ExpandedSearch(searchedIndex(searched)), []rel.Expr{against}, false)
		case expands:
			fn.Option = " WITH QUERY EXPANSION"
		}
		column := b.NewColumn("match", fn.Type)
		column.Scanned = rel.NewCall(fn, append(rel.Exprs(searched), against), false)
		b.searches[search{node, searched[0], false}], columns = column, append(columns, column)
		if sharded {
			text := b.matchedText(column, searched)
			b.searches[search{node, searched[0], true}], columns = text, append(columns, text)
		}
	}
	return columns
}

// withSearches gives the scans under a view or a derived table the columns of each MATCH that names their fields.
func (b *binder) withSearches(r relation) relation {
	if len(b.stmt.Searches) == 0 {
		return r
	}
	var extend func(rel.Node) rel.Node
	extend = func(n rel.Node) rel.Node {
		scan, ok := n.(*rel.Scan)
		if !ok {
			return rel.MapNode(n, extend, func(e rel.Expr) rel.Expr { return e })
		}
		columns := b.searchColumns(slices.DeleteFunc(slices.Clone(r.qualified), func(f field) bool {
			return f.col.Scanned != nil || !slices.Contains(scan.Cols, f.col)
		}))
		if columns == nil {
			return n
		}
		extended := *scan
		extended.Cols = slices.Concat(scan.Cols, columns)
		return rel.NewScan(extended)
	}
	r.plan = extend(r.plan)
	return r
}

func searchedIndex(columns []*rel.Column) fulltext.Index {
	first := columns[0]
	index := fulltext.Index{Database: first.Table.Database, Table: first.Table.Table, Collation: first.Type().Collation}
	for _, column := range columns {
		index.Columns = append(index.Columns, column.Name)
	}
	return index
}

// matchedText returns a column that has the searched text of the rows that match, and is NULL for the others.
func (b *binder) matchedText(match *rel.Column, searched []*rel.Column) *rel.Column {
	const anyLength = 1 << 24
	t := types.StringType(anyLength, searched[0].Type().Collation, types.Implicit)
	separator := &rel.Const{Value: types.Value{
		Type: types.StringType(1, b.Settings.Collation, types.Coercible), Bytes: []byte(fulltext.ColumnSeparator),
	}}
	joined := rel.NewCall(&functions.Call{Name: "CONCAT_WS", Type: t},
		append([]rel.Expr{separator}, rel.Exprs(searched)...), false)
	column := b.NewColumn("text", t)
	column.Scanned = rel.NewCall(&functions.Call{Name: "IF", Type: t}, []rel.Expr{match.Scanned, joined,
		rel.Null}, false)
	return column
}

// ErrSubqueryInSearch refuses a subquery in AGAINST, since a scan cannot run one. The caller may put its value there.
var ErrSubqueryInSearch error = sqlerr.Unsupported("a subquery in AGAINST")

func (b *binder) searchText(node *ast.MatchAgainst) rel.Expr {
	defer set(&b.parameterize, true)()
	defer set(&b.inSelectList, 1)() // it may be part of a column's name
	if len(sqlparse.Find[*ast.SubqueryExpr](node.Against)) > 0 {
		return b.Fail(ErrSubqueryInSearch)
	}
	return b.expr(node.Against, &scope{})
}

// searchColumn returns the column of a MATCH, and whether its table is sharded.
func (b *binder) searchColumn(node *ast.MatchAgainst, sc *scope) (_ *rel.Column, sharded bool) {
	first, _ := b.column(node.ColumnNames[0], sc).(*rel.Column)
	column := b.searches[search{node, first, false}]
	if column == nil || !sc.reaches(column) {
		b.refuse("MATCH of a view's or derived table's columns")
		return b.NewColumn("match", types.DoubleType), false
	}
	return column, first.Table.Placement == schema.Sharded
}

// relevance binds a MATCH whose value matters.
func (b *binder) relevance(node *ast.MatchAgainst, sc *scope) rel.Expr {
	column, sharded := b.searchColumn(node, sc)
	if !sharded {
		return b.Call("IFNULL", column, integer(0)) // as MySQL gives for a row that an outer join made up
	}
	args := rel.Operands(column.Scanned)
	var searched []*rel.Column
	for _, arg := range args[:len(args)-1] {
		searched = append(searched, arg.(*rel.Column))
	}
	b.bound.NeedsEngine = true
	return rel.NewCall(functions.Relevance(searchedIndex(searched), node.Modifier.IsBooleanMode()),
		[]rel.Expr{args[len(args)-1], b.searches[search{node, searched[0], true}]}, b.Repeating)
}

// truth binds an expression of which only its being true, false or NULL matters.
func (b *binder) truth(node ast.ExprNode, sc *scope) rel.Expr {
	match, ok := bare(node).(*ast.MatchAgainst)
	if !ok {
		return b.expr(node, sc)
	}
	column, sharded := b.searchColumn(match, sc)
	if sharded && match.Modifier.WithQueryExpansion() {
		b.bound.NeedsEngine = true
	}
	if sc.mayBeUnmatched(column) {
		return b.Call("IFNULL", column, integer(0))
	}
	return column // bare, so that the node reads the index
}

// rankingSearch returns the search of a sharded table in a condition by whose relevance MySQL orders the rows, or nil.
func (b *binder) rankingSearch(condition ast.ExprNode, sc *scope) *ast.MatchAgainst {
	switch node := bare(condition).(type) {
	case *ast.MatchAgainst:
		if _, sharded := b.searchColumn(node, sc); sharded {
			return node
		}
	case *ast.BinaryOperationExpr:
		if node.Op == opcode.LogicAnd {
			return cmp.Or(b.rankingSearch(node.L, sc), b.rankingSearch(node.R, sc))
		}
		match, least := comparedSearch(node)
		if match != nil && (node.Op == opcode.GT || node.Op == opcode.GE && least > 0) {
			return b.rankingSearch(match, sc)
		}
	}
	return nil
}

// ranked gives the rows of a block the order in which InnoDB finds the matches of its search, if that can matter.
func (b *binder) ranked(plan rel.Node, from relation, stmt *ast.SelectStmt, sc *scope) (rel.Node, rel.Order) {
	match := b.rankingSearch(stmt.Where, sc)
	if match == nil {
		return plan, from.ranked
	}
	if plan.Props().AtMostOneRow() || b.env.Mutates && stmt.Limit == nil {
		return plan, nil
	}
	p := b.projector(plan)
	order := rel.Order{{Col: p.column(b.relevance(match, sc)), Desc: true}}
	return p.flush(), append(order, from.natural...)
}

// comparedSearch returns the parts of a comparison of a MATCH with a number that is written out, or nil.
func comparedSearch(node *ast.BinaryOperationExpr) (match *ast.MatchAgainst, number float64) {
	match, _ = bare(node.L).(*ast.MatchAgainst)
	literal, isLiteral := bare(node.R).(*sqlparse.Literal)
	if match == nil || !isLiteral {
		return nil, 0
	}
	number, err := strconv.ParseFloat(fmt.Sprint(literal.Value), 64)
	if err != nil {
		return nil, 0
	}
	return match, number
}

// searchComparison binds MATCH ... > 0 and its like so that the nodes can use their indexes. It returns nil for any
// other operation.
func (b *binder) searchComparison(node *ast.BinaryOperationExpr, sc *scope) rel.Expr {
	match, number := comparedSearch(node)
	isAbove := node.Op == opcode.GT || node.Op == opcode.GE && number > 0
	if match == nil || !isAbove && (number != 0 || node.Op != opcode.EQ && node.Op != opcode.NE) {
		return nil
	}
	bound := b.pin(b.expr(node.R, sc))
	if number == 0 && (!isAbove || !b.mayRankBelowZero(match, sc)) {
		return b.Call(comparisons[node.Op], b.truth(match, sc), bound)
	}
	return b.Call("AND", b.truth(match, sc), b.Call(comparisons[node.Op], b.relevance(match, sc), bound))
}

// mayRankBelowZero reports whether a search of a sharded table may have the operator < or ~.
func (b *binder) mayRankBelowZero(match *ast.MatchAgainst, sc *scope) bool {
	column, sharded := b.searchColumn(match, sc)
	if !sharded || !match.Modifier.IsBooleanMode() {
		return false
	}
	args := rel.Operands(column.Scanned)
	text, isKnown := b.pin(args[len(args)-1]).(*rel.Const)
	return !isKnown || bytes.ContainsAny(text.Value.Bytes, "<~")
}
