package bind

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
)

// aggregateCall is an aggregate whose arguments are not yet columns.
type aggregateCall struct {
	agg   rel.Agg
	args  []rel.Expr
	order []sortExpr
}

// groupingCall is a GROUPING(...), which can be worked out only once GROUP BY is bound.
type groupingCall struct {
	col  *rel.Column
	args []rel.Expr
}

func (b *binder) aggregate(node *ast.AggregateFuncExpr, sc *scope) rel.Expr {
	// An aggregate is computed once however often its result is read, by BENCHMARK too.
	defer set(&b.Repeating, false)()
	defer enterAggregate(sc)()
	call := &aggregateCall{agg: rel.Agg{Distinct: node.Distinct}}
	var request functions.Request
	request, call.args = b.aggregateRequest(node.F, node.Args, sc)
	read := slices.Clone(call.args)
	if node.Order != nil {
		for _, by := range node.Order.Items {
			key := sortExpr{desc: by.Desc}
			if n, ok := position(by.Expr); ok && n >= 1 && n <= len(call.args) {
				key.expr = call.args[n-1]
			} else {
				key.expr = b.expr(by.Expr, sc)
			}
			call.order, read = append(call.order, key), append(read, key.expr)
		}
	}
	if node.Order == nil && node.Distinct && request.Name == "GROUP_CONCAT" {
		for _, arg := range call.args { // MySQL finds duplicates by sorting, and it shows
			call.order = append(call.order, sortExpr{expr: arg})
		}
	}
	fn, err := functions.ResolveAggregate(request)
	if errors.Is(err, functions.ErrNoKernel) {
		err = sqlerr.Unsupported("%s of these arguments across shards", request.Name)
	}
	if err != nil {
		return b.Fail(err)
	}
	blk := aggregatingBlock(rel.FactsOf(read...).Cols, sc)
	if blk == nil {
		return b.Fail(sqlerr.New(mysql.ER_INVALID_GROUP_FUNC_USE, "Invalid use of group function"))
	}
	for _, other := range blk.aggregates {
		if other.agg.Fn.Name == fn.Name && other.agg.Fn.Option == fn.Option && other.agg.Distinct == node.Distinct &&
			len(other.order)+len(call.order) == 0 && slices.EqualFunc(other.args, call.args, rel.Equal) {
			return other.agg.Col
		}
	}
	call.agg.Fn, call.agg.Col = fn, b.NewColumn(rel.ColumnName(fn.Name), fn.Type)
	blk.aggregates = append(blk.aggregates, call)
	return call.agg.Col
}

// enterAggregate makes the FROM clauses of all enclosing blocks visible to an aggregate's arguments, since the
// aggregate may belong to any of them. It returns the function that undoes this.
func enterAggregate(sc *scope) (leave func()) {
	add := func(n int) {
		for s := sc; s != nil; s = s.parent {
			if s.block != nil {
				s.block.inAggregate += n
			}
		}
	}
	add(1)
	return func() { add(-1) }
}

func (b *binder) aggregateRequest(name string, written []ast.ExprNode, sc *scope) (functions.Request, []rel.Expr) {
	name, separator := strings.ToUpper(name), ""
	if name == "GROUP_CONCAT" {
		last := len(written) - 1
		separator = b.stmt.InUTF8([]byte(text(written[last])))
		written = written[:last]
	}
	args := b.pinAll(b.exprs(written, sc))
	if name == "COUNT" && len(written) == 1 {
		if star, ok := written[0].(*sqlparse.Literal); ok && star.Implicit() {
			args = nil
		}
	}
	if last := len(args) - 1; strings.HasPrefix(name, "JSON_") && last >= 0 {
		if _, err := functions.ResolveAggregate(b.Request(name, "", args)); errors.Is(err, functions.ErrNoKernel) {
			// A node makes the value JSON.
			args[last] = b.Call("JSON_EXTRACT", b.Call("JSON_ARRAY", args[last]),
				b.tokenless(&sqlparse.Literal{Value: "$[0]"}))
		}
	}
	return b.Request(name, separator, args), args
}

// aggregatingBlock returns the innermost block whose columns an aggregate reads, if that block can
// aggregate where it now is; otherwise the block in which the aggregate is written.
func aggregatingBlock(reads rel.ColSet, sc *scope) *block {
	for s := sc; s != nil; s = s.parent {
		if s.block != nil && s.block.from.Overlaps(reads) {
			if s.block.clause != whereClause {
				return s.block
			}
			break
		}
	}
	if sc.block == nil || sc.block.clause == whereClause {
		return nil
	}
	return sc.block
}

// group adds the grouping to a plan, and returns the order that it implies.
func (b *binder) group(plan rel.Node, blk *block) (rel.Node, rel.Order) {
	p := b.projector(plan)
	keys := make([]rel.Def, len(blk.groupBy))
	for i, e := range blk.groupBy {
		keys[i] = rel.Def{Col: p.column(b.stored(e)), Expr: e}
	}
	var aggs []rel.Agg
	for _, call := range blk.aggregates {
		args := call.args
		if len(keys) > 0 || call.agg.Distinct {
			args, _ = rel.Map(args, b.stored)
		}
		call.agg.Args, call.agg.Order = p.columns(args), p.order(call.order)
		aggs = append(aggs, call.agg)
	}
	plan = p.flush()

	var grouped rel.ColSet
	var order rel.Order
	var groupings []rel.Def
	if blk.rollup {
		var level *rel.Column
		plan, level = b.rollUp(plan, keys)
		groupings, order = b.groupings(blk, level, keys)
		grouped = rel.SetOf(level)
	} else if len(blk.groupings) > 0 {
		b.Fail(sqlerr.New(mysql.ER_INVALID_GROUP_FUNC_USE, "Invalid use of group function"))
	}
	for _, key := range keys {
		grouped = grouped.With(key.Col)
	}
	blk.replace(keys)
	var read rel.ColSet
	for _, place := range blk.upper() {
		read = read.Union((*place).Facts().Cols)
	}
	aggs = append(aggs, b.Carry(b.withInstants(read.Intersect(blk.from).Minus(grouped), plan))...)
	return rel.NewProject(rel.NewAggregate(plan, b.Columns(grouped), aggs, false), groupings...), order
}

// rollUp repeats each row at every level, the level being the number of keys that are kept, and
// points the keys at columns that are NULL where they are not.
func (b *binder) rollUp(plan rel.Node, keys []rel.Def) (rel.Node, *rel.Column) {
	level := b.NewColumn("level", types.IntType)
	levels := [][]rel.Expr{{integer(0)}}
	var defs []rel.Def
	for i, key := range keys {
		levels = append(levels, []rel.Expr{integer(i + 1)})
		kept := rel.NewCall(functions.KeepIf(key.Col.Type()), []rel.Expr{b.Call(">", level, integer(i)),
			key.Col}, false)
		defs = append(defs, b.Define(key.Col.Name, kept))
		keys[i].Col = defs[i].Col
	}
	return rel.NewProject(rel.NewJoin(rel.Inner, plan, rel.NewValues([]*rel.Column{level}, levels)), defs...), level
}

// groupings defines each GROUPING(...), and the order in which a total follows its parts.
func (b *binder) groupings(blk *block, level *rel.Column, keys []rel.Def) (defs []rel.Def, order rel.Order) {
	for i, key := range keys {
		rolled := b.Define("rolled", b.Call("<=", level, integer(i)))
		defs, order = append(defs, rolled), append(order, rel.SortKey{Col: rolled.Col}, rel.SortKey{Col: key.Col})
	}
	for _, call := range blk.groupings {
		bits := integer(0)
		for _, arg := range call.args {
			at := slices.IndexFunc(keys, func(key rel.Def) bool { return rel.Equal(key.Expr, arg) })
			if at < 0 {
				b.Fail(sqlerr.Unsupported("GROUPING of an expression that is not in GROUP BY"))
				continue
			}
			bits = b.Call("+", b.Call("*", bits, integer(2)), defs[at].Expr)
		}
		defs = append(defs, rel.Def{Col: call.col, Expr: bits})
	}
	return defs, order
}

func (b *binder) grouping(node *ast.FuncCallExpr, sc *scope) rel.Expr {
	call := groupingCall{col: b.NewColumn("grouping", types.IntType), args: b.exprs(node.Args, sc)}
	blk := aggregatingBlock(rel.FactsOf(call.args...).Cols, sc)
	if blk == nil {
		return b.Fail(sqlerr.New(mysql.ER_INVALID_GROUP_FUNC_USE, "Invalid use of group function"))
	}
	blk.groupings = append(blk.groupings, call)
	return call.col
}
