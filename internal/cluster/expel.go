package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/shards"
)

// expulsionDelay gives a proxy time to take its lease again after the lock service has restarted.
const expulsionDelay = time.Second

// Progress is what another proxy has last reported.
type Progress struct {
	// Version is the version of the catalog that it has loaded.
	Version uint64
	// Locks has the ids of the exclusive locks that it has acknowledged. They are stored in the column granted.
	Locks    []int64
	HasLease bool

	epoch uint64
}

// readOthers returns the progress of all proxies but the one with an epoch.
func readOthers(ctx context.Context, db catalog.Store, epoch uint64) ([]Progress, error) {
	rows, err := db.Query(ctx, fmt.Sprintf(
		"SELECT epoch, version, granted, %s FROM shoal.catalog_proxies WHERE epoch <> %d", catalog.HasLeaseSQL, epoch))
	others := make([]Progress, len(rows))
	for i, row := range rows {
		p := &others[i]
		var locks []byte
		if err := row.Scan(&p.epoch, &p.Version, &locks, &p.HasLease); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(locks, &p.Locks); err != nil {
			return nil, catalog.Damaged("a row of shoal.catalog_proxies: %w", err)
		}
	}
	return others, err
}

func epochsOf(proxies []Progress, onlyWithLease bool) (epochs []uint64) {
	for _, p := range proxies {
		if p.HasLease || !onlyWithLease {
			epochs = append(epochs, p.epoch)
		}
	}
	return epochs
}

// AwaitOthers returns once every other proxy is ready. It expels those that are not and have lost their leases.
func (m *Member) AwaitOthers(ctx context.Context, db catalog.Store, ready func(Progress) bool) error {
	if peers := m.peers.Load(); peers != nil {
		peers.hintPoll()
	}
	absent := absences{}
	return poll.Until(ctx, poll.Every(busyInterval/2), func() (allReady bool, err error) {
		others, err := readOthers(ctx, db, m.Epoch())
		if err != nil {
			return false, err
		}
		allReady = true
		for _, p := range others {
			if ready(p) {
				continue
			}
			allReady = false
			if m.shouldExpel(p, absent) {
				if err := m.expel(ctx, db, p.epoch); err != nil {
					return false, err
				}
			}
		}
		return allReady, nil
	})
}

// absences maps an epoch to the time since which its proxy has been seen without a lease.
type absences map[uint64]time.Time

// shouldExpel reports whether a proxy has been without its lease for expulsionDelay, or is without it and is dead by
// gossip's account. It updates absent.
func (m *Member) shouldExpel(p Progress, absent absences) bool {
	if p.HasLease {
		delete(absent, p.epoch)
		return false
	}
	if _, known := absent[p.epoch]; !known {
		absent[p.epoch] = time.Now()
		if peers := m.peers.Load(); peers != nil {
			go peers.probe(p.epoch)
		}
	}
	_, suspect := m.suspects.Load(p.epoch)
	return suspect || time.Since(absent[p.epoch]) > expulsionDelay
}

// expelForever expels dead proxies, so that their locks are gone before anyone has to wait for them.
func (m *Member) expelForever(ctx context.Context) {
	absent := absences{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.checkNow:
		case <-time.After(expulsionDelay / 4):
		}
		db, listedAfter := m.catalog.NewStore(), m.exchange.windows.Now()
		db.Conns().FailFast()
		others, err := readOthers(ctx, db, m.Epoch())
		if err != nil {
			clear(absent) // the others may not reach the lock service either
		} else {
			m.exchange.windows.KeepOnly(epochsOf(others, false), listedAfter, m.nodes.Size())
			m.exchange.expect(epochsOf(others, true))
		}
		for _, p := range others {
			if m.shouldExpel(p, absent) && m.expel(ctx, db, p.epoch) == nil {
				delete(absent, p.epoch)
			}
		}
		db.Close()
	}
}

// expel fences a proxy on every node, releases its locks and then deletes its row. It holds that proxy's lease
// meanwhile, so it does nothing if the proxy is back or if another is expelling it.
func (m *Member) expel(ctx context.Context, db catalog.Store, epoch uint64) error {
	lease := leaseOf(db, epoch)
	if acquired, err := lease.TryAcquire(ctx); !acquired {
		return err
	}
	defer lease.Release(ctx)
	// Fencing may succeed on some nodes only. The flag makes a proxy that comes back then join under a new epoch.
	where := fmt.Sprint(" WHERE epoch = ", epoch)
	if err := db.Exec(ctx, "UPDATE shoal.catalog_proxies SET expelled = TRUE"+where); err != nil {
		return err
	}
	// Work on the nodes that are up must not wait for the fence on one that is down.
	err := shards.Each(m.nodes.All(), func(node int) error {
		err := db.Conns().Fence(ctx, shards.On(node), epoch)
		if err == nil {
			m.exchange.windows.Fenced(epoch, node)
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := m.participant.ReleaseLocksOf(ctx, db, epoch); err != nil {
		return err
	}
	slog.Info("expelled a proxy that has lost its lease", "epoch", epoch)
	defer func() { close(*m.nextExpulsion.Swap(new(make(chan struct{})))) }()
	return db.Exec(ctx, noteSQL(epoch, "expelled", time.Now()),
		"DELETE FROM shoal.catalog_windows"+where, "DELETE FROM shoal.catalog_proxies"+where)
}

// suspect says that gossip takes a proxy for dead, and reports whether that is news.
func (m *Member) suspect(epoch uint64) (isNews bool) {
	_, known := m.suspects.Swap(epoch, nil)
	time.AfterFunc(leaseTimeout, func() { m.suspects.Delete(epoch) })
	wake(m.checkNow)
	return !known
}

// NextExpulsion returns a channel that is closed when this proxy next expels another, whose jobs and prepared
// transactions can then be taken over.
func (m *Member) NextExpulsion() <-chan struct{} { return *m.nextExpulsion.Load() }
