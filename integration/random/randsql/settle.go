package randsql

import (
	"slices"
	"strings"
)

// A group, DISTINCT, MIN, MAX or LIMIT may keep any of several equal strings, and a comparison under another collation
// can reveal which: MAX of 'a' and 'A' may or may not equal a _bin column's 'a'. So the generator converts the kept
// string to one canonical spelling before anything else reads it. This file calls that settling.

// isOpen reports whether equal values of a class can differ.
func (g *generator) isOpen(c class) bool { return c == text && g.schema.Lookalikes }

// settled gives a chosen value the one spelling of all its lookalikes, in the same collation.
func (g *generator) settled(c class, sql string) string {
	if !g.isOpen(c) {
		return sql
	}
	return "REPLACE(LOWER(RTRIM(" + sql + ")), 'á', 'a')"
}

// settledRows settles each column of a query that chooses among equal rows.
func (g *generator) settledRows(sql string, columns []column) string {
	if !slices.ContainsFunc(columns, func(c column) bool { return g.isOpen(c.class) }) {
		return sql
	}
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = g.settled(c.class, c.name) + " AS " + c.name
	}
	return "SELECT " + strings.Join(items, ", ") + " FROM (" + sql + ") " + g.name("a")
}
