package stmt

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
)

// MayStartAgain reports whether a statement that locks rows of some tables could be undone and run again without a
// trace. That is not so with stored programs, assignments, named locks or a single table, whose engine may lack
// transactions.
func (c *Context) MayStartAgain(tables []*schema.Table) bool {
	isSingle := func(t *schema.Table) bool { return t.Placement == schema.Single }
	return len(tables) > 0 && !slices.ContainsFunc(tables, isSingle) && c.Programs == nil && !c.IsNested &&
		!c.EngineOnly && !c.Txn.HasBranches() && !c.Input().Assigns(c.Text.All())
}

// LockAtOnce runs a statement for which [Context.MayStartAgain] holds, and runs it again if it has had to back off.
// Meanwhile LocksAtOnce says whether it may go to all its nodes at once.
func (c *Context) LockAtOnce(table schema.Name, run func() error) error {
	outer, repeats := c.Ctx, false
	defer func() { c.Ctx, c.LocksAtOnce = outer, false }()
	return c.Txn.LockAtOnce(outer, table, func(ctx context.Context, atOnce bool) error {
		if repeats {
			c.Conns.TakeWarnings()
			c.Diagnostics.Discard()
		}
		c.Ctx, c.LocksAtOnce, repeats = ctx, atOnce, true
		return run()
	})
}
