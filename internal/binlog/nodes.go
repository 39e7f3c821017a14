package binlog

import (
	"context"
	"maps"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/gtid"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// unreadable is the error after which a replica does not try again.
const unreadable = mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG

func errUnreadable(format string, arguments ...any) *sqlerr.Error {
	return sqlerr.New(unreadable, format, arguments...)
}

// nodeState is what a poll shows of a node.
type nodeState struct {
	id, serverID     int
	serverUUID       string
	executed, purged gtid.Set
}

// pollNodes asks all nodes at once. It fails unless they have GTIDs.
func pollNodes(ctx context.Context, conns *shards.Conns, nodes []shards.Node) ([]nodeState, error) {
	if d := conns.Dialect(); !d.Features().ReadableBinlog {
		return nil, sqlerr.Unsupported("a binary log of a cluster of %s", d.Name())
	}
	states, indexes := make([]nodeState, len(nodes)), make([]int, len(nodes))
	for i := range indexes {
		indexes[i] = i
	}
	return states, shards.Each(indexes, func(node int) (err error) {
		const id = "(SELECT node_id FROM shoal.node_identity)"
		states[node], err = pollServer(ctx, conns, node, nodes[node].Address, id)
		return err
	})
}

// pollServer takes the node's id from an expression.
func pollServer(ctx context.Context, conns *shards.Conns, node int, address, id string) (s nodeState, err error) {
	var mode, executed, purged string
	err = conns.FetchRow(ctx, shards.On(node), "SELECT "+id+", @@server_id, @@server_uuid, @@global.gtid_mode, "+
		"@@global.gtid_executed, @@global.gtid_purged", &s.id, &s.serverID, &s.serverUUID, &mode, &executed, &purged)
	if err != nil {
		return s, err
	}
	if mode != "ON" {
		return s, errUnreadable("The cluster has no binary log, because node %s has gtid_mode = %s. "+
			"Set gtid_mode = ON and enforce_gtid_consistency = ON on all nodes", address, mode)
	}
	if s.executed, err = gtid.Parse(executed); err != nil {
		return s, err
	}
	s.purged, err = gtid.Parse(purged)
	return s, err
}

// history says which of the servers' transactions are the cluster's.
type history struct {
	// earlier has, by node id, what a server had before it joined.
	earlier map[int]gtid.Set
	drained []drainedLog
}

// drainedLog is the log of a server that has left.
type drainedLog struct {
	server        catalog.StoredNode
	earlier, last gtid.Set
}

// readHistory must follow the poll that it is used with. A node that is drained in between then counts twice, which
// does no harm, rather than not at all.
func readHistory(ctx context.Context, c *catalog.Catalog) (history, error) {
	db := c.NewStore()
	defer db.Close()
	logs, err := db.NodeLogs(ctx)
	h := history{earlier: map[int]gtid.Set{}}
	for _, id := range slices.Sorted(maps.Keys(logs)) {
		if h.earlier[id], err = gtid.Parse(logs[id].Earlier); err != nil {
			return h, catalog.Damaged("the GTIDs of node %d: %v", id, err)
		}
		last, err := gtid.Parse(logs[id].Last)
		if err != nil {
			return h, catalog.Damaged("the GTIDs of node %d: %v", id, err)
		}
		if logs[id].Drained {
			h.drained = append(h.drained, drainedLog{logs[id].Server, h.earlier[id], last})
		}
	}
	return h, err
}

// sets returns the cluster's gtid_executed and gtid_purged.
func (h history) sets(nodes []nodeState) (executed, purged gtid.Set) {
	executed, purged = gtid.Set{}, gtid.Set{}
	for _, n := range nodes {
		executed = gtid.Union(executed, n.executed.Without(h.earlier[n.id]))
		purged = gtid.Union(purged, n.purged.Without(h.earlier[n.id]))
	}
	for _, log := range h.drained {
		executed = gtid.Union(executed, log.last.Without(log.earlier))
	}
	return executed, purged
}
