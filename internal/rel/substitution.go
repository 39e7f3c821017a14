package rel

// Substitution replaces columns by expressions of the same type.
type Substitution struct {
	cols ColSet
	by   map[*Column]Expr
}

// NewSubstitution returns the substitution of each defined column by its expression.
func NewSubstitution(defs ...Def) Substitution {
	s := Substitution{by: make(map[*Column]Expr, len(defs))}
	for _, def := range defs {
		s.cols = s.cols.With(def.Col)
		s.by[def.Col] = def.Expr
	}
	return s
}

// Expr applies the substitution, inside subqueries too.
func (s Substitution) Expr(e Expr) Expr {
	if !e.Facts().Cols.Overlaps(s.cols) {
		return e
	}
	switch e := e.(type) {
	case *Column:
		return s.by[e]
	case *Subquery:
		rebuilt := *e
		rebuilt.Plan = s.Node(e.Plan)
		rebuilt.Left, _ = Map(e.Left, s.Expr)
		return NewSubquery(rebuilt)
	}
	return MapOperands(e, s.Expr)
}

// Node applies the substitution to a plan's outer columns.
func (s Substitution) Node(n Node) Node {
	if !n.Props().Outer.Overlaps(s.cols) {
		return n
	}
	return MapNode(n, s.Node, s.Expr)
}
