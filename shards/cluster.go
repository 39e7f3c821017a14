// Package shards runs statements on the MySQL nodes.
//
// A [Cluster] owns a connection pool for each node. A client works through its [Conns], which borrows at most one
// connection per node until the statement ends, and first gives it the client's [Settings]. Each request names its
// [Target]: a role, and the node that serves it.
//
// MySQL's own errors come back unchanged as *sqlerr.Error, and a node that fails gives an error that
// names its address. When a request's context is done its query is killed on the node.
package shards

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-sql/shoal/internal/spill"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/shards/pool"
	"github.com/shoal-sql/shoal/shards/replicaset"
)

// Options bound the use of each node. A zero field takes its default.
type Options struct {
	// PoolSize is the number of connections to one node that may be in use at once, if the node allows as many.
	PoolSize int
	// WaitTimeout bounds the wait for a free connection, and DialTimeout the making of a new one.
	WaitTimeout, DialTimeout time.Duration
	// NodeTimeout is how long a server may be silent, and FailoverTimeout how long requests wait for a new primary.
	NodeTimeout, FailoverTimeout time.Duration
	// TLS and NoTLS are as in [pool.Config].
	TLS   *tls.Config
	NoTLS bool
	// Memory counts the rows that are buffered in the proxy. It may be nil.
	Memory *spill.Memory

	// fixed keeps the pools at their size rather than fit them to the nodes.
	fixed bool
	// atLogin is as in [pool.Config].
	atLogin string
	home    *atomic.Pointer[homeDefaults]
}

// The defaults of [Options].
const (
	DefaultPoolSize        = 1000
	DefaultWaitTimeout     = 30 * time.Second
	DefaultDialTimeout     = 5 * time.Second
	DefaultNodeTimeout     = 5 * time.Second
	DefaultFailoverTimeout = 30 * time.Second
)

// Cluster is the set of nodes. It is safe for concurrent use.
type Cluster struct {
	options        Options
	overflow       pool.Overflow
	changing       sync.Mutex
	members        atomic.Pointer[[]member]
	hasReplicaSets atomic.Bool
	// transactions counts the open transactions that have a connection. It admits no more than the smallest pool can
	// lend them, so transactions alone cannot exhaust the pools and wait for each other.
	transactions pool.Semaphore
	// reserves follow this cluster's list of nodes. changing guards the slice.
	reserves []*Cluster
	// epoch is the proxy epoch that new connections are tagged with, unless unfenced is set. changing guards both.
	epoch    uint64
	unfenced bool
	// origin is the cluster from which this one was derived, or nil. It lends the replica sets that it has.
	origin *Cluster
	// parent is set in a cluster made by [Cluster.AsUser], and serves all nodes but the privilege checker.
	parent *Cluster
}

type member struct {
	Node
	set      *replicaset.Set
	pool     *pool.Pool
	replicas *replicaPools
	epoch    uint64
}

// NewCluster returns a cluster of the nodes, the home node first. It connects on first use.
func NewCluster(nodes []Node, options Options) *Cluster {
	options.PoolSize = cmp.Or(options.PoolSize, DefaultPoolSize)
	options.WaitTimeout = cmp.Or(options.WaitTimeout, DefaultWaitTimeout)
	options.DialTimeout = cmp.Or(options.DialTimeout, DefaultDialTimeout)
	options.NodeTimeout = cmp.Or(options.NodeTimeout, DefaultNodeTimeout)
	options.FailoverTimeout = cmp.Or(options.FailoverTimeout, DefaultFailoverTimeout)
	options.home = new(atomic.Pointer[homeDefaults])
	options.home.Store(new(homeDefaults))
	c := emptyCluster(options, nil)
	c.SetNodes(nodes)
	return c
}

func emptyCluster(options Options, origin *Cluster) *Cluster {
	c := &Cluster{options: options, overflow: pool.NewOverflow(), origin: origin}
	c.members.Store(new([]member))
	return c
}

// member returns a node, and whether it is reached as the user of [Cluster.AsUser].
func (c *Cluster) member(node int) (m member, asUser bool, err error) {
	if members := *c.members.Load(); node < len(members) {
		return members[node], c.parent != nil, nil
	}
	if c.parent == nil {
		return m, false, fmt.Errorf("the cluster has no node %d", node)
	}
	return c.parent.member(node)
}

// Retire closes the idle connections, and the others as they come back. The cluster can still be used.
func (c *Cluster) Retire() {
	for _, m := range *c.members.Load() {
		m.pool.Close()
	}
}

// Dialect returns the dialect of the nodes. It is MySQL's until the home node has been reached.
func (c *Cluster) Dialect() dialect.Dialect {
	members := *c.members.Load()
	if len(members) == 0 {
		return dialect.MySQL
	}
	return members[homeNode].set.Endpoint().Dialect()
}

// Memory returns [Options.Memory].
func (c *Cluster) Memory() *spill.Memory { return c.options.Memory }

// Size returns the number of nodes.
func (c *Cluster) Size() int { return len(*c.members.Load()) }

// All returns the index of every node.
func (c *Cluster) All() []int {
	all := make([]int, c.Size())
	for node := range all {
		all[node] = node
	}
	return all
}

// Nodes returns the nodes in the order of their indexes.
func (c *Cluster) Nodes() []Node {
	var nodes []Node
	for _, m := range *c.members.Load() {
		nodes = append(nodes, m.Node)
	}
	return nodes
}

// SetNodes replaces the list of nodes. A node that stays keeps its connections.
func (c *Cluster) SetNodes(nodes []Node) {
	c.changing.Lock()
	defer c.changing.Unlock()
	c.setMembers(nodes)
	for _, reserve := range c.reserves {
		reserve.SetNodes(nodes)
	}
}

// Renew replaces the connections, though not those of the reserves. One that is in use lasts until it is given back.
func (c *Cluster) Renew() {
	for _, m := range *c.members.Load() {
		m.pool.Renew()
		m.replicas.maintain(true)
	}
}

func (c *Cluster) setMembers(nodes []Node) {
	leaving := slices.Clone(*c.members.Load())
	members := make([]member, len(nodes))
	for i, node := range nodes {
		at := slices.IndexFunc(leaving, func(m member) bool { return m.Node == node && m.epoch == c.epoch })
		if at >= 0 {
			members[i] = leaving[at]
			leaving = slices.Delete(leaving, at, at+1)
			continue
		}
		members[i] = c.newMember(node, c.setFor(i, node))
	}
	c.members.Store(&members)
	c.hasReplicaSets.Store(slices.ContainsFunc(nodes, func(n Node) bool { return len(n.Servers()) > 1 }))
	c.fitTransactions()
	for _, m := range leaving {
		m.pool.Close()
		m.replicas.maintain(true)
		m.set.Release()
	}
}

func (c *Cluster) newMember(node Node, set *replicaset.Set) member {
	config := c.login(node)
	config.Source, config.AtLogin = set, c.options.atLogin
	config.Size, config.WaitTimeout = c.options.PoolSize, c.options.WaitTimeout
	if !c.options.fixed {
		config.Resized = c.fitTransactions
	}
	return member{node, set, pool.New(config), new(replicaPools), c.epoch}
}

func (c *Cluster) login(node Node) pool.Config {
	o := &c.options
	return pool.Config{User: node.User, Password: node.Password, DialTimeout: o.DialTimeout, TLS: o.TLS, NoTLS: o.NoTLS}
}

// setFor returns the replica set for a node that is to have an index. A node whose servers or account have changed
// keeps its set, which still guards the connections that are in use.
func (c *Cluster) setFor(index int, node Node) *replicaset.Set {
	config := replicaset.Config{
		Addresses: node.Servers(), Login: c.login(node), Logs: c.origin == nil,
		Timeout: c.options.NodeTimeout, FailoverTimeout: c.options.FailoverTimeout,
	}
	for origin := c.origin; origin != nil; origin = origin.origin {
		for _, m := range *origin.members.Load() {
			if m.Node == node {
				return m.set.Retain()
			}
		}
	}
	for i, m := range *c.members.Load() {
		if c.origin == nil && (m.HasServerOf(node.Address) || i == homeNode && index == homeNode) {
			m.set.Configure(config)
			return m.set.Retain()
		}
	}
	return replicaset.New(config)
}

func (c *Cluster) fitTransactions() {
	size := c.options.PoolSize
	for _, m := range *c.members.Load() {
		size = min(size, m.pool.Capacity(pool.Transaction))
	}
	c.transactions.Resize(size)
}

// Close closes all pools.
func (c *Cluster) Close() { c.SetNodes(nil) }
