// Package pool keeps a bounded set of connections to one MySQL server, which its [Source] may replace by another.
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
	Source         Source
	User, Password string
	// AtLogin, if not empty, is a statement that each new connection runs. A reset must not undo its effect.
	AtLogin string
	// Size is the number of connections that may be in use at once.
	Size int
	// Resized, if set, makes the pool fit its server, and is called after each measurement.
	Resized func()
	// WaitTimeout bounds the wait for a free connection, and DialTimeout the making of a new one.
	WaitTimeout, DialTimeout time.Duration
	// TLS, if not nil, is required of the server. Otherwise, unless NoTLS is set, a connection is encrypted if the
	// server offers that and is beyond loopback, or if the server demands it.
	TLS   *tls.Config
	NoTLS bool
}

// ErrExhausted says that no connection became free in time.
var ErrExhausted = errors.New("all connections are in use")

// minIdleBeforeReuse is how many idle connections the pool collects before it changes one's profile rather than dial,
// so that a few kinds of client do not keep undoing each other's settings.
const minIdleBeforeReuse = 8

// Pool is safe for concurrent use.
type Pool struct {
	config Config
	// slots counts the connections in use. shares counts, for each class but the first, those that it and the classes
	// after it have.
	slots  Semaphore
	shares [Waiter + 1]Semaphore
	// generation counts the times that a database was dropped.
	generation atomic.Uint64
	// renewals counts the calls of [Pool.Renew].
	renewals atomic.Uint64
	spare    spare
	// demandsTLS says that the server has refused a connection in the clear.
	demandsTLS atomic.Bool
	// open counts the connections that are idle, lent out or being made, and capacity is how many there may be.
	open, capacity atomic.Int64
	// dialling counts those that are being made.
	dialling atomic.Int64
	// crowded says that the server was last found with many connections.
	crowded atomic.Bool

	mu     sync.Mutex
	idle   []*Conn // the most recently used is last
	closed bool
	// flushing says that flushIdle is due.
	flushing bool
}

// New returns a pool that connects on first use.
func New(config Config) *Pool {
	p := &Pool{config: config, spare: spare{turn: make(chan struct{}, 1)}}
	p.setCapacity(config.Size)
	p.slots.Resize(config.Size)
	if config.Resized != nil {
		p.slots.Resize(min(config.Size, growthStep))
	}
	return p
}

// Config returns what the pool was made with.
func (p *Pool) Config() Config { return p.config }

// InUse returns about how many connections are lent out.
func (p *Pool) InUse() int {
	used, _ := p.slots.Load()
	return used
}

// Get returns a connection that can be given the wanted profile.
func (p *Pool) Get(ctx context.Context, want *Profile, borrower *Borrower) (*Conn, error) {
	for {
		endpoint, err := p.config.Source.Await(ctx, borrower.FailFast)
		if err != nil {
			return nil, err
		}
		conn, err := p.getAt(ctx, endpoint, want, borrower)
		if err == nil || !endpoint.IsLeased() || errors.Is(err, ErrExhausted) {
			return conn, err
		}
		// The server may have failed since it was last checked, and another may take its place.
		endpoint.Recheck()
		if endpoint.Confirm(ctx) == nil || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (p *Pool) getAt(ctx context.Context, endpoint *Endpoint, want *Profile, borrower *Borrower) (*Conn, error) {
	var since time.Time
	for timeLeft := p.config.WaitTimeout; ; timeLeft = p.config.WaitTimeout - time.Since(since) {
		admitted, err := p.admit(ctx, borrower, timeLeft)
		if err != nil {
			return nil, err
		}
		conn, err := p.take(ctx, endpoint, want)
		if err == nil {
			conn.admission = admitted
			return conn, nil
		}
		p.free(admitted)
		if !IsServerFull(err) || timeLeft <= 0 {
			return nil, err
		}
		if since.IsZero() {
			since = time.Now()
		}
		p.stopGrowing()
		time.Sleep(serverFullPause)
	}
}

func (p *Pool) take(ctx context.Context, endpoint *Endpoint, want *Profile) (*Conn, error) {
	if err := endpoint.Err(); err != nil {
		return nil, err
	}
	conn := p.takeIdle(want)
	for conn != nil && (conn.Endpoint != endpoint || conn.renewals != p.renewals.Load() || conn.isStale()) {
		p.close(conn)
		conn = p.takeIdle(want)
	}
	if conn != nil {
		return conn, nil
	}
	p.dialling.Add(1)
	p.open.Add(1)
	conn, err := p.dial(ctx, endpoint, want.FoundRows)
	p.dialling.Add(-1)
	if err != nil {
		p.open.Add(-1)
		return nil, err
	}
	if err := p.fit(conn); err != nil {
		p.close(conn)
		return nil, err
	}
	return conn, nil
}

func (p *Pool) close(conn *Conn) {
	conn.Close()
	p.open.Add(-1)
}

// admission says which of the pool's semaphores a connection counts towards.
type admission struct {
	slot   bool
	shares [Waiter + 1]bool
}

// admit waits for the borrower's shares, and then for a slot or for the overflow token, which needs none.
func (p *Pool) admit(ctx context.Context, borrower *Borrower, timeLeft time.Duration) (a admission, err error) {
	class := Class(borrower.class.Load())
	if p.Capacity(class) == p.Capacity(Quick) {
		class = Quick
	}
	for ; class > Quick && p.shares[class].TryAcquire(); class-- {
		a.shares[class] = true
	}
	a.slot = class == Quick && p.slots.TryAcquire()
	if a.slot {
		return a, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLeft, ErrExhausted)
	defer cancel()
	for ; class > Quick; class-- {
		if err := p.shares[class].Acquire(ctx); err != nil {
			p.free(a)
			return a, err
		}
		a.shares[class] = true
	}
	a.slot = p.slots.TryAcquire()
	if a.slot {
		return a, nil
	}
	granted, turn := borrower.granted(), p.slots.enqueue()
	select {
	case <-turn:
		a.slot = true
		return a, nil
	case borrower.Overflow <- struct{}{}:
		close(granted)
	case <-granted:
	case <-ctx.Done():
		p.free(a)
		err = context.Cause(ctx)
	}
	p.slots.withdraw(turn)
	return a, err
}

func (p *Pool) free(a admission) {
	if a.slot {
		p.slots.Release()
	}
	for class, held := range a.shares {
		if held {
			p.shares[class].Release()
		}
	}
}

// HasIdle reports whether a connection with a profile lies ready.
func (p *Pool) HasIdle(want *Profile) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range slices.Backward(p.idle) {
		if conn.Profile.equal(want) && conn.Endpoint.Err() == nil {
			return true
		}
	}
	return false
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
		if conn.Profile.canBecome(want) && (best < 0 || !p.idle[best].Profile.isBlank()) {
			best = i
		}
	}
	full := p.open.Load() >= p.capacity.Load()
	if best >= 0 && (full || len(p.idle) >= minIdleBeforeReuse || p.idle[best].Profile.isBlank()) {
		return p.remove(best)
	}
	if full && len(p.idle) > 0 {
		p.close(p.remove(0))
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
	admitted := conn.admission
	conn.idleSince = time.Now()
	p.mu.Lock()
	if p.closed || p.open.Load() > p.capacity.Load()+1 { // one more may be the overflow token's
		p.close(conn)
	} else {
		p.idle = append(p.idle, conn)
		if conn.HasUnsent() && !p.flushing {
			p.flushing = true
			time.AfterFunc(flushDelay, p.flushIdle)
		}
	}
	p.mu.Unlock()
	p.free(admitted)
}

// flushDelay is how long the commands that are queued on an idle connection may wait for its next request.
const flushDelay = 5 * time.Millisecond

// flushIdle sends those commands. They are few and short, so no write blocks.
func (p *Pool) flushIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.flushing = false
	for _, conn := range p.idle {
		_ = conn.Flush() // the next read reports a failure
	}
}

// Discard takes back a connection and closes it.
func (p *Pool) Discard(conn *Conn) {
	p.close(conn)
	p.free(conn.admission)
}

// DatabaseDropped makes every connection choose its database anew, since the name may now mean
// another database or none.
func (p *Pool) DatabaseDropped() { p.generation.Add(1) }

// Renew keeps the connections that exist now from being lent again.
func (p *Pool) Renew() { p.renewals.Add(1) }

// Generation changes with each [Pool.DatabaseDropped].
func (p *Pool) Generation() uint64 { return p.generation.Load() }

// Close closes the idle connections, and the others as they come back.
func (p *Pool) Close() {
	p.spare.close()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.idle {
		p.close(conn)
	}
	p.idle, p.closed = nil, true
}
