package rbo

import "github.com/shoal-sql/shoal/internal/rel"

// filterIntoUnion pushes conditions into each branch of a union. A condition moves only if its columns have the union's
// types in every branch, because MySQL would compare a narrower type by other rules.
var filterIntoUnion = on("FilterIntoUnion", func(_ *Planner, f *rel.Filter) rel.Node {
	u, ok := f.Input.(*rel.Union)
	if !ok || u.Props().Volatile() {
		return nil
	}
	var mixed rel.ColSet
	for _, branch := range u.Branches {
		for i, col := range branch.Cols {
			own, common := col.Type(), u.Cols[i].Type()
			own.Length = common.Length
			if own != common {
				mixed = mixed.With(u.Cols[i])
			}
		}
	}
	move, stay := movable(f.Conds, func(cond rel.Expr) bool {
		return !cond.Facts().HasSubquery && !cond.Facts().Cols.Overlaps(mixed)
	})
	if len(move) == 0 {
		return nil
	}
	inputs := make([]rel.Node, len(u.Branches))
	for i, branch := range u.Branches {
		conds, _ := rel.Map(move, renaming(u.Cols, branch.Cols).Expr)
		inputs[i] = rel.NewFilter(branch.Plan, conds...)
	}
	return rel.NewFilter(rel.WithInputs(u, inputs...), stay...)
})

func renaming(from, to []*rel.Column) rel.Substitution {
	defs := make([]rel.Def, len(from))
	for i := range defs {
		defs[i] = rel.Def{Col: from[i], Expr: to[i]}
	}
	return rel.NewSubstitution(defs...)
}
