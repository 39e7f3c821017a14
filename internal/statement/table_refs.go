package statement

import "github.com/shoal-sql/shoal/internal/schema"

// TableRef is one of the tables that a FROM clause joins.
type TableRef struct {
	// Span has the name and the alias.
	Span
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
func (s Statement) TableRefs(span Span) (refs []TableRef) {
	expected, optional := true, false
	for i := span.From; i < span.To; i++ {
		switch {
		case expected && (s.IsAny(i, "LATERAL", "{", "OJ") || s.Is(i, "(") && (s.Is(i+1, "(") || !s.IsQuery(i))):
		case expected:
			ref := s.tableRefAt(i, span.To)
			ref.Optional, i, expected = optional, ref.To-1, false
			refs = append(refs, ref)
		case s.Is(i, "("):
			i = max(s.Close(i), i)
		case s.IsAny(i, ",", "JOIN", "STRAIGHT_JOIN"):
			expected = !s.Is(i-1, "FOR")
		case s.IsAny(i, "LEFT") && !s.Is(i+1, "("):
			optional = true
		case s.IsAny(i, "RIGHT") && !s.Is(i+1, "("):
			for n := range refs {
				refs[n].Optional = true
			}
		}
	}
	return refs
}

func (s Statement) tableRefAt(i, end int) TableRef {
	ref := TableRef{Span: Span{i, i + 1}}
	if open := s.Skip(i, "JSON_TABLE"); s.Is(open, "(") {
		ref.To = max(s.Close(open), open) + 1
	} else if name, next, err := s.TableName(i); err == nil {
		ref.Name, ref.Alias, ref.To = name, name.Table, next
	}
	if s.Is(ref.To, "PARTITION", "(") {
		ref.To = max(s.Close(ref.To+1), ref.To) + 1
	}
	if at := s.Skip(ref.To, "AS"); at < end && s.IsName(at) && !s.IsAny(at, afterTable...) {
		ref.Alias, ref.To = s.Identifier(at), at+1
	}
	return ref
}

// FindClause returns the first place from i on, outside parentheses, where one of the keywords begins a
// clause. If there is none, it returns the end of the statement.
func (s Statement) FindClause(i int, keywords ...string) int {
	first := len(s.Tokens)
	for _, keyword := range keywords {
		at := s.Find(i, keyword)
		for at >= 0 && s.Is(at-1, "FOR") { // in an index hint
			at = s.Find(at+1, keyword)
		}
		if at >= 0 {
			first = min(first, at)
		}
	}
	return first
}
