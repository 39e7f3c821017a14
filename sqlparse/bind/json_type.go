package bind

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
)

// The text of a document does not tell a DECIMAL in it from other numbers. So the JSON_TYPE of a column,
// or of a path in it, is computed by the scan.

// jsonTypeCall is a JSON_TYPE in the text, and the column that it is about.
type jsonTypeCall struct {
	node   *ast.FuncCallExpr
	column *rel.Column
}

// typeColumns returns a column for each JSON_TYPE that may mean the table with these fields.
func (b *binder) typeColumns(fields []field) (columns []*rel.Column) {
	for _, node := range b.stmt.JSONTypeCalls {
		for _, f := range b.matches(sqlparse.JSONTypeColumn(node), fields) {
			if f.col.Type().Kind != types.JSON {
				continue
			}
			document := b.expr(node.Args[0], &scope{names: relation{
				plan: rel.NewScan(rel.Scan{Table: f.col.Table, Cols: []*rel.Column{f.col}}), fields: []field{f},
				qualified: []field{f},
			}})
			kind := b.Resolve(functions.Request{Name: "JSON_TYPE"}, document)
			column := b.NewColumn("json_type", kind.Type())
			column.Scanned = kind
			b.kinds[jsonTypeCall{node, f.col}], columns = column, append(columns, column)
		}
	}
	return columns
}

// scannedType returns the column that a scan has for a call, or nil.
func (b *binder) scannedType(node *ast.FuncCallExpr, sc *scope) *rel.Column {
	if !slices.Contains(b.stmt.JSONTypeCalls, node) {
		return nil
	}
	named, _ := b.column(sqlparse.JSONTypeColumn(node), sc).(*rel.Column)
	if column := b.kinds[jsonTypeCall{node, named}]; column != nil && sc.reaches(column) {
		return column
	}
	return nil
}
