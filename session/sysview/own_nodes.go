package sysview

import (
	"context"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

var nodeColumns = []string{
	"address" + shortText, "state" + shortText, "is_home TINYINT", "buckets INT", "version" + shortText,
	"ping_ms DECIMAL(12,3)", "connections INT", "in_use INT", "since DATETIME", "error" + longText,
}

func (v *Views) nodeRows(context.Context, func(sqlerr.Warning)) (rows [][]any) {
	buckets := map[int]int{}
	for _, owner := range v.services.Catalog.Snapshot().Owners {
		buckets[owner]++
	}
	for i, node := range v.services.Nodes.States() {
		var version, ping, failure any
		state := "up"
		if node.Server.Version != 0 {
			version = node.Server.String()
		}
		if node.Failure != nil {
			state, failure = "down", node.Failure.Error()
		} else {
			ping = inMilliseconds(node.RoundTrip)
		}
		rows = append(rows, []any{
			node.Address, state, i == shards.MetadataStore.Node(), buckets[i], version,
			ping, node.Open, node.InUse, inUTC(node.Since), failure,
		})
	}
	return rows
}
