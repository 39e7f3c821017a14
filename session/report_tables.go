package session

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

func init() {
	named := []string{
		"table_schema" + shortText + " COLLATE utf8mb4_bin", "table_name" + shortText + " COLLATE utf8mb4_bin",
		"placement" + shortText,
	}
	sized := []string{"estimated_rows BIGINT UNSIGNED", "bytes BIGINT UNSIGNED"}
	reports["tables"] = report{
		slices.Concat(named, []string{"shard_key" + longText, "global_indexes INT"}, sized), (*Engine).tableRows,
	}
	reports["shards"] = report{slices.Concat(named, []string{"node" + shortText}, sized), (*Engine).shardRows}
}

type tableSize struct{ rows, bytes uint64 }

// spread is the cluster's tables, and their sizes on each node. A node that did not answer has nil.
type spread struct {
	snapshot *schema.Snapshot
	tables   []*schema.Table
	sizes    []map[schema.Name]tableSize
}

func (e *Engine) readSpread(ctx context.Context, warn func(sqlerr.Warning)) spread {
	s := spread{snapshot: e.Catalog.Snapshot()}
	s.tables = slices.DeleteFunc(slices.Collect(maps.Values(s.snapshot.Tables)), func(t *schema.Table) bool {
		return t.View != "" || s.snapshot.IsSystem(t.Database)
	})
	slices.SortFunc(s.tables, func(a, b *schema.Table) int {
		return cmp.Or(strings.Compare(a.Database, b.Database), strings.Compare(a.Table, b.Table))
	})
	conns := e.surveys.NewConns()
	defer conns.Finish()
	conns.Use(uncachedStatistics)
	s.sizes = make([]map[schema.Name]tableSize, len(s.snapshot.Nodes))
	failures := make([]error, len(s.sizes))
	var asking sync.WaitGroup
	for node := range s.sizes {
		asking.Go(func() {
			result, err := conns.Fetch(ctx, shards.On(node),
				`SELECT table_schema, table_name, table_rows, data_length + index_length FROM information_schema.tables
				WHERE table_type = 'BASE TABLE' AND table_schema NOT IN ('mysql', 'sys', 'performance_schema', 'shoal')`)
			failures[node] = err
			if err != nil {
				return
			}
			s.sizes[node] = map[schema.Name]tableSize{}
			for _, row := range result.Rows {
				s.sizes[node][schema.Name{Database: string(row[0]), Table: string(row[1])}] = tableSize{
					unsigned(row[2]), unsigned(row[3]),
				}
			}
		})
	}
	asking.Wait()
	for _, err := range failures {
		if err != nil {
			warn(warningOf(err))
		}
	}
	return s
}

// holders returns the sizes on the nodes that have rows of a table.
func (s spread) holders(t *schema.Table) []map[schema.Name]tableSize {
	if t.Placement == schema.Single {
		return s.sizes[:1]
	}
	return s.sizes
}

func (e *Engine) tableRows(ctx context.Context, warn func(sqlerr.Warning)) (rows [][]any) {
	s := e.readSpread(ctx, warn)
	for _, t := range s.tables {
		var key []string
		for _, column := range t.ShardKey {
			key = append(key, t.Columns[column].Name)
		}
		var total tableSize
		complete := true
		for node, sizes := range s.holders(t) {
			complete, total.bytes = complete && sizes != nil, total.bytes+sizes[t.Name].bytes
			if t.Placement == schema.Sharded || node == schema.SingleOwner {
				total.rows += sizes[t.Name].rows
			}
		}
		rows = append(rows, append([]any{
			t.Database, t.Table, t.Placement.String(), orNull(strings.Join(key, ", ")), len(t.GlobalIndexes),
		}, total.fields(complete)...))
	}
	return rows
}

func (e *Engine) shardRows(ctx context.Context, warn func(sqlerr.Warning)) (rows [][]any) {
	s := e.readSpread(ctx, warn)
	for _, t := range s.tables {
		for node, sizes := range s.holders(t) {
			rows = append(rows, append([]any{t.Database, t.Table, t.Placement.String(), s.snapshot.Nodes[node]},
				sizes[t.Name].fields(sizes != nil)...))
		}
	}
	return rows
}

func (s tableSize) fields(known bool) []any {
	if !known {
		return []any{nil, nil}
	}
	return []any{s.rows, s.bytes}
}
