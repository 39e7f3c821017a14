package rbo

import "github.com/shoal-sql/shoal/internal/rel"

// simplifyOuterJoin makes a left join inner if a condition above it rejects the rows it pads.
//
//	a LEFT JOIN b ON ... WHERE b.x > 0  =>  a JOIN b ON ... WHERE b.x > 0
var simplifyOuterJoin = on("SimplifyOuterJoin", func(_ *Planner, n rel.Node) rel.Node {
	switch n := n.(type) {
	case *rel.Filter:
		return rel.MapNode(n, rejecting(rel.NullRejected(n.Conds)), unchanged)
	case *rel.Join:
		rejected := rel.NullRejected(n.On)
		if n.Kind.KeepsUnmatched() {
			rejected = rejected.Intersect(n.Right.Props().Cols)
		}
		return rel.MapNode(n, rejecting(rejected), unchanged)
	}
	return nil
})

// rejecting returns a rewrite for a tree of joins whose rows are later dropped if any of the columns is NULL.
func rejecting(rejected rel.ColSet) func(rel.Node) rel.Node {
	return func(n rel.Node) rel.Node {
		j, ok := n.(*rel.Join)
		if !ok || !j.Props().Cols.Overlaps(rejected) {
			return n
		}
		if j.Kind == rel.Left && j.Right.Props().Cols.Overlaps(rejected) {
			j = rel.NewJoin(rel.Inner, j.Left, j.Right, j.On...)
		}
		return rel.MapNode(j, rejecting(rejected), unchanged)
	}
}

func unchanged[T any](item T) T { return item }
