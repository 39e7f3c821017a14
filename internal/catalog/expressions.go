package catalog

import (
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// noteExpression records whether an expression in a table's definition may depend on the time zone.
func noteExpression(t *schema.Table, expression string) {
	t.UsesTimeZone = t.UsesTimeZone || usesTimeZone(t, expression)
}

// usesTimeZone reports whether an expression may depend on the time zone. The table must have all of its columns.
func usesTimeZone(t *schema.Table, expression string) bool {
	expression = strings.ToLower(expression)
	readsLocalTime := slices.ContainsFunc(t.Columns, func(c schema.Column) bool {
		return (c.Type.Kind == types.Timestamp || c.Virtual && c.UsesTimeZone) &&
			strings.Contains(expression, strings.ToLower(lex.QuoteName(c.Name)))
	})
	return readsLocalTime || strings.Contains(expression, "unixtime(") ||
		strings.Contains(expression, "unix_timestamp(")
}

// addChecks reads the clauses of a table's CHECK constraints.
func addChecks(t *schema.Table, rows []shards.Row) error {
	for _, row := range rows {
		noteExpression(t, Expression(row.Text(2)))
	}
	return nil
}

// noteComputedParts records an index if one of its parts is not stored in the row and may depend on the time zone.
func noteComputedParts(t *schema.Table, name string, parts []schema.KeyPart, visible bool) {
	index := schema.ComputedIndex{Name: name, Searchable: visible}
	for i, part := range parts {
		if part.Column < 0 && usesTimeZone(t, part.Expression) ||
			part.Column >= 0 && t.Columns[part.Column].Virtual && t.Columns[part.Column].UsesTimeZone {
			index.Parts = parts[:i+1]
		}
		index.Searchable = index.Searchable && !strings.HasSuffix(part.Expression, " array)")
	}
	if index.Parts != nil {
		t.ComputedIndexes = append(t.ComputedIndexes, index)
	}
}
