package ddl

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// fitsInPlace reports whether each node can change its own part of the table, and cannot fail because of its rows. A
// node that failed after another had succeeded would leave a change that can be neither finished nor undone.
func (o *outcome) fitsInPlace(tree *syntax.AlterTable) bool {
	sameHash := func(was, is schema.Column) bool { return schema.KeyKind(was.Type) == schema.KeyKind(is.Type) }
	if o.copies || !o.keepsShardKey(sameHash) || o.numbersRows() {
		return false
	}
	if o.columnsCanFail() || o.keysCanFail() || tree.Validates || tree.SetsRowFormat {
		return false
	}
	// A resumed job tells from a node's definition whether that node has run the statement. The definition stays the
	// same when a partition is emptied, or when a column is dropped and added again.
	keepsColumns := slices.IsSorted(o.origins) && !slices.Contains(o.origins, -1)
	return !tree.TruncatesPartition && (keepsColumns || !slices.Equal(o.before.Lines(), o.after.Lines()))
}

// movesRows reports whether a rebuild may leave a row on a node where it does not belong.
func (o *outcome) movesRows() bool {
	sameValues := func(was, is schema.Column) bool { return tabledef.SameType(was, is) && was.NotNull == is.NotNull }
	return o.table.Placement != schema.Sharded || !o.keepsShardKey(sameValues) || o.numbersRows()
}

// keepsShardKey reports whether the changed table has the old one's placement, and key columns that are alike.
func (o *outcome) keepsShardKey(alike func(was, is schema.Column) bool) bool {
	sameColumn := func(was, is int) bool {
		return o.origins[is] == was && alike(o.old.Columns[was], o.table.Columns[is])
	}
	return o.table.Placement == o.old.Placement && slices.EqualFunc(o.old.ShardKey, o.table.ShardKey, sameColumn)
}

// numbersRows reports whether the change generates ids for the rows that are there.
func (o *outcome) numbersRows() bool {
	column := tabledef.IDColumn(o.table)
	return column >= 0 && (o.origins[column] < 0 || o.origins[column] != tabledef.IDColumn(o.old))
}

// columnsCanFail reports whether a row can lack a value that a column now needs, or must compute one anew.
func (o *outcome) columnsCanFail() bool {
	before, after := o.before.Lines(), o.after.Lines()
	for i, column := range o.table.Columns {
		origin := o.origins[i]
		if origin < 0 {
			continue
		}
		if column.Generated && after[i] != before[origin] || column.NotNull && !o.old.Columns[origin].NotNull {
			return true
		}
	}
	return o.addsColumnWithoutValue()
}

// keysCanFail reports whether there is a new key that must be unique, or whose values must be computed.
func (o *outcome) keysCanFail() bool {
	if slices.ContainsFunc(o.table.UniqueKeys, o.isNewUniqueKey) {
		return true
	}
	isComputed := func(name string) bool {
		column := o.table.Column(name)
		return column < 0 || o.table.Columns[column].Generated
	}
	before := o.before.Lines()
	for _, item := range o.after.Items[len(o.table.Columns):] {
		isNewKey := item.Keyword != "CONSTRAINT" && !slices.Contains(before, o.after.Input.Source(item.Span))
		if isNewKey && (item.Keyword == "SPATIAL" || slices.ContainsFunc(item.Parts, isComputed)) {
			return true
		}
	}
	return false
}

// isNewUniqueKey reports whether no key of the old table guarantees that a key of the changed one holds.
func (o *outcome) isNewUniqueKey(key schema.UniqueKey) bool {
	samePart := func(was, is schema.KeyPart) bool {
		if is.Column < 0 {
			return was == is
		}
		origin := o.origins[is.Column]
		return origin >= 0 && was == schema.KeyPart{Column: origin, Prefix: is.Prefix} &&
			o.old.Columns[origin].Type.Collation == o.table.Columns[is.Column].Type.Collation
	}
	return !slices.ContainsFunc(o.old.UniqueKeys, func(was schema.UniqueKey) bool {
		return slices.EqualFunc(was.Parts, key.Parts, samePart)
	})
}
