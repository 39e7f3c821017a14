// Package stmt gives each statement its context: what it runs as, what it may use, and where its reply goes.
//
// A [Context] is a small value. A statement that needs another database, account, settings or sink derives a copy, and
// so never changes what an enclosing statement sees. What outlasts a statement is in the [Client] that all of a
// session's contexts point to.
package stmt

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/prepared"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// A Handler runs one kind of statement. It writes the reply to the context's sink unless it returns an error.
type Handler func(c *Context) error

// Context is one statement's view of its session. Only the statement's own goroutine may use it, apart from the methods
// for variables and [Context.Warn], which a query's goroutines call.
type Context struct {
	*Client

	// Ctx is cancelled by KILL, by a deadlock and by the statement's time limit.
	Ctx  context.Context
	Text *lex.Text
	// Account is the one whose privileges apply, and what CURRENT_USER() returns.
	Account accounts.Name
	// Settings has the default database and the system variables.
	Settings    *vars.Settings
	Diagnostics *vars.Diagnostics
	// Conns has whatever settings were used last. A request goes through [Context.AsClient] or [Context.AsEngine].
	Conns *shards.Conns

	Sink wire.Sink
	// Headings, if set, gives the result its column names.
	Headings []wire.Column
	// MoreResults says that the sink will get the reply of another statement after this one.
	MoreResults bool
	// Binary is the statement that COM_STMT_EXECUTE is running, whose rows go out in the binary format. It is nil for
	// any other command.
	Binary *prepared.Statement
	// IsNested says that the statement runs inside another, which the process list and the statistics show instead.
	IsNested bool
	// Invocation is set if the statement is part of an interpreted program.
	Invocation *Invocation
	// HoldsCommits says that no transaction can commit on the statement's nodes while it runs.
	HoldsCommits bool
	// OnReplicas says that Conns already has the view that the query must see, on replicas where they are fit.
	OnReplicas bool
	// LocksAtOnce says that the statement may lock rows on all its nodes at once, as [txn.Tx.LockAtOnce] decides.
	LocksAtOnce bool
	// EngineOnly says that no node may be given the statement as it stands. Either its system tables need the account's
	// shadow and its other tables the client's connections, or it uses named locks while Shoal reads or writes rows.
	EngineOnly bool

	// Programs is set if the statement may start stored programs, or names a view that depends on who the client is.
	// The connection to the node of the single tables then has the user variables that they use there.
	Programs *programs.Reach

	// aside and asideOptions are set under [Context.ReadAside], and are the transaction on its connections.
	aside        *txn.Tx
	asideOptions txn.Options

	cached cachedEntry
}

// Database returns the default database in UTF-8, or "".
func (c *Context) Database() string { return c.Settings.Database() }

// Input returns the text together with the default database and the character sets.
func (c *Context) Input() syntax.Input { return c.InputOf(c.Text) }

// InputOf is like [Context.Input] for other text.
func (c *Context) InputOf(text *lex.Text) syntax.Input {
	return syntax.Input{Text: text, Database: c.Database(), Charsets: c.Settings.Charsets}
}

// NeedsEngine reports whether the engine must evaluate the statement's queries, whatever its tables are.
func (c *Context) NeedsEngine() bool { return c.EngineOnly || c.Programs.Interprets() }

// WithEngineOnly returns the context with EngineOnly set.
func (c *Context) WithEngineOnly() *Context {
	derived := c.Copy()
	derived.EngineOnly = true
	return derived
}

// Copy returns a context that the caller may change.
func (c *Context) Copy() *Context { return new(*c) }

// WithText returns the context for a rewritten statement, or for a part of one that replies in its place.
func (c *Context) WithText(text *lex.Text) *Context {
	if text == c.Text {
		return c
	}
	derived := c.Copy()
	derived.Text = text
	return derived
}

// WithSQL is like [Context.WithText] for text that has yet to be scanned.
func (c *Context) WithSQL(sql []byte) (*Context, error) {
	text := new(lex.Text)
	return c.WithText(text), text.Scan(sql, c.Settings.Mode)
}

// WithSettings returns the context with other settings. The session's own stay as they are.
func (c *Context) WithSettings(settings *vars.Settings) *Context {
	derived := c.Copy()
	derived.Settings = settings
	return derived
}

// NodeSettings returns the settings under which a node runs the statement for the client.
func (c *Context) NodeSettings() *shards.Settings { return c.adjust(c.Settings.Relay) }

// AsClient returns the connections, set to read and answer SQL as the client would have it.
func (c *Context) AsClient() *shards.Conns {
	c.Conns.Use(c.NodeSettings())
	return c.Conns
}

// AsEngine returns the connections, set for SQL that Shoal writes and rows that it reads.
func (c *Context) AsEngine() *shards.Conns {
	c.Conns.Use(c.adjust(c.Settings.Engine))
	return c.Conns
}

// Fetch runs SQL under the client's settings and returns the whole reply.
func (c *Context) Fetch(to shards.Target, sql string) (*shards.Result, error) {
	return c.AsClient().Fetch(c.Ctx, to, sql)
}

// Describe has the validator check SQL under the client's settings, and describe its result.
func (c *Context) Describe(sql []byte) ([]wire.Column, error) {
	return c.AsClient().Describe(c.Ctx, sql)
}

// Refuse returns MySQL's syntax error if the statement has one, and otherwise error 1235 for what.
func (c *Context) Refuse(what string) error {
	if _, err := c.Describe(c.Text.SQL); sqlerr.Is(err, mysql.ER_PARSE_ERROR) {
		return err
	}
	return sqlerr.Unsupported("%s", what)
}
