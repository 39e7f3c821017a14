package syntax

import (
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// TableRef is one of the tables that a FROM clause joins.
type TableRef struct {
	// Span has the name and the alias.
	lex.Span
	// Name is empty for a derived table.
	Name  schema.Name
	Alias string
	// Optional says that an outer join may put NULLs in place of the table's row.
	Optional bool
}

// afterTable has the words that can follow a table's name and are not an alias.
var afterTable = []string{
	"JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "NATURAL", "STRAIGHT_JOIN", "ON", "USING", "USE", "IGNORE", "FORCE",
	"PARTITION",
}

// TableRefs lists the tables of a FROM clause that MySQL has accepted, without those of its subqueries.
func (in Input) TableRefs(span lex.Span) (refs []TableRef) {
	expected, optional := true, false
	for i := span.From; i < span.To; i++ {
		switch {
		case expected && (in.IsAny(i, "LATERAL", "{", "OJ") || in.Is(i, "(") && (in.Is(i+1, "(") || !in.IsQuery(i))):
		case expected:
			ref := in.tableRefAt(i, span.To)
			ref.Optional, i, expected = optional, ref.To-1, false
			refs = append(refs, ref)
		case in.Is(i, "("):
			i = max(in.Close(i), i)
		case in.IsAny(i, ",", "JOIN", "STRAIGHT_JOIN"):
			expected = !in.Is(i-1, "FOR")
		case in.IsAny(i, "LEFT") && !in.Is(i+1, "("):
			optional = true
		case in.IsAny(i, "RIGHT") && !in.Is(i+1, "("):
			for n := range refs {
				refs[n].Optional = true
			}
		}
	}
	return refs
}

func (in Input) tableRefAt(i, end int) TableRef {
	ref := TableRef{Span: between(i, i+1)}
	if open := in.Skip(i, "JSON_TABLE"); in.Is(open, "(") {
		ref.To = max(in.Close(open), open) + 1
	} else if name, next, err := in.TableName(i); err == nil {
		ref.Name, ref.Alias, ref.To = name, name.Table, next
	}
	if in.Is(ref.To, "PARTITION", "(") {
		ref.To = max(in.Close(ref.To+1), ref.To) + 1
	}
	if at := in.Skip(ref.To, "AS"); at < end && in.IsName(at) && !in.IsAny(at, afterTable...) {
		ref.Alias, ref.To = in.Identifier(at), at+1
	}
	return ref
}

// FindClause returns the first place from i on, outside parentheses, where one of the keywords begins a
// clause. If there is none, it returns the end of the statement.
func (in Input) FindClause(i int, keywords ...string) int {
	first := len(in.Tokens)
	for _, keyword := range keywords {
		at := in.Find(i, keyword)
		for at >= 0 && in.Is(at-1, "FOR") { // in an index hint
			at = in.Find(at+1, keyword)
		}
		if at >= 0 {
			first = min(first, at)
		}
	}
	return first
}

// AllTableRefs lists the tables of every query block of a statement.
func (in Input) AllTableRefs() (refs []TableRef) {
	for i := range in.Tokens {
		if !in.Is(i, "SELECT") {
			continue
		}
		if from := in.clauseEnd(i, "FROM", "UNION", "EXCEPT", "INTERSECT"); in.Is(from, "FROM") {
			refs = append(refs, in.TableRefs(between(from+1, in.conditionEnd(from, "WHERE")))...)
		}
	}
	return refs
}
