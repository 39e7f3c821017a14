package prepared

import "github.com/shoal-sql/shoal/sqlparse/lex"

// marker is a ? and what its place means for the literal that takes it.
type marker struct {
	offset int
	// isLimit says that it is a number of a LIMIT.
	isLimit bool
	// startsSortKey says that it starts an item of ORDER BY or GROUP BY, where an integer would be a position.
	startsSortKey bool
	// inSelectList says that it is in a select list, where its type shows in the result.
	inSelectList bool
	// shapesResult says that it is an argument whose value would decide a result's type if it were a literal.
	shapesResult bool
	// beforeString says that a string follows, with which a string literal would merge.
	beforeString bool
}

// typedByLastArgument has the functions whose result type depends on the value of a constant last argument.
var typedByLastArgument = []string{"ROUND", "TRUNCATE", "STR_TO_DATE"}

func findMarkers(text *lex.Text) []marker {
	type clause struct{ by, selectList, shapesResult bool }
	var markers []marker
	var current clause
	var outer []clause
	for i, token := range text.Tokens {
		switch {
		case text.Is(i, "?"):
			isLimit := text.IsAny(i-1, "LIMIT", "OFFSET") || text.Is(i-1, ",") && text.Is(i-3, "LIMIT")
			markers = append(markers, marker{
				offset:        int(token.Start),
				isLimit:       isLimit,
				startsSortKey: current.by && text.IsAny(i-1, "BY", ","),
				inSelectList:  current.selectList,
				shapesResult:  current.selectList && current.shapesResult && text.Is(i-1, ","),
				beforeString:  text.Kind(i+1) == lex.String,
			})
		case text.Is(i, "("):
			outer = append(outer, current)
			current.by, current.shapesResult = false, text.IsAny(i-1, typedByLastArgument...)
		case text.Is(i, ")") && len(outer) > 0:
			current, outer = outer[len(outer)-1], outer[:len(outer)-1]
		case token.Kind == lex.Word && text.IsAny(i, "SELECT", "BY", "FROM", "WHERE", "LIMIT", "ON"):
			current = clause{by: text.Is(i, "BY"), selectList: text.Is(i, "SELECT")}
		}
	}
	return markers
}
