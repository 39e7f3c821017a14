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
	"errors"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-sql/shoal/internal/shards/pool"
)

// Node says how to reach one MySQL server.
type Node struct{ Address, User, Password string }

// ParseNode reads mysql://user:password@host:port. Its errors never repeat the password.
func ParseNode(text string) (Node, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "mysql" || u.Hostname() == "" || u.User.Username() == "" ||
		len(u.Path) > 1 || u.RawQuery != "" || u.Fragment != "" {
		return Node{}, errors.New("a node is written mysql://user:password@host:port, with special characters percent-encoded")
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
}

// The defaults of [Options]. Two proxies' pools fit in MySQL's default max_connections.
const (
	DefaultPoolSize    = 64
	DefaultWaitTimeout = 30 * time.Second
	DefaultDialTimeout = 5 * time.Second
)

// Cluster is the set of nodes. It is safe for concurrent use.
type Cluster struct {
	options   Options
	overdraft pool.Overdraft
	changing  sync.Mutex
	members   atomic.Pointer[[]member]
}

type member struct {
	Node
	pool *pool.Pool
}

// NewCluster returns a cluster of the nodes, the home node first. It connects on first use.
func NewCluster(nodes []Node, options Options) *Cluster {
	c := &Cluster{options: options, overdraft: pool.NewOverdraft()}
	c.members.Store(new([]member))
	c.SetNodes(nodes)
	return c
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
	leaving := slices.Clone(*c.members.Load())
	members := make([]member, len(nodes))
	for i, node := range nodes {
		if at := slices.IndexFunc(leaving, func(m member) bool { return m.Node == node }); at >= 0 {
			members[i] = leaving[at]
			leaving = slices.Delete(leaving, at, at+1)
			continue
		}
		members[i] = member{node, pool.New(pool.Config{
			Address: node.Address, User: node.User, Password: node.Password,
			Size:        cmp.Or(c.options.PoolSize, DefaultPoolSize),
			WaitTimeout: cmp.Or(c.options.WaitTimeout, DefaultWaitTimeout),
			DialTimeout: cmp.Or(c.options.DialTimeout, DefaultDialTimeout),
		})}
	}
	c.members.Store(&members)
	for _, m := range leaving {
		m.pool.Close()
	}
}

// Close closes all pools.
func (c *Cluster) Close() { c.SetNodes(nil) }
