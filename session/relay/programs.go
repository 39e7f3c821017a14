package relay

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
)

// WithPrograms runs h. Meanwhile the connection to the node of the single tables has the state that the statement's
// programs use there, and what they leave behind becomes the client's.
func WithPrograms(c *stmt.Context, h stmt.Handler) error {
	if !c.Programs.StartsOnNode {
		return h(c)
	}
	if err := checkLendable(c); err != nil {
		return err
	}
	effects := &c.Programs.OnNode
	if effects.Writes {
		if err := beginWriting(c); err != nil {
			return err
		}
	}
	c.Txn.MayLock()
	if effects.Queries && !c.IsShadow() {
		if err := c.Txn.BeforeProgram(c.Ctx, c.SnapshotMode()); err != nil {
			return err
		}
	}
	defer c.Conns.MarkWritten(shards.SingleTables)
	if effects.Calls("GET_LOCK") {
		defer c.Pinned.RefreshLocks(c.Ctx)
	}
	if len(effects.Temporary) > 0 {
		defer c.RefreshTemporary(effects.Temporary...)
	}
	if len(effects.Settings) > 0 { // only those of the sys schema have any
		defer c.Conns.MarkDirty(shards.SingleTables)
	}
	if len(effects.Variables) == 0 && !effects.Calls("LAST_INSERT_ID") {
		return h(c)
	}
	return LendVariables(c, slices.Clone(effects.Variables), func() error { return h(c) })
}

// beginWriting refuses a program whose changes would need a mark in the log, unless a transaction will carry that.
func beginWriting(c *stmt.Context) error {
	isWrite := c.Text.IsAny(0, "INSERT", "REPLACE", "UPDATE", "DELETE", "LOAD")
	if c.Settings.Relay.IsLeftOutOfLog() && !c.InTransaction() && !isWrite {
		return sqlerr.Unsupported("this stored routine in autocommit, with sql_log_bin off on replica sets")
	}
	return c.BeginWriting()
}

// checkLendable refuses a statement in which both Shoal and the node would have a copy of a variable that changes.
func checkLendable(c *stmt.Context) error {
	reach := c.Programs
	if len(reach.OnNode.Variables) == 0 {
		return nil
	}
	traits, changing := sqlparse.TraitsOf(c.Text), reach.OnNode.Assigned
	if traits.Assigns {
		changing = reach.OnNode.Variables
	}
	changes := func(name string) bool { return slices.Contains(changing, name) }
	if reach.OnNode.SharesVariable(reach.Interpreted) ||
		slices.ContainsFunc(slices.Concat(traits.Variables, traits.Into), changes) && c.MayReadShards(c.Text) {
		return sqlerr.Unsupported("a user variable that both a statement on sharded tables and the trigger of a " +
			"single table use, if one of them assigns it")
	}
	return nil
}
