package pool

import "sync"

// Overdraft is the right to exceed the size of every pool by one connection.
//
// Statements hold a connection to one node while they wait for another, so exhausted pools could
// deadlock. The one borrower that has the overdraft never waits, and its end lets the next go on.
type Overdraft chan struct{}

// NewOverdraft returns an overdraft for a set of pools to share.
func NewOverdraft() Overdraft { return make(Overdraft, 1) }

// Borrower is someone who takes at most one connection from each pool, perhaps at the same time.
type Borrower struct {
	Overdraft Overdraft

	mu sync.Mutex
	// grant is made by the first wait, and closed on getting the overdraft.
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

// Settle gives up the overdraft, once all connections have been returned.
func (b *Borrower) Settle() {
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case <-b.grant:
		b.grant = nil
		<-b.Overdraft
	default:
	}
}
