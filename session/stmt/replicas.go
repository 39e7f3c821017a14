package stmt

import (
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards/txn"
)

// WantsReplicas reports whether the client has asked for reads from replicas, and has nothing that ties its queries to
// its own connections.
func (c *Context) WantsReplicas() bool {
	return c.Nodes.HasReplicaSets() && c.Vars.Own(vars.ReadFrom) == "replica" && c.Conns == c.conns && !c.IsNested &&
		c.Programs == nil && !c.EngineOnly && !c.Pinned.IsPinned() && !c.Txn.Locks.HasLockedTables()
}

// ReadFromReplicas has h run a plain query of some nodes on their replicas, and reports whether it did. mayRepeat says
// that the query could run again on the primaries, since it is not tied to a transaction's snapshot.
func (c *Context) ReadFromReplicas(nodes []int, h Handler) (ran, mayRepeat bool, err error) {
	read := txn.Read{Nodes: nodes, History: &c.CacheEntry().History}
	conns := c.Txn.ReadFromReplicas(c.Ctx, read, c.NodeSettings())
	if conns == nil {
		return false, true, nil
	}
	reading := c.Copy()
	reading.Conns, reading.OnReplicas = conns, true
	defer func() {
		reading.CollectWarnings()
		mayRepeat = c.Txn.EndReplicaRead()
		usage := conns.TakeUsage()
		usage.Trails, usage.Untraced = nil, true // only a primary is asked for the rows that it examined
		c.Conns.AddUsage(usage)
	}()
	return true, false, h(reading)
}
