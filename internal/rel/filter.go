package rel

// Filter keeps the rows for which every condition is true.
type Filter struct {
	derived
	Input Node
	Conds []Expr
}

// NewFilter returns the filtered input, which is the input itself if there are no conditions.
func NewFilter(input Node, conds ...Expr) Node {
	conds = Conjuncts(conds...)
	if len(conds) == 0 {
		return input
	}
	f := &Filter{Input: input, Conds: conds}
	f.inherit(f.Inputs(), conds)
	in := input.Props()
	f.props.Cols = in.Cols
	f.props.NotNull = in.NotNull.Union(NullRejected(conds).Intersect(in.Cols))
	fixed := determined(conds, in.Cols)
	for _, key := range in.Keys {
		f.props.Keys = append(f.props.Keys, key.Minus(fixed))
	}
	return f
}

// Inputs implements Node.
func (f *Filter) Inputs() []Node { return []Node{f.Input} }

// Exprs implements Node.
func (f *Filter) Exprs() []Expr { return f.Conds }

// With implements Node.
func (*Filter) With(inputs []Node, exprs []Expr) Node { return NewFilter(inputs[0], exprs...) }

// Describe implements Node.
func (f *Filter) Describe() string { return "Filter " + Conjunction(f.Conds) }
