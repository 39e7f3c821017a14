package bind

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// windowCall is a window function whose operands are not yet columns.
type windowCall struct {
	call            rel.WindowCall
	args, partition []rel.Expr
	order           []sortExpr
	frame           *ast.FrameClause
}

func (w *windowCall) operands() []*rel.Expr {
	var places []*rel.Expr
	for _, list := range [][]rel.Expr{w.args, w.partition} {
		for i := range list {
			places = append(places, &list[i])
		}
	}
	for i := range w.order {
		places = append(places, &w.order[i].expr)
	}
	return places
}

// countArgument gives the place of a window function's constant N.
var countArgument = map[string]int{"NTILE": 0, "LAG": 1, "LEAD": 1, "NTH_VALUE": 1}

func (b *binder) windowFunction(node *ast.WindowFuncExpr, sc *scope) rel.Expr {
	blk := sc.block
	if blk == nil || blk.clause != selectClause && blk.clause != orderClause {
		return b.Fail(sqlerr.Unsupported("a window function outside the select list and ORDER BY"))
	}
	defer set(&b.Repeating, false)()
	written, count := node.Args, ""
	if at, ok := countArgument[strings.ToUpper(node.Name)]; ok && at < len(written) {
		count, written = strconv.FormatUint(b.unsigned(written[at]), 10), slices.Delete(slices.Clone(written), at, at+1)
	}
	request, args := b.aggregateRequest(node.Name, written, sc)
	request.Option = count
	w := &windowCall{call: b.windowCall(request), args: args}

	spec := blk.resolveSpec(node.Spec)
	if spec.PartitionBy != nil {
		for _, by := range spec.PartitionBy.Items {
			w.partition = append(w.partition, b.expr(by.Expr, sc))
		}
	}
	if spec.OrderBy != nil {
		for _, by := range spec.OrderBy.Items {
			w.order = append(w.order, sortExpr{b.expr(by.Expr, sc), by.Desc})
		}
	}
	w.frame = spec.Frame
	blk.windows = append(blk.windows, w)
	return w.call.Col
}

func (b *binder) windowCall(request functions.Request) rel.WindowCall {
	fn, err := functions.ResolveWindow(request)
	if errors.Is(err, functions.ErrNoKernel) {
		err = sqlerr.Unsupported("%s of these arguments across shards", request.Name)
	}
	if err != nil {
		b.Fail(err)
		fn = &functions.Window{Name: request.Name}
	}
	return rel.WindowCall{Col: b.NewColumn(rel.ColumnName(fn.Name), fn.Type), Fn: fn}
}

// resolveSpec fills in what a window takes from the named windows that it refers to.
func (blk *block) resolveSpec(spec ast.WindowSpec) ast.WindowSpec {
	base := spec.Ref.L
	if spec.OnlyAlias {
		base = spec.Name.L
	}
	for range blk.specs { // bounds a circle of references, which MySQL rejects
		at := slices.IndexFunc(blk.specs, func(named ast.WindowSpec) bool { return named.Name.L == base })
		if at < 0 {
			break
		}
		named := blk.specs[at]
		spec.PartitionBy = cmp.Or(spec.PartitionBy, named.PartitionBy)
		spec.OrderBy = cmp.Or(spec.OrderBy, named.OrderBy)
		spec.Frame = cmp.Or(spec.Frame, named.Frame)
		base = named.Ref.L
	}
	return spec
}

// window adds a node for each run of functions that share a partitioning and an order.
func (b *binder) window(plan rel.Node, blk *block) rel.Node {
	p := b.projector(plan)
	var nodes []rel.Window
	for _, w := range blk.windows {
		args, _ := rel.Map(w.args, b.stored)
		partition, _ := rel.Map(w.partition, b.stored)
		node := rel.Window{Order: p.order(w.order)}
		node.Partition, _ = rel.Map(p.columns(partition), func(c *rel.Column) *rel.Column { return b.instant(c, plan) })
		w.call.Args = p.columns(args)
		w.call.Start, w.call.End = b.frame(w, p)
		at := slices.IndexFunc(nodes, func(other rel.Window) bool {
			return slices.Equal(other.Partition, node.Partition) && slices.Equal(other.Order, node.Order)
		})
		if at < 0 {
			at, nodes = len(nodes), append(nodes, node)
		}
		nodes[at].Calls = append(nodes[at].Calls, w.call)
	}
	plan = p.flush()
	for _, node := range nodes {
		node.Input = plan
		plan = rel.NewWindow(node)
	}
	return plan
}

func (b *binder) frame(w *windowCall, p *projector) (start, end rel.Bound) {
	if w.frame == nil {
		return rel.Bound{Kind: rel.Unbounded}, rel.Bound{Kind: rel.ByPeers}
	}
	return b.frameBound(w, w.frame.Extent.Start, p), b.frameBound(w, w.frame.Extent.End, p)
}

func (b *binder) frameBound(w *windowCall, bound ast.FrameBound, p *projector) rel.Bound {
	switch {
	case bound.UnBounded:
		return rel.Bound{Kind: rel.Unbounded}
	case w.frame.Type == ast.Rows && bound.Type == ast.CurrentRow:
		return rel.Bound{Kind: rel.ByRows}
	case w.frame.Type == ast.Rows:
		rows := int64(min(b.unsigned(bound.Expr), math.MaxInt32))
		if bound.Type == ast.Preceding {
			rows = -rows
		}
		return rel.Bound{Kind: rel.ByRows, Rows: rows}
	case bound.Type == ast.CurrentRow || len(w.order) != 1:
		return rel.Bound{Kind: rel.ByPeers}
	}
	if _, constant := w.order[0].expr.(*rel.Const); constant {
		return rel.Bound{Kind: rel.ByPeers}
	}
	key, offset := b.stored(w.order[0].expr), b.expr(bound.Expr, &scope{})
	if key.Type().Kind.IsInteger() {
		key = b.toDecimal(key, 20, 0) // so that the offset cannot overflow
	}
	add := (bound.Type == ast.Following) != w.order[0].desc
	request := functions.Request{Name: map[bool]string{true: "+", false: "-"}[add]}
	if bound.Unit != ast.TimeUnitInvalid {
		request = functions.Request{
			Name: map[bool]string{true: "DATE_ADD", false: "DATE_SUB"}[add], Option: bound.Unit.String(),
		}
	}
	limit := b.Resolve(request, key, offset)
	common, err := functions.UnionType([]types.Type{key.Type(), limit.Type()}, b.Settings)
	if err != nil {
		b.Fail(err)
	}
	return rel.Bound{Kind: rel.ByValue, Key: p.column(b.coerce(key, common)), Limit: p.column(b.coerce(limit, common))}
}
