package syntax

import (
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Reads returns the base tables that the queries in a span may read, looking through views. It may
// return too many: a common table expression counts as the table of its name. A table of a system
// database is returned as a single table with nothing but its name.
func (in Input) Reads(span lex.Span, snapshot *schema.Snapshot) ([]*schema.Table, error) {
	return BaseTables(snapshot, in.TableNames(span)...)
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
func (in Input) TableNames(span lex.Span) []schema.Name {
	var names []schema.Name
	inFrom := []bool{false} // for each open parenthesis
	for i := span.From; i < span.To; i++ {
		top := len(inFrom) - 1
		switch first := in.SQL[in.Tokens[i].Start]; {
		case first == '(':
			inFrom = append(inFrom, inFrom[top])
		case first == ')':
			inFrom = inFrom[:max(top, 1)]
		case !in.IsName(i):
		case in.IsAny(i, "FROM", "TABLE"):
			inFrom[top] = true
		case in.IsAny(i, "SELECT", "WHERE", "UPDATE"), in.IsAny(i, "GROUP", "ORDER") && !in.Is(i-1, "FOR"):
			inFrom[top] = false
		case inFrom[top] && in.IsAny(i-1, "FROM", "TABLE", "JOIN", "STRAIGHT_JOIN", "OJ", ",", "("):
			if name, _, err := in.TableName(i); err == nil {
				names = append(names, name)
			}
		}
	}
	return names
}

// HasQuery reports whether there is a query anywhere in a span.
func (in Input) HasQuery(span lex.Span) bool {
	for i := span.From; i < span.To; i++ {
		if in.Kind(i) == lex.Word && in.IsAny(i, "SELECT", "TABLE") {
			return true
		}
	}
	return false
}
