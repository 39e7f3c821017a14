package rel

// JoinKind says which rows a join gives.
type JoinKind uint8

// The kinds of join. A right join is a left join written backwards.
const (
	Inner JoinKind = iota
	Left
	Semi // the left rows that have a match
	Anti // the left rows that have none
)

func (k JoinKind) String() string { return [...]string{"inner", "left", "semi", "anti"}[k] }

// KeepsRight reports whether the output has the right input's columns.
func (k JoinKind) KeepsRight() bool { return k == Inner || k == Left }

// KeepsUnmatched reports whether a left row without a match is in the output.
func (k JoinKind) KeepsUnmatched() bool { return k == Left || k == Anti }

// Join pairs the rows of two inputs for which every condition is true.
type Join struct {
	derived
	Kind        JoinKind
	Left, Right Node
	On          []Expr
}

// Apply is a join whose right input may read the columns of each left row.
type Apply Join

// NewJoin returns a join.
func NewJoin(kind JoinKind, left, right Node, on ...Expr) *Join {
	j := &Join{Kind: kind, Left: left, Right: right, On: Conjuncts(on...)}
	j.inherit(j.Inputs(), j.On)
	l, r, p := left.Props(), right.Props(), &j.props
	p.Cols, p.NotNull = l.Cols, l.NotNull
	if kind.KeepsRight() {
		p.Cols = p.Cols.Union(r.Cols)
	}
	if kind == Inner {
		p.NotNull = p.NotNull.Union(r.NotNull).Union(NullRejected(j.On).Intersect(p.Cols))
	}
	if !kind.KeepsRight() || r.UniqueOn(determined(j.On, r.Cols)) {
		p.Keys = l.Keys
	}
	p.NeverEmpty = l.NeverEmpty && (kind == Left || kind == Inner && r.NeverEmpty && len(j.On) == 0)
	return j
}

// NewApply returns a correlated join.
func NewApply(kind JoinKind, left, right Node, on ...Expr) *Apply {
	return (*Apply)(NewJoin(kind, left, right, on...))
}

// Inputs implements Node.
func (j *Join) Inputs() []Node { return []Node{j.Left, j.Right} }

// Exprs implements Node.
func (j *Join) Exprs() []Expr { return j.On }

// With implements Node.
func (j *Join) With(inputs []Node, exprs []Expr) Node {
	return NewJoin(j.Kind, inputs[0], inputs[1], exprs...)
}

// Describe implements Node.
func (j *Join) Describe() string { return "Join " + j.Condition() }

// Condition describes the kind and the conditions.
func (j *Join) Condition() string {
	if len(j.On) == 0 {
		return j.Kind.String()
	}
	return j.Kind.String() + " on " + Conjunction(j.On)
}

// Inputs implements Node.
func (a *Apply) Inputs() []Node { return []Node{a.Left, a.Right} }

// Exprs implements Node.
func (a *Apply) Exprs() []Expr { return a.On }

// With implements Node.
func (a *Apply) With(inputs []Node, exprs []Expr) Node {
	return NewApply(a.Kind, inputs[0], inputs[1], exprs...)
}

// Describe implements Node.
func (a *Apply) Describe() string { return "Apply " + (*Join)(a).Condition() }
