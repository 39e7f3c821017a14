package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/shoal-sql/shoal/internal/schema"
)

// layoutTopic stands for the nodes and the bucket map, which are read again with every version.
const layoutTopic = "layout"

// ErrCrowded says that some client's statement or transaction did not end in time.
var ErrCrowded = errors.New("a transaction is in the way")

// Pause keeps all clients of all proxies from all tables until the change is published. It first waits
// up to limit for every open transaction, since even one that has yet to use a table may have a snapshot
// from before its rows arrived.
func (c *Change) Pause(ctx context.Context, limit time.Duration) error {
	// A proxy that has stopped is expelled now, while no client waits for that.
	if err := c.db.commit(ctx, logChange(scope{Table: layoutTopic})...); err != nil {
		return err
	}
	if err := c.catalog.follow(ctx, c.db); err != nil {
		return err
	}
	version := c.catalog.followed.Load()
	if err := c.catalog.awaitProxies(ctx, c.db, func(p proxy) bool { return p.version >= version }); err != nil {
		return err
	}
	claim, err := c.catalog.claim(ctx, c.db, []bar{{everything, Read}}, true, limit)
	if errors.Is(err, ErrBusy) {
		return ErrCrowded
	} else if err == nil {
		c.claims = append(c.claims, claim)
		c.announce(layoutTopic)
	}
	return err
}

// RehearsePause returns [ErrCrowded] unless the transactions that are open now end within limit. It
// holds up nobody, so a long transaction does not cost all other clients a pause again and again.
func (c *Catalog) RehearsePause(ctx context.Context, limit time.Duration) error {
	db := newStore(c.cluster)
	defer db.conns.Finish()
	claim, err := c.claim(ctx, db, []bar{{everything, rehearsal}}, false, limit)
	if errors.Is(err, ErrBusy) {
		return ErrCrowded
	} else if err == nil {
		c.withdraw(db, claim)
	}
	return err
}

// Await returns once the transactions that hold some tables have ended, and leaves the tables in use.
func (c *Change) Await(ctx context.Context, names ...schema.Name) error {
	claim, err := c.catalog.claim(ctx, c.db, c.bars(Read, names), true, drainLimit)
	if err == nil {
		c.catalog.withdraw(c.db, claim)
	}
	return err
}

// RequireLogging refuses [Unlogged] access to all clients, until release is called.
func (c *Catalog) RequireLogging(ctx context.Context) (release func(), err error) {
	var mine *claim
	err = whileBusy(ctx, func() (err error) {
		db := newStore(c.cluster)
		defer db.conns.Finish()
		mine, err = c.claim(ctx, db, []bar{{everything, Unlogged}}, false, drainLimit)
		return err
	})
	return func() {
		db := newStore(c.cluster)
		defer db.conns.Finish()
		c.withdraw(db, mine)
	}, err
}
