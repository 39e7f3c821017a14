package sysview

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

var (
	placementColumns = []string{
		"table_schema" + shortText + " COLLATE utf8mb4_bin", "table_name" + shortText + " COLLATE utf8mb4_bin",
		"placement" + shortText,
	}
	sizeColumns  = []string{"estimated_rows BIGINT UNSIGNED", "bytes BIGINT UNSIGNED"}
	tableColumns = slices.Concat(placementColumns, []string{"shard_key" + longText, "global_indexes INT"}, sizeColumns)
	shardColumns = slices.Concat(placementColumns, []string{"node" + nodeText}, sizeColumns)
)

type tableSize struct{ rows, bytes uint64 }

func (s tableSize) fields(known bool) []any {
	if !known {
		return []any{nil, nil}
	}
	return []any{s.rows, s.bytes}
}

// inventory is the cluster's tables, and their sizes on each node. A node that did not answer has a nil map.
type inventory struct {
	snapshot *schema.Snapshot
	tables   []*schema.Table
	sizes    []map[schema.Name]tableSize
}

const selectSizes = `SELECT table_schema, table_name, table_rows, data_length + index_length
	FROM information_schema.tables
	WHERE table_type = 'BASE TABLE' AND table_schema NOT IN ('mysql', 'sys', 'performance_schema', 'shoal')`

func (v *Views) readInventory(ctx context.Context, warn func(sqlerr.Warning)) inventory {
	in := inventory{snapshot: v.services.Catalog.Snapshot()}
	in.tables = slices.DeleteFunc(slices.Collect(maps.Values(in.snapshot.Tables)), func(t *schema.Table) bool {
		return t.View != "" || in.snapshot.IsSystem(t.Database)
	})
	slices.SortFunc(in.tables, func(a, b *schema.Table) int {
		return cmp.Or(strings.Compare(a.Database, b.Database), strings.Compare(a.Table, b.Table))
	})
	rows, failures := v.survey(ctx, in.snapshot, uncachedStatistics, selectSizes)
	in.sizes = make([]map[schema.Name]tableSize, len(rows))
	for node, err := range failures {
		if err == nil {
			in.sizes[node], err = sizesOf(rows[node])
		}
		if err != nil {
			warn(sqlerr.From(err).AsWarning())
		}
	}
	return in
}

func sizesOf(rows []shards.Row) (map[schema.Name]tableSize, error) {
	sizes := map[schema.Name]tableSize{}
	for _, row := range rows {
		var name schema.Name
		var size tableSize
		if err := row.Scan(&name.Database, &name.Table, &size.rows, &size.bytes); err != nil {
			return nil, err
		}
		sizes[name] = size
	}
	return sizes, nil
}

// nodesOf returns the nodes that have rows of a table.
func (in inventory) nodesOf(t *schema.Table) (nodes []int) {
	for node := range in.sizes {
		if t.Placement != schema.Single || node == schema.SingleOwner {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// totalOf adds up a table's sizes, and reports whether all its nodes have answered.
func (in inventory) totalOf(t *schema.Table) (total tableSize, complete bool) {
	complete = true
	for _, node := range in.nodesOf(t) {
		complete = complete && in.sizes[node] != nil
		total.bytes += in.sizes[node][t.Name].bytes
		if t.Placement != schema.Broadcast || node == schema.BroadcastReader {
			total.rows += in.sizes[node][t.Name].rows
		}
	}
	return total, complete
}

func (v *Views) tableRows(ctx context.Context, warn func(sqlerr.Warning)) (rows [][]any) {
	in := v.readInventory(ctx, warn)
	for _, t := range in.tables {
		var key []string
		for _, column := range t.ShardKey {
			key = append(key, t.Columns[column].Name)
		}
		total, complete := in.totalOf(t)
		row := []any{t.Database, t.Table, t.Placement.String(), orNull(strings.Join(key, ", ")), len(t.GlobalIndexes)}
		rows = append(rows, append(row, total.fields(complete)...))
	}
	return rows
}

func (v *Views) shardRows(ctx context.Context, warn func(sqlerr.Warning)) (rows [][]any) {
	in := v.readInventory(ctx, warn)
	for _, t := range in.tables {
		for _, node := range in.nodesOf(t) {
			row := []any{t.Database, t.Table, t.Placement.String(), in.snapshot.Nodes[node]}
			rows = append(rows, append(row, in.sizes[node][t.Name].fields(in.sizes[node] != nil)...))
		}
	}
	return rows
}
