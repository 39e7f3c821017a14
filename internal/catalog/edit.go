package catalog

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// Edit is a SQL statement that changes the catalog's rows. Jobs store their edits, so the text is part of the stored
// format.
type Edit string

// Apply makes edits in one transaction. The tables that they are about must have been touched.
func (c *Change) Apply(ctx context.Context, edits []Edit) error {
	statements := make([]string, len(edits))
	for i, edit := range edits {
		statements[i] = string(edit)
	}
	return c.db.Commit(ctx, statements...)
}

// Record returns the edits that give name the placement, global indexes and statistics of table, or
// that forget it if table is nil.
func (c *Change) Record(name schema.Name, table *schema.Table) []Edit {
	in := c.Scope(name)
	edits := append(statisticsEdits(in, table), Edit("DELETE FROM shoal.catalog_placements WHERE "+in.Where()))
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
		types.TextSQL(in.Database), types.TextSQL(in.Table), table.Placement, keyJSON, table.Partitions, entriesJSON)))
}
