package statement

import (
	"cmp"
	"slices"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Reference is a name that may be a column's.
type Reference struct {
	Span
	// Qualifier is the table's name or alias, if the reference gives one.
	Qualifier, Name string
}

func (s Statement) referenceAt(i int) Reference {
	r := Reference{Span: Span{i, i + 1}, Name: s.Identifier(i)}
	for s.Is(r.To, ".") && s.IsName(r.To+1) {
		r.Qualifier, r.Name, r.To = r.Name, s.Identifier(r.To+1), r.To+2
	}
	return r
}

// ReferenceIn reads a span that is one name, with or without qualifiers.
func (s Statement) ReferenceIn(span Span) (Reference, bool) {
	if s.IsName(span.From) {
		if r := s.referenceAt(span.From); r.To == span.To {
			return r, true
		}
	}
	return Reference{}, false
}

// References lists the names in an expression, other than those of functions. Keywords are among them.
func (s Statement) References(span Span) (references []Reference) {
	for i := span.From; i < span.To; i++ {
		if s.IsName(i) {
			r := s.referenceAt(i)
			i = r.To - 1
			if !s.Is(r.To, "(") {
				references = append(references, r)
			}
		}
	}
	return references
}

// Assignment reads `column = value`.
func (s Statement) Assignment(span Span) (column Reference, value Span, ok bool) {
	if s.IsName(span.From) {
		column = s.referenceAt(span.From)
	}
	return column, Span{column.To + 1, span.To}, column.To > 0 && column.To+1 < span.To && s.IsAny(column.To, "=", ":=")
}

// Assigns reports whether a span sets a user variable or LAST_INSERT_ID().
func (s Statement) Assigns(span Span) bool {
	for i := span.From; i < span.To; i++ {
		if kind := s.Kind(i); kind == lex.UserVariable && s.Is(i+1, ":=") || kind == lex.Word && s.SetsInsertID(i) {
			return true
		}
	}
	return false
}

// SetsInsertID reports whether LAST_INSERT_ID(expr) begins at token i.
func (s Statement) SetsInsertID(i int) bool {
	return s.Is(i, "LAST_INSERT_ID", "(") && !s.Is(i+2, ")") && !s.Is(i-1, ".")
}

// IsQuery reports whether a query begins at token i, perhaps in parentheses.
func (s Statement) IsQuery(i int) bool {
	for s.Is(i, "(") {
		i++
	}
	return s.IsAny(i, "SELECT", "TABLE", "WITH") || s.Is(i, "VALUES", "ROW")
}

// Subqueries returns the parts of an expression that are a subquery with one value, or EXISTS of a
// subquery. It reports false if the expression has another kind too.
func (s Statement) Subqueries(span Span) (parts []Span, ok bool) {
	for i := span.From; i < span.To; i++ {
		if !s.Is(i, "(") || s.Is(i+1, "(") || !s.IsQuery(i+1) {
			continue
		}
		part, before := Span{i, s.Close(i) + 1}, i-1
		for s.Is(before, "(") && s.Is(part.To+i-1-before, ")") {
			before--
		}
		end := s.FindClause(i+1, "FROM")
		switch {
		case part.To == 0:
			return nil, false
		case s.IsAny(i-1, "EXISTS"):
			part.From--
		case s.IsAny(before, "IN", "ANY", "SOME", "ALL", "EXISTS"), s.IsAny(part.To, "UNION", "EXCEPT", "INTERSECT",
			"ORDER", "LIMIT"),
			s.Is(i+1, "SELECT") && len(s.Split(Span{i + 2, min(end, part.To-1)})) > 1:
			return nil, false
		}
		parts, i = append(parts, part), part.To-1
	}
	return parts, true
}

// Edit replaces a span.
type Edit struct {
	Span
	SQL string
}

// Edited returns the SQL of a span with the edits that fall in it. Of those that overlap, the one that
// starts first counts, and then the one that is listed first.
func (s Statement) Edited(span Span, edits []Edit) string {
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Compare(a.From, b.From) })
	var sql []byte
	for _, edit := range edits {
		if edit.From >= span.From && edit.To <= span.To {
			sql = s.Append(sql, span.From, edit.From)
			if len(sql) > 0 {
				sql = append(sql, ' ')
			}
			sql, span.From = append(sql, edit.SQL...), edit.To
			if span.From < span.To {
				sql = append(sql, ' ')
			}
		}
	}
	return string(s.Append(sql, span.From, span.To))
}
