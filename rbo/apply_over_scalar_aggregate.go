package rbo

import (
	"context"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// applyOverScalarAggregate computes a correlated aggregate for all groups at once.
//
//	Apply(c, Aggregate COUNT(*) <- Filter o.customer = c.id <- o)
//	=>  IFNULL(count, 0) <- LeftJoin(c, Aggregate COUNT(*) by o.customer <- o)
//
// A left row without a group must see each aggregate's value for no rows, which for COUNT is not NULL.
var applyOverScalarAggregate = on("ApplyOverScalarAggregate", func(p *Planner, a *rel.Apply) rel.Node {
	scalar, ok := a.Right.(*rel.Aggregate)
	if !ok || len(scalar.Keys) > 0 || a.Kind != rel.Inner && a.Kind != rel.Semi || scalar.Props().Volatile() {
		return nil
	}
	grouped, conds, ok := p.liftAboveAggregate(scalar, a.Left.Props().Cols)
	if !ok || len(grouped.Keys) == 0 {
		return nil
	}
	var defs []rel.Def
	aggs := make([]rel.Agg, len(grouped.Aggs))
	for i, agg := range grouped.Aggs {
		aggs[i] = agg
		if empty := ofNoRows(agg.Fn); !empty.Null {
			aggs[i].Col = p.NewColumn(agg.Col.Name, agg.Col.Type())
			defs = append(defs, rel.Def{Col: agg.Col, Expr: p.Call("IFNULL", aggs[i].Col, &rel.Const{Value: empty})})
		}
	}
	joined := rel.NewJoin(rel.Left, a.Left, rel.NewAggregate(grouped.Input, grouped.Keys, aggs, false), conds...)
	return rel.NewFilter(rel.NewProject(joined, defs...), a.On...)
})

func ofNoRows(fn *functions.Aggregate) types.Value {
	state, result := fn.New(), types.NewVector(fn.Type, 1)
	state.Grow(1)
	if state.Result(&functions.Context{Context: context.Background()}, result, 0) != nil {
		return types.NullValue(fn.Type)
	}
	return result.Value(0)
}
