package proxy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"io"
	"net"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/registry"
)

const (
	// loginTimeout is MySQL's default connect_timeout.
	loginTimeout = 10 * time.Second
	// maxLoginPacket leaves room for the 64 KiB of connection attributes that MySQL accepts.
	maxLoginPacket = 96 << 10
	saltSize       = 20
	// capabilities is what the command loop can do.
	capabilities = mysql.CLIENT_LONG_PASSWORD | mysql.CLIENT_FOUND_ROWS | mysql.CLIENT_LONG_FLAG |
		mysql.CLIENT_CONNECT_WITH_DB | mysql.CLIENT_LOCAL_FILES | mysql.CLIENT_IGNORE_SPACE | mysql.CLIENT_PROTOCOL_41 |
		mysql.CLIENT_INTERACTIVE | mysql.CLIENT_SSL | mysql.CLIENT_TRANSACTIONS | mysql.CLIENT_SECURE_CONNECTION |
		mysql.CLIENT_MULTI_STATEMENTS | mysql.CLIENT_MULTI_RESULTS | mysql.CLIENT_PS_MULTI_RESULTS |
		mysql.CLIENT_PLUGIN_AUTH | mysql.CLIENT_CONNECT_ATTRS | mysql.CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA |
		mysql.CLIENT_DEPRECATE_EOF | mysql.CLIENT_QUERY_ATTRIBUTES | mysql.CLIENT_COMPRESS |
		mysql.CLIENT_ZSTD_COMPRESSION_ALGORITHM |
		mysql.CLIENT_SESSION_TRACK
)

// handshake is the state from a connection's first login, which COM_CHANGE_USER uses again.
type handshake struct {
	salt      []byte
	tls       *tls.Conn // or nil
	collation types.Collation
}

// runLogin runs a login within its time limit, sends the client the outcome, and reports whether it succeeded.
func (c *client) runLogin(logIn func() error) bool {
	defer time.AfterFunc(loginTimeout, c.disconnect).Stop()
	if err := logIn(); err != nil {
		c.server.log.Debug("login failed", "client", c.address, "error", err)
		c.server.engine.Clients.CountFailedLogin()
		c.reportDisconnect(err)
		return false
	}
	c.out.Status = c.session.Load().Status()
	_ = c.out.WriteOK(wire.OK{}) // the flush reports a failure
	return c.out.Flush() == nil
}

// logIn greets a new client and gives it its session.
func (c *client) logIn(ctx context.Context) error {
	if err := c.readProxyHeader(); err != nil {
		return err
	}
	c.salt = []byte(rand.Text()[:saltSize])
	_ = c.out.WriteGreeting(wire.Greeting{ // the flush reports a failure
		Version: c.server.engine.Version(), ID: c.id, Capabilities: capabilities,
		Collation: byte(types.Utf8mb4Default), Plugin: authPlugin, Salt: c.salt,
	})
	if err := c.out.Flush(); err != nil {
		return err
	}
	packet, err := c.out.ReadPacket()
	if err == nil && wire.WantsTLS(packet) {
		c.startTLS()
		packet, err = c.out.ReadPacket()
	}
	if err != nil {
		return err
	}
	credentials, err := wire.ParseLogin(packet, capabilities)
	if err != nil {
		return err
	}
	c.out.Capabilities = credentials.Capabilities
	return c.openSession(ctx, credentials)
}

func (c *client) startTLS() {
	c.out.Layer(func(readAhead []byte) io.ReadWriter {
		stream := &timeoutConn{Conn: c.socket, client: c}
		c.tls = tls.Server(&resumedConn{stream, io.MultiReader(bytes.NewReader(readAhead), stream)},
			c.server.auth.tls)
		return c.tls
	})
}

// resumedConn first returns the start of the TLS handshake, which the packet reader has already buffered.
type resumedConn struct {
	net.Conn
	reader io.Reader
}

func (c *resumedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// changeUser answers COM_CHANGE_USER with a new session. As in MySQL, a failure ends the connection.
func (c *client) changeUser(ctx context.Context, argument []byte) error {
	credentials, err := wire.ParseChangeUser(argument, c.out.Capabilities)
	if err != nil {
		return err
	}
	return c.openSession(ctx, credentials)
}

// openSession checks who a client is, and replaces whatever session it has with a new one.
func (c *client) openSession(ctx context.Context, credentials wire.Credentials) error {
	host, port, _ := net.SplitHostPort(c.address.String())
	member := c.server.auth.member
	epoch := member.Epoch()
	unconfirmed := !member.IsConfirmed(ctx)
	account, err := c.server.auth.authenticate(ctx, c, credentials, host)
	if err != nil {
		return err
	}
	c.endSession()
	c.leave, err = c.server.engine.Clients.Admit(ctx, account)
	if err != nil {
		return err
	}
	c.collation = cmp.Or(types.Collation(credentials.Collation), c.collation)
	login := registry.Login{
		ID: c.id, User: credentials.User, Host: host, Port: port, Database: credentials.Database,
		Account: account.Name, Unconfirmed: unconfirmed, Program: credentials.Program,
		Collation: c.collation, Capabilities: c.out.Capabilities, Disconnect: c.disconnect,
	}
	if c.tls != nil {
		state := c.tls.ConnectionState()
		login.Cipher = tls.CipherSuiteName(state.CipherSuite)
		login.TLSVersion = strings.Replace(tls.VersionName(state.Version), " ", "v", 1)
	}
	s, err := c.server.engine.Open(ctx, login)
	if err != nil {
		return sqlerr.From(err)
	}
	c.session.Store(s)
	if unconfirmed && member.Epoch() != epoch {
		// The session may have come too late to be ended with the others that old accounts let in.
		return sqlerr.New(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE,
			"This proxy has rejoined the cluster during the login; try again")
	}
	return nil
}
