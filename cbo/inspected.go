package cbo

import (
	"slices"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
)

// A node sends a JSON document as text, in which a date or a binary string looks like any other string. That is
// harmless if the document is only printed, or embedded in another document that is only printed. A document that Shoal
// compares or sorts is called inspected, and its node must check it first. Plans are extracted from the root down, so
// all uses of a column are known before its fragment is printed.

func (o *Optimizer) inspect(columns ...*rel.Column) {
	for _, c := range columns {
		if c.Type().Kind == types.JSON {
			o.inspected = o.inspected.With(c)
		}
	}
}

// inspectLike marks each source column as inspected if its result column is.
func (o *Optimizer) inspectLike(results, sources []*rel.Column) {
	for i, result := range results {
		if o.inspected.Has(result) {
			o.inspect(sources[i])
		}
	}
}

func (o *Optimizer) noteInspected(op physical.Operator) {
	switch op := op.(type) {
	case *physical.Project:
		for _, def := range op.Defs {
			o.noteUse(def.Expr, o.inspected.Has(def.Col))
		}
		return
	case *physical.HashAggregate:
		o.inspect(op.Keys...)
		for _, agg := range op.Aggs {
			o.inspect(agg.Order.Columns()...)
			o.noteArguments(agg.Fn.Name, rel.Exprs(agg.Args), agg.Distinct || o.inspected.Has(agg.Col))
		}
	case *physical.Window:
		o.inspect(slices.Concat(op.Partition, op.Order.Columns())...)
		for _, call := range op.Calls {
			o.noteArguments(call.Fn.Name, rel.Exprs(call.Args), o.inspected.Has(call.Col))
		}
	case *physical.Sort:
		o.inspect(op.Order.Columns()...)
	case *physical.TopN:
		o.inspect(op.Order.Columns()...)
	case *physical.Union:
		for _, branch := range op.Branches {
			o.inspectLike(op.Cols, branch.Cols)
		}
	case *physical.Recursion:
		o.inspect(slices.Concat(op.Seed.Cols, op.Step.Cols)...)
	case *physical.Spool:
		o.inspect(op.Source.Cols...)
	}
	for _, e := range physical.Exprs(op) {
		o.noteUse(e, true)
	}
}

// noteUse marks the inspected columns in an expression that Shoal evaluates. inspected says whether the expression's
// own value is inspected.
func (o *Optimizer) noteUse(e rel.Expr, inspected bool) {
	inspected = inspected && e.Type().Kind == types.JSON
	switch e := e.(type) {
	case *rel.Column:
		if inspected {
			o.inspect(e)
		}
	case *rel.Coerce:
		o.noteUse(e.Arg, inspected)
	case *rel.Call:
		o.noteArguments(e.Fn.Name, e.Args, inspected)
	case *rel.Subquery:
		o.inspect(o.Rules.Columns(e.Facts().Cols)...)
		if inspected || e.Kind == rel.Any {
			o.inspect(e.Cols...)
		}
	}
}

func (o *Optimizer) noteArguments(function string, args []rel.Expr, inspected bool) {
	for _, arg := range args {
		if inspected && !functions.KeepsKindInJSON(arg.Type()) && functions.MakesDocuments(function) {
			o.Rules.Fail(types.ErrOpaqueJSON)
		}
		o.noteUse(arg, inspected || !functions.CarriesDocuments(function))
	}
}
