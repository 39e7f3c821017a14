package pool

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-sql/shoal/shards/dialect"
)

// Source tells pools which server to connect to.
type Source interface {
	// Endpoint returns the latest endpoint, which may be closed.
	Endpoint() *Endpoint
	// Await returns an endpoint that may be used. It may wait for one, unless failFast is set.
	Await(ctx context.Context, failFast bool) (*Endpoint, error)
}

// Fixed returns a source that always has the same endpoint.
func Fixed(e *Endpoint) Source { return fixed{e} }

type fixed struct{ endpoint *Endpoint }

func (f fixed) Endpoint() *Endpoint { return f.endpoint }

func (f fixed) Await(context.Context, bool) (*Endpoint, error) { return f.endpoint, f.endpoint.Err() }

// Endpoint is one server in one role, together with all pools' connections to it. Whoever watches the server says
// whether it may be used.
//
// A statement may take hours, so requests have no timeout. Instead the watcher closes the connections.
type Endpoint struct {
	// Address is the server's host:port.
	Address string
	Opened  time.Time

	dialect atomic.Pointer[dialect.Dialect]
	// closed has the reason for which no connection may be used or made, or is nil.
	closed atomic.Pointer[error]
	lease

	mu   sync.Mutex
	open map[*Conn]struct{}
}

// NewEndpoint returns an endpoint that may be used until it is closed.
func NewEndpoint(address string) *Endpoint {
	e := &Endpoint{Address: address, Opened: time.Now(), open: map[*Conn]struct{}{}}
	e.dialect.Store(&dialect.MySQL)
	return e
}

// Dialect returns the dialect that the latest new connection found.
func (e *Endpoint) Dialect() dialect.Dialect { return *e.dialect.Load() }

// Connections returns the number of connections that are open.
func (e *Endpoint) Connections() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.open)
}

// ConnectionIDs returns the ids that the server has given them.
func (e *Endpoint) ConnectionIDs() (ids []uint32) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for c := range e.open {
		if c.ID() != 0 {
			ids = append(ids, c.ID())
		}
	}
	return ids
}

// Err returns why the endpoint was closed, or nil.
func (e *Endpoint) Err() error {
	if reason := e.closed.Load(); reason != nil {
		return *reason
	}
	return nil
}

// Close refuses all further requests. Those that are running have until the grace is over.
func (e *Endpoint) Close(reason error, grace time.Duration) {
	e.closed.Store(&reason)
	e.wakeWaiters()
	time.AfterFunc(grace, func() {
		e.mu.Lock()
		open := slices.Collect(maps.Keys(e.open))
		e.mu.Unlock()
		for _, c := range open {
			c.Close()
		}
	})
}

// Successor returns an open endpoint at an address, which starts with what e knows of the dialect.
func (e *Endpoint) Successor(address string) *Endpoint {
	next := NewEndpoint(address)
	next.dialect.Store(e.dialect.Load())
	return next
}

func (e *Endpoint) add(c *Conn) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.open[c] = struct{}{}
	return e.Err()
}

func (e *Endpoint) remove(c *Conn) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.open, c)
}
