// Package registry lists and counts a proxy's clients, so that any client of any proxy can see or kill them.
package registry

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/cluster"
)

// Registry is one proxy's clients. It is safe for concurrent use.
type Registry struct {
	// MaxClients is how many may be connected at once, until max_connections is set. It must be set before the first
	// comes.
	MaxClients int
	// Counts counts the statements of all clients.
	Counts Counts

	peers     *cluster.Peers
	kills     cluster.Topic[KillOrder, uint16]
	processes cluster.Topic[struct{}, []Process]
	useTopic  cluster.Topic[accounts.Name, accountUse]
	// globals returns the global variables that the catalog has.
	globals func() map[string]string
	uses    accountUses

	clients  sync.Map // connection id → *Client
	lastID   atomic.Uint32
	started  time.Time
	draining atomic.Bool

	connected, mostConnected           atomic.Int64
	arrivals, turnedAway, failedLogins atomic.Uint64
}

// New returns an empty registry, which answers the other proxies' questions about its clients.
func New(peers *cluster.Peers, globals func() map[string]string) *Registry {
	r := &Registry{peers: peers, globals: globals, started: time.Now()}
	r.uses.byName = map[accounts.Name]accountUse{}
	r.useTopic = cluster.NewTopic(peers, "account use", r.uses.of)
	r.kills = cluster.NewTopic(peers, "kill", r.killLocal)
	r.processes = cluster.NewTopic(peers, "processes", func(context.Context, struct{}) []Process {
		return r.localProcesses()
	})
	peers.OnNewID = r.killStrays
	return r
}

// Connect counts a new client and reports whether there is room for it. If so, [Registry.Disconnect] must follow.
func (r *Registry) Connect() bool {
	r.arrivals.Add(1)
	n := r.connected.Add(1)
	if n > int64(r.Limit()) {
		r.turnedAway.Add(1)
		r.Disconnect()
		return false
	}
	for most := r.mostConnected.Load(); n > most && !r.mostConnected.CompareAndSwap(most, n); {
		most = r.mostConnected.Load()
	}
	return true
}

// Disconnect makes room for another client.
func (r *Registry) Disconnect() { r.connected.Add(-1) }

// CountFailedLogin adds to the status variable Aborted_connects.
func (r *Registry) CountFailedLogin() { r.failedLogins.Add(1) }

// Drain says that the proxy is about to stop.
func (r *Registry) Drain() { r.draining.Store(true) }

// Draining reports whether the proxy is about to stop.
func (r *Registry) Draining() bool { return r.draining.Load() }

// Add lists a client that has logged in.
func (r *Registry) Add(c *Client) { r.clients.Store(c.ID, c) }

// Remove forgets a client, and cancels its context.
func (r *Registry) Remove(c *Client) {
	r.clients.Delete(c.ID)
	c.cancel()
}

func (r *Registry) all() (list []*Client) {
	for _, c := range r.clients.Range {
		list = append(list, c.(*Client))
	}
	return list
}

// A connection id is made of the proxy's id and a counter. It fits the signed integer that some drivers keep it in.
const idsPerProxy = (1 << 31) / (cluster.MaxProxyID + 1)

func proxyOf(connection uint32) int { return int(connection / idsPerProxy) }

// NewConnectionID returns an id that no client of any proxy has.
func (r *Registry) NewConnectionID() uint32 {
	for {
		id := uint32(r.peers.Self().ID)*idsPerProxy + r.lastID.Add(1)%idsPerProxy
		if _, taken := r.clients.Load(id); !taken && id != 0 {
			return id
		}
	}
}

// killStrays disconnects the clients whose connection ids are from a proxy id that this proxy has lost.
func (r *Registry) killStrays(proxy int) {
	slog.Warn("another proxy has taken this one's range of connection ids; disconnecting the clients")
	for _, c := range r.all() {
		if proxyOf(c.ID) != proxy {
			c.Kill()
		}
	}
}
