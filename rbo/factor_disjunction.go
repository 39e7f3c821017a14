package rbo

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
)

// factorDisjunction factors out the conditions that all branches of an OR share. These often include a join key.
//
//	(a AND b) OR (a AND c)  =>  a AND (b OR c)
var factorDisjunction = on("FactorDisjunction", func(p *Planner, n rel.Node) rel.Node {
	switch n.(type) {
	case *rel.Filter, *rel.Join:
		return rel.MapNode(n, unchanged, p.factor)
	}
	return nil
})

func (p *Planner) factor(cond rel.Expr) rel.Expr {
	or := rel.AsCall(cond, "OR")
	if or == nil || or.Facts().Volatile() {
		return cond
	}
	shared := rel.Conjuncts(or.Args[0])
	for _, alternative := range or.Args[1:] {
		conds := rel.Conjuncts(alternative)
		shared, _ = rel.Split(shared, func(c rel.Expr) bool { return rel.Contains(conds, c) })
		if len(shared) == 0 {
			return cond
		}
	}
	rests := make([]rel.Expr, len(or.Args))
	for i, alternative := range or.Args {
		_, rest := rel.Split(rel.Conjuncts(alternative), func(c rel.Expr) bool { return rel.Contains(shared, c) })
		if len(rest) == 0 {
			return p.And(shared...)
		}
		rests[i] = p.And(rest...)
	}
	return p.And(append(slices.Clip(shared), p.Or(rests...))...)
}
