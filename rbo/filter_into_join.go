package rbo

import (
	"slices"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
)

// filterIntoJoin moves conditions into an inner join, or below the left side of any other.
//
// A condition whose subquery will become a join moves only if it can be pushed down to a single table. If it stopped
// between two joins, they could no longer be reordered.
var filterIntoJoin = on("FilterIntoJoin", func(_ *Planner, f *rel.Filter) rel.Node {
	j := asJoin(f.Input)
	if j == nil || j.Props().Volatility == functions.Effectful {
		return nil
	}
	_, isJoin := f.Input.(*rel.Join)
	if isJoin && j.Kind == rel.Inner {
		move, stay := movable(f.Conds, func(cond rel.Expr) bool { return !needsJoin(cond, j) || reachesLeaf(cond, j) })
		if len(move) == 0 {
			return nil
		}
		return rel.NewFilter(rel.NewJoin(rel.Inner, j.Left, j.Right, slices.Concat(j.On, move)...), stay...)
	}
	move, stay := movable(f.Conds, func(cond rel.Expr) bool { return !reads(cond, j.Right) })
	if len(move) == 0 {
		return nil
	}
	return rel.NewFilter(rel.WithInputs(f.Input, rel.NewFilter(j.Left, move...), j.Right), stay...)
})

// asJoin returns a Join or an Apply as a Join, and anything else as nil.
func asJoin(n rel.Node) *rel.Join {
	switch n := n.(type) {
	case *rel.Join:
		return n
	case *rel.Apply:
		return (*rel.Join)(n)
	}
	return nil
}

func reads(e rel.Expr, n rel.Node) bool { return e.Facts().Cols.Overlaps(n.Props().Cols) }

// needsJoin reports whether a condition has a subquery that depends on the node's rows.
func needsJoin(cond rel.Expr, n rel.Node) bool {
	return slices.ContainsFunc(rel.Subqueries(cond), func(s *rel.Subquery) bool { return reads(s, n) })
}

func reachesLeaf(cond rel.Expr, n rel.Node) bool {
	j, ok := n.(*rel.Join)
	if !ok || j.Kind != rel.Inner {
		return true
	}
	return !reads(cond, j.Right) && reachesLeaf(cond, j.Left) || !reads(cond, j.Left) && reachesLeaf(cond, j.Right)
}
