package syntax

import "github.com/shoal-sql/shoal/sqlparse/lex"

// Where is a WHERE clause of a query block, an UPDATE or a DELETE.
type Where struct {
	// Tables has what the block joins. It is empty if there is no FROM.
	Tables, Condition lex.Span
}

// Wheres returns the WHERE clauses of a statement and of its subqueries.
func (in Input) Wheres() (clauses []Where) {
	tables := []lex.Span{{}} // for each open parenthesis
	for i := range in.Tokens {
		top := &tables[len(tables)-1]
		switch {
		case in.Is(i, "("):
			tables = append(tables, lex.Span{})
		case in.Is(i, ")"):
			tables = tables[:max(len(tables)-1, 1)]
		case in.Is(i-1, "."):
		case in.Is(i, "SELECT"):
			*top = lex.Span{}
		case in.Is(i, "UPDATE"):
			*top = between(in.Skip(in.Skip(i+1, "LOW_PRIORITY"), "IGNORE"), in.clauseEnd(i, "SET"))
		case in.Is(i, "FROM"), in.Is(i, "USING") && !in.Is(i+1, "("):
			*top = between(i+1, in.clauseEnd(i, "WHERE"))
		case in.Is(i, "WHERE"):
			clauses = append(clauses, Where{*top, between(i+1, in.conditionEnd(i+1, "ON"))})
		}
	}
	return clauses
}

// Conditions returns those of all WHERE and ON clauses.
func (in Input) Conditions() (conditions []lex.Span) {
	for _, where := range in.Wheres() {
		conditions = append(conditions, where.Condition)
	}
	for i := range in.Tokens {
		if in.Is(i, "ON") && !in.IsAny(i+1, "DUPLICATE", "EMPTY", "ERROR") {
			conditions = append(conditions, between(i+1, in.conditionEnd(i+1, ",", "ON", "USING", "JOIN", "INNER",
				"CROSS", "LEFT", "RIGHT", "NATURAL", "STRAIGHT_JOIN", "WHERE", "SET")))
		}
	}
	return conditions
}

// conditionEnd returns the end of a condition that any later clause, or one of some further words, may follow.
func (in Input) conditionEnd(i int, words ...string) int {
	words = append(append(words, "WITH"), afterFrom...)
	end := in.clauseEnd(i, words...)
	for in.IsAny(end, "LEFT", "RIGHT") && in.Is(end+1, "(") {
		end = in.clauseEnd(end+1, words...)
	}
	return end
}

// Unwrapped returns an expression without the parentheses around it.
func (in Input) Unwrapped(span lex.Span) lex.Span {
	for in.Is(span.From, "(") && in.Close(span.From) == span.To-1 && !in.IsQuery(span.From) {
		span = between(span.From+1, span.To-1)
	}
	return span
}

// Disjuncts splits a condition at each OR outside parentheses.
func (in Input) Disjuncts(condition lex.Span) (disjuncts []lex.Span) {
	whole := in.Unwrapped(condition)
	from := whole.From
	for i := from; i < whole.To; i++ {
		switch {
		case in.Is(i, "("):
			i = max(in.Close(i), i)
		case in.IsAny(i, ":=", "CASE"):
			return []lex.Span{whole}
		case in.Is(i, "OR"):
			disjuncts, from = append(disjuncts, between(from, i)), i+1
		}
	}
	return append(disjuncts, between(from, whole.To))
}

// TestedForNull reads a condition that is nothing but `column IS NULL` or ISNULL(column).
func (in Input) TestedForNull(condition lex.Span) (column Reference, ok bool) {
	switch span := in.Unwrapped(condition); {
	case in.Is(span.From, "ISNULL", "("):
		return in.ReferenceIn(in.Unwrapped(between(span.From+1, span.To)))
	case in.Is(span.To-2, "IS", "NULL"):
		return in.ReferenceIn(in.Unwrapped(between(span.From, span.To-2)))
	}
	return Reference{}, false
}
