// Package cluster keeps track of the proxies that serve one set of nodes.
//
// A proxy is a [Member] under an epoch: a random number that names it from one joining to the next. It holds a lease on
// a connection that the lock service closes after five idle seconds, and on that connection it polls the catalog and
// reports how far it has come. A proxy that has lost its lease is expelled by another: its epoch is fenced on every
// node, and only then is it forgotten.
//
// Invariant: a proxy is either waited for by every change of the catalog, or unable to run a statement on any node.
// Timeouts only decide when a proxy is expelled, and the fence makes that safe. So a proxy need not stop itself when it
// loses its lease, and can go on serving while the metadata store is down.
//
// The members also exchange their tables of package window, directly or through the metadata store. [Peers] adds gossip
// and the direct links. It only saves time, and nothing above depends on it.
package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/lease"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/window"
)

const (
	leaseTimeout = 5 * time.Second
	// A proxy polls at busyInterval for busyPeriod after the locks have changed, and otherwise at idleInterval.
	idleInterval = 100 * time.Millisecond
	busyInterval = 10 * time.Millisecond
	busyPeriod   = 2 * time.Second
)

var leaseSettings = shards.ServiceSettings.WithVariables(map[string]string{
	"wait_timeout": fmt.Sprint(leaseTimeout.Seconds()),
})

func leaseOf(db catalog.Store, epoch uint64) lease.Lease {
	return lease.Named(db.Conns(), fmt.Sprint(catalog.LeasePrefix, epoch))
}

// Participant is the part of a proxy that must keep in step with the other proxies: its metadata locks.
type Participant interface {
	// Sync loads the latest catalog and locks.
	Sync(ctx context.Context, db catalog.Store) error
	// Acknowledge syncs, and returns what the other proxies may now count on.
	Acknowledge(ctx context.Context, db catalog.Store) (Acknowledgement, error)
	// ReleaseLocksOf deletes the locks of a proxy that has been fenced.
	ReleaseLocksOf(ctx context.Context, db catalog.Store, epoch uint64) error
	// Reset ends all that this proxy began before it was expelled, and then calls rejoin.
	Reset(ctx context.Context, rejoin func() error) error
}

// Acknowledgement is the outcome of one poll.
type Acknowledgement struct {
	// Locks has the ids of the other proxies' exclusive locks that this proxy no longer conflicts with.
	Locks []int64
	// Changed says that the set of locks has changed, so that more changes are likely soon.
	Changed bool
}

// Member is this proxy's membership. It is safe for concurrent use.
type Member struct {
	catalog     *catalog.Catalog
	nodes       *shards.Cluster
	participant Participant
	exchange    *exchange

	epoch atomic.Uint64
	// confirmed is the start of the latest poll that succeeded under the lease.
	confirmed atomic.Pointer[time.Time]
	// lostLease says that the latest poll has failed.
	lostLease atomic.Bool

	// pollNow and checkNow wake the goroutines that poll the catalog and that look for proxies to expel.
	pollNow, checkNow chan struct{}
	// suspects holds the epochs that gossip takes for dead. They are expelled without the usual delay.
	suspects sync.Map
	// nextExpulsion is closed and replaced each time that this proxy expels another.
	nextExpulsion atomic.Pointer[chan struct{}]
	// peers is nil until gossip has started.
	peers atomic.Pointer[Peers]

	// The rest belongs to the goroutine that polls. db is the connection that holds the lease.
	db         catalog.Store
	lastReport string
}

// NewMember returns the membership of a proxy that reaches the nodes through the given cluster.
func NewMember(c *catalog.Catalog, nodes *shards.Cluster, windows *window.Table) *Member {
	m := &Member{catalog: c, nodes: nodes, exchange: newExchange(windows)}
	m.pollNow, m.checkNow = make(chan struct{}, 1), make(chan struct{}, 1)
	m.nextExpulsion.Store(new(make(chan struct{})))
	return m
}

// Join enters the cluster and loads the catalog. The proxy stays a member until ctx is done.
func (m *Member) Join(ctx context.Context, participant Participant) error {
	m.participant = participant
	m.db = catalog.NewStore(m.nodes.Unfenced())
	m.db.Conns().Use(leaseSettings)
	if err := m.register(ctx); err != nil {
		m.dropLease()
		return err
	}
	go m.pollForever(ctx)
	go m.expelForever(ctx)
	go m.exchange.sendForever(ctx)
	go m.exchange.mailForever(ctx, catalog.NewStore(m.nodes.Reserve(1)))
	return nil
}

// Epoch returns the number under which the proxy is a member now.
func (m *Member) Epoch() uint64 { return m.epoch.Load() }

// register joins under a new epoch. It inserts the proxy's row before it reads the locks: the requester of an
// exclusive lock either sees the row and waits for this proxy, or this proxy sees the lock.
func (m *Member) register(ctx context.Context) error {
	epoch := rand.Uint64N(1<<63-1) + 1
	if err := leaseOf(m.db, epoch).Acquire(ctx); err != nil {
		return err
	}
	insert := fmt.Sprintf("INSERT INTO shoal.catalog_proxies VALUES (%d, 0, '[]', FALSE)", epoch)
	if err := m.db.Exec(ctx, insert); err != nil {
		return err
	}
	m.catalog.Invalidate()
	if err := m.participant.Sync(ctx, m.db); err != nil {
		return err
	}
	// Of two proxies that join at once, at least one sees the other's row here, and waits to be acknowledged by it.
	others, err := readOthers(ctx, m.db, epoch)
	if err != nil {
		return err
	}
	m.exchange.windows.Join(epoch, m.nodes.Size(), epochsOf(others, false))
	m.exchange.expect(epochsOf(others, true))
	m.lastReport = ""
	m.epoch.Store(epoch)
	m.nodes.SetEpoch(epoch)
	m.confirmed.Store(new(time.Now()))
	return nil
}

func (m *Member) dropLease() {
	m.db.Conns().Abandon(shards.LockService)
	m.db.Close()
}

// pollForever keeps the lease alive by using its connection, and takes the lease again whenever it is lost.
func (m *Member) pollForever(ctx context.Context) {
	defer m.dropLease()
	var lastChange time.Time
	for hasLease := true; ; {
		interval := idleInterval
		if hasLease && time.Since(lastChange) < busyPeriod {
			interval = busyInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-m.pollNow:
		case <-time.After(interval):
		}
		changed, err := m.poll(ctx, hasLease)
		if changed {
			lastChange = time.Now()
		}
		m.lostLease.Store(err != nil)
		if err != nil {
			if hasLease && ctx.Err() == nil {
				slog.Warn("lost touch with the catalog", "error", err)
			}
			m.dropLease()
		}
		hasLease = err == nil
	}
}

// poll syncs with the catalog, and reports to the other proxies what this one has loaded and acknowledged.
func (m *Member) poll(ctx context.Context, hasLease bool) (changed bool, err error) {
	if !hasLease {
		if err := m.regainLease(ctx); err != nil {
			return false, err
		}
	}
	start := time.Now()
	ack, err := m.participant.Acknowledge(ctx, m.db)
	if err != nil {
		return ack.Changed, err
	}
	locks, _ := json.Marshal(ack.Locks) // numbers always can be
	report := fmt.Sprintf("UPDATE shoal.catalog_proxies SET version = %d, granted = '%s' WHERE epoch = %d",
		m.catalog.Version(), locks, m.Epoch())
	if report != m.lastReport {
		if err := m.db.Exec(ctx, report); err != nil {
			return ack.Changed, err
		}
		m.lastReport = report
	}
	m.confirmed.Store(&start)
	return ack.Changed, nil
}

// regainLease takes the lease again after its connection was lost, or joins anew if the proxy was expelled meanwhile.
// An expeller holds the same lease while it works, so the two cannot overlap.
func (m *Member) regainLease(ctx context.Context) error {
	acquired, err := leaseOf(m.db, m.Epoch()).TryAcquire(ctx)
	if err != nil {
		return err
	}
	if !acquired {
		return errors.New("the lease is still taken")
	}
	own, err := m.db.Query(ctx, fmt.Sprint("SELECT 1 FROM shoal.catalog_proxies WHERE NOT expelled AND epoch = ",
		m.Epoch()))
	if err != nil || len(own) > 0 {
		return err
	}
	m.dropLease()
	slog.Warn("this proxy was expelled while it was out of touch; it ends its clients' transactions and joins again")
	return m.participant.Reset(ctx, func() error { return m.register(ctx) })
}

// Confirm makes sure that this proxy has loaded every change that has returned to its client. It is for decisions that
// involve no node and so are not stopped by a fence, such as a login. A proxy that has polled within expulsionDelay
// skips the query, since changes still wait for it. One that gossip takes for dead may be expelled as soon as its lease
// is gone, so a poll that fails ends that time early.
func (m *Member) Confirm(ctx context.Context) error {
	if !m.lostLease.Load() && time.Since(*m.confirmed.Load()) < expulsionDelay {
		return nil
	}
	db := m.catalog.NewStore()
	defer db.Close()
	return m.participant.Sync(ctx, db)
}

// IsConfirmed is like [Member.Confirm], but does not wait for a metadata store that is down.
func (m *Member) IsConfirmed(ctx context.Context) bool {
	return m.nodes.HomeAnswers() && m.Confirm(ctx) == nil
}

// CanServe reports whether the proxy is in touch, or else has a node that answers and has not fenced it.
func (m *Member) CanServe(ctx context.Context) bool {
	if m.InTouch() {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	conns := m.catalog.NewConns().FailFast()
	defer conns.Finish()
	// The home node comes last, since it may hang.
	for _, node := range slices.Backward(m.nodes.All()) {
		if !m.nodes.Answers(node) {
			continue
		}
		if _, err := conns.Fetch(ctx, shards.On(node), "DO 0"); err == nil {
			return true
		}
	}
	return false
}

// InTouch reports whether the proxy has lately polled the catalog under its lease.
func (m *Member) InTouch() bool { return time.Since(*m.confirmed.Load()) < leaseTimeout }

// wake signals a goroutine through a channel with room for one signal.
func wake(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
