package rel

// InputNeeds returns the columns that n needs from its input i, given the columns that are needed from n.
func InputNeeds(n Node, i int, needs ColSet) ColSet {
	switch n := n.(type) {
	case *Aggregate:
		return n.Reads()
	case *Union:
		return SetOf(n.Branches[i].Cols...)
	case *Recursion:
		return SetOf([]Branch{n.Seed, n.Step}[i].Cols...)
	case *Limit:
		needs = needs.Union(n.Reads())
	case *Window:
		needs = needs.Union(n.Reads())
	case *Apply:
		needs = needs.Union(n.Right.Props().Outer)
	}
	return needs.Union(FactsOf(n.Exprs()...).Cols).Intersect(n.Inputs()[i].Props().Cols)
}
