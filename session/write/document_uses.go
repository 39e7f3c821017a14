package write

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
)

// documentUse is what the query of a write does with a JSON value.
type documentUse uint8

const (
	stored   documentUse = 1 << iota // it, or part of it, ends up in a document that is stored
	opened                           // a function takes it apart, but leaves its scalars as they are
	consumed                         // something depends on its scalars, so no token can stand in for one
)

// documentFlow follows the JSON values of a physical plan back from their uses to where they arise.
type documentFlow struct {
	nodes []*physical.Node
	// outermost is how many of the nodes are not part of a subplan.
	outermost int
	sources   map[*rel.Column][]documentSource
	uses      map[rel.Expr]documentUse
}

// documentSource is an expression that a column takes its value from, and how the column uses that value.
type documentSource struct {
	rel.Expr
	use documentUse
}

// followDocuments finds the use of each JSON value. asText lists the result columns of which only the text is wanted.
func followDocuments(plan *physical.Plan, asText []int) *documentFlow {
	f := &documentFlow{sources: map[*rel.Column][]documentSource{}, uses: map[rel.Expr]documentUse{}}
	f.collect(plan.Root)
	f.outermost = len(f.nodes)
	for _, subplan := range plan.Subplans {
		f.collect(subplan.PerRow, subplan.Batched)
	}
	var others []rel.Expr
	for i, n := 0, len(f.nodes); i < n; i, n = i+1, len(f.nodes) { // link may append to f.nodes
		others = append(others, f.link(f.nodes[i])...)
	}
	for _, e := range others {
		f.follow(e, consumed)
	}
	for i, c := range plan.Cols {
		if slices.Contains(asText, i) {
			f.follow(c, consumed)
		} else {
			f.follow(c, stored)
		}
	}
	return f
}

func (f *documentFlow) collect(nodes ...*physical.Node) {
	for _, n := range nodes {
		if n != nil && !slices.Contains(f.nodes, n) {
			f.nodes = append(f.nodes, n)
			f.collect(n.Inputs...)
		}
	}
}

func (f *documentFlow) derive(c *rel.Column, use documentUse, from ...rel.Expr) {
	for _, e := range from {
		f.sources[c] = append(f.sources[c], documentSource{e, use})
	}
}

func (f *documentFlow) deriveEach(columns []*rel.Column, from []rel.Expr) {
	for i, c := range columns {
		f.derive(c, 0, from[i])
	}
}

// link notes the sources of an operator's columns, and returns what else it evaluates.
func (f *documentFlow) link(n *physical.Node) (others []rel.Expr) {
	switch op := n.Op.(type) {
	case *physical.Project:
		for _, def := range op.Defs {
			f.derive(def.Col, 0, def.Expr)
		}
		return nil
	case *physical.Values:
		for _, row := range op.Rows {
			f.deriveEach(op.Cols, row)
		}
		return nil
	case *physical.NodeScan, *physical.Unnest:
		for _, c := range n.Cols {
			f.derive(c, consumed, physical.Exprs(op)...)
		}
		if scan, ok := op.(*physical.NodeScan); ok {
			others = rel.Exprs(scan.Merge.Columns())
		}
	case *physical.Union:
		for _, branch := range op.Branches {
			f.deriveEach(op.Cols, rel.Exprs(branch.Cols))
		}
	case *physical.Recursion:
		f.deriveEach(op.Cols, rel.Exprs(op.Seed.Cols))
		f.deriveEach(op.Cols, rel.Exprs(op.Step.Cols))
		others = rel.Exprs(op.Cols)
	case *physical.Spool:
		f.collect(op.Rows.PerRow)
		f.deriveEach(op.Cols, rel.Exprs(op.Source.Cols))
	case *physical.Apply:
		f.collect(op.Right.PerRow, op.Right.Batched)
	case *physical.HashAggregate:
		others = rel.Exprs(op.Keys)
		for _, agg := range op.Aggs {
			others = append(others, rel.Exprs(agg.Order.Columns())...)
			for i, arg := range agg.Args {
				f.derive(agg.Col, useOfArgument(agg.Fn.Name, i, len(agg.Args)), arg)
			}
		}
	case *physical.Window:
		others = rel.Exprs(slices.Concat(op.Partition, op.Order.Columns()))
		for _, call := range op.Calls {
			for i, arg := range call.Args {
				f.derive(call.Col, useOfArgument(call.Fn.Name, i, len(call.Args)), arg)
			}
		}
	case *physical.Sort:
		others = rel.Exprs(op.Order.Columns())
	case *physical.TopN:
		others = rel.Exprs(op.Order.Columns())
	}
	return append(others, physical.Exprs(n.Op)...)
}

func (f *documentFlow) follow(e rel.Expr, use documentUse) {
	if e.Type().Kind != types.JSON {
		use = consumed
	}
	if f.uses[e]&use == use {
		return
	}
	f.uses[e] |= use
	switch e := e.(type) {
	case *rel.Column:
		for _, source := range f.sources[e] {
			f.follow(source.Expr, use|source.use)
		}
	case *rel.Coerce:
		f.follow(e.Arg, use)
	case *rel.Call:
		for i, arg := range e.Args {
			f.follow(arg, use|useOfArgument(e.Fn.Name, i, len(e.Args)))
		}
	case *rel.Subquery:
		for _, part := range slices.Concat(rel.Exprs(e.Cols), e.Left) {
			f.follow(part, use)
		}
	}
}

// useOfArgument returns what a function does with an argument, besides passing it on.
func useOfArgument(function string, i, count int) documentUse {
	if becomesMember(function, i) {
		return 0
	}
	switch function {
	case "IFNULL", "COALESCE", rel.AnyValue, "LAG", "LEAD", "FIRST_VALUE", "LAST_VALUE", "NTH_VALUE":
		return 0
	case "IF", "CASE":
		if i%2 == 1 || i == count-1 {
			return 0
		}
	case "JSON_EXTRACT", "JSON_REMOVE", "JSON_KEYS", "JSON_MERGE", "JSON_MERGE_PATCH", "JSON_MERGE_PRESERVE",
		"JSON_SET", "JSON_INSERT", "JSON_REPLACE", "JSON_ARRAY_APPEND", "JSON_ARRAY_INSERT":
		return opened
	}
	return consumed
}

// becomesMember reports whether a function that gives a document puts an argument into it as it is.
func becomesMember(function string, i int) bool {
	switch function {
	case "CAST", "JSON_ARRAY", "JSON_ARRAYAGG":
		return true
	case "JSON_OBJECT", "JSON_OBJECTAGG":
		return i%2 == 1
	case "JSON_SET", "JSON_INSERT", "JSON_REPLACE", "JSON_ARRAY_APPEND", "JSON_ARRAY_INSERT":
		return i > 0 && i%2 == 0
	}
	return false
}
