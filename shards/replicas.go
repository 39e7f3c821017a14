package shards

import (
	"math/rand/v2"
	"sync"

	"github.com/shoal-sql/shoal/shards/pool"
)

// replicaPools has a pool for each of a node's replicas that has served a read, by its endpoint.
type replicaPools struct{ sync.Map }

func (r *replicaPools) of(endpoint *pool.Endpoint, primary *pool.Pool) *pool.Pool {
	if known, ok := r.Load(endpoint); ok {
		return known.(*pool.Pool)
	}
	config := primary.Config()
	config.Source, config.Resized = pool.Fixed(endpoint), func() {}
	known, _ := r.LoadOrStore(endpoint, pool.New(config))
	return known.(*pool.Pool)
}

// maintain keeps the pools fitted, and drops those whose server has failed. With closing set, it drops all.
func (r *replicaPools) maintain(closing bool) {
	for endpoint, p := range r.Range {
		if closing || endpoint.(*pool.Endpoint).Err() != nil {
			r.Delete(endpoint)
			p.(*pool.Pool).Close()
		} else {
			p.(*pool.Pool).Maintain()
		}
	}
}

// ChooseReplica sends the further requests for a node to its replica that has the fewest connections in use, and
// reports whether any is fit for that. The caller must make sure that the replica is up to date. There must be no
// connection to the node yet.
func (c *Conns) ChooseReplica(node int) bool {
	m, _, err := c.cluster.member(node)
	if err != nil {
		return false
	}
	var best *pool.Pool
	readers := m.set.Status().Readers
	for i, first := 0, rand.IntN(max(len(readers), 1)); i < len(readers); i++ {
		p := m.replicas.of(readers[(first+i)%len(readers)], m.pool)
		if p.InUse() < p.Capacity(pool.Quick) && (best == nil || p.InUse() < best.InUse()) {
			best = p
		}
	}
	c.session(On(node)).replica = best
	return best != nil
}

// PassOver is for a replica that has failed or is behind. Further requests for its node go to the primary, and other
// clients avoid the replica until it has caught up.
func (c *Conns) PassOver(node int) {
	n := c.session(On(node))
	n.mu.Lock()
	defer n.mu.Unlock()
	if m, _, err := c.cluster.member(node); err == nil && n.replica != nil {
		m.set.PassOver(n.replica.Config().Source.Endpoint())
	}
	n.release()
	n.replica, n.branch = nil, branch{}
}

// LeaveReplicas sends further requests to the primaries again. The connections must have been given back.
func (c *Conns) LeaveReplicas() {
	for _, n := range c.allSessions() {
		n.replica = nil
	}
}
