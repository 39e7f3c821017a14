package stmt

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth"
	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/binlog"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/cache"
	"github.com/shoal-sql/shoal/session/pinned"
	"github.com/shoal-sql/shoal/session/prepared"
	"github.com/shoal-sql/shoal/session/registry"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Shared is what the statements of all sessions use. It is safe for concurrent use.
type Shared struct {
	*services.Services
	Clients   *registry.Registry
	Directory *auth.Directory
	Cache     *cache.Cache
	Log       *binlog.Server
	// Aside has connections for short questions that must stay outside a client's transaction.
	Aside       *shards.Cluster
	Interpreter Interpreter
}

// Client is the state of a session that outlasts a statement.
type Client struct {
	*Shared
	registry.Client

	// Roles has the session's active roles.
	Roles    accounts.RoleSet
	Vars     vars.Variables
	Txn      Transaction
	Pinned   pinned.State
	Prepared prepared.Set
	// Dispatch authorizes a statement and runs its handler.
	Dispatch Handler
	// CloseAfterReply says that the client is to be disconnected once it has the statement's reply.
	CloseAfterReply bool

	conns       *shards.Conns
	settings    *vars.Settings
	diagnostics vars.Diagnostics
}

// Init connects the client's parts. It must be followed by [Client.Reset], and in the end by [Client.Close].
func (c *Client) Init(ctx context.Context, shared *Shared, login registry.Login, dispatch Handler) {
	c.Shared, c.Login, c.Dispatch = shared, login, dispatch
	c.Roles = shared.Directory.RolesAtLogin(login.Account)
	c.Start(ctx)
	c.conns = shared.Nodes.NewConns()
	c.NodeConnections = c.conns.ConnectionIDs
	c.Pinned = pinned.New(c.conns, &c.Client)
	c.Txn.Tx = shared.Transactions.NewTx(c.conns, c.Interrupt)
	c.Txn.Locks = shared.Locks.NewOwner(c.Kill)
	c.Txn.Locks.HasSnapshot = func() bool { return c.Txn.HasViews(txn.SnapshotMode(c.Vars.Own(vars.SnapshotMode))) }
	if login.Unconfirmed {
		c.Txn.Locks.MarkUnconfirmed()
	}
}

// Reset ends all that the client has open, and gives it the settings and the variables of a new session.
func (c *Client) Reset(settings *vars.Settings) {
	c.settings = settings.Shared()
	c.Txn.Rollback()
	c.Txn.Locks.UnlockAll()
	c.Txn.Next = nil
	c.Pinned.Release()
	c.Prepared.Clear()
	c.Vars.Reset(c.Catalog.Variables())
}

// Close gives back the client's connections and locks.
func (c *Client) Close() {
	c.Clients.Remove(&c.Client)
	c.Txn.Rollback()
	c.conns.Close()
	c.Txn.Locks.Close()
	c.Prepared.Clear()
}

// SessionSettings returns the settings that the client's next statement starts with.
func (c *Client) SessionSettings() *vars.Settings { return c.settings }

// SetSessionSettings changes the system variables for later statements. The default database stays.
func (c *Client) SetSessionSettings(settings *vars.Settings) {
	c.settings = settings.WithDatabase(c.settings.Database()).Shared()
}

// ReplaceSessionSettings changes both the system variables and the default database.
func (c *Client) ReplaceSessionSettings(settings *vars.Settings) { c.settings = settings }

// SetSessionDatabase changes the default database for later statements.
func (c *Client) SetSessionDatabase(name string) { c.settings = c.settings.WithDatabase(name).Shared() }

// Status returns the server status flags that describe the session.
func (c *Client) Status() (status uint16) {
	if c.Vars.Autocommit {
		status |= mysql.SERVER_STATUS_AUTOCOMMIT
	}
	if c.Txn.Open() {
		status |= mysql.SERVER_STATUS_IN_TRANS
		if c.Txn.Options().ReadOnly {
			status |= mysql.SERVER_STATUS_IN_TRANS_READONLY
		}
	}
	if c.settings.Mode.NoBackslashEscapes {
		status |= mysql.SERVER_STATUS_NO_BACKSLASH_ESCAPED
	}
	return status
}

// BeginStatement returns the context of the client's next statement. [Context.EndStatement] must follow.
func (c *Client) BeginStatement(ctx context.Context, text *lex.Text, sink wire.Sink) Context {
	c.conns.Use(c.settings.Relay)
	c.Txn.BeginStatement()
	return Context{
		Client:      c,
		Ctx:         ctx,
		Text:        text,
		Account:     c.Account,
		Settings:    c.settings,
		Diagnostics: &c.diagnostics,
		Conns:       c.conns,
		Sink:        sink,
	}
}

// EndStatement ends whatever lasted for the statement only, and gives back the connections that are no longer needed.
func (c *Context) EndStatement(outcome error) {
	c.CollectWarnings()
	c.Txn.endStatement(outcome)
	c.conns.Finish()
}
