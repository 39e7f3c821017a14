package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/shoal-sql/shoal/shards"
)

func init() {
	nodeTables = append(nodeTables, shards.FenceTable)
	homeTables = append(homeTables, `CREATE TABLE IF NOT EXISTS shoal.catalog_proxies (
		epoch BIGINT NOT NULL PRIMARY KEY,
		version BIGINT NOT NULL,
		granted BLOB NOT NULL,
		expelled BOOL NOT NULL
	) ENGINE = InnoDB`)
}

// A proxy's lease is a named lock on the home node, on a connection that the node closes if it lies
// idle. Through that connection the proxy follows the catalog and says how far it has come.
const (
	lease = 5 * time.Second
	// A proxy looks more often for a while after something has happened.
	calmInterval, busyInterval = 100 * time.Millisecond, 10 * time.Millisecond
	busyPeriod                 = 2 * time.Second
)

var leaseSettings = shards.ServiceSettings.WithVariables(map[string]string{"wait_timeout": fmt.Sprint(lease.Seconds())})

func leaseName(epoch uint64) string { return fmt.Sprintf("'shoal.proxy.%d'", epoch) }

// member is this proxy's place among those that serve the cluster.
type member struct {
	// epoch names the proxy from one joining to the next.
	epoch atomic.Uint64
	// unpublished says that a change may have gone unlogged.
	unpublished atomic.Bool
	// confirmed is when the proxy last began a look at the catalog that succeeded under its lease.
	confirmed atomic.Pointer[time.Time]

	hints   hints
	seating seating

	// The rest belongs to the goroutine that keeps the lease.
	db       store
	reported string
}

// join enters the cluster, and stays in it until ctx is done.
func (c *Catalog) join(ctx context.Context) error {
	m := &c.member
	m.hints.init()
	m.db = newStore(c.clients.Unfenced())
	m.db.conns.Use(leaseSettings)
	if err := c.enrol(ctx); err != nil {
		m.dropLease()
		return err
	}
	go c.keepLease(ctx)
	go c.expelForever(ctx)
	return nil
}

// enrol takes a new epoch. A claimant who has not seen its row has made its claim before the first look.
func (c *Catalog) enrol(ctx context.Context) error {
	m, epoch := &c.member, rand.Uint64N(1<<63-1)+1
	err := m.db.exec(ctx, "DO GET_LOCK("+leaseName(epoch)+", 0)",
		fmt.Sprintf("INSERT INTO shoal.catalog_proxies VALUES (%d, 0, '[]', FALSE)", epoch))
	if err == nil {
		c.followed.Store(0)
		err = c.follow(ctx, m.db)
	}
	if err == nil {
		m.reported = ""
		m.epoch.Store(epoch)
		c.clients.SetEpoch(epoch)
		m.confirmed.Store(new(time.Now()))
	}
	return err
}

func (m *member) dropLease() {
	m.db.conns.Abandon(m.db.node)
	m.db.conns.Finish()
}

func (c *Catalog) keepLease(ctx context.Context) {
	defer c.member.dropLease()
	var eventful time.Time
	for leased := true; ; {
		interval := calmInterval
		if leased && time.Since(eventful) < busyPeriod {
			interval = busyInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-c.member.hints.look:
		case <-time.After(interval):
		}
		var err error
		if !leased {
			err = c.renew(ctx)
		}
		before := c.holds.view.Load()
		if err == nil {
			err = c.report(ctx)
			if before != c.holds.view.Load() {
				eventful = time.Now()
			}
		}
		if err != nil && leased && ctx.Err() == nil {
			slog.Warn("lost touch with the catalog", "error", err)
		}
		leased = err == nil
		if !leased {
			c.member.dropLease()
		}
	}
}

// report follows the catalog, and tells the other proxies what this one has seen and granted.
func (c *Catalog) report(ctx context.Context) error {
	m, start := &c.member, time.Now()
	if m.unpublished.Load() {
		if err := m.db.commit(ctx, logChange(everything)...); err != nil {
			return err
		}
		m.unpublished.Store(false)
	}
	if err := c.follow(ctx, m.db); err != nil {
		return err
	}
	granted := []int64{}
	for _, claim := range c.holds.view.Load().claims {
		if claim.epoch != m.epoch.Load() {
			if len(c.holds.inTheWay(claim)) == 0 {
				granted = append(granted, claim.id)
			}
		} else if !c.holds.owns(claim.id) {
			// Its maker could not reach the home node, and may have left anything behind.
			statements := []string{claim.deleteSQL()}
			if claim.ofChange {
				statements = append(logChange(everything), statements...)
			}
			if err := m.db.commit(ctx, statements...); err != nil {
				return err
			}
		}
	}
	list, err := json.Marshal(granted)
	if err != nil {
		return err
	}
	sql := fmt.Sprintf("UPDATE shoal.catalog_proxies SET version = %d, granted = '%s' WHERE epoch = %d",
		c.followed.Load(), list, m.epoch.Load())
	if sql != m.reported {
		if err := m.db.exec(ctx, sql); err != nil {
			return err
		}
		m.reported = sql
	}
	m.confirmed.Store(&start)
	return nil
}

// renew takes the lease again after its connection was lost, or joins anew if the proxy was expelled.
func (c *Catalog) renew(ctx context.Context) error {
	m := &c.member
	locked, err := m.db.query(ctx, "SELECT GET_LOCK("+leaseName(m.epoch.Load())+", 0)")
	if err != nil {
		return err
	} else if locked[0].int(0) != 1 {
		return errors.New("the lease is still taken")
	}
	enrolled, err := m.db.query(ctx, fmt.Sprint("SELECT 1 FROM shoal.catalog_proxies WHERE NOT expelled AND epoch = ",
		m.epoch.Load()))
	if err != nil || len(enrolled) > 0 {
		return err
	}
	m.dropLease()
	slog.Warn("this proxy was expelled while it was out of touch; it ends its clients' transactions and joins again")
	// Nothing that was planned under the old epoch may reach a node under the new one.
	all := &claim{bars: []bar{{everything, Read}}}
	c.holds.setClaims([]*claim{all})
	for holders := c.holds.inTheWay(all); len(holders) > 0 && ctx.Err() == nil; holders = c.holds.inTheWay(all) {
		for _, holder := range holders {
			holder.evict()
		}
		time.Sleep(busyInterval)
	}
	if err := c.changing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.changing.Release(1)
	defer c.holds.evictDistrusted()
	return c.enrol(ctx)
}

// Confirm makes sure that no change has returned which this proxy lacks. It is for decisions that
// involve no node, such as a login, since a fence stops all others.
func (c *Catalog) Confirm(ctx context.Context) error {
	if time.Since(*c.member.confirmed.Load()) < expulsionDelay {
		return nil
	}
	db := newStore(c.cluster)
	defer db.conns.Finish()
	return c.follow(ctx, db)
}
