package physical

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// fewestListed is the number of alternatives from which a list is faster than an OR. A node does a binary search of a
// list, but tries every term of an OR for every row.
const fewestListed = 8

// asRowList reads (a = 1 AND b = 2) OR (a = 3 AND b = 4) OR ... as the rows (a, b), (1, 2), (3, 4) and
// so on. It returns nil for anything else.
func asRowList(or *rel.Call) (rows [][]rel.Expr) {
	if or.Fn.Name != "OR" || len(or.Args) < fewestListed || or.Facts().Volatile() {
		return nil
	}
	for _, alternative := range or.Args {
		var subjects, values []rel.Expr
		for _, cond := range rel.Conjuncts(alternative) {
			equality := rel.AsCall(cond, "=")
			if equality == nil || !listsAlike(equality.Args[0], equality.Args[1]) {
				return nil
			}
			subjects = append(subjects, equality.Args[0])
			values = append(values, equality.Args[1])
		}
		if rows == nil {
			rows = [][]rel.Expr{subjects}
		}
		if len(subjects) == 0 || !slices.EqualFunc(subjects, rows[0], rel.Equal) {
			return nil
		}
		rows = append(rows, values)
	}
	return rows
}

// listsAlike reports whether a list compares a literal as = does. It takes one type for all its
// values, and would round 2.5 for an integer column.
func listsAlike(subject, value rel.Expr) bool {
	if negated := rel.AsCall(value, "NEGATE"); negated != nil && negated.Type().Kind == types.Int {
		value = negated.Args[0]
	}
	if _, isParam := value.(*rel.Param); !isParam {
		if c, isConst := value.(*rel.Const); !isConst || c.Value.Null {
			return false
		}
	}
	switch own, t := subject.Type(), value.Type(); own.Kind {
	case types.Int, types.Uint:
		return t.Kind == types.Int
	case types.Numeric:
		return t.Kind == types.Int || t.Kind == types.Numeric
	case types.String:
		return t.Kind == types.String && own.Coercibility < t.Coercibility
	case types.Date, types.DateTime, types.Timestamp:
		return t.Kind == types.String || t.Kind == own.Kind
	}
	return false
}

func (p exprPrinter) rowList(dst SQL, rows [][]rel.Expr) SQL {
	for i, row := range rows {
		before := [...]string{"((", ") IN ((", "), ("}[min(i, 2)]
		for _, e := range row {
			dst = p.print(append(dst, Piece{Text: before}), e)
			before = ", "
		}
	}
	return append(dst, Piece{Text: ")))"})
}
