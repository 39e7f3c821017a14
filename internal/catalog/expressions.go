package catalog

import (
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// noteExpression records whether an expression in a table's definition may depend on the time zone. The table must have
// all of its columns.
func noteExpression(t *schema.Table, expression string) {
	expression = strings.ToLower(expression)
	readsTimestamp := slices.ContainsFunc(t.Columns, func(c schema.Column) bool {
		return c.Type.Kind == types.Timestamp && strings.Contains(expression, strings.ToLower(lex.QuoteName(c.Name)))
	})
	t.UsesTimeZone = t.UsesTimeZone || readsTimestamp || strings.Contains(expression, "unixtime(") ||
		strings.Contains(expression, "unix_timestamp(")
}

// addChecks reads the clauses of a table's CHECK constraints.
func addChecks(t *schema.Table, rows []shards.Row) error {
	for _, row := range rows {
		noteExpression(t, Expression(row.Text(2)))
	}
	return nil
}

// noteComputedParts records an index if one of its parts is computed and not stored in the row.
func noteComputedParts(t *schema.Table, name string, parts []schema.KeyPart) {
	computed := 0
	for i, part := range parts {
		if part.Column < 0 || t.Columns[part.Column].Virtual {
			computed = i + 1
		}
	}
	isMultiValued := func(part schema.KeyPart) bool { return strings.HasSuffix(part.Expression, " array)") }
	if computed > 0 && !slices.ContainsFunc(parts, isMultiValued) {
		t.ComputedIndexes = append(t.ComputedIndexes, schema.ComputedIndex{Name: name, Parts: parts[:computed]})
	}
}
