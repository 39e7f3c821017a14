package catalog

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Change is the right to change tables and what the catalog says of them. One exists at a time in a
// cluster. Wherever a method takes a name, one without a table stands for a whole database.
type Change struct {
	catalog  *Catalog
	db       store
	snapshot *schema.Snapshot
	touched  []scope
	claims   []*claim
	// insists says that the change has done too much to start again.
	insists bool
}

// Change runs f, and then has every proxy read again whatever f touched. It does so even if f fails,
// since f may have got part of the way.
//
// A table that stays in use must not hold up the changes of all others, so an exclusion may give
// way to them with [ErrBusy]. f is then run again: it must do nothing before that it cannot repeat.
func (c *Catalog) Change(ctx context.Context, f func(*Change) error) error {
	return whileBusy(ctx, func() error {
		if c.changing.Acquire(ctx, 1) != nil {
			return context.Cause(ctx)
		}
		defer c.changing.Release(1)
		return c.locked(ctx, func(db store) error {
			if err := c.follow(ctx, db); err != nil {
				return err
			}
			change := &Change{catalog: c, db: db, snapshot: c.Snapshot()}
			err := f(change)
			if unpublished := change.publish(context.WithoutCancel(ctx)); unpublished != nil {
				return errors.Join(err, unpublished)
			}
			return err
		})
	})
}

// whileBusy repeats an attempt to claim tables, with pauses in which those who queued behind it can run.
func whileBusy(ctx context.Context, attempt func() error) error {
	for start := time.Now(); ; {
		if err := attempt(); !errors.Is(err, ErrBusy) {
			return err
		} else if holder := holderOf(ctx); holder != nil && time.Since(start) >= holder.Patience {
			return errLockWait
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(50*time.Millisecond + rand.N(200*time.Millisecond)):
		}
	}
}

// Snapshot returns the catalog as it was when the change began.
func (c *Change) Snapshot() *schema.Snapshot { return c.snapshot }

// Touch says that a table's definition may change.
func (c *Change) Touch(name schema.Name) { c.touch(c.scope(name)) }

func (c *Change) touch(in scope) {
	if !slices.Contains(c.touched, in) {
		c.touched = append(c.touched, in)
	}
}

func (c *Change) scope(name schema.Name) scope { return scope(c.Snapshot().Fold(name)) }

// Exclude touches tables, waits for those who hold them on any proxy, and keeps everyone out until the
// change is published. The holder of ctx, if it has one, is exempt.
func (c *Change) Exclude(ctx context.Context, names ...schema.Name) error {
	return c.exclude(ctx, Read, names)
}

// ExcludeWriters is like [Change.Exclude], but lets the tables be read.
func (c *Change) ExcludeWriters(ctx context.Context, names ...schema.Name) error {
	return c.exclude(ctx, Write, names)
}

// Insist makes further exclusions wait for their tables rather than give way.
func (c *Change) Insist() { c.insists = true }

func (c *Change) bars(barred Access, names []schema.Name) (bars []bar) {
	for _, name := range names {
		bars = append(bars, bar{c.scope(name), barred})
	}
	return bars
}

func (c *Change) exclude(ctx context.Context, barred Access, names []schema.Name) error {
	attempt := func() error {
		claim, err := c.catalog.claim(ctx, c.db, c.bars(barred, names), true, drainLimit)
		if err == nil {
			c.claims = append(c.claims, claim)
		}
		return err
	}
	var err error
	if c.insists {
		err = whileBusy(ctx, attempt)
	} else {
		err = attempt()
	}
	if err != nil {
		return err
	}
	for _, name := range names {
		c.Touch(name)
	}
	return nil
}

// publish logs what was touched and gives up the claims in one step, so that a proxy which sees a
// table reopened also sees that it has changed. If that fails, it is left to the next contact.
func (c *Change) publish(ctx context.Context) error {
	if len(c.touched) == 0 {
		return nil
	}
	c.touchViews()
	statements := logChange(c.touched...)
	for _, claim := range c.claims {
		statements = append(statements, claim.deleteSQL())
	}
	err := c.db.commit(ctx, statements...)
	if err == nil {
		err = c.catalog.follow(ctx, c.db)
	}
	for _, claim := range c.claims {
		c.catalog.holds.disown(claim.id)
	}
	if err != nil {
		c.catalog.member.unpublished.Store(true)
		return err
	}
	version := c.catalog.followed.Load()
	return c.catalog.awaitProxies(ctx, c.db, func(p proxy) bool { return p.version >= version })
}

// keptChanges is how far a proxy can fall behind before it must read everything again.
const keptChanges = 1000

// logChange returns the statements that make the next version of the catalog.
func logChange(touched ...scope) []string {
	const version = "(SELECT version FROM shoal.catalog_state)"
	rows := make([]string, len(touched))
	for i, in := range touched {
		rows[i] = fmt.Sprintf("(%s, %s, %s)", version, literal(in.Database), literal(in.Table))
	}
	return []string{
		"UPDATE shoal.catalog_state SET version = version + 1",
		"INSERT INTO shoal.catalog_changes VALUES " + strings.Join(rows, ", "),
		fmt.Sprintf("DELETE FROM shoal.catalog_changes WHERE version <= %s - %d", version, keptChanges),
	}
}

// touchViews adds the views over anything touched, since their columns follow their tables'.
func (c *Change) touchViews() {
	for pending := slices.Clone(c.touched); len(pending) > 0; pending = pending[1:] {
		in := pending[0]
		mention := lex.QuoteName(in.Database) + "."
		if in.Table != "" {
			mention += lex.QuoteName(in.Table)
		}
		for name, table := range c.Snapshot().Tables {
			reads := table.View != "" && strings.Contains(strings.ToLower(table.View), strings.ToLower(mention))
			if reads && !in.holds(name) && !slices.Contains(c.touched, scope(name)) {
				c.touched, pending = append(c.touched, scope(name)), append(pending, scope(name))
			}
		}
	}
}
