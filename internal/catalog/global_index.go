package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
)

// addGlobalIndexes replaces the bare names that addPlacement left in a table's global indexes with
// the tables of entries, and fills in the keys' parts.
func (db Store) addGlobalIndexes(
	ctx context.Context, snapshot *schema.Snapshot, tables map[schema.Name]*schema.Table,
) error {
	var indexed []*schema.Table
	for _, table := range tables {
		if len(table.GlobalIndexes) > 0 {
			indexed = append(indexed, table)
		}
	}
	if len(indexed) == 0 {
		return nil
	}
	in := Scope{Database: schema.CatalogDatabase}
	if len(indexed) == 1 && len(indexed[0].GlobalIndexes) == 1 {
		in = Scope(indexed[0].GlobalIndexes[0].Entries.Name)
	}
	entries, err := db.readDefinitions(ctx, snapshot, in, nil)
	if err != nil {
		return err
	}
	for _, table := range indexed {
		named := table.GlobalIndexes
		table.GlobalIndexes = nil
		for _, key := range table.UniqueKeys {
			at := slices.IndexFunc(named, func(index schema.GlobalIndex) bool { return index.Name == key.Name })
			if at < 0 {
				continue
			}
			stored := entries[named[at].Entries.Name]
			if stored == nil {
				return fmt.Errorf("the home node lacks %s, which holds the key %s of %s", named[at].Entries.Name,
					key.Name, table.Name)
			}
			table.GlobalIndexes = append(table.GlobalIndexes, schema.GlobalIndex{
				Name: key.Name, Parts: key.Parts, Entries: placeEntries(stored),
			})
		}
	}
	return nil
}

// ReadEntries returns a table that holds the entries of a global index.
func (c *Change) ReadEntries(ctx context.Context, name schema.Name) (*schema.Table, error) {
	table, err := c.Definition(ctx, name)
	if err != nil {
		return nil, err
	}
	return placeEntries(table), nil
}

// placeEntries shards a table of entries by its key, if that can be a shard key.
func placeEntries(entries *schema.Table) *schema.Table {
	var key []int
	for i, column := range entries.Columns {
		if !strings.HasPrefix(column.Name, "k") {
			continue
		}
		if schema.KeyKind(column.Type) == "" {
			return entries
		}
		key = append(key, i)
	}
	entries.Placement, entries.ShardKey = schema.Sharded, key
	return entries
}
