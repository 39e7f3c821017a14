package rel

import "github.com/shoal-sql/shoal/internal/types"

// Conjuncts splits conditions at their ANDs, and drops those that are the constant TRUE.
func Conjuncts(conds ...Expr) []Expr {
	var flat []Expr
	for _, cond := range conds {
		if and := AsCall(cond, "AND"); and != nil {
			flat = append(flat, Conjuncts(and.Args...)...)
		} else if c, ok := cond.(*Const); !ok || c.Value.Null || c.Type().Kind != types.Int || c.Value.Int == 0 {
			flat = append(flat, cond)
		}
	}
	return flat
}

// NullRejected returns the columns in which a NULL keeps the conditions from all being true.
func NullRejected(conds []Expr) ColSet {
	var cols ColSet
	for _, cond := range conds {
		cols = cols.Union(nullRejected(cond))
	}
	return cols
}

func nullRejected(cond Expr) ColSet {
	call, ok := cond.(*Call)
	if !ok {
		return nullPropagated(cond)
	}
	switch call.Fn.Name {
	case "AND":
		return NullRejected(call.Args)
	case "OR":
		cols := nullRejected(call.Args[0])
		for _, arg := range call.Args[1:] {
			cols = cols.Intersect(nullRejected(arg))
		}
		return cols
	case "NOT":
		if isNull := AsCall(call.Args[0], "IS NULL"); isNull != nil {
			return nullPropagated(isNull.Args[0])
		}
	}
	return nullPropagated(call)
}

// nullPropagated returns the columns in which a NULL makes e NULL.
func nullPropagated(e Expr) ColSet {
	switch e := e.(type) {
	case *Column:
		return e.set
	case *Call:
		var cols ColSet
		for i, arg := range e.Args {
			if e.Fn.Strict || i == 0 && (e.Fn.Name == "IN" || e.Fn.Name == "BETWEEN") {
				cols = cols.Union(nullPropagated(arg))
			}
		}
		return cols
	}
	return ColSet{}
}

// Equality is a condition Left = Right, or Left <=> Right, oriented so that Left reads a given input.
type Equality struct {
	Left, Right Expr
	// LeftAs and RightAs are the types in which the sides are compared.
	LeftAs, RightAs types.Type
	NullSafe        bool
}

// AsEquality reads cond as an equality whose Left reads some of the columns and whose Right none.
func AsEquality(cond Expr, side ColSet) (Equality, bool) {
	call, ok := cond.(*Call)
	if !ok || call.Fn.Name != "=" && call.Fn.Name != "<=>" || call.Fn.NewKernel == nil || call.facts.Volatile() {
		return Equality{}, false
	}
	for l, r := range [2]int{1, 0} {
		if call.Args[l].Facts().Cols.Overlaps(side) && !call.Args[r].Facts().Cols.Overlaps(side) {
			return Equality{
				call.Args[l], call.Args[r], call.Fn.ArgTypes[l], call.Fn.ArgTypes[r], call.Fn.Name == "<=>",
			}, true
		}
	}
	return Equality{}, false
}

// Flip exchanges the sides.
func (e Equality) Flip() Equality { return Equality{e.Right, e.Left, e.RightAs, e.LeftAs, e.NullSafe} }

// Column returns Left if it is a column and each value of Right matches at most one of its distinct values. That fails
// when, for example, a string column is compared with a number: '1' and '01' both equal 1.
func (e Equality) Column() (*Column, bool) {
	column, ok := e.Left.(*Column)
	if !ok || e.NullSafe {
		return nil, false
	}
	own, as := column.Type(), e.LeftAs
	switch {
	case own.Kind.IsInteger() || own.Kind == types.Numeric:
		ok = as.Kind.IsInteger() || as.Kind == types.Numeric
	case own.Kind == types.Date || own.Kind == types.DateTime:
		ok = as.Kind == types.Date || as.Kind == types.DateTime
	case own.Kind == types.String:
		ok = as.Kind == types.String && as.Collation == own.Collation
	default:
		ok = as.Kind == own.Kind && !own.Kind.IsText()
	}
	return column, ok
}

// Columns returns both sides if they are columns whose equal values are interchangeable in further
// equalities.
func (e Equality) Columns() (left, right *Column, ok bool) {
	left, leftOK := e.Column()
	right, rightOK := e.Flip().Column()
	if !leftOK || !rightOK {
		return nil, nil, false
	}
	plainInteger := func(c *Column) bool { return c.typ.Kind == types.Int || c.typ.Kind == types.Uint }
	return left, right, left.typ.Kind == right.typ.Kind || plainInteger(left) && plainInteger(right)
}

// determined returns those of the columns that the conditions fix to one value, given all others.
func determined(conds []Expr, cols ColSet) ColSet {
	var fixed ColSet
	for _, cond := range conds {
		if eq, ok := AsEquality(cond, cols); ok {
			if column, ok := eq.Column(); ok {
				fixed = fixed.With(column)
			}
		}
	}
	return fixed
}
