package session

import (
	"context"
	"errors"
	"log/slog"

	"github.com/shoal-sql/shoal/internal/ddl"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/session/admin"
	"github.com/shoal-sql/shoal/session/relay"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// mayStartPrograms reports whether a statement may call a stored function or fire a trigger. CALL and CREATE TABLE ...
// SELECT look for their programs themselves, since they may commit first.
func mayStartPrograms(text *lex.Text) bool {
	return text.IsAny(0, "SELECT", "INSERT", "UPDATE", "DELETE", "REPLACE", "WITH", "(", "TABLE", "VALUES", "DO", "SET",
		"LOAD", "KILL") || text.Is(0, "CREATE", "TEMPORARY") || text.Is(0, "EXPLAIN", "ANALYZE") ||
		text.Is(0, "SHOW") && text.Find(0, "WHERE") >= 0
}

// reach returns the context with the programs that its statement may start, or c itself if there are none.
func (e *Engine) reach(c *stmt.Context) (*stmt.Context, error) {
	rights, err := c.Rights()
	if err != nil {
		return nil, err
	}
	caller := programs.Caller{HasOwnPrivileges: !rights.IsAdministrator(), AutoIsNull: c.Settings.AutoIsNull}
	reach, err := e.programs.Reach(c.Ctx, c.Input(), caller)
	if reach == nil {
		return c, err
	}
	c = c.Copy()
	c.Programs = reach
	return c, nil
}

// reachAndLock is like reach, and also locks the tables of the programs that the home node runs. A schema change that
// it has waited for may have changed who runs them.
func (e *Engine) reachAndLock(c *stmt.Context) (*stmt.Context, error) {
	for {
		version := c.Catalog.Snapshot().SchemaVersion
		reaching, err := e.reach(c)
		if err != nil || reaching == c {
			return reaching, err
		}
		if err := lockImplicitly(reaching, mdl.Write, reaching.Programs.WrittenOnNode); err != nil {
			return nil, err
		}
		if err := lockImplicitly(reaching, mdl.Read, reaching.Programs.ReadOnNode); err != nil {
			return nil, err
		}
		if c.Catalog.Snapshot().SchemaVersion == version {
			return reaching, nil
		}
	}
}

func lockImplicitly(c *stmt.Context, access mdl.Access, names []schema.Name) error {
	for _, name := range names {
		if err := c.LockImplicitly(access, name); err != nil {
			return err
		}
	}
	return nil
}

// withPrograms runs h, with the state and the locks that the statement's stored programs need.
func (e *Engine) withPrograms(c *stmt.Context, h stmt.Handler) error {
	reaching, err := e.reachAndLock(c)
	if errors.Is(err, programs.ErrTotalsInView) && stmt.IsSelect(c.Text) {
		return dispatchWithoutSchemaViews(c)
	}
	if err != nil {
		return err
	}
	if reaching == c {
		return h(c)
	}
	c = reaching
	if c.Programs.StartsOnNode || len(c.Programs.Prelocked) > 0 {
		c.BeginImplicitly() // they may use tables that the statement does not name
	}
	// The home node locks the tables of a guarded trigger, so a schema change must not be let in first.
	if err := lockImplicitly(c, mdl.Read, c.Programs.Prelocked); err != nil {
		return err
	}
	return relay.WithPrograms(c, h)
}

// call answers CALL.
func (e *Engine) call(c *stmt.Context) error {
	if admin.CallsOwnProcedure(c) {
		return admin.CallOwnProcedure(c, e.Views)
	}
	_, next, err := c.Input().TableName(1)
	if err != nil {
		return err
	}
	c, err = e.reachAndLock(c)
	switch {
	case err != nil:
		return err
	// What is set for the next transaction holds only for the procedure's first.
	case c.Programs.Interprets() || c.MayReadShards(stmt.Tail(c.Text, next)) || c.Txn.Next != nil && !c.IsShadow():
		if c.IsShadow() {
			return c.Refuse("this CALL, whose privileges only the home node can check")
		}
		return e.interpreter.Call(c)
	case c.Programs == nil:
		return relay.WithVariables(c) // the node says what is wrong with it
	}
	return relay.Call(c)
}

// takeOver guards the triggers and events that need it. After a failure, their statements are refused until a later
// attempt succeeds.
func (e *Engine) takeOver(ctx context.Context) {
	if err := ddl.TakeOver(ctx, e.Services); err != nil && ctx.Err() == nil {
		slog.Warn("cannot take over triggers or events yet", "error", err)
	}
}
