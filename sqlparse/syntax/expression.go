package syntax

import "github.com/shoal-sql/shoal/sqlparse/lex"

// Reference is a name that may be a column's.
type Reference struct {
	lex.Span
	// Qualifier is the table's name or alias, if the reference gives one.
	Qualifier, Name string
}

func (in Input) referenceAt(i int) Reference {
	r := Reference{Span: between(i, i+1), Name: in.Identifier(i)}
	for in.Is(r.To, ".") && in.IsName(r.To+1) {
		r.Qualifier, r.Name, r.To = r.Name, in.Identifier(r.To+1), r.To+2
	}
	return r
}

// ReferenceIn reads a span that is one name, with or without qualifiers.
func (in Input) ReferenceIn(span lex.Span) (Reference, bool) {
	if in.IsName(span.From) {
		if r := in.referenceAt(span.From); r.To == span.To {
			return r, true
		}
	}
	return Reference{}, false
}

// References lists the names in an expression, other than those of functions. Keywords are among them.
func (in Input) References(span lex.Span) (references []Reference) {
	for i := span.From; i < span.To; i++ {
		if in.IsName(i) {
			r := in.referenceAt(i)
			i = r.To - 1
			if !in.Is(r.To, "(") {
				references = append(references, r)
			}
		}
	}
	return references
}

// Assignment reads `column = value`.
func (in Input) Assignment(span lex.Span) (column Reference, value lex.Span, ok bool) {
	if in.IsName(span.From) {
		column = in.referenceAt(span.From)
	}
	value = between(column.To+1, span.To)
	return column, value, column.To > 0 && !value.Empty() && in.IsAny(column.To, "=", ":=")
}

// Assigns reports whether a span sets a user variable or LAST_INSERT_ID().
func (in Input) Assigns(span lex.Span) bool {
	for i := span.From; i < span.To; i++ {
		if kind := in.Kind(i); kind == lex.UserVariable && in.Is(i+1, ":=") || kind == lex.Word && in.SetsInsertID(i) {
			return true
		}
	}
	return false
}

// SetsInsertID reports whether LAST_INSERT_ID(expr) begins at token i.
func (in Input) SetsInsertID(i int) bool {
	return in.Is(i, "LAST_INSERT_ID", "(") && !in.Is(i+2, ")") && !in.Is(i-1, ".")
}

// SeededCalls returns the calls of RAND in a span whose seed is the same for all rows. Each gives a sequence, so its
// value depends on how many rows came before.
func (in Input) SeededCalls(span lex.Span) (calls []lex.Span) {
	for i := span.From; i < span.To; i++ {
		if in.IsAny(i, "RAND") && in.Is(i+1, "(") && !in.Is(i+2, ")") {
			if call := between(i, in.Close(i+1)+1); len(in.References(call)) == 0 {
				calls = append(calls, call)
			}
		}
	}
	return calls
}

// IsQuery reports whether a query begins at token i, perhaps in parentheses.
func (in Input) IsQuery(i int) bool {
	for in.Is(i, "(") {
		i++
	}
	return in.IsAny(i, "SELECT", "TABLE", "WITH") || in.Is(i, "VALUES", "ROW")
}

// Subqueries returns the parts of an expression that are a subquery with one value, or EXISTS of a
// subquery. It reports false if the expression has another kind too.
func (in Input) Subqueries(span lex.Span) (parts []lex.Span, ok bool) {
	for i := span.From; i < span.To; i++ {
		if !in.Is(i, "(") || in.Is(i+1, "(") || !in.IsQuery(i+1) {
			continue
		}
		part, before := between(i, in.Close(i)+1), i-1
		for in.Is(before, "(") && in.Is(part.To+i-1-before, ")") {
			before--
		}
		end := in.FindClause(i+1, "FROM")
		switch {
		case part.To == 0:
			return nil, false
		case in.IsAny(i-1, "EXISTS"):
			part.From--
		case in.IsAny(before, "IN", "ANY", "SOME", "ALL", "EXISTS"),
			in.IsAny(part.To, "UNION", "EXCEPT", "INTERSECT", "ORDER", "LIMIT"),
			in.Is(i+1, "SELECT") && len(in.Split(between(i+2, min(end, part.To-1)))) > 1:
			return nil, false
		}
		parts, i = append(parts, part), part.To-1
	}
	return parts, true
}
