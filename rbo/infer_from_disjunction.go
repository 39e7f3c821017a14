package rbo

import "github.com/shoal-sql/shoal/internal/rel"

// inferFromDisjunction derives a filter for each table from an OR that spans several tables.
//
//	(a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4)  =>  also (a.x = 1 OR a.x = 3), (b.y = 2 OR b.y = 4)
var inferFromDisjunction = on("InferFromDisjunction", func(p *Planner, j *rel.Join) rel.Node {
	inputs := j.Inputs()
	for _, cond := range j.On {
		or := rel.AsCall(cond, "OR")
		if or == nil || or.Facts().Volatile() || or.Facts().HasSubquery {
			continue
		}
		for side := range inputs {
			for _, leaf := range leaves(inputs[side]) {
				if share := p.shareOf(or, leaf.Props().Cols); share != nil && (side == 1 || !j.Kind.KeepsUnmatched()) {
					inputs[side] = attach(inputs[side], share)
				}
			}
		}
	}
	if inputs[0] == j.Left && inputs[1] == j.Right {
		return nil
	}
	return rel.WithInputs(j, inputs...)
})

func leaves(n rel.Node) []rel.Node {
	if j, ok := n.(*rel.Join); ok && j.Kind == rel.Inner {
		return append(leaves(j.Left), leaves(j.Right)...)
	}
	return []rel.Node{n}
}

// shareOf returns the OR of each branch's conditions on the given columns, or nil if a branch has no such condition.
func (p *Planner) shareOf(or *rel.Call, cols rel.ColSet) rel.Expr {
	shares := make([]rel.Expr, len(or.Args))
	for i, alternative := range or.Args {
		own, _ := rel.Split(rel.Conjuncts(alternative), func(cond rel.Expr) bool {
			return !cond.Facts().Cols.Empty() && cond.Facts().Cols.SubsetOf(cols)
		})
		if len(own) == 0 {
			return nil
		}
		shares[i] = p.And(own...)
	}
	return p.Or(shares...)
}
