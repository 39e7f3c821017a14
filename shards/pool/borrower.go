package pool

import (
	"sync"
	"sync/atomic"
)

// Overflow is a token whose one holder may exceed the size of every pool by one connection.
//
// Statements hold a connection to one node while they wait for another, so exhausted pools could deadlock. The holder
// of the token never waits, so it finishes and passes the token on.
type Overflow chan struct{}

// NewOverflow returns a token for a set of pools to share.
func NewOverflow() Overflow { return make(Overflow, 1) }

// Class says how long a borrower may keep a connection. Each class leaves some of a pool to those before it.
type Class int32

// The classes.
const (
	// Quick is for logins and for queries that take no locks.
	Quick Class = iota
	// Transaction keeps its connections until the client ends it.
	Transaction
	// Waiter is a statement outside a transaction that may wait for a lock, which a transaction may be holding.
	Waiter
)

// Borrower identifies a client that takes at most one connection from each pool, perhaps concurrently.
type Borrower struct {
	Overflow Overflow
	// FailFast says that the borrower does not wait for a failover.
	FailFast bool
	// class is a [Class].
	class atomic.Int32

	mu sync.Mutex
	// grant is made by the first wait, and closed when the borrower gets the overflow token.
	grant chan struct{}
}

// SetClass sets the class in which the borrower takes further connections.
func (b *Borrower) SetClass(class Class) { b.class.Store(int32(class)) }

func (b *Borrower) granted() chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.grant == nil {
		b.grant = make(chan struct{})
	}
	return b.grant
}

// Release gives up the overflow token, if the borrower has it. All connections must have been returned.
func (b *Borrower) Release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case <-b.grant:
		b.grant = nil
		<-b.Overflow
	default:
	}
}
