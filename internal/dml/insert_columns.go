package dml

import (
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// listedColumns returns the target's columns in the order in which rows give their values.
func (t *target) listedColumns(ins *syntax.Insert) ([]int, error) {
	var columns []int
	for _, name := range ins.ColumnNames {
		columns = append(columns, t.column(name))
	}
	if len(columns) == 0 && (len(ins.Values) == 0 || len(ins.Values[0]) > 0) {
		for _, column := range visibleColumns(t.named) {
			columns = append(columns, t.columns[column])
		}
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(columns)))
	if slices.Contains(distinct, -1) || len(distinct) < len(columns) ||
		slices.ContainsFunc(ins.Values, func(values []lex.Span) bool { return len(values) != len(columns) }) {
		return nil, syntax.ErrInsertForm
	}
	return columns, nil
}

func visibleColumns(table *schema.Table) []int {
	return slices.DeleteFunc(consecutive(0, len(table.Columns)), func(column int) bool {
		return table.Columns[column].Invisible
	})
}

// aliasFor returns the row alias, if there is one, for rows to which Shoal has added some columns.
func (in *inserter) aliasFor(added int) string {
	if in.RowAlias.Empty() {
		return ""
	}
	alias := " AS " + in.Text.Source(in.RowAlias)
	if !in.RenamesColumns() {
		return alias
	}
	return alias[:len(alias)-1] + joined(consecutive(0, added), "", func(i int) string {
		return fmt.Sprint(", shoal_", i)
	}) + ")"
}
