package ddl

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// keepsKey reports whether the changed table has the old one's placement, and key columns that are alike.
func (t *trial) keepsKey(old *schema.Table, alike func(was, is schema.Column) bool) bool {
	return t.table.Placement == old.Placement && slices.EqualFunc(old.ShardKey, t.table.ShardKey,
		func(was, is int) bool {
			return t.origins[is] == was && alike(old.Columns[was], t.table.Columns[is])
		})
}

// numbersRows reports whether the change generates ids for the rows that are there.
func (t *trial) numbersRows(old *schema.Table) bool {
	column := idColumn(t.table)
	return column >= 0 && (t.origins[column] < 0 || t.origins[column] != idColumn(old))
}

// fitsInPlace reports whether each node can change its own part of the table, and cannot fail on its
// rows. If so, the changed table has been given the entries of the old one's global indexes.
func (j *job) fitsInPlace(a *alteration, t *trial) bool {
	old := a.table
	sameHash := func(was, is schema.Column) bool { return schema.KeyKind(was.Type) == schema.KeyKind(is.Type) }
	if t.copies || !t.keepsKey(old, sameHash) || t.numbersRows(old) || t.testsColumns(old) || t.testsKeys(old) {
		return false
	}
	if j.Find(0, "WITH", "VALIDATION") >= 0 || j.Find(0, "ROW_FORMAT") >= 0 || j.Find(0, "KEY_BLOCK_SIZE") >= 0 {
		return false
	}
	// Nothing would show which nodes have emptied a partition, or replaced columns with their likes.
	inOrder := slices.IsSorted(t.origins) && !slices.Contains(t.origins, -1)
	if j.Find(0, "TRUNCATE", "PARTITION") >= 0 || !inOrder && slices.Equal(t.before.lines(), t.after.lines()) {
		return false
	}
	return keepEntries(old, t.table, t.origins)
}

// testsColumns reports whether a row can lack a value that a column now needs, or generates anew.
func (t *trial) testsColumns(old *schema.Table) bool {
	for i, column := range t.table.Columns {
		switch origin, kind := t.origins[i], column.Type.Kind; {
		case column.Generated && origin >= 0 &&
			t.after.Source(t.after.items[i]) != t.before.Source(t.before.items[origin]):
			return true
		case !column.NotNull:
		case origin >= 0:
			if !old.Columns[origin].NotNull {
				return true
			}
		case kind.IsTemporal() || kind == types.Geometry:
			if item := t.after.items[i]; !has(t.after.Input, item, "DEFAULT") {
				return true
			}
		}
	}
	return false
}

// testsKeys reports whether there is a new key that must be unique, or whose values must be computed.
func (t *trial) testsKeys(old *schema.Table) bool {
	samePart := func(was, is schema.KeyPart) bool {
		if is.Column < 0 {
			return was == is
		}
		origin := t.origins[is.Column]
		return origin >= 0 && was == schema.KeyPart{Column: origin, Prefix: is.Prefix} &&
			old.Columns[origin].Type.Collation == t.table.Columns[is.Column].Type.Collation
	}
	for _, key := range t.table.UniqueKeys {
		if !slices.ContainsFunc(old.UniqueKeys, func(was schema.UniqueKey) bool {
			return slices.EqualFunc(was.Parts, key.Parts, samePart)
		}) {
			return true
		}
	}
	before, text := t.before.lines(), t.after.Input
	for _, item := range t.after.items[len(t.table.Columns):] {
		if text.Is(item.From, "CONSTRAINT") || slices.Contains(before, text.Source(item)) {
			continue
		}
		open := item.From
		for !text.Is(open, "(") {
			open++
		}
		parts, _, _ := text.List(open)
		if text.Is(item.From, "SPATIAL") || slices.ContainsFunc(text.Identifiers(parts), func(name string) bool {
			column := t.table.Column(name)
			return column < 0 || t.table.Columns[column].Generated
		}) {
			return true
		}
	}
	return false
}

// has reports whether a keyword stands in a span, outside parentheses.
func has(text syntax.Input, span lex.Span, keyword string) bool {
	at := text.Find(span.From, keyword)
	return at >= 0 && at < span.To
}
