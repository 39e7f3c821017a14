package catalog

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

const selectIndexes = `SELECT table_schema, table_name, index_name, non_unique, index_type, column_name, sub_part, %s
	FROM information_schema.statistics`

// addIndexes reads the rows of selectIndexes, which has one for each part of each index.
func addIndexes(t *schema.Table, rows []shards.Row) error {
	const indexName = 2
	for len(rows) > 0 {
		index := schema.Index{Name: rows[0].Text(indexName)}
		var parts []schema.KeyPart
		var nonUnique bool
		var indexType, visible string
		for ; len(rows) > 0 && rows[0].Text(indexName) == index.Name; rows = rows[1:] {
			var column, expression string
			var prefix int
			err := rows[0].Scan(nil, nil, nil, &nonUnique, &indexType, &column, &prefix, &visible, &expression)
			if err != nil {
				return err
			}
			part := schema.KeyPart{Column: t.Column(column), Prefix: prefix, Expression: Expression(expression)}
			if part.Column >= 0 && part.Prefix == 0 && len(index.Columns) == len(parts) {
				index.Columns = append(index.Columns, part.Column)
			}
			parts = append(parts, part)
			noteExpression(t, part.Expression)
		}
		if indexType == "BTREE" {
			noteComputedParts(t, index.Name, parts, visible == "YES")
		}
		if !nonUnique {
			t.UniqueKeys = append(t.UniqueKeys, schema.UniqueKey{Name: index.Name, Parts: parts})
			index.Unique = len(index.Columns) == len(parts)
		}
		if len(index.Columns) > 0 && indexType == "BTREE" && visible == "YES" {
			t.Indexes = append(t.Indexes, index)
		}
	}
	return nil
}

// orderUniqueKeys puts a table's keys in the order in which MySQL checks them, which
// information_schema does not give. A single table's node does that by itself.
func (db Store) orderUniqueKeys(ctx context.Context, table *schema.Table) error {
	if len(table.UniqueKeys) < 2 || table.Placement == schema.Single {
		return nil
	}
	shown, err := db.Query(ctx, "SHOW INDEX FROM "+quote(table.Name))
	place := func(key schema.UniqueKey) int {
		return slices.IndexFunc(shown, func(r shards.Row) bool { return r.Text(2) == key.Name })
	}
	slices.SortFunc(table.UniqueKeys, func(a, b schema.UniqueKey) int { return place(a) - place(b) })
	return err
}
