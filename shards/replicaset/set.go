// Package replicaset watches the servers of one node, and tells its pools which of them is the primary.
//
// Shoal holds no elections. Group Replication, or an operator's tool, makes a server writable, and a [Set] follows. A
// node with one address is only pinged. The servers of any other are asked for their roles five times a second.
// election.go has the rules that read the answers, and primary.go applies them.
//
// Invariant: no two proxies use different primaries of a node at the same time. A proxy uses a primary only under a
// short lease, which it renews for as long as a majority of the servers knows of no other. The first proxy that finds a
// majority behind a new primary raises the term there, and nobody uses that term until all earlier leases have run out.
// A pair has no such majority. There, a proxy that reaches only the old primary goes on using it until it is stopped.
package replicaset

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-sql/shoal/shards/pool"
)

// Config says how a node's servers are reached.
type Config struct {
	// Addresses lists the servers. A group's other members are discovered, unless there is only one address.
	Addresses []string
	// Login has the account and the encryption.
	Login pool.Config
	// Timeout is how long a server may be silent, and FailoverTimeout how long requests wait for a new primary.
	Timeout, FailoverTimeout time.Duration
	// Logs says that changes are logged.
	Logs bool
}

// Set is the servers of one node. It is safe for concurrent use, and implements [pool.Source].
type Set struct {
	lacksGTIDs atomic.Bool
	endpoint   atomic.Pointer[pool.Endpoint]
	status     atomic.Pointer[Status]
	// dialer makes the set's own connections.
	dialer atomic.Pointer[pool.Pool]
	opener tableOpener

	mu     sync.Mutex
	config Config
	users  int
	// servers has those that are listed, and then those that were discovered.
	servers []*server
	// primary is nil while there is none.
	primary *primary
	last    lastPrimary
	// raising says that a term is being raised, and raiseFailure why that has last failed.
	raising      bool
	raiseFailure error
	progress     progress
	failovers    []Failover
	// hadPrimary and reminded decide what is logged.
	hadPrimary bool
	reminded   time.Time
	// changed is closed and replaced with each new status.
	changed chan struct{}
}

var (
	errSearching = errors.New("its primary has not been found yet")
	errReleased  = errors.New("it is no longer a node")
)

// New starts to watch a node. The caller must call [Set.Release].
func New(config Config) *Set {
	s := &Set{users: 1, changed: make(chan struct{})}
	s.opener.init()
	s.endpoint.Store(pool.NewEndpoint(config.Addresses[0]))
	s.status.Store(new(Status))
	if len(config.Addresses) > 1 {
		s.Endpoint().Close(errSearching, 0)
		s.status.Store(&Status{Failure: errSearching, Since: time.Now(), MayRecover: true})
	}
	s.Configure(config)
	return s
}

// Configure changes the servers or the account. The connections to the primary last if its address stays.
func (s *Set) Configure(config Config) {
	s.mu.Lock()
	defer s.mu.Unlock()
	hadOneAddress := s.hasOneAddress()
	s.config, config.Login.DialTimeout = config, config.Timeout/2
	s.dialer.Store(pool.New(config.Login))
	if s.hasOneAddress() != hadOneAddress {
		s.keepOnly(nil) // they are asked other questions from now on
	}
	if e := s.Endpoint(); s.hasOneAddress() && e.Address != config.Addresses[0] {
		e.Close(errors.New("it has another address now"), demotionGrace)
		s.endpoint.Store(e.Successor(config.Addresses[0]))
	}
	if s.hasOneAddress() {
		s.primary, s.last = nil, lastPrimary{}
		s.Endpoint().DropLease()
	}
	s.discover()
	if e := s.Endpoint(); hadOneAddress && !s.hasOneAddress() && e.Err() == nil {
		// Its connections wait to see whether the server is elected.
		s.primary = &primary{address: e.Address}
		e.Extend(time.Now(), time.Time{}, s.checkAll())
	}
}

func (s *Set) hasOneAddress() bool { return len(s.config.Addresses) == 1 }

// Retain adds a user, who must call [Set.Release].
func (s *Set) Retain() *Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users++
	return s
}

// Release ends the watching if this was the last user.
func (s *Set) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users--
	if s.users > 0 {
		return
	}
	s.keepOnly(nil)
	if !s.hasOneAddress() {
		s.Endpoint().Close(errReleased, demotionGrace)
		s.config.Logs = false
		s.publish(Status{Failure: errReleased})
	}
}

// Endpoint implements [pool.Source].
func (s *Set) Endpoint() *pool.Endpoint { return s.endpoint.Load() }

// Await implements [pool.Source]. It waits for a new primary while any server answers, but no longer than until the
// node has been without one for the failover timeout.
func (s *Set) Await(ctx context.Context, failFast bool) (*pool.Endpoint, error) {
	for {
		e := s.Endpoint()
		if err := e.Confirm(ctx); err == nil || ctx.Err() != nil {
			return e, err
		}
		s.mu.Lock()
		status, changed, replaced := s.status.Load(), s.changed, s.Endpoint() != e
		timeLeft := s.config.FailoverTimeout - time.Since(status.Since)
		s.mu.Unlock()
		switch {
		case replaced:
			continue
		case status.Failure == nil:
			return nil, e.Err()
		case failFast || !status.MayRecover || timeLeft <= 0:
			return nil, status.Failure
		}
		select {
		case <-changed:
		case <-time.After(timeLeft):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// keepOnly watches the servers at some addresses, in that order, and no others.
func (s *Set) keepOnly(addresses []string) {
	leaving := s.servers
	s.servers = nil
	for _, address := range addresses {
		at := slices.IndexFunc(leaving, func(v *server) bool { return v.address == address })
		if at < 0 {
			s.servers = append(s.servers, s.watch(address))
			continue
		}
		s.servers, leaving = append(s.servers, leaving[at]), slices.Delete(leaving, at, at+1)
	}
	for _, v := range leaving {
		v.stop()
		v.stopReading(nil)
	}
}

// discover watches the listed servers, and the members of their group that are not among them.
func (s *Set) discover() {
	addresses, known := slices.Clone(s.config.Addresses), map[string]bool{}
	// A listed server that has not been checked yet may be one of the members, under another name.
	allChecked := !slices.ContainsFunc(addresses, func(address string) bool {
		v := s.serverAt(address)
		return v == nil || v.checked.IsZero()
	})
	for _, v := range s.servers {
		known[v.uuid] = known[v.uuid] || slices.Contains(addresses, v.address)
	}
	for _, v := range s.servers {
		// Without a primary, even the last view of a server that has failed may name the next one.
		if s.primary != nil && v.address != s.primary.address {
			continue
		}
		for _, m := range v.group {
			mayWatch := allChecked || s.serverAt(m.address) != nil
			if mayWatch && !known[m.uuid] && !slices.Contains(addresses, m.address) {
				addresses = append(addresses, m.address)
			}
		}
	}
	s.keepOnly(addresses)
}

func (s *Set) log(level slog.Level, message string, arguments ...any) {
	if s.config.Logs {
		slog.With("node", strings.Join(s.config.Addresses, ",")).Log(context.Background(), level, message, arguments...)
	}
}
