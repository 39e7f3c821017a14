package dml

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// This file finds rows by the values of one side of a foreign key.

func hasNull(values image) bool {
	return slices.ContainsFunc(values, func(field []byte) bool { return field == nil })
}

// encoded returns the values of some columns in the form that one of the key functions of package types gives. If only
// a node can compare them, it returns their bytes and false.
func (l *layout) encoded(columns []int, values image, by func(types.Type) (types.KeyFunc, error)) (string, bool) {
	var text []byte
	for i, column := range columns {
		var ok bool
		text, ok = appendKey(text, &l.table.Columns[column], values[i], by)
		if !ok {
			return values.key(), false
		}
	}
	return string(text), true
}

// sameValues reports whether two lists of values are equal as those of some columns, and not NULL.
func (l *layout) sameValues(columns []int, a, b image) bool {
	first, _ := l.encoded(columns, a, types.EqualityKey)
	second, _ := l.encoded(columns, b, types.EqualityKey)
	return first == second && !hasNull(a)
}

// holders returns the nodes that may own a row with the given values in some columns.
func (tw *tableWriter) holders(ctx context.Context, columns []int, values image) ([]int, error) {
	if !tw.isPlacedBy(columns) {
		return consecutive(0, len(tw.Snapshot.Nodes)), nil
	}
	row := make(image, tw.width)
	for i, column := range columns {
		row[column] = values[i]
	}
	node, err := tw.owner(ctx, row)
	return []int{node}, err
}

// isPlacedBy reports whether some columns decide which node has a row.
func (l *layout) isPlacedBy(columns []int) bool {
	return !slices.ContainsFunc(l.table.ShardKey, func(column int) bool { return !slices.Contains(columns, column) })
}

// byIndexOn returns the table's name with the hint that makes a node use, and so lock, the index that InnoDB would use
// for a foreign key on some columns.
func (tw *tableWriter) byIndexOn(columns []int) string {
	at := tw.table.IndexPosition(columns)
	for _, index := range tw.table.Indexes {
		if at < len(tw.table.IndexOrder) && index.Name == tw.table.IndexOrder[at].Name {
			return tw.tableName() + " FORCE INDEX (" + tw.Text.Quote(index.Name) + ")"
		}
	}
	if slices.Equal(columns, tw.identity) {
		return tw.byIdentity()
	}
	return tw.tableName()
}

// hasAnyOf returns the condition that a node owns a row, and that its columns have one of some lists of values.
func (tw *tableWriter) hasAnyOf(node int, columns []int, lists []image) string {
	var condition string
	if len(columns) > 1 || tw.mayBeAmbiguous(columns[0]) {
		condition = "(" + joined(lists, " OR ", func(values image) string { return tw.equals(columns, values) }) + ")"
	} else {
		t := tw.table.Columns[columns[0]].Type
		condition = tw.name(columns[0]) + " IN (" + joined(lists, ",", func(v image) string {
			return t.FieldSQL(v[0])
		}) + ")"
	}
	if tw.Snapshot.Moving && tw.table.Placement == schema.Sharded && !tw.isPlacedBy(columns) {
		condition += " AND " + tw.owned(node)
	}
	return condition
}

// exact returns the select list that gives some fields of an image.
func (tw *tableWriter) exact(columns []int) string {
	return joined(columns, ", ", func(column int) string {
		return tw.table.Columns[column].Type.ExactSQL(tw.name(column))
	})
}
