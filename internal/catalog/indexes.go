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

// orderIndexes learns the order in which MySQL checks a table's keys, which information_schema does not give. A single
// table's node does that by itself, unless foreign keys tie the table to others.
func (db Store) orderIndexes(ctx context.Context, table *schema.Table) error {
	const name, column, prefix, indexType = 2, 4, 7, 10
	hasForeignKeys := len(table.Parents)+len(table.Children) > 0 && !table.Closed
	if !hasForeignKeys && (len(table.UniqueKeys) < 2 || table.Placement == schema.Single) {
		return nil
	}
	shown, err := db.Query(ctx, "SHOW INDEX FROM "+quote(table.Name))
	place := func(key schema.UniqueKey) int {
		return slices.IndexFunc(shown, func(r shards.Row) bool { return r.Text(name) == key.Name })
	}
	slices.SortFunc(table.UniqueKeys, func(a, b schema.UniqueKey) int { return place(a) - place(b) })
	if !hasForeignKeys {
		return err
	}
	var index *schema.OrderedIndex
	for _, r := range shown {
		if r.Text(indexType) != "BTREE" {
			continue
		}
		if index == nil || index.Name != r.Text(name) {
			table.IndexOrder = append(table.IndexOrder, schema.OrderedIndex{Name: r.Text(name)})
			index = &table.IndexOrder[len(table.IndexOrder)-1]
		}
		addOrderedColumn(index, table.Column(r.Text(column)), r[prefix] == nil)
	}
	addClusteredColumns(table)
	return err
}

func addOrderedColumn(index *schema.OrderedIndex, column int, whole bool) {
	if whole && column >= 0 && index.Whole == len(index.Columns) {
		index.Whole++
	}
	index.Columns = append(index.Columns, column)
}

// addClusteredColumns ends each index with the columns of the first, if that is the clustered one.
func addClusteredColumns(table *schema.Table) {
	if len(table.UniqueKeys) == 0 || len(table.IndexOrder) == 0 {
		return
	}
	clustered := table.UniqueKeys[0].Parts
	if slices.ContainsFunc(clustered, func(p schema.KeyPart) bool {
		return p.Column < 0 || !table.Columns[p.Column].NotNull
	}) {
		return
	}
	for i := range table.IndexOrder {
		for _, part := range clustered {
			if index := &table.IndexOrder[i]; !slices.Contains(index.Columns, part.Column) {
				addOrderedColumn(index, part.Column, part.IsWhole())
			}
		}
	}
}
