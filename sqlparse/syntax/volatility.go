package syntax

import (
	"strings"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Volatility returns the highest volatility in a span, and the name of the function or variable that has
// it. A system variable counts as volatile, since each node has its own.
func (in Input) Volatility(span lex.Span) (worst functions.Volatility, culprit string) {
	for i := span.From; i < span.To; i++ {
		var volatility functions.Volatility
		switch kind := in.Kind(i); {
		case kind == lex.SystemVariable:
			volatility = functions.Volatile
		case in.IsName(i) && in.Is(i+1, "("):
			args := 1
			if in.Is(i+2, ")") {
				args = 0
			}
			volatility = functions.VolatilityOf(strings.ToUpper(in.Name(i)), args)
		case kind == lex.Word && in.IsAny(i, "CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_TIME", "LOCALTIME",
			"LOCALTIMESTAMP", "UTC_TIMESTAMP", "UTC_DATE", "UTC_TIME"):
			volatility = functions.Stable
		}
		if volatility > worst {
			worst, culprit = volatility, strings.ToUpper(string(in.Raw(i)))
		}
	}
	return worst, culprit
}

// DefaultVolatility returns the volatility of a column's default.
func DefaultVolatility(column *schema.Column) functions.Volatility {
	if column.DefaultExpression == "" {
		return functions.Immutable
	}
	expression, err := Scan(column.DefaultExpression, "", lex.Mode{})
	if err != nil {
		return functions.Volatile
	}
	volatility, _ := expression.Volatility(expression.From(0))
	return volatility
}
