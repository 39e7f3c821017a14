package dml

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/statement"
)

// change is an UPDATE or DELETE that MySQL has accepted.
type change struct {
	text            statement.Statement
	deletes, ignore bool
	// with is all before the verb. The clauses have their keywords, but tables and set do not.
	with, tables, set, where, order, limit statement.Span
	// named lists the tables that a multiple-table DELETE deletes from.
	named []statement.Span
}

func parseChange(text statement.Statement) *change {
	verb, end := text.FindClause(0, "UPDATE", "DELETE"), len(text.Tokens)
	c := &change{text: text, deletes: text.Is(verb, "DELETE"), with: statement.Span{To: verb}}
	i := verb + 1
	for ; text.IsAny(i, "LOW_PRIORITY", "IGNORE") || c.deletes && text.IsAny(i, "QUICK"); i++ {
		c.ignore = c.ignore || text.Is(i, "IGNORE")
	}
	clause := func(keyword string) statement.Span {
		span := statement.Span{From: min(text.FindClause(i, keyword), end), To: end}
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
		c.named, i = text.Split(statement.Span{From: i, To: from}), from+1
	case using < end:
		c.named, i = text.Split(statement.Span{From: i + 1, To: using}), using+1
	default:
		i++
	}
	c.tables = statement.Span{From: i, To: end}
	return c
}

// deletesFrom reports whether a DELETE is meant for one of its tables.
func (c *change) deletesFrom(t *target) bool {
	return c.named == nil || slices.ContainsFunc(c.named, func(span statement.Span) bool {
		if c.text.Is(span.To-1, "*") {
			span.To -= 2
		}
		name, _ := c.text.ReferenceIn(span)
		return t.isCalled(name.Name) && (name.Qualifier == "" || name.Qualifier == t.named.Database ||
			t.Snapshot.FoldsNames)
	})
}
