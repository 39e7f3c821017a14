package bind

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse"
)

type clause uint8

const (
	whereClause clause = iota
	selectClause
	groupClause
	havingClause
	orderClause
)

// block is one SELECT while it is bound. Its expressions first read the FROM clause's columns; each
// stage of the plan then replaces what it computes.
type block struct {
	from        rel.ColSet
	clause      clause
	inAggregate int
	rollup      bool

	items   []*item
	groupBy []rel.Expr
	having  []rel.Expr
	orderBy []sortExpr

	aggregates []*aggregateCall
	groupings  []groupingCall
	windows    []*windowCall
	specs      []ast.WindowSpec
}

// item is one column of the select list.
type item struct {
	name string
	expr rel.Expr
	// shared says that another clause names the item.
	shared bool
}

type sortExpr struct {
	expr rel.Expr
	desc bool
}

func (b *binder) selectBlock(stmt *ast.SelectStmt, sc *scope) relation {
	from := relation{plan: rel.Dual()}
	switch {
	case stmt.SelectIntoOpt != nil:
		return b.refuse("SELECT ... INTO a file")
	case stmt.Kind == ast.SelectStmtKindValues:
		return b.orderAndLimit(b.tableValue(stmt.Lists, sc), stmt.OrderBy, stmt.Limit, sc)
	case stmt.From != nil:
		from = b.from(stmt.From.TableRefs, fromContext{outer: sc, lateral: sc, locks: b.locks(stmt)})
	}
	return b.selectFrom(from, stmt, sc)
}

func (b *binder) selectFrom(from relation, stmt *ast.SelectStmt, sc *scope) relation {
	blk := &block{
		from: from.plan.Props().Cols, specs: stmt.WindowSpecs, rollup: stmt.GroupBy != nil && stmt.GroupBy.Rollup,
	}
	sc = &scope{parent: sc, names: from, block: blk}
	plan, seeded := b.inReadingOrder(from), b.hasSeededRand(stmt)
	if seeded {
		plan = b.inStableOrder(from.plan, from.readingOrder())
	}
	if stmt.Where != nil {
		where := b.condition(stmt.Where, sc)
		plan = rel.NewFilter(plan, where)
		if stmt == b.root && !stmt.Distinct && listsKeys(where, from) {
			from.order = from.natural
		}
	}
	b.clauses(stmt, sc)
	if b.Settings.MariaDB {
		b.checkBlockForMariaDB(stmt, blk, plan)
	}

	order, grouped := from.order, stmt.GroupBy != nil || len(blk.aggregates) > 0
	if grouped {
		plan, order = b.group(plan, blk)
		if seeded && !blk.rollup {
			plan = b.inStableOrder(plan, order)
		}
	}
	var ranked rel.Order
	if !grouped && stmt.OrderBy == nil {
		plan, ranked = b.ranked(plan, from, stmt, sc)
	}
	if ranked != nil {
		order = ranked
	}
	plan = rel.NewFilter(b.computeShared(plan, blk), blk.having...)
	p := b.projector(b.window(plan, blk))
	p.copied = stmt.Distinct
	if stmt.OrderBy != nil {
		for i, key := range blk.orderBy { // above ROLLUP, a member is only its text
			if t := key.expr.Type(); t.Members != nil && blk.rollup {
				blk.orderBy[i].expr = b.Call("CONCAT", key.expr)
			}
		}
		order = p.order(blk.orderBy)
	}
	if stmt.Distinct {
		b.distinctItems(p, blk, order)
	}
	offset, count := b.bounds(stmt.Limit)
	// The select list comes after the sort, so that it runs for the returned rows only, and in order.
	if stmt.Limit != nil || len(order) > 0 && rel.FactsOf(blk.selected()...).Volatile() {
		p.plan = rel.NewLimit(rel.Limit{
			Input: p.flush(), Order: order, Offset: offset, Count: count,
			Final: offset > 0 && stmt.Limit == b.finalLimit,
		})
	}
	p.flush()
	result := relation{
		order: order, stored: grouped || stmt.Distinct || stmt.Limit != nil || len(blk.windows) > 0 || stmt.From == nil,
		ranked: ranked,
	}
	if !grouped && !stmt.Distinct {
		result.natural = from.natural
	}
	for _, item := range blk.items {
		if len(blk.windows) > 0 { // the rows pass through a window's buffer
			item.expr = b.stored(item.expr)
		}
		result.fields = append(result.fields, field{
			name: item.name, col: b.resultColumn(p, item.expr, stmt == b.root, result.stored),
		})
	}
	result.plan, result.qualified = p.flush(), result.fields
	return result
}

func (b *binder) clauses(stmt *ast.SelectStmt, sc *scope) {
	blk := sc.block
	blk.clause = selectClause
	restore := set(&b.parameterize, b.parameterize || b.env.OnlyValues && stmt == b.root && stmt.From == nil)
	b.selectList(stmt.Fields, sc)
	restore()
	for _, spec := range stmt.WindowSpecs { // an aggregate groups the block even if the window is unused
		for _, call := range sqlparse.Find[*ast.AggregateFuncExpr](&spec) {
			if len(sqlparse.Find[*ast.SubqueryExpr](&spec)) == 0 && len(blk.aggregates) == 0 {
				b.expr(call, sc)
			}
		}
	}
	blk.clause = groupClause
	if stmt.GroupBy != nil {
		for _, by := range stmt.GroupBy.Items {
			blk.groupBy = append(blk.groupBy, b.byItem(by.Expr, sc))
		}
	}
	blk.clause = havingClause
	if stmt.Having != nil {
		blk.having = []rel.Expr{b.truth(stmt.Having.Expr, sc)}
	}
	blk.clause = orderClause
	if stmt.OrderBy != nil {
		for _, by := range stmt.OrderBy.Items {
			blk.orderBy = append(blk.orderBy, sortExpr{b.byItem(by.Expr, sc), by.Desc})
		}
	}
}

func (b *binder) selectList(list *ast.FieldList, sc *scope) {
	defer set(&b.inSelectList, b.inSelectList+1)()
	if list == nil {
		list = &ast.FieldList{Fields: []*ast.SelectField{{WildCard: &ast.WildCardField{}}}}
	}
	blk := sc.block
	for _, written := range list.Fields {
		star := written.WildCard
		if star == nil {
			e := b.expr(written.Expr, sc)
			blk.items = append(blk.items, &item{name: strings.TrimLeft(b.itemName(written), " \t\r\n"), expr: e})
			continue
		}
		fields, before := sc.names.fields, len(blk.items)
		if star.Table.O != "" {
			fields = sc.names.qualified
		}
		for _, f := range fields {
			if !f.invisible && b.inTable(f, star.Schema.O, star.Table.O) {
				blk.items = append(blk.items, &item{name: f.name, expr: f.col})
			}
		}
		if len(blk.items) == before {
			blk.items = append(blk.items,
				&item{expr: b.Fail(sqlerr.New(mysql.ER_BAD_TABLE_ERROR, "Unknown table '%s'", star.Table.O))})
		}
	}
}

func (b *binder) itemName(written *ast.SelectField) string {
	if written.AsName.O != "" {
		return written.AsName.O
	}
	switch e := bare(written.Expr).(type) {
	case *ast.ColumnNameExpr:
		return e.Name.Name.O
	case *sqlparse.Literal:
		if text, ok := e.Value.(string); ok {
			return b.stmt.InUTF8([]byte(text))
		}
	}
	return b.stmt.SourceText(written.Offset, len(strings.TrimSpace(written.Text())))
}

// byItem binds an item of GROUP BY or ORDER BY, where a number is a position in the select list and
// a bare name may be an alias. ORDER BY prefers the alias to a column of that name; GROUP BY does not.
func (b *binder) byItem(node ast.ExprNode, sc *scope) rel.Expr {
	blk := sc.block
	if n, ok := position(node); ok {
		if n < 1 || n > len(blk.items) {
			return b.Fail(sqlerr.New(mysql.ER_BAD_FIELD_ERROR, "Unknown column '%d' in 'order clause'", n))
		}
		return blk.items[n-1].expr
	}
	if node, ok := bare(node).(*ast.ColumnNameExpr); ok {
		at := blk.itemNamed(node.Name)
		if at >= 0 && (blk.clause == orderClause || len(b.matches(node.Name, sc.names.fields)) != 1) {
			return blk.items[at].expr
		}
	}
	return b.expr(node, sc)
}

// position reads a number that stands for an item of a list, as it also does in parentheses.
func position(node ast.ExprNode) (int, bool) {
	switch node := bare(node).(type) {
	case *ast.PositionExpr:
		return node.N, true
	case *sqlparse.Literal:
		n, ok := node.Value.(int64)
		return int(n), ok
	}
	return 0, false
}

func (blk *block) itemNamed(name *ast.ColumnName) int {
	if name.Table.O != "" {
		return -1
	}
	return slices.IndexFunc(blk.items, func(i *item) bool { return strings.EqualFold(i.name, name.Name.O) })
}

// aliased returns the select item of that name, or nil.
func (blk *block) aliased(name *ast.ColumnName) rel.Expr {
	at := blk.itemNamed(name)
	if at < 0 {
		return nil
	}
	blk.items[at].shared = true
	return blk.items[at].expr
}

func (blk *block) selected() []rel.Expr {
	exprs := make([]rel.Expr, len(blk.items))
	for i, item := range blk.items {
		exprs[i] = item.expr
	}
	return exprs
}

// upper returns the places of the expressions that are evaluated after grouping.
func (blk *block) upper() []*rel.Expr {
	var places []*rel.Expr
	for _, item := range blk.items {
		places = append(places, &item.expr)
	}
	for i := range blk.having {
		places = append(places, &blk.having[i])
	}
	for i := range blk.orderBy {
		places = append(places, &blk.orderBy[i].expr)
	}
	for _, w := range blk.windows {
		places = append(places, w.operands()...)
	}
	return places
}

// replace makes the later clauses read columns in place of the expressions that define them.
func (blk *block) replace(defs []rel.Def) {
	var renames []rel.Def
	for _, def := range defs {
		if c, ok := def.Expr.(*rel.Column); ok && c != def.Col {
			renames = append(renames, rel.Def{Col: c, Expr: def.Col})
		}
	}
	inSubqueries := rel.NewSubstitution(renames...)
	// Results are remembered so that an expression which two clauses share stays shared.
	seen := map[rel.Expr]rel.Expr{}
	var rewrite func(rel.Expr) rel.Expr
	rewrite = func(e rel.Expr) rel.Expr {
		if seen[e] != nil {
			return seen[e]
		}
		if at := slices.IndexFunc(defs, func(def rel.Def) bool { return rel.Equal(def.Expr, e) }); at >= 0 {
			seen[e] = defs[at].Col
		} else if _, ok := e.(*rel.Subquery); ok {
			seen[e] = inSubqueries.Expr(rel.MapOperands(e, rewrite))
		} else {
			seen[e] = rel.MapOperands(e, rewrite)
		}
		return seen[e]
	}
	for _, place := range blk.upper() {
		*place = rewrite(*place)
	}
}

// computeShared computes once the select items that other clauses name, where a second evaluation could change the
// result.
func (b *binder) computeShared(plan rel.Node, blk *block) rel.Node {
	var windowed rel.ColSet
	for _, w := range blk.windows {
		windowed = windowed.With(w.call.Col)
	}
	p := b.projector(plan)
	for _, item := range blk.items {
		facts := item.expr.Facts()
		if item.shared && (facts.Volatile() || facts.HasSubquery) && !facts.Cols.Overlaps(windowed) {
			p.column(item.expr)
		}
	}
	blk.replace(p.defs)
	return p.flush()
}

func (b *binder) distinctItems(p *projector, blk *block, order rel.Order) {
	var keys rel.ColSet
	for _, item := range blk.items {
		key := p.column(b.stored(item.expr))
		item.expr, keys = key, keys.With(key)
	}
	p.plan = rel.NewAggregate(p.flush(), b.Columns(keys), b.Carry(order.Cols().Minus(keys)), false)
}

func (b *binder) bounds(limit *ast.Limit) (offset, count uint64) {
	if limit == nil {
		return 0, rel.Unlimited
	}
	if limit.Offset != nil {
		offset = b.unsigned(limit.Offset)
	}
	return offset, b.unsigned(limit.Count)
}
