package bind

import (
	"slices"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// baseTable is one mention of a table, in the statement or in a view.
type baseTable struct {
	alias string
	// cols has its columns, and exact each of them as it is stored. A document has no exact form that a plan can carry.
	cols, exact []*rel.Column
	// views lists those above it, from the outermost on.
	views []*schema.Table
}

// fromItem is a table, view or derived table in the FROM clause of an UPDATE or DELETE.
type fromItem struct {
	database, alias string
	position        int
	// tables has the base tables whose rows it shows.
	tables []*baseTable
}

// exactColumns notes a table that a mutation may change, and returns the further columns that its scan offers for that.
func (b *binder) exactColumns(alias string, fields []field) (columns []*rel.Column) {
	if !b.env.Mutates {
		return nil
	}
	const longestNumber = 70
	t := &baseTable{alias: alias, views: b.views, exact: make([]*rel.Column, len(fields))}
	for i, f := range fields {
		t.cols = append(t.cols, f.col)
		length := longestNumber
		switch from := f.col.Type(); {
		case from.Kind == types.JSON:
			continue
		case from.Kind.IsText():
			length = int(from.Length) * from.Collation.MaxBytes()
		}
		fn := &functions.Call{Name: rel.ExactField, Type: types.StringType(length, types.Binary, types.Implicit)}
		t.exact[i] = b.NewColumn(f.name, fn.Type)
		t.exact[i].Scanned = rel.NewCall(fn, []rel.Expr{f.col}, false)
		columns = append(columns, t.exact[i])
	}
	b.baseTables = append(b.baseTables, t)
	return columns
}

// newFromItem describes a part of a FROM clause that has just been bound.
func (b *binder) newFromItem(r relation, alias string, position int) fromItem {
	item := fromItem{alias: alias, position: position}
	if len(r.fields) > 0 {
		item.database = r.fields[0].database
	}
	for _, t := range b.baseTables {
		if r.plan.Props().Cols.Has(t.cols[0]) {
			item.tables = append(item.tables, t)
		}
	}
	return item
}

// tableOf returns the base table that has a column, with the item that shows it. The table is nil if there is none.
func (m *mutationBinder) tableOf(column *rel.Column) (fromItem, *baseTable) {
	for _, item := range m.items {
		for _, t := range item.tables {
			if slices.Contains(t.cols, column) {
				return item, t
			}
		}
	}
	return fromItem{}, nil
}
