package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/shoal-sql/shoal/internal/schema"
)

func init() {
	homeTables = append(homeTables, `CREATE TABLE IF NOT EXISTS shoal.catalog_claims (
		id BIGINT NOT NULL PRIMARY KEY,
		epoch BIGINT NOT NULL,
		of_change BOOL NOT NULL,
		bars LONGBLOB NOT NULL
	) ENGINE = InnoDB`)
}

// claim keeps the clients of all proxies from some tables, for a schema change or for LOCK TABLES. It is
// granted once every proxy has seen it and has no holder left in its way.
type claim struct {
	id int64
	// epoch is that of the claimant's proxy.
	epoch    uint64
	ofChange bool
	bars     []bar
	// exempt is the claimant, if it is a client of this proxy.
	exempt *Holder
	// since is the number of this proxy's first view that has it.
	since uint64
}

// bar closes tables to one kind of access and any stronger.
type bar struct {
	Scope  scope
	Access Access
}

func (b bar) covers(name schema.Name) bool { return b.Scope == everything || b.Scope.holds(name) }

func (c *claim) barsAny(held []hold) bool {
	for _, b := range c.bars {
		for _, h := range held {
			if h.access >= b.Access && b.covers(h.name) {
				return true
			}
		}
	}
	return false
}

// awaits reports whether the claim is not granted because of a holder, whose lock the caller has.
func (c *claim) awaits(h *Holder) bool {
	if len(c.bars) > 0 && c.bars[0].Access == rehearsal {
		return len(h.held) > 0 && h.since < c.since
	}
	return c.barsAny(h.held)
}

// conflicts reports whether the claims share a table that one of them would change.
func (c *claim) conflicts(other *claim) bool {
	for _, a := range c.bars {
		for _, b := range other.bars {
			if min(a.Access, b.Access) == Read && max(a.Access, b.Access) < Unlogged &&
				(a.covers(schema.Name(b.Scope)) || b.covers(schema.Name(a.Scope))) {
				return true
			}
		}
	}
	return false
}

func (c *claim) deleteSQL() string {
	return fmt.Sprint("DELETE FROM shoal.catalog_claims WHERE id = ", c.id)
}

// drainLimit is how long clients are made to queue behind a claim that is not granted.
const drainLimit = time.Second

// ErrBusy makes a change give way to others, and start again.
var ErrBusy = errors.New("the tables are in use")

// claim makes one attempt to get tables. It returns ErrBusy if they stay in use for longer than limit.
func (c *Catalog) claim(ctx context.Context, db store, bars []bar, ofChange bool, limit time.Duration) (*claim, error) {
	mine := &claim{
		id: rand.Int64(), epoch: c.member.epoch.Load(), ofChange: ofChange, bars: bars, exempt: holderOf(ctx),
	}
	mine.since = c.holds.view.Load().number + 1
	encoded, err := json.Marshal(bars)
	if err != nil {
		return nil, err
	}
	c.holds.own(mine.id, mine.exempt)
	err = db.exec(ctx, fmt.Sprintf("INSERT INTO shoal.catalog_claims VALUES (%d, %d, %t, X'%X')", mine.id, mine.epoch,
		ofChange, encoded))
	if err == nil {
		err = c.awaitGrant(ctx, db, mine, limit)
	}
	if err != nil {
		c.withdraw(db, mine)
		return nil, err
	}
	return mine, nil
}

func (c *Catalog) awaitGrant(ctx context.Context, db store, mine *claim, limit time.Duration) error {
	if err := c.follow(ctx, db); err != nil {
		return err
	}
	// Of two claims that are made at once, at least one sees the other.
	if slices.ContainsFunc(c.holds.view.Load().claims, func(other *claim) bool {
		own := other.id == mine.id || other.exempt != nil && other.exempt == mine.exempt ||
			other.ofChange && mine.ofChange && other.epoch == mine.epoch
		return !own && other.conflicts(mine)
	}) {
		return ErrBusy
	}
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; len(c.holds.inTheWay(mine)) > 0; pause = min(2*pause, 20*time.Millisecond) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if time.Now().After(deadline) {
			return ErrBusy
		}
		time.Sleep(pause)
	}
	late := false
	err := c.awaitProxies(ctx, db, func(p proxy) bool {
		granted := slices.Contains(p.granted, mine.id)
		late = late || !granted && p.alive && time.Now().After(deadline)
		return granted || late
	})
	if late {
		return ErrBusy
	}
	return err
}

// withdraw gives up a claim. If the home node fails that, it is done at the next contact.
func (c *Catalog) withdraw(db store, mine *claim) {
	ctx, cancel := context.WithTimeout(context.Background(), lease)
	defer cancel()
	if db.exec(ctx, mine.deleteSQL()) == nil {
		_ = c.follow(ctx, db)
	}
	c.holds.disown(mine.id)
}

// Lock is LOCK TABLES: it holds the tables and keeps all other clients from what the access excludes,
// until [Holder.Unlock]. The holder must have nothing.
func (h *Holder) Lock(ctx context.Context, tables map[schema.Name]Access) error {
	var bars []bar
	var held []hold
	for name, access := range tables {
		name = h.catalog.Snapshot().Fold(name)
		bars, held = append(bars, bar{scope(name), Write - access}), append(held, hold{name, access})
	}
	return whileBusy(h.In(ctx), func() error {
		db := newStore(h.catalog.cluster)
		defer db.conns.Finish()
		lock, err := h.catalog.claim(h.In(ctx), db, bars, false, drainLimit)
		if err != nil {
			return err
		}
		// What the claim does not conflict with cannot keep the holder from its tables for long.
		for _, wanted := range held {
			if err := h.take(ctx, wanted); err != nil {
				h.Release()
				h.catalog.withdraw(db, lock)
				return err
			}
		}
		h.lock, h.locked = lock, len(held)
		return nil
	})
}

// Locked reports whether the holder has locked any tables.
func (h *Holder) Locked() bool { return h.lock != nil }

// LockOn returns the access for which the holder has locked a table, if it has.
func (h *Holder) LockOn(name schema.Name) (Access, bool) {
	name = h.catalog.Snapshot().Fold(name)
	if at := slices.IndexFunc(h.held[:h.locked], func(locked hold) bool { return locked.name == name }); at >= 0 {
		return h.held[at].access, true
	}
	return Read, false
}

// Unlock ends a [Holder.Lock]. The tables stay held until [Holder.Release].
func (h *Holder) Unlock() {
	if h.lock != nil {
		db := newStore(h.catalog.cluster)
		defer db.conns.Finish()
		h.catalog.withdraw(db, h.lock)
		h.lock, h.locked = nil, 0
	}
}
