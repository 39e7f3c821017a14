package syntax

import "github.com/shoal-sql/shoal/sqlparse/lex"

// UpdateOrDelete is an UPDATE or DELETE that MySQL has accepted.
type UpdateOrDelete struct {
	Text            Input
	Deletes, Ignore bool
	// With is all before the verb. The clauses have their keywords, except From and Set.
	With, From, Set, Where, Order, Limit lex.Span
	// DeletedTables lists the tables that a multiple-table DELETE deletes from.
	DeletedTables []lex.Span
}

// ParseUpdateOrDelete finds the clauses of an UPDATE or DELETE.
func ParseUpdateOrDelete(text Input) *UpdateOrDelete {
	verb, end := text.FindClause(0, "UPDATE", "DELETE"), len(text.Tokens)
	c := &UpdateOrDelete{Text: text, Deletes: text.Is(verb, "DELETE"), With: lex.Span{To: verb}}
	i := verb + 1
	for ; text.IsAny(i, "LOW_PRIORITY", "IGNORE") || c.Deletes && text.IsAny(i, "QUICK"); i++ {
		c.Ignore = c.Ignore || text.Is(i, "IGNORE")
	}
	clause := func(keyword string) lex.Span {
		span := lex.Span{From: min(text.FindClause(i, keyword), end), To: end}
		end = span.From
		return span
	}
	c.Limit = clause("LIMIT")
	c.Order = clause("ORDER")
	c.Where = clause("WHERE")
	switch from, using := text.FindClause(i, "FROM"), text.FindClause(i, "USING"); {
	case !c.Deletes:
		c.Set = clause("SET")
		c.Set.From++
	case from > i:
		c.DeletedTables, i = text.Split(lex.Span{From: i, To: from}), from+1
	case using < end:
		c.DeletedTables, i = text.Split(lex.Span{From: i + 1, To: using}), using+1
	default:
		i++
	}
	c.From = lex.Span{From: i, To: end}
	return c
}
