package dml

import (
	"slices"
	"sync/atomic"

	"github.com/shoal-sql/shoal/internal/schema"
)

// layout says how the rows of a table are found, and what their images hold. Plans share it between statements.
type layout struct {
	table *schema.Table
	// identity lists the columns that tell rows apart. If the table has no such key, keyless is set and identity has
	// all stored columns.
	identity []int
	keyless  bool
	indexes  []globalIndex
	// width is the number of fields in an image.
	width int
	// definition is that of the scratch table, once a statement has needed it.
	definition atomic.Pointer[scratchDefinition]
}

func newLayout(table *schema.Table) *layout {
	l := &layout{table: table, identity: table.Identity(), keyless: table.RowKey() == nil, width: len(table.Columns)}
	for i := range table.GlobalIndexes {
		index := globalIndex{GlobalIndex: &table.GlobalIndexes[i]}
		for _, part := range index.Parts {
			if part.IsWhole() {
				index.fields = append(index.fields, part.Column)
			} else {
				index.fields = append(index.fields, l.width)
				l.width++
			}
		}
		index.fields = append(index.fields, table.ShardKey...)
		index.entries = &layout{
			table: index.Entries, identity: consecutive(0, len(index.Parts)), width: len(index.Entries.Columns),
		}
		l.indexes = append(l.indexes, index)
	}
	return l
}

// indexOf returns the global index that enforces a key, or nil.
func (l *layout) indexOf(key schema.UniqueKey) *globalIndex {
	if at := slices.IndexFunc(l.indexes, func(index globalIndex) bool { return index.Name == key.Name }); at >= 0 {
		return &l.indexes[at]
	}
	return nil
}

// dependsOn reports whether assigning a column, or deleting the row for -1, may change a key.
func dependsOn(table *schema.Table, key []schema.KeyPart, assigned int) bool {
	return slices.ContainsFunc(key, func(part schema.KeyPart) bool { return follows(table, part.Column, assigned) })
}

// follows is like dependsOn for a column, or for an expression if that is -1. Any assignment can change what is
// computed.
func follows(table *schema.Table, column, assigned int) bool {
	return assigned < 0 || column < 0 || column == assigned || table.Columns[column].Generated ||
		table.Columns[column].OnUpdateNow
}
