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

// handshake is what a client's first login settled, and COM_CHANGE_USER builds on.
type handshake struct {
	salt      []byte
	secure    *tls.Conn // or nil
	collation types.Collation
}

// admitted runs a login, which has a limited time, and tells the client how it went.
func (c *client) admitted(logIn func() error) bool {
	defer time.AfterFunc(loginTimeout, c.disconnect).Stop()
	if err := logIn(); err != nil {
		c.server.log.Debug("login failed", "client", c.socket.RemoteAddr(), "error", err)
		c.server.engine.Clients.CountFailedLogin()
		c.sayWhy(err)
		return false
	}
	c.out.Status = c.session.Load().Status()
	_ = c.out.WriteOK(wire.OK{}) // the flush reports it
	return c.out.Flush() == nil
}

// logIn greets a new client and gives it its session.
func (c *client) logIn(ctx context.Context) error {
	c.salt = []byte(rand.Text()[:saltSize])
	_ = c.out.WriteGreeting(wire.Greeting{ // the flush reports it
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
	claimed, err := wire.ParseLogin(packet, capabilities)
	if err != nil {
		return err
	}
	c.out.Capabilities = claimed.Capabilities
	return c.open(ctx, claimed)
}

func (c *client) startTLS() {
	c.out.Layer(func(readAhead []byte) io.ReadWriter {
		stream := &impatientStream{Conn: c.socket, client: c}
		c.secure = tls.Server(&resumedConn{stream, io.MultiReader(bytes.NewReader(readAhead), stream)},
			c.server.gate.tls)
		return c.secure
	})
}

// resumedConn is a connection of which some bytes have to be read again.
type resumedConn struct {
	net.Conn
	reader io.Reader
}

func (c *resumedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// changeUser answers COM_CHANGE_USER with a new session. As in MySQL, a failure ends the connection.
func (c *client) changeUser(ctx context.Context, argument []byte) error {
	claimed, err := wire.ParseChangeUser(argument, c.out.Capabilities)
	if err != nil {
		return err
	}
	return c.open(ctx, claimed)
}

// open checks who a client is, and replaces whatever session it has with a new one.
func (c *client) open(ctx context.Context, claimed wire.Credentials) error {
	host, port, _ := net.SplitHostPort(c.socket.RemoteAddr().String())
	unconfirmed := c.server.gate.member.Confirm(ctx) != nil
	account, err := c.server.gate.admit(ctx, c, claimed, host)
	if err != nil {
		return err
	}
	c.endSession()
	c.collation = cmp.Or(types.Collation(claimed.Collation), c.collation)
	login := registry.Login{
		ID: c.id, User: claimed.User, Host: host, Port: port, Database: claimed.Database,
		Account: account.Name, Unconfirmed: unconfirmed,
		Collation: c.collation, Capabilities: c.out.Capabilities, Disconnect: c.disconnect,
	}
	if c.secure != nil {
		state := c.secure.ConnectionState()
		login.Cipher, login.TLSVersion = tls.CipherSuiteName(state.CipherSuite),
			strings.Replace(tls.VersionName(state.Version), " ", "v", 1)
	}
	s, err := c.server.engine.Open(ctx, login)
	if err != nil {
		return sqlerr.From(err)
	}
	c.session.Store(s)
	return nil
}
