package session

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/metrics"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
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

	draining atomic.Bool
	topics   topics

	descriptions *lru.Cache[descriptionKey, wire.Prepared]
	programs     programsCache
	// surveys is where the nodes are asked for their sizes and counters.
	surveys *shards.Cluster
}

// ExpectClients must be called before the first client comes, with the number that may be connected at once.
func (e *Engine) ExpectClients(limit int) { e.maxConnections = limit }

func (e *Engine) initRegistry() {
	e.started = time.Now()
	e.addTopics()
	e.descriptions, _ = lru.New[descriptionKey, wire.Prepared](sharedDescriptions) // fails only for a size of zero
	e.programs.cluster, e.surveys = e.Nodes.Reserve(1), e.Nodes.Reserve(1)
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

// Administers reports whether an account may see the catalog's database, and so all that goes on.
func (e *Engine) Administers(ctx context.Context, account accounts.Name) (bool, error) {
	rights, err := e.directory.Rights(account)
	if err != nil {
		return false, err
	}
	return rights.HasAny(ctx, "SUPER")
}

// Drain says that the proxy is about to stop.
func (e *Engine) Drain() { e.draining.Store(true) }

// Draining reports whether the proxy is about to stop.
func (e *Engine) Draining() bool { return e.draining.Load() }

// InTransaction reports whether the client is in the middle of a transaction or of LOCK TABLES.
func (s *Session) InTransaction() bool { return s.tx.Open() || s.holder.HasLockedTables() }

// A connection id is the proxy's seat and a counter. It fits the signed integer that some drivers keep it in.
const idsPerSeat = (1 << 31) / (cluster.MaxProxyID + 1)

func seatOf(id uint32) int { return int(id / idsPerSeat) }

// NewConnectionID returns an id that no session of any proxy has.
func (e *Engine) NewConnectionID() uint32 {
	for {
		id := uint32(e.Peers.Self().ID)*idsPerSeat + e.lastID.Add(1)%idsPerSeat
		if _, taken := e.sessions.Load(id); !taken && id != 0 {
			return id
		}
	}
}

type topics struct {
	kill       cluster.Topic[killOrder, uint16]
	processes  cluster.Topic[struct{}, []listedProcess]
	statements cluster.Topic[struct{}, []metrics.Summary]
	vitals     cluster.Topic[struct{}, Vitals]
}

func (e *Engine) addTopics() {
	e.topics = topics{
		kill: cluster.NewTopic(e.Peers, "kill", e.carryOut),
		processes: cluster.NewTopic(e.Peers, "processes", func(context.Context, struct{}) []listedProcess {
			return e.ownProcesses()
		}),
		statements: cluster.NewTopic(e.Peers, "statements", func(context.Context, struct{}) []metrics.Summary {
			return e.Statements.Summaries()
		}),
		vitals: cluster.NewTopic(e.Peers, "vitals", func(context.Context, struct{}) Vitals { return e.Vitals() }),
	}
	e.Peers.OnNewID = func(id int) {
		slog.Warn("another proxy has taken this one's range of connection ids; disconnecting the clients")
		for _, s := range e.allSessions() {
			if seatOf(s.login.ID) != id {
				s.Kill()
			}
		}
	}
}
