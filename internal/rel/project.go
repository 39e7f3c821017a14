package rel

// Project adds computed columns to its input's. It drops none: a column that nothing reads is
// simply never fetched or copied.
type Project struct {
	derived
	Input Node
	// Defs read only the input's columns, not each other.
	Defs []Def
}

// Def gives a column its value.
type Def struct {
	Col  *Column
	Expr Expr
}

func (d Def) String() string { return Format(d.Col) + " = " + Format(d.Expr) }

// NewProject returns the extended input, which is the input itself if there are no definitions.
func NewProject(input Node, defs ...Def) Node {
	if len(defs) == 0 {
		return input
	}
	p := &Project{Input: input, Defs: defs, derived: derived{*input.Props()}}
	p.inherit(p.Inputs(), p.Exprs())
	p.props.Cols = p.props.Cols.Union(p.Defined())
	return p
}

// Defined returns the computed columns.
func (p *Project) Defined() ColSet {
	columns := make([]*Column, len(p.Defs))
	for i, def := range p.Defs {
		columns[i] = def.Col
	}
	return SetOf(columns...)
}

// Inputs implements Node.
func (p *Project) Inputs() []Node { return []Node{p.Input} }

// Exprs implements Node.
func (p *Project) Exprs() []Expr {
	exprs := make([]Expr, len(p.Defs))
	for i, def := range p.Defs {
		exprs[i] = def.Expr
	}
	return exprs
}

// With implements Node.
func (p *Project) With(inputs []Node, exprs []Expr) Node {
	defs := make([]Def, len(exprs))
	for i, e := range exprs {
		defs[i] = Def{p.Defs[i].Col, e}
	}
	return NewProject(inputs[0], defs...)
}

// Describe implements Node.
func (p *Project) Describe() string { return "Project " + join(p.Defs, ", ", Def.String) }
