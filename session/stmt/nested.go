package stmt

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Interpreter runs the functions and triggers that a statement starts, if the home node cannot.
type Interpreter interface {
	CallFunction(c *Context, call *functions.Stored, args []types.Value) (types.Value, error)
	// Triggers returns those of a table that the statement has locked.
	Triggers(c *Context, table *schema.Table) (dml.Triggers, error)
}

// Invocation is one run of an interpreted program.
type Invocation struct {
	// Caller is the run that has started it, or nil.
	Caller  *Invocation
	Program *programs.Definition
	// InStatement says that it is a function or a trigger, or was called by one. Its statements are sub-statements.
	// InQuery says that they are part of a query that takes no locks.
	InStatement, InQuery bool
	// InUse has the folded names of the tables of the statement that has started it, which it must not change.
	InUse []schema.Name
}

// Nested is a statement that runs inside another.
type Nested struct {
	Ctx      context.Context
	SQL      []byte
	Account  accounts.Name
	Settings *vars.Settings
	// Invocation is nil unless the statement is a program's.
	Invocation *Invocation
	Sink       wire.Sink
	// Diagnostics receives the statement's warnings.
	Diagnostics *vars.Diagnostics
}

// Run runs a statement inside c's. It shares c's transaction, locks and user variables, and is authorized and
// dispatched like a statement of the client's. Unless it is a sub-statement, it also ends like one.
func (c *Context) Run(n Nested) error {
	c.CollectWarnings()
	inner := &Context{
		Client: c.Client, Ctx: n.Ctx, Text: new(lex.Text), Account: n.Account, Settings: n.Settings,
		Diagnostics: n.Diagnostics, Conns: c.conns, Sink: n.Sink, MoreResults: true, IsNested: true,
		Invocation: n.Invocation, HoldsCommits: c.HoldsCommits,
	}
	if sink, ok := n.Sink.(wire.PacketSink); ok && sink.WantsBinary() {
		inner.Binary = c.Binary
	}
	err := Scan(inner.Text, n.SQL, inner.Settings.Mode, false)
	if err == nil && !inner.Text.Is(0, "SET") { // which derives the session's next settings
		inner.Settings, err = n.Settings.WithoutQueryLimits()
	}
	if err == nil {
		inner.AsClient()
		err = c.Dispatch(inner)
	}
	if inner.IsSubStatement() {
		inner.CollectWarnings()
	} else {
		inner.EndStatement(err)
		c.Txn.BeginStatement()
	}
	c.AsClient()
	return err
}

// IsSubStatement reports whether the statement is part of a function or a trigger.
func (c *Context) IsSubStatement() bool { return c.Invocation != nil && c.Invocation.InStatement }

// SubStatements runs a function or a trigger. The statement must be within [Context.Atomically].
func (c *Context) SubStatements(run func() error) error {
	// All parts of a statement see one NOW().
	if err := c.conns.StopClock(c.Ctx); err != nil {
		return err
	}
	outer := c.Txn.inSubStatement
	c.Txn.inSubStatement = true
	defer func() { c.Txn.inSubStatement = outer }()
	return c.Txn.Nest(run)
}

// CallFunction implements [functions.Client].
func (c *Context) CallFunction(call *functions.Stored, args []types.Value) (types.Value, error) {
	return c.Interpreter.CallFunction(c, call, args)
}

// checkNotInUse keeps a function or a trigger from changing a table that the statement which has started it uses.
func (c *Context) checkNotInUse(name schema.Name) error {
	for i := c.Invocation; i != nil; i = i.Caller {
		if slices.Contains(i.InUse, c.Catalog.Snapshot().Fold(name)) {
			return sqlerr.New(mysql.ER_CANT_UPDATE_USED_TABLE_IN_SF_OR_TRG, "Can't update table '%s' in stored "+
				"function/trigger because it is already used by statement which invoked this stored function/trigger.",
				name.Table)
		}
	}
	return nil
}
