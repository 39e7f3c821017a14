package sqlparse

import (
	"fmt"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// A node evaluates JSON_TABLE as a function of the document, which packs the table's rows into one
// value. Shoal unpacks them.

// jsonTableAlias marks the stand-in. No real name ends in a space.
const jsonTableAlias = "json_table %d "

// hideJSONTable respells JSON_TABLE as a lateral table that selects the document.
func hideJSONTable(s *Statement, i int) (string, int) {
	if s.text.Is(i, "JSON_TABLE", "(") && s.hideRest(i, " AS `"+jsonTableAlias+"`", ",") {
		return "LATERAL (SELECT", 2
	}
	return "", 0
}

// asJSONTable returns the document of a JSON_TABLE and the tokens after it, or nil.
func (b *binder) asJSONTable(source ast.Node) (document ast.ExprNode, rest span) {
	stmt, ok := source.(*ast.SelectStmt)
	if !ok || stmt.Fields == nil {
		return nil, rest
	}
	var index int
	first := stmt.Fields.Fields[0]
	_, err := fmt.Sscanf(first.AsName.O, jsonTableAlias, &index)
	if err != nil || first.AsName.O != fmt.Sprintf(jsonTableAlias, index) {
		return nil, rest
	}
	return first.Expr, b.hiddenTokens(index)
}

func (b *binder) jsonTable(written ast.ExprNode, rest span, as string, sc *scope) relation {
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
func (b *binder) jsonTableColumns(tokens span) (names []string) {
	t := b.stmt.text
	for i := tokens.from + 1; i < tokens.to; i++ {
		nested := t.Is(i, "NESTED") && (t.Is(i+1, "PATH") || t.Kind(i+1) == lex.String)
		// A name before a string is its character set.
		if !t.IsName(i) || nested || t.Kind(i+1) == lex.String || !t.Is(i-1, ",") && !t.Is(i-2, "COLUMNS", "(") {
			continue
		} else if t.Is(i+1, "ENUM") || t.Is(i+1, "SET") {
			b.refuse("an ENUM or SET column in JSON_TABLE")
		}
		names = append(names, b.stmt.name(i))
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
