package statement

import (
	"strings"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Reads returns the base tables that the queries in a span may read, looking through views. It errs
// towards too many: a common table expression counts as the table of its name. A table of a system
// database is returned as a single table with nothing but its name.
func (s Statement) Reads(span Span, snapshot *schema.Snapshot) ([]*schema.Table, error) {
	return BaseTables(snapshot, s.TableNames(span)...)
}

// BaseTables returns the tables among names, and those under the views among them.
func BaseTables(snapshot *schema.Snapshot, names ...schema.Name) ([]*schema.Table, error) {
	var tables []*schema.Table
	seen := make(map[schema.Name]bool)
	for i := 0; i < len(names); i++ {
		name := names[i]
		table := snapshot.Table(name)
		switch {
		case seen[name]:
		case snapshot.IsSystem(name.Database):
			tables = append(tables, &schema.Table{Name: snapshot.Fold(name)})
		case table == nil:
		case table.View == "":
			tables = append(tables, table)
		default:
			view, err := Scan(table.View, name.Database, lex.Mode{})
			if err != nil {
				return nil, err
			}
			names = append(names[:len(names):len(names)], view.TableNames(view.From(0))...)
		}
		seen[name] = true
	}
	return tables, nil
}

// TableNames returns every name that stands where a table could.
func (s Statement) TableNames(span Span) []schema.Name {
	var names []schema.Name
	inFrom := []bool{false} // for each open parenthesis
	for i := span.From; i < span.To; i++ {
		top := len(inFrom) - 1
		switch first := s.SQL[s.Tokens[i].Start]; {
		case first == '(':
			inFrom = append(inFrom, inFrom[top])
		case first == ')':
			inFrom = inFrom[:max(top, 1)]
		case !s.IsName(i):
		case s.IsAny(i, "FROM", "TABLE"):
			inFrom[top] = true
		case s.IsAny(i, "SELECT", "WHERE", "UPDATE"), s.IsAny(i, "GROUP", "ORDER") && !s.Is(i-1, "FOR"):
			inFrom[top] = false
		case inFrom[top] && s.IsAny(i-1, "FROM", "TABLE", "JOIN", "STRAIGHT_JOIN", "OJ", ",", "("):
			if name, _, err := s.TableName(i); err == nil {
				names = append(names, name)
			}
		}
	}
	return names
}

// HasQuery reports whether there is a query anywhere in a span.
func (s Statement) HasQuery(span Span) bool {
	for i := span.From; i < span.To; i++ {
		if s.Kind(i) == lex.Word && s.IsAny(i, "SELECT", "TABLE") {
			return true
		}
	}
	return false
}

// Volatility returns that of the least predictable thing in a span, and its name. A system variable
// counts as volatile, since each node has its own.
func (s Statement) Volatility(span Span) (worst functions.Volatility, culprit string) {
	for i := span.From; i < span.To; i++ {
		var volatility functions.Volatility
		switch kind := s.Kind(i); {
		case kind == lex.SystemVariable:
			volatility = functions.Volatile
		case s.IsName(i) && s.Is(i+1, "("):
			args := 1
			if s.Is(i+2, ")") {
				args = 0
			}
			volatility = functions.VolatilityOf(strings.ToUpper(s.Name(i)), args)
		case kind == lex.Word && s.IsAny(i, "CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_TIME", "LOCALTIME",
			"LOCALTIMESTAMP", "UTC_TIMESTAMP", "UTC_DATE", "UTC_TIME"):
			volatility = functions.Stable
		}
		if volatility > worst {
			worst, culprit = volatility, strings.ToUpper(string(s.Raw(i)))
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
