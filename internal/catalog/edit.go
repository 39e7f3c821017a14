package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
)

// Edit is a change to the catalog's rows, in a form that a job can keep until it ends.
type Edit string

// Apply makes edits in one transaction. The tables that they are about must have been touched.
func (c *Change) Apply(ctx context.Context, edits []Edit) error {
	statements := make([]string, len(edits))
	for i, edit := range edits {
		statements[i] = string(edit)
	}
	return c.db.commit(ctx, statements...)
}

// Record returns the edits that give name the placement, global indexes and statistics of table, or
// that forget it if table is nil.
func (c *Change) Record(name schema.Name, table *schema.Table) []Edit {
	in := c.scope(name)
	edits := append(statisticsEdits(in, table), Edit("DELETE FROM shoal.catalog_placements WHERE "+in.where()))
	if table == nil || table.Placement == schema.Single {
		return edits
	}
	key, entries := make([]string, len(table.ShardKey)), make(map[string]string)
	for i, column := range table.ShardKey {
		key[i] = table.Columns[column].Name
	}
	for _, index := range table.GlobalIndexes {
		entries[index.Name] = index.Entries.Table
	}
	keyJSON, _ := json.Marshal(key) // strings always can be
	entriesJSON, _ := json.Marshal(entries)
	return append(edits, Edit(fmt.Sprintf("INSERT INTO shoal.catalog_placements "+
		"(table_schema, table_name, placement, shard_key, partitions, global_indexes) VALUES (%s, %s, '%s', X'%X', "+
		"%d, X'%X')",
		literal(in.Database), literal(in.Table), table.Placement, keyJSON, table.Partitions, entriesJSON)))
}

// SetStatistics stores the row count and column statistics of table under name.
func (c *Change) SetStatistics(ctx context.Context, name schema.Name, table *schema.Table) error {
	c.Touch(name)
	return c.Apply(ctx, statisticsEdits(c.scope(name), table))
}

func statisticsEdits(in scope, table *schema.Table) []Edit {
	edits := []Edit{
		Edit("DELETE FROM shoal.catalog_table_statistics WHERE " + in.where()),
		Edit("DELETE FROM shoal.catalog_column_statistics WHERE " + in.where()),
	}
	edits = append(edits, distributionEdits(in, table)...)
	if table == nil || table.Rows < 0 {
		return edits
	}
	key := literal(in.Database) + ", " + literal(in.Table)
	rows := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		s := column.Stats
		rows[i] = fmt.Sprintf("(%s, %s, %d, %d, %g, %g)", key, literal(column.Name), s.Distinct, s.Nulls, s.Min, s.Max)
	}
	return append(edits,
		Edit(fmt.Sprintf(
			"INSERT INTO shoal.catalog_table_statistics (table_schema, table_name, row_count, analyzed_at) "+
				"VALUES (%s, %d, UTC_TIMESTAMP())", key, table.Rows)),
		Edit("INSERT INTO shoal.catalog_column_statistics "+
			"(table_schema, table_name, column_name, distinct_count, null_count, min_position, "+
			"max_position) VALUES "+strings.Join(rows, ", ")))
}
