// Package pool keeps a bounded set of connections to one MySQL server.
//
// Callers that find it exhausted, or the server full, wait in order of arrival, up to a timeout. The pool remembers the
// [Profile] that each connection was left with and prefers one that needs no change, but changing it
// is the caller's job. A connection that the server closed while it lay idle is never handed out.
package pool

import (
	"context"
	"crypto/tls"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Config says where a pool connects and how much it may hold.
type Config struct {
	Address, User, Password string
	// Size is the number of connections that may be in use at once.
	Size int
	// WaitTimeout bounds the wait for a free connection, and DialTimeout the making of a new one.
	WaitTimeout, DialTimeout time.Duration
	// TLS, if not nil, is required of the server. Otherwise, unless NoTLS is set, a connection is encrypted if the
	// server offers that and is beyond loopback, or if the server demands it.
	TLS   *tls.Config
	NoTLS bool
	// Health may be shared by the pools to one address, or be nil.
	Health *Health
}

// ErrExhausted says that no connection became free in time.
var ErrExhausted = errors.New("all connections are in use")

// minIdleBeforeReuse is how many idle connections the pool collects before it changes one's profile rather than dial,
// so that a few kinds of client do not keep undoing each other's settings.
const minIdleBeforeReuse = 8

// Pool is safe for concurrent use.
type Pool struct {
	config Config
	// slots is a semaphore for the connections in use. Go serves a channel's waiters in order.
	slots chan struct{}
	// generation counts the times that a database was dropped.
	generation atomic.Uint64
	killer     killer
	// demandsTLS says that the server has refused a connection in the clear.
	demandsTLS atomic.Bool
	// fitted says that the size has been fitted to the server's limit.
	fitted atomic.Bool
	// withheld counts the slots that the pool has filled itself.
	withheld atomic.Int64

	mu     sync.Mutex
	idle   []*Conn // the most recently used is last
	closed bool
}

// New returns a pool that connects on first use.
func New(config Config) *Pool {
	if config.Health == nil {
		config.Health = NewHealth()
	}
	return &Pool{config: config, slots: make(chan struct{}, config.Size), killer: killer{turn: make(chan struct{}, 1)}}
}

// Address returns the server's host:port.
func (p *Pool) Address() string { return p.config.Address }

// Config returns what the pool was made with.
func (p *Pool) Config() Config { return p.config }

// Health returns what is known of the server.
func (p *Pool) Health() *Health { return p.config.Health }

// InUse returns about how many connections are lent out.
func (p *Pool) InUse() int { return max(len(p.slots)-int(p.withheld.Load()), 0) }

// Get returns a connection that can be given the wanted profile.
func (p *Pool) Get(ctx context.Context, want *Profile, borrower *Borrower) (*Conn, error) {
	var since time.Time
	for timeLeft := p.config.WaitTimeout; ; timeLeft = p.config.WaitTimeout - time.Since(since) {
		hasSlot, err := p.admit(ctx, borrower, timeLeft)
		if err != nil {
			return nil, err
		}
		conn, err := p.take(ctx, want)
		if err == nil {
			conn.hasSlot = hasSlot
			return conn, nil
		}
		p.free(hasSlot)
		if !isServerFull(err) || timeLeft <= 0 {
			return nil, err
		}
		if since.IsZero() {
			since = time.Now()
		}
		p.stopGrowing()
		time.Sleep(serverFullPause)
	}
}

func (p *Pool) take(ctx context.Context, want *Profile) (*Conn, error) {
	if err := p.config.Health.Unresponsive(); err != nil {
		return nil, err
	}
	conn := p.takeIdle(want)
	for conn != nil && conn.isStale() {
		conn.close()
		conn = p.takeIdle(want)
	}
	if conn != nil {
		return conn, nil
	}
	conn, err := p.dial(ctx, want.FoundRows)
	if err != nil {
		return nil, err
	}
	if err := p.fitServer(conn); err != nil {
		conn.close()
		return nil, err
	}
	return conn, nil
}

// admit waits for a slot, or for the overflow token, which needs none.
func (p *Pool) admit(ctx context.Context, borrower *Borrower, timeLeft time.Duration) (hasSlot bool, err error) {
	select {
	case p.slots <- struct{}{}:
		return true, nil
	default:
	}
	timeout := time.NewTimer(timeLeft)
	defer timeout.Stop()
	granted := borrower.granted()
	select {
	case p.slots <- struct{}{}:
		return true, nil
	case borrower.Overflow <- struct{}{}:
		close(granted)
		return false, nil
	case <-granted:
		return false, nil
	case <-timeout.C:
		return false, ErrExhausted
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}

func (p *Pool) free(hasSlot bool) {
	if hasSlot {
		<-p.slots
	}
}

// takeIdle returns the best idle connection, or nil if a new one should be made.
func (p *Pool) takeIdle(want *Profile) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	best := -1
	for i, conn := range slices.Backward(p.idle) {
		if conn.Profile.equal(want) {
			return p.remove(i)
		}
		if conn.Profile.canBecome(want) {
			best = i
		}
	}
	full := len(p.idle)+len(p.slots) > p.config.Size
	if best >= 0 && (full || len(p.idle) >= minIdleBeforeReuse) {
		return p.remove(best)
	}
	if full && len(p.idle) > 0 {
		p.remove(0).close()
	}
	return nil
}

func (p *Pool) remove(i int) *Conn {
	conn := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return conn
}

// Put takes back a connection that is between statements.
func (p *Pool) Put(conn *Conn) {
	hasSlot := conn.hasSlot
	conn.idleSince = time.Now()
	p.mu.Lock()
	if p.closed || len(p.idle) >= p.config.Size {
		conn.close()
	} else {
		p.idle = append(p.idle, conn)
	}
	p.mu.Unlock()
	p.free(hasSlot)
}

// Discard takes back a connection and closes it.
func (p *Pool) Discard(conn *Conn) {
	conn.close()
	p.free(conn.hasSlot)
}

// DatabaseDropped makes every connection choose its database anew, since the name may now mean
// another database or none.
func (p *Pool) DatabaseDropped() { p.generation.Add(1) }

// Generation changes with each [Pool.DatabaseDropped].
func (p *Pool) Generation() uint64 { return p.generation.Load() }

// Close closes the idle connections, and the others as they come back.
func (p *Pool) Close() {
	p.killer.close()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.idle {
		conn.close()
	}
	p.idle, p.closed = nil, true
}
