package pool

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards/dialect"
)

// Profile is the session state of a connection.
type Profile struct {
	// FoundRows makes an UPDATE count matched rows instead of changed ones. It is fixed at login.
	FoundRows bool
	// Database can be changed but not removed.
	Database string
	// Assignments is the list of a SET statement that gives the system variables their values.
	Assignments string
	// Variables names the variables in Assignments.
	Variables []string
}

func (p *Profile) equal(q *Profile) bool {
	return p.FoundRows == q.FoundRows && p.Database == q.Database && p.Assignments == q.Assignments
}

// isBlank reports whether the connection has been reset, so that no client has a better claim to it than another.
func (p *Profile) isBlank() bool { return p.Assignments == "" }

func (p *Profile) canBecome(q *Profile) bool {
	return p.FoundRows == q.FoundRows && (p.Database == "" || q.Database != "")
}

// Conn is one connection to the server.
type Conn struct {
	*wire.Node
	Endpoint *Endpoint
	// Profile is kept up to date by whoever changes the session.
	Profile Profile
	// Generation is the pool's generation when Profile.Database was chosen.
	Generation uint64
	Server     dialect.Server
	// SystemZone is how the server must be told the home node's system time zone. The pool's user finds that out.
	SystemZone string
	// TLS is nil if the connection is in the clear.
	TLS *tls.Config

	socket    net.Conn
	id        atomic.Uint32
	admission admission
	idleSince time.Time
	// renewals is the pool's count from before the login.
	renewals uint64
}

// ID returns the id that the server gave the connection.
func (c *Conn) ID() uint32 { return c.id.Load() }

// SetDeadline makes reads and writes fail from the given time on. Any goroutine may call it.
func (c *Conn) SetDeadline(t time.Time) {
	_ = c.socket.SetDeadline(t) // fails only on a closed socket, whose reads and writes fail anyway
}

// trustedIdleTime is how long a connection may be idle before it is checked, which takes a system call. No server
// restarts this fast.
const trustedIdleTime = 20 * time.Millisecond

// isStale reports whether the server has closed an idle connection, or said that it is about to.
func (c *Conn) isStale() bool {
	if time.Since(c.idleSince) <= trustedIdleTime || !wire.Readable(c.socket) {
		return false
	}
	if !c.HasForgotten() {
		return true
	}
	c.SetDeadline(time.Now().Add(time.Second))
	defer c.SetDeadline(time.Time{})
	c.SkipForgotten()
	return c.Broken() || wire.Readable(c.socket)
}

// Close closes the socket. Any goroutine may call it. A connection from a pool must still be given back.
func (c *Conn) Close() {
	_ = c.socket.Close()
	c.Endpoint.remove(c)
}

// Dial returns a connection that does not count towards the pool's size, and that the caller must close.
func (p *Pool) Dial(ctx context.Context, endpoint *Endpoint) (*Conn, error) {
	return p.dial(ctx, endpoint, false)
}

// ErrDialTimeout says that a server did not complete a login in time.
var ErrDialTimeout = errors.New("timed out while connecting")

func (p *Pool) dial(ctx context.Context, endpoint *Endpoint, foundRows bool) (*Conn, error) {
	const secureTransportRequired = 3159
	conn, err := p.dialOnce(ctx, endpoint, foundRows)
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok && refusal.Code == secureTransportRequired {
		p.demandsTLS.Store(true)
		return p.dialOnce(ctx, endpoint, foundRows)
	}
	return conn, err
}

func (p *Pool) dialOnce(ctx context.Context, endpoint *Endpoint, foundRows bool) (*Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, p.config.DialTimeout, ErrDialTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", endpoint.Address)
	if err != nil {
		return nil, err
	}
	conn := &Conn{Endpoint: endpoint, socket: socket, renewals: p.renewals.Load()}
	conn.Profile.FoundRows = foundRows
	if err := endpoint.add(conn); err != nil {
		conn.Close()
		return nil, err
	}
	// The library's login ignores the context.
	stop := context.AfterFunc(ctx, conn.Close)
	err = p.logIn(ctx, conn)
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (p *Pool) logIn(ctx context.Context, conn *Conn) error {
	socket, address, foundRows := conn.socket, conn.Endpoint.Address, conn.Profile.FoundRows
	config, greeted, err := p.chooseTLS(socket, address)
	if err != nil {
		return err
	}
	dialer := func(context.Context, string, string) (net.Conn, error) { return greeted, nil }
	capabilities := func(c *client.Conn) error {
		c.BufferSize = 1024
		if config != nil {
			c.SetTLSConfig(config)
		}
		c.UnsetCapability(mysql.CLIENT_DEPRECATE_EOF)
		c.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES)
		err := errors.Join(c.SetCapability(mysql.CLIENT_LOCAL_FILES), c.SetCapability(mysql.CLIENT_SESSION_TRACK),
			c.SetCapability(mysql.CLIENT_MULTI_RESULTS), c.SetCapability(mysql.CLIENT_PS_MULTI_RESULTS))
		if foundRows {
			err = errors.Join(err, c.SetCapability(mysql.CLIENT_FOUND_ROWS))
		}
		return err
	}
	c, err := client.ConnectWithDialer(ctx, "tcp", address, p.config.User, p.config.Password, "", dialer,
		capabilities)
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
		return refusal
	}
	if err != nil {
		return err
	}
	if secure, ok := c.Conn.Conn.(*tls.Conn); ok {
		socket, conn.TLS = secure, config
	} else if config != nil {
		return errors.New("the connection is not encrypted")
	}
	conn.Node = wire.NewNode(socket)
	conn.id.Store(c.GetConnectionID())
	conn.Server, err = dialect.ParseServer(c.GetServerVersion())
	conn.Endpoint.dialect.Store(new(conn.Server.Dialect))
	if err != nil || p.config.AtLogin == "" {
		return err
	}
	if err := conn.Send(mysql.COM_QUERY, []byte(p.config.AtLogin)); err != nil {
		return err
	}
	return conn.ReadQueuedReply()
}
