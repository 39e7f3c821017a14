package txn

import (
	"sync/atomic"
	"time"
)

const (
	// trustedRun is how many transactions must stay on one node before the next is expected to. A wrong guess can cost
	// the client an error, so the number is high.
	trustedRun = 1000
	// slowQuery is the time from which a query of one node is worth an extra trip that opens its view first. Otherwise
	// the windows could not tell that it has one until its first row.
	slowQuery = 250 * time.Millisecond
)

// History remembers how the queries of one fingerprint have behaved. It is safe for concurrent use. Neither the zero
// value nor nil predicts anything.
type History struct {
	// stayed counts the transactions that began with such a query and read no other node.
	stayed atomic.Int32
	// left says that one did read another. It stays set, so one history is guessed wrong at most once.
	left atomic.Bool
	slow atomic.Bool
	// needsPrimary says that a transaction which began with such a query went on to one that no replica may serve.
	needsPrimary atomic.Bool
}

func (h *History) predictsOneNode() bool {
	return h != nil && !h.left.Load() && h.stayed.Load() >= trustedRun
}

func (h *History) recordTransaction(stayed bool) {
	if !stayed {
		h.left.Store(true)
	} else if h.stayed.Load() < trustedRun {
		h.stayed.Add(1)
	}
}

func (h *History) predictsSlow() bool { return h != nil && h.slow.Load() }

func (h *History) recordQuery(took time.Duration) {
	if slow := took > slowQuery; slow != h.slow.Load() {
		h.slow.Store(slow)
	}
}
