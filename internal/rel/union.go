package rel

// Branch is an input of a set operation, with its columns in the order and types of the output's.
type Branch struct {
	Plan Node
	Cols []*Column
}

// Union gives all rows of all branches.
type Union struct {
	derived
	Cols     []*Column
	Branches []Branch
}

// NewUnion returns a UNION ALL.
func NewUnion(cols []*Column, branches []Branch) *Union {
	u := &Union{Cols: cols, Branches: branches}
	u.inherit(u.Inputs(), nil)
	u.props.Cols = SetOf(cols...)
	return u
}

// Inputs implements Node.
func (u *Union) Inputs() []Node {
	inputs := make([]Node, len(u.Branches))
	for i, branch := range u.Branches {
		inputs[i] = branch.Plan
	}
	return inputs
}

// Exprs implements Node.
func (*Union) Exprs() []Expr { return nil }

// With implements Node.
func (u *Union) With(inputs []Node, _ []Expr) Node {
	branches := make([]Branch, len(inputs))
	for i, input := range inputs {
		branches[i] = Branch{input, u.Branches[i].Cols}
	}
	return NewUnion(u.Cols, branches)
}

// Describe implements Node.
func (u *Union) Describe() string { return "Union (" + List(u.Cols) + ")" }

// Recursion is a recursive CTE. It gives the seed's rows, and then runs the step on the previous round's rows until a
// round is empty. The step reads that round from the [Feed] whose Source is Cols[0].
type Recursion struct {
	derived
	Cols       []*Column
	Seed, Step Branch
	Distinct   bool
}

// NewRecursion returns r with its properties derived.
func NewRecursion(r Recursion) *Recursion {
	r.props = Props{Cols: SetOf(r.Cols...)}
	r.inherit(r.Inputs(), nil)
	return &r
}

// Inputs implements Node.
func (r *Recursion) Inputs() []Node { return []Node{r.Seed.Plan, r.Step.Plan} }

// Exprs implements Node.
func (*Recursion) Exprs() []Expr { return nil }

// With implements Node.
func (r *Recursion) With(inputs []Node, _ []Expr) Node {
	moved := *r
	moved.Seed.Plan, moved.Step.Plan = inputs[0], inputs[1]
	return NewRecursion(moved)
}

// Describe implements Node.
func (r *Recursion) Describe() string { return "Recursion (" + List(r.Cols) + ")" }
