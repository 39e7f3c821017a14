// Package shards runs statements on the MySQL nodes.
//
// A [Cluster] owns a pool for each node. A client works through its [Conns], which borrows at most one
// connection per node until the statement ends and first gives it the client's [Settings].
//
// MySQL's own errors come back unchanged as *sqlerr.Error, and a node that fails gives an error that
// names its address. When a request's context is done its query is killed on the node.
package shards

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-sql/shoal/shards/pool"
)

// Node says how to reach one MySQL server.
type Node struct{ Address, User, Password string }

// ParseNode reads mysql://user:password@host:port. Its errors never repeat the password.
func ParseNode(text string) (Node, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "mysql" || u.Hostname() == "" || u.User.Username() == "" ||
		len(u.Path) > 1 || u.RawQuery != "" || u.Fragment != "" {
		return Node{}, errors.New(
			"a node is written mysql://user:password@host:port, with special characters percent-encoded")
	}
	password, _ := u.User.Password()
	return Node{net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")), u.User.Username(), password}, nil
}

// Options bound the use of each node. A zero field takes its default.
type Options struct {
	// PoolSize is the number of connections to one node that may be in use at once.
	PoolSize int
	// WaitTimeout bounds the wait for a free connection, and DialTimeout the making of a new one.
	WaitTimeout, DialTimeout time.Duration
	// TLS, if not nil, is required of every node. Its ServerName is set to each node's host.
	TLS *tls.Config

	healths *healths
}

// The defaults of [Options]. Two proxies' pools fit in MySQL's default max_connections.
const (
	DefaultPoolSize    = 60
	DefaultWaitTimeout = 30 * time.Second
	DefaultDialTimeout = 5 * time.Second
)

// Cluster is the set of nodes. It is safe for concurrent use.
type Cluster struct {
	options   Options
	overdraft pool.Overdraft
	changing  sync.Mutex
	members   atomic.Pointer[[]member]
	// transactions holds a value for each open transaction that has a connection. There are no more
	// of them than a pool has connections, so they cannot exhaust the pools and wait for each other.
	transactions chan struct{}
	// reserves follow this cluster's list of nodes. changing guards the slice.
	reserves []*Cluster
	// epoch is what new pools are marked with, unless unfenced. changing guards it.
	epoch    uint64
	unfenced bool
	// parent, if not nil, has the nodes other than home.
	parent *Cluster
}

type member struct {
	Node
	pool  *pool.Pool
	epoch uint64
}

// NewCluster returns a cluster of the nodes, the home node first. It connects on first use.
func NewCluster(nodes []Node, options Options) *Cluster {
	options.PoolSize = cmp.Or(options.PoolSize, DefaultPoolSize)
	options.WaitTimeout = cmp.Or(options.WaitTimeout, DefaultWaitTimeout)
	options.DialTimeout = cmp.Or(options.DialTimeout, DefaultDialTimeout)
	options.healths = cmp.Or(options.healths, new(healths))
	c := &Cluster{options: options, overdraft: pool.NewOverdraft(), transactions: make(chan struct{}, options.PoolSize)}
	c.members.Store(new([]member))
	c.SetNodes(nodes)
	return c
}

// Reserve returns a cluster of the same nodes with pools of its own, for work of Shoal's that must
// not wait behind clients. It follows c's list of nodes and is closed with c.
func (c *Cluster) Reserve(size int) *Cluster {
	c.changing.Lock()
	defer c.changing.Unlock()
	options := c.options
	options.PoolSize = size
	reserve := NewCluster(c.Nodes(), options)
	reserve.SetEpoch(c.epoch)
	c.reserves = append(c.reserves, reserve)
	return reserve
}

// Extended returns a cluster of the nodes as they are now and then some more, which the caller must
// close. The further servers need no table of fences.
func (c *Cluster) Extended(size int, more ...Node) *Cluster {
	c.changing.Lock()
	defer c.changing.Unlock()
	options := c.options
	options.PoolSize = size
	extended := NewCluster(append(c.Nodes(), more...), options)
	for i := range c.Size() {
		(*extended.members.Load())[i].epoch = c.epoch
	}
	return extended
}

// TLS returns what a connection of one's own to a node on a host must use, or nil.
func (c *Cluster) TLS(host string) *tls.Config {
	config := c.options.TLS.Clone()
	if config != nil {
		config.ServerName = host
	}
	return config
}

// HomeAs returns a cluster that reaches the home node as another MySQL user, and the other nodes as c
// does. The node closes its connections when they lie idle, since there may be many such users.
func (c *Cluster) HomeAs(user, password string, size int) *Cluster {
	options := c.options
	options.PoolSize = size
	guest := NewCluster([]Node{{c.Nodes()[home].Address, user, password}}, options)
	guest.parent = c
	return guest
}

// member returns a node, and whether it is reached as a user of [Cluster.HomeAs].
func (c *Cluster) member(node int) (m member, asGuest bool, err error) {
	if members := *c.members.Load(); node < len(members) {
		return members[node], c.parent != nil, nil
	} else if c.parent == nil {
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

// Size returns the number of nodes.
func (c *Cluster) Size() int { return len(*c.members.Load()) }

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
		members[i] = member{node, pool.New(pool.Config{
			Address: node.Address, User: node.User, Password: node.Password, Health: c.options.healths.of(node.Address),
			Size: c.options.PoolSize, WaitTimeout: c.options.WaitTimeout, DialTimeout: c.options.DialTimeout,
			TLS: c.options.TLS,
		}), c.epoch}
	}
	c.members.Store(&members)
	for _, m := range leaving {
		m.pool.Close()
	}
}

// Close closes all pools.
func (c *Cluster) Close() { c.SetNodes(nil) }
