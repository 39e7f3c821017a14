package bind

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// defaultColumns returns a column for each of a table's fields that a DEFAULT(...) may mean.
func (b *binder) defaultColumns(fields []field) (columns []*rel.Column) {
	for _, f := range fields {
		if slices.ContainsFunc(b.stmt.Defaults, func(node *ast.DefaultExpr) bool {
			return node.Name != nil && node.Name.Name.L == strings.ToLower(f.name)
		}) {
			column := b.NewColumn("default", f.col.Type())
			column.Scanned = rel.NewCall(&functions.Call{Name: "DEFAULT", Type: f.col.Type()}, []rel.Expr{f.col}, false)
			b.defaults[f.col], columns = column, append(columns, column)
		}
	}
	return columns
}

func (b *binder) columnDefault(node *ast.DefaultExpr, sc *scope) rel.Expr {
	if node.Name == nil {
		return b.Fail(b.stmt.Text.SyntaxError(0))
	}
	named, _ := b.column(node.Name, sc).(*rel.Column)
	column := b.defaults[named]
	// Where an outer join finds no row, MySQL gives NULL only for a column that cannot be NULL.
	if column == nil || !sc.reaches(column) || sc.mayBeUnmatched(column) &&
		!named.Table.Columns[named.Ordinal].NotNull {
		return b.Fail(sqlerr.Unsupported("DEFAULT() of a column of an outer join or a grouped derived table"))
	}
	return column
}
