package session

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/ddl"
	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/relay"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// changeSchema answers CREATE, ALTER, DROP, RENAME and TRUNCATE.
func (e *Engine) changeSchema(c *stmt.Context) error {
	if maintainsPartition(c.Input()) {
		return relay.To(c, shards.SingleTables)
	}
	if fillsWithConnectionID(c.Input()) {
		return c.Refuse("adding a column whose default has CONNECTION_ID(): add the column first, and then its default")
	}
	if last := len(c.Text.Tokens) - 2; c.Text.Is(0, "CREATE", "TABLE") && c.Text.Is(last, "START", "TRANSACTION") {
		return e.createForReplay(c, last)
	}
	if revealed := c.Input().RevealPartitioning(); revealed != nil {
		c, err := c.WithSQL(revealed)
		if err != nil {
			return err
		}
		return e.changeSchema(c)
	}
	c, err := inlineQueryValues(c)
	if err != nil {
		return err
	}
	rights, err := c.Rights()
	if err != nil {
		return err
	}
	definer, err := rights.ClientDefiner(c.Ctx, c.Input())
	if err != nil {
		return err
	}
	result, err := ddl.Run(c.Ctx, c.Services, ddl.Request{
		Input:           c.Input(),
		Conns:           c.AsClient(),
		Settings:        c.Settings.Relay,
		ShardsByDefault: c.Vars.Own(vars.DefaultPlacement) == "sharded",
		HasLocks:        c.Txn.Locks.HasLockedTables(),
		Definer:         definer,
		MayChange:       func(name schema.Name) error { return c.CheckLockedTables(name, mdl.Write) },
		Insert: func(ctx context.Context, text *lex.Text) (result dml.Result, err error) {
			// Release the insert's locks at once. Another schema change may be waiting for them, and the rest of this
			// statement would wait for that change.
			defer c.Txn.Locks.Release()
			inserting := c.Copy()
			inserting.Ctx, inserting.Text = ctx, text
			err = e.withPrograms(inserting, func(c *stmt.Context) (err error) {
				result, err = e.write.InsertResult(c)
				return err
			})
			return result, err
		},
	})
	if err != nil {
		return err
	}
	// A trigger or an event may use a routine or a foreign key that has just been defined.
	if !c.Txn.Locks.HasLockedTables() && e.programs.NeedsTakeover(c.Ctx) {
		e.takeOver(c.Ctx)
	}
	fold := func(database string) schema.Name { return c.Catalog.Snapshot().Fold(schema.Name{Database: database}) }
	if fold(result.DroppedDatabase) == fold(c.SessionSettings().Database()) {
		c.SetSessionDatabase("")
	}
	return c.ReplyResult(result.Result)
}

// createForReplay answers the form in which a binary log has a CREATE TABLE ... SELECT. The rows follow in a
// transaction, which does not include the table's creation.
func (e *Engine) createForReplay(c *stmt.Context, clause int) error {
	creating, err := c.WithSQL(c.Text.Append(nil, 0, clause))
	if err != nil {
		return err
	}
	creating.Sink = new(stmt.Collector)
	if err := e.changeSchema(creating); err != nil {
		return err
	}
	c.Txn.Locks.Release()
	c.Txn.Begin(c.TakeOptions())
	return c.ReplyOK(wire.OK{})
}

// fillsWithConnectionID reports whether an ALTER TABLE would give existing rows the ids of Shoal's own connections.
func fillsWithConnectionID(input syntax.Input) bool {
	return input.Is(0, "ALTER", "TABLE") && input.Find(0, "ADD") >= 0 && input.AsBody().Effects.Calls("CONNECTION_ID")
}

// maintainsPartition reports whether an ALTER TABLE changes nothing, and answers with a report.
func maintainsPartition(input syntax.Input) bool {
	if !input.Is(0, "ALTER", "TABLE") {
		return false
	}
	name, next, err := input.TableName(2)
	return err == nil && name.Database != schema.CatalogDatabase &&
		input.IsAny(next, "ANALYZE", "CHECK", "OPTIMIZE", "REPAIR") && input.Is(next+1, "PARTITION")
}

// inlineQueryValues inlines the session's values in a CREATE TABLE ... SELECT. Only that query runs now. In other
// statements, CURRENT_USER and the like are part of a definition.
func inlineQueryValues(c *stmt.Context) (*stmt.Context, error) {
	original := ddl.QueryOf(c.Input())
	if original == "" {
		return c, nil
	}
	inlined, err := c.InlineValues()
	if err != nil || inlined == c {
		return c, err
	}
	want, err := c.Describe([]byte(original))
	if err != nil {
		return nil, err
	}
	got, err := c.Describe([]byte(ddl.QueryOf(inlined.Input())))
	if err == nil && !slices.EqualFunc(got, want, func(a, b wire.Column) bool { return a.Name == b.Name }) {
		err = sqlerr.Unsupported("a column without an alias that holds a user variable or the connection's own " +
			"value, in CREATE TABLE ... SELECT")
	}
	return inlined, err
}
