package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"
)

// expulsionDelay lets a proxy take its lease again after the home node has restarted.
const expulsionDelay = time.Second

// proxy is what the catalog says of another proxy.
type proxy struct {
	epoch, version uint64
	granted        []int64
	alive          bool
}

func (c *Catalog) otherProxies(ctx context.Context, db store) ([]proxy, error) {
	rows, err := db.query(ctx,
		fmt.Sprint("SELECT epoch, version, granted, NOT expelled AND NOT IS_FREE_LOCK(CONCAT('shoal.proxy.', epoch)) ",
			"FROM shoal.catalog_proxies WHERE epoch <> ", c.member.epoch.Load()))
	proxies := make([]proxy, len(rows))
	for i, r := range rows {
		proxies[i] = proxy{epoch: uint64(r.int(0)), version: uint64(r.int(1)), alive: r.int(3) != 0}
		if err := json.Unmarshal(r[2], &proxies[i].granted); err != nil {
			return nil, fmt.Errorf("the catalog is damaged: a row of shoal.catalog_proxies: %w", err)
		}
	}
	return proxies, err
}

// awaitProxies returns once every other proxy is ready or has been expelled.
func (c *Catalog) awaitProxies(ctx context.Context, db store, ready func(proxy) bool) error {
	c.member.hints.gossip.Load().Announce()
	absent := absences{}
	for {
		proxies, err := c.otherProxies(ctx, db)
		if err != nil {
			return err
		}
		waiting := false
		for _, p := range proxies {
			if ready(p) {
				continue
			}
			waiting = true
			if absent.isOverdue(p, &c.member.hints) {
				if err := c.expel(ctx, db, p.epoch); err != nil {
					return err
				}
			}
		}
		if !waiting {
			return nil
		}
		time.Sleep(busyInterval / 2)
	}
}

// absences holds since when each proxy has been seen without its lease.
type absences map[uint64]time.Time

func (a absences) isOverdue(p proxy, h *hints) bool {
	since, known := a[p.epoch]
	if p.alive {
		delete(a, p.epoch)
	} else if !known {
		a[p.epoch] = time.Now()
		h.gossip.Load().Inquire(p.epoch)
	}
	_, suspect := h.suspects.Load(p.epoch)
	return !p.alive && (suspect || known && time.Since(since) > expulsionDelay)
}

// expelForever frees the locks and tables of proxies that are gone, before anyone has to wait for them.
func (c *Catalog) expelForever(ctx context.Context) {
	absent := absences{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.member.hints.inspect:
		case <-time.After(expulsionDelay / 4):
		}
		db := newStore(c.cluster)
		proxies, err := c.otherProxies(ctx, db)
		if err != nil {
			clear(absent)
		}
		for _, p := range proxies {
			if absent.isOverdue(p, &c.member.hints) && c.expel(ctx, db, p.epoch) == nil {
				delete(absent, p.epoch)
			}
		}
		db.conns.Finish()
	}
}

// expel shuts a proxy out of every node and then forgets it. It does nothing if the proxy is back, or
// if another is already at it.
func (c *Catalog) expel(ctx context.Context, db store, epoch uint64) error {
	locked, err := db.query(ctx, "SELECT GET_LOCK("+leaseName(epoch)+", 0)")
	if err != nil || locked[0].int(0) != 1 {
		return err
	}
	// A broken connection has let go of the lock by itself.
	defer func() { _ = db.exec(context.WithoutCancel(ctx), "DO RELEASE_LOCK("+leaseName(epoch)+")") }()
	its := fmt.Sprint("epoch = ", epoch)
	if err := db.exec(ctx, "UPDATE shoal.catalog_proxies SET expelled = TRUE WHERE "+its); err != nil {
		return err
	}
	var failure error
	for node := range c.cluster.Size() {
		if err := db.conns.Fence(ctx, node, epoch); err != nil {
			failure = err
		}
	}
	if failure != nil {
		return failure
	}
	// It may have stored a change without logging it.
	if err := db.commit(ctx, append(logChange(everything), "DELETE FROM shoal.catalog_claims WHERE "+
		its)...); err != nil {
		return err
	}
	slog.Info("expelled a proxy that has lost its lease", "epoch", epoch)
	defer func() { close(*c.member.hints.lost.Swap(new(make(chan struct{})))) }()
	return db.exec(ctx, "DELETE FROM shoal.catalog_proxies WHERE "+its)
}
