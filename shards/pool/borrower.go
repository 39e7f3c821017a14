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

// Borrower identifies a client that takes at most one connection from each pool, perhaps concurrently.
type Borrower struct {
	Overflow Overflow
	// Lasting says that it may keep its connections for long, as a transaction or a wait for a lock does.
	Lasting atomic.Bool

	mu sync.Mutex
	// grant is made by the first wait, and closed when the borrower gets the overflow token.
	grant chan struct{}
}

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
