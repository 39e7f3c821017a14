package dml

import (
	"slices"

	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// change is an UPDATE or DELETE that MySQL has accepted.
type change struct {
	text            syntax.Input
	deletes, ignore bool
	// with is all before the verb. The clauses have their keywords, but tables and set do not.
	with, tables, set, where, order, limit lex.Span
	// named lists the tables that a multiple-table DELETE deletes from.
	named []lex.Span
}

func parseChange(text syntax.Input) *change {
	verb, end := text.FindClause(0, "UPDATE", "DELETE"), len(text.Tokens)
	c := &change{text: text, deletes: text.Is(verb, "DELETE"), with: lex.Span{To: verb}}
	i := verb + 1
	for ; text.IsAny(i, "LOW_PRIORITY", "IGNORE") || c.deletes && text.IsAny(i, "QUICK"); i++ {
		c.ignore = c.ignore || text.Is(i, "IGNORE")
	}
	clause := func(keyword string) lex.Span {
		span := lex.Span{From: min(text.FindClause(i, keyword), end), To: end}
		end = span.From
		return span
	}
	c.limit = clause("LIMIT")
	c.order = clause("ORDER")
	c.where = clause("WHERE")
	switch from, using := text.FindClause(i, "FROM"), text.FindClause(i, "USING"); {
	case !c.deletes:
		c.set = clause("SET")
		c.set.From++
	case from > i:
		c.named, i = text.Split(lex.Span{From: i, To: from}), from+1
	case using < end:
		c.named, i = text.Split(lex.Span{From: i + 1, To: using}), using+1
	default:
		i++
	}
	c.tables = lex.Span{From: i, To: end}
	return c
}

// deletesFrom reports whether a DELETE is meant for one of its tables.
func (c *change) deletesFrom(t *target) bool {
	return c.named == nil || slices.ContainsFunc(c.named, func(span lex.Span) bool {
		if c.text.Is(span.To-1, "*") {
			span.To -= 2
		}
		name, _ := c.text.ReferenceIn(span)
		return t.isCalled(name.Name) && (name.Qualifier == "" || name.Qualifier == t.named.Database ||
			t.Snapshot.FoldsNames)
	})
}
