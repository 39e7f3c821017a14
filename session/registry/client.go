package registry

import (
	"context"
	"net"
	"sync"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// Login describes a client that has proved who it is.
type Login struct {
	ID               uint32
	User, Host, Port string
	// Account is the one that User and Host matched.
	Account accounts.Name
	// Unconfirmed says that the proxy could not tell whether its accounts were the latest.
	Unconfirmed bool
	// Program is what the client calls itself, or empty.
	Program string
	// Cipher and TLSVersion are empty without TLS.
	Cipher, TLSVersion string
	// Database is in the client's character set, and may be empty.
	Database  string
	Collation types.Collation
	// Capabilities holds the CLIENT_ flags that both sides have.
	Capabilities uint32
	// Disconnect closes the client's socket. Any goroutine may call it.
	Disconnect func()
}

// Has reports whether both sides have one of some CLIENT_ flags.
func (l *Login) Has(capabilities uint32) bool { return l.Capabilities&capabilities != 0 }

// Address returns the client's host:port.
func (l *Login) Address() string { return net.JoinHostPort(l.Host, l.Port) }

// Client is the part of a session that other sessions can see and interrupt.
type Client struct {
	Login
	// Counts counts the client's statements.
	Counts Counts
	// NodeConnections gives [Process.Connections]. Any goroutine may call it.
	NodeConnections func() []uint32

	ctx       context.Context
	cancelCtx context.CancelCauseFunc

	// mu guards the rest.
	mu      sync.Mutex
	running bool
	// command is shared by the client's commands until a KILL cancels it, so that a command allocates no context.
	command       *shards.LongLivedContext
	cancelCommand context.CancelCauseFunc
	activity      activity
}

// Start makes the client's commands end with ctx at the latest. It must come before the first.
func (c *Client) Start(ctx context.Context) { c.ctx, c.cancelCtx = context.WithCancelCause(ctx) }

// BeginCommand returns the context of a command, which can be interrupted until [Client.EndCommand].
func (c *Client) BeginCommand() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.command == nil || c.command.Err() != nil {
		c.command = new(shards.LongLivedContext)
		c.command.Context, c.cancelCommand = context.WithCancelCause(c.ctx)
	}
	c.running = true
	return c.command
}

// EndCommand says that the command has ended.
func (c *Client) EndCommand() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = false
}

func (c *Client) isRunning() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.running
}

// Interrupt stops the running command, if there is one. Any goroutine may call it.
func (c *Client) Interrupt(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running {
		c.cancelCommand(cause)
	}
}

// cancel stops the running command and all later ones.
func (c *Client) cancel() { c.cancelCtx(sqlerr.Interrupted()) }

// Kill stops what the client is running and disconnects it. Any goroutine may call it.
func (c *Client) Kill() {
	c.cancel()
	c.Disconnect()
}
