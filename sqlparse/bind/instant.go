package bind

import (
	"slices"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// A TIMESTAMP travels as local time, which is also how MySQL compares it and copies it to a temporary
// table. But MySQL sorts a table's own column by the instant, and the two differ in the hour that
// repeats when clocks go back. In such a zone a scan therefore offers the instant too, which costs
// nothing unless it is used.

// instantColumns returns a column of seconds since 1970 for each TIMESTAMP among a table's fields.
func (b *binder) instantColumns(fields []field) (columns []*rel.Column) {
	const secondsDigits = 10
	for _, f := range fields {
		t := f.col.Type()
		if t.Kind != types.Timestamp || b.env.RepeatsHours == nil || !b.env.RepeatsHours() {
			continue
		}
		fn := &functions.Call{Name: "UNIX_TIMESTAMP", Type: types.IntType}
		if t.Scale > 0 {
			fn.Type = types.DecimalType(secondsDigits+int(t.Scale), int(t.Scale))
		}
		column := b.NewColumn("instant", fn.Type)
		column.Scanned = rel.NewCall(fn, []rel.Expr{f.col}, false)
		b.instants[f.col], columns = column, append(columns, column)
	}
	return columns
}

// instant returns the column by which a plan's rows are sorted for a column: mostly itself.
func (b *binder) instant(column *rel.Column, plan rel.Node) *rel.Column {
	if instant := b.instants[column]; instant != nil && plan.Props().Cols.Has(instant) {
		return instant
	}
	return column
}

// withInstants adds the instants of some of a plan's columns.
func (b *binder) withInstants(columns rel.ColSet, plan rel.Node) rel.ColSet {
	for _, column := range b.Columns(columns) {
		columns = columns.With(b.instant(column, plan))
	}
	return columns
}

// unixTimestamp returns the instant that a call asks for, or nil. Above ROLLUP the column may be NULL
// where its instant is not.
func (b *binder) unixTimestamp(name string, args []rel.Expr, sc *scope) rel.Expr {
	if name != "UNIX_TIMESTAMP" || len(args) != 1 {
		return nil
	}
	column, _ := args[0].(*rel.Column)
	instant := b.instants[column]
	if instant != nil && sc.reaches(instant) && !slices.ContainsFunc(sc.blocks(), func(blk *block) bool {
		return blk.rollup
	}) {
		return instant
	}
	return nil
}

func (sc *scope) blocks() (blocks []*block) {
	for ; sc != nil; sc = sc.parent {
		if sc.block != nil {
			blocks = append(blocks, sc.block)
		}
	}
	return blocks
}
