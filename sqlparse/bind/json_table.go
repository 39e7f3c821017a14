package bind

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// A node evaluates JSON_TABLE as a function of the document, which packs the table's rows into one
// value. Shoal unpacks them.

// asJSONTable returns the document of a JSON_TABLE and the tokens after it, or nil.
func (b *binder) asJSONTable(source ast.Node) (document ast.ExprNode, rest lex.Span) {
	document, index := sqlparse.JSONTable(source)
	if document == nil {
		return nil, rest
	}
	return document, b.hiddenTokens(index)
}

func (b *binder) jsonTable(written ast.ExprNode, rest lex.Span, as string, sc *scope) relation {
	document := b.pin(b.expr(written, sc))
	call := func(selected string) rel.Expr {
		query := "(SELECT " + selected + " FROM JSON_TABLE(\x00" + b.jsonValueClauses(rest) + ") jt)"
		return b.Resolve(functions.Request{Name: "JSON_TABLE", Option: query}, document)
	}
	var r relation
	var packed []string
	for _, name := range b.jsonTableColumns(rest) {
		sql := "jt." + lex.QuoteName(name)
		column := b.NewColumn(name, call(sql).Type())
		switch kind := column.Type().Kind; {
		case rel.PackedAsHex(column):
			sql = "HEX(CAST(" + sql + " AS BINARY))"
		case kind == types.Float || kind == types.Double:
			sql = "CAST(CAST(" + sql + " AS DOUBLE) AS CHAR CHARACTER SET utf8mb4)"
		default:
			sql = "CAST(" + sql + " AS CHAR CHARACTER SET utf8mb4)"
		}
		r.fields, packed = append(r.fields, field{table: as, name: name, col: column}), append(packed, sql)
	}
	r.plan, r.qualified = rel.NewUnnest(r.columns(), call("JSON_ARRAYAGG(JSON_ARRAY("+strings.Join(packed, ", ")+"))")),
		r.fields
	return r
}

// jsonTableColumns returns the names in the COLUMNS clauses, those of NESTED PATH included.
func (b *binder) jsonTableColumns(tokens lex.Span) (names []string) {
	t := b.stmt.Text
	for i := tokens.From + 1; i < tokens.To; i++ {
		nested := t.Is(i, "NESTED") && (t.Is(i+1, "PATH") || t.Kind(i+1) == lex.String)
		// A name before a string is its character set.
		if !t.IsName(i) || nested || t.Kind(i+1) == lex.String || !t.Is(i-1, ",") && !t.Is(i-2, "COLUMNS", "(") {
			continue
		}
		if t.Is(i+1, "ENUM") || t.Is(i+1, "SET") {
			b.refuse("an ENUM or SET column in JSON_TABLE")
		}
		names = append(names, b.stmt.Name(i))
	}
	return names
}

// packedOnLeft computes a JSON_TABLE's packed rows with the rows that it is joined to, so that it takes
// no round trip for each.
func (b *binder) packedOnLeft(left, right rel.Node) (_, _ rel.Node) {
	table, ok := right.(*rel.Unnest)
	if !ok || !table.Packed.Facts().Cols.Overlaps(left.Props().Cols) {
		return left, right
	}
	packed := b.Define("packed", table.Packed)
	return rel.NewProject(left, packed), rel.NewUnnest(table.Cols, packed.Col)
}
