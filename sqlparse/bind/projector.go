package bind

import (
	"fmt"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// projector turns expressions into columns of a plan, computing each only once.
type projector struct {
	b    *binder
	plan rel.Node
	defs []rel.Def
	// done counts the definitions that plan already has.
	done int
	// copied says that MySQL would sort a copy of the rows, whose TIMESTAMPs are local times.
	copied bool
}

func (b *binder) projector(plan rel.Node) *projector { return &projector{b: b, plan: plan} }

func (p *projector) column(e rel.Expr) *rel.Column {
	if c, ok := e.(*rel.Column); ok && p.plan.Props().Cols.Has(c) {
		return c
	}
	for i, def := range p.defs {
		if (i >= p.done || p.plan.Props().Cols.Has(def.Col)) && rel.Equal(def.Expr, e) {
			return def.Col
		}
	}
	name := "expr"
	if c, ok := e.(*rel.Column); ok {
		name = c.Name
	}
	p.defs = append(p.defs, p.b.Define(name, e))
	return p.defs[len(p.defs)-1].Col
}

func (p *projector) columns(exprs []rel.Expr) []*rel.Column {
	columns := make([]*rel.Column, len(exprs))
	for i, e := range exprs {
		columns[i] = p.column(e)
	}
	return columns
}

func (p *projector) order(keys []sortExpr) rel.Order {
	var order rel.Order
	for _, key := range keys {
		if _, constant := key.expr.(*rel.Const); constant {
			continue
		}
		c := p.column(p.b.stored(key.expr))
		if !p.copied {
			c = p.b.instant(c, p.plan)
		}
		if !order.Cols().Has(c) {
			order = append(order, rel.SortKey{Col: c, Desc: key.desc})
		}
	}
	return order
}

// flush returns the plan with all columns asked for so far.
func (p *projector) flush() rel.Node {
	p.plan = rel.NewProject(p.plan, p.defs[p.done:len(p.defs):len(p.defs)]...)
	p.done = len(p.defs)
	return p.plan
}

// stored drops a quotient's hidden digits, as MySQL does when it sorts, groups or stores the value.
func (b *binder) stored(e rel.Expr) rel.Expr {
	const headroom, maxPrecision = 10, 65
	t := e.Type()
	if t.Kind != types.Numeric || !t.Has(types.Unrounded) {
		return e
	}
	return b.toDecimal(e, min(int(t.Length)+headroom, maxPrecision), int(t.Scale))
}

func (b *binder) toDecimal(e rel.Expr, precision, scale int) rel.Expr {
	spelled := fmt.Sprintf("DECIMAL(%d,%d)", precision, scale)
	return b.Resolve(functions.Request{Name: "CAST", Option: spelled, Target: types.DecimalType(precision, scale)}, e)
}

// coerce applies MySQL's implicit conversion to a type.
func (b *binder) coerce(e rel.Expr, to types.Type) rel.Expr {
	if e.Type() == to {
		return e
	}
	if e.Type().Kind == types.Time && to.Kind == types.DateTime { // a node knows what day it is
		e = b.castTo(e, castTarget{words: []string{"DATETIME"}, numbers: []int{int(to.Scale)}})
	}
	conversion, err := functions.Convert(e.Type(), to, b.Settings)
	if err != nil {
		return b.Fail(sqlerr.Unsupported("converting %s to %s across shards", e.Type(), to))
	}
	if conversion == nil && e.Type().Kind == to.Kind && e.Type().Collation == to.Collation &&
		to.Members == e.Type().Members {
		return e
	}
	return &rel.Coerce{Arg: e, To: to}
}
