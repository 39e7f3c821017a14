package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
)

// Read returns a table as the home node has it now, or nil.
func (c *Change) Read(ctx context.Context, name schema.Name) (*schema.Table, error) {
	in := c.scope(name)
	tables, err := c.db.readTables(ctx, c.Snapshot(), in)
	return tables[schema.Name(in)], err
}

// Place records that name has the placement and shard key of table.
func (c *Change) Place(ctx context.Context, name schema.Name, table *schema.Table) error {
	c.Touch(name)
	in := c.scope(name)
	if table.Placement == schema.Single {
		return c.db.exec(ctx, "DELETE FROM shoal.catalog_placements WHERE "+in.where())
	}
	key := make([]string, len(table.ShardKey))
	for i, column := range table.ShardKey {
		key[i] = table.Columns[column].Name
	}
	encoded, err := json.Marshal(key)
	if err != nil {
		return err
	}
	return c.db.exec(ctx, fmt.Sprintf("REPLACE INTO shoal.catalog_placements "+
		"(table_schema, table_name, placement, shard_key, partitions) VALUES (%s, %s, '%s', %s, %d)",
		literal(in.Database), literal(in.Table), table.Placement, literal(string(encoded)), table.Partitions))
}

// Forget deletes what the catalog says of a table that does not exist.
func (c *Change) Forget(ctx context.Context, name schema.Name) error {
	c.Touch(name)
	in := c.scope(name)
	return c.db.commit(ctx, append(deleteStatistics(in), "DELETE FROM shoal.catalog_placements WHERE "+in.where())...)
}

// SetStatistics stores the row count and column statistics of table under name.
func (c *Change) SetStatistics(ctx context.Context, name schema.Name, table *schema.Table) error {
	c.Touch(name)
	in := c.scope(name)
	statements := deleteStatistics(in)
	if table.Rows >= 0 {
		key := literal(in.Database) + ", " + literal(in.Table)
		rows := make([]string, len(table.Columns))
		for i, column := range table.Columns {
			s := column.Stats
			rows[i] = fmt.Sprintf("(%s, %s, %d, %d, %g, %g)", key, literal(column.Name), s.Distinct, s.Nulls, s.Min, s.Max)
		}
		statements = append(statements,
			fmt.Sprintf("INSERT INTO shoal.catalog_table_statistics (table_schema, table_name, row_count, analyzed_at) "+
				"VALUES (%s, %d, UTC_TIMESTAMP())", key, table.Rows),
			"INSERT INTO shoal.catalog_column_statistics "+
				"(table_schema, table_name, column_name, distinct_count, null_count, min_position, max_position) VALUES "+strings.Join(rows, ", "))
	}
	return c.db.commit(ctx, statements...)
}

func deleteStatistics(in scope) []string {
	return []string{
		"DELETE FROM shoal.catalog_table_statistics WHERE " + in.where(),
		"DELETE FROM shoal.catalog_column_statistics WHERE " + in.where(),
	}
}
