package sysview

import (
	"context"
	"fmt"
	"strings"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/replicaset"
)

var nodeColumns = []string{
	"address" + nodeText, "state" + shortText, "is_home TINYINT", "buckets INT", "version" + shortText,
	"ping_ms DECIMAL(12,3)", "connections INT", "in_use INT", "since DATETIME", "error" + longText,
	"primary_server" + shortText, "term BIGINT UNSIGNED", "servers" + longText, "unsafe" + longText,
	"failovers INT", "last_failover DATETIME",
}

func (v *Views) nodeRows(context.Context, func(sqlerr.Warning)) (rows [][]any) {
	buckets := map[int]int{}
	for _, owner := range v.services.Catalog.Snapshot().Owners {
		buckets[owner]++
	}
	for i, node := range v.services.Nodes.States() {
		var version, ping, failure, lastFailover any
		if node.Version.Version != 0 {
			version = node.Version.String()
		}
		if node.Failure != nil {
			failure = node.Failure.Error()
		} else {
			ping = inMilliseconds(node.RoundTrip)
		}
		for _, f := range node.Failovers {
			lastFailover = inUTC(f.At)
		}
		rows = append(rows, []any{
			node.Address, stateOf(node.Failure), i == shards.MetadataStore.Node(), buckets[i], version,
			ping, node.Open, node.InUse, inUTC(node.Since), failure,
			orNull(node.Primary), node.Term, summaryOf(node.Servers), orNull(node.Unsafe),
			node.FailoverCount, lastFailover,
		})
	}
	return rows
}

func stateOf(failure error) string {
	if failure != nil {
		return "down"
	}
	return "up"
}

// summaryOf says in a few words each what shoal.servers has about some servers.
func summaryOf(servers []replicaset.ServerStatus) string {
	var all []string
	for _, s := range servers {
		words := string(s.Role)
		if s.Failure != nil {
			words = "down"
		} else if s.Role == replicaset.Replica {
			words += fmt.Sprintf(", %d ms behind", s.Lag.Milliseconds())
		}
		if s.Fault != "" {
			words += ", faulty"
		}
		all = append(all, s.Address+" "+words)
	}
	return strings.Join(all, "; ")
}

var serverColumns = []string{
	"address" + shortText, "node" + nodeText, "role" + shortText, "state" + shortText, "term BIGINT UNSIGNED",
	"lag_ms DECIMAL(15,3)", "ping_ms DECIMAL(12,3)", "error" + longText,
}

func (v *Views) serverRows(context.Context, func(sqlerr.Warning)) (rows [][]any) {
	for _, node := range v.services.Nodes.States() {
		for _, s := range node.Servers {
			var lag, ping any
			state, fault := stateOf(s.Failure), s.Fault
			switch {
			case s.Failure != nil:
				fault = s.Failure.Error()
			case s.Fault != "":
				state, ping = "faulty", inMilliseconds(s.RoundTrip)
			default:
				ping = inMilliseconds(s.RoundTrip)
			}
			if s.Role == replicaset.Replica {
				lag = inMilliseconds(s.Lag)
			}
			rows = append(rows, []any{s.Address, node.Address, string(s.Role), state, s.Term, lag, ping, orNull(fault)})
		}
	}
	return rows
}

var failoverColumns = []string{
	"node" + nodeText, "happened_at DATETIME", "old_primary" + shortText, "new_primary" + shortText,
	"term BIGINT UNSIGNED", "gap_ms DECIMAL(15,3)",
}

func (v *Views) failoverRows(context.Context, func(sqlerr.Warning)) (rows [][]any) {
	for _, node := range v.services.Nodes.States() {
		for _, f := range node.Failovers {
			rows = append(rows, []any{node.Address, inUTC(f.At), f.From, f.To, f.Term, inMilliseconds(f.Gap)})
		}
	}
	return rows
}
