package session

import (
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/shoal-sql/shoal/internal/metrics"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/wire"
)

// clientRegistry is what an engine knows of its clients as a whole.
type clientRegistry struct {
	// Statements counts what the clients run.
	Statements metrics.Statements
	// SlowLog may be set before the first client comes.
	SlowLog SlowLog

	maxConnections                     int
	started                            time.Time
	lastID                             atomic.Uint32
	connected, mostConnected           atomic.Int64
	arrivals, turnedAway, failedLogins atomic.Uint64
	counts                             statementCounts

	descriptions *lru.Cache[descriptionKey, wire.Prepared]
	programs     programsCache
	// surveys is where the nodes are asked for their sizes and counters.
	surveys *shards.Cluster
}

// ExpectClients must be called before the first client comes, with the number that may be connected at once.
func (e *Engine) ExpectClients(limit int) {
	const million = 1_000_000
	e.maxConnections, e.started = limit, time.Now()
	// Proxies count from far apart, so that a KILL sent to the wrong one is unlikely to find a victim.
	e.lastID.Store(million * rand.Uint32N(math.MaxInt32/million))
	e.descriptions, _ = lru.New[descriptionKey, wire.Prepared](sharedDescriptions) // fails only for a size of zero
	e.programs.cluster, e.surveys = e.cluster.Reserve(1), e.cluster.Reserve(1)
}

// Connect counts a new client and reports whether there is room for it. If so, [Engine.Disconnect] must follow.
func (e *Engine) Connect() bool {
	e.arrivals.Add(1)
	n := e.connected.Add(1)
	if n > int64(e.maxConnections) {
		e.turnedAway.Add(1)
		e.Disconnect()
		return false
	}
	for most := e.mostConnected.Load(); n > most && !e.mostConnected.CompareAndSwap(most, n); {
		most = e.mostConnected.Load()
	}
	return true
}

// Disconnect makes room for another client.
func (e *Engine) Disconnect() { e.connected.Add(-1) }

// CountFailedLogin adds to the status variable Aborted_connects.
func (e *Engine) CountFailedLogin() { e.failedLogins.Add(1) }

// NewConnectionID returns an id that no session has. It fits the signed integer that some drivers keep it in.
func (e *Engine) NewConnectionID() uint32 {
	for {
		id := e.lastID.Add(1) & math.MaxInt32
		if _, taken := e.sessions.Load(id); !taken && id != 0 {
			return id
		}
	}
}
