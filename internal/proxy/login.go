package proxy

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/server"

	"github.com/shoal-sql/shoal/internal/session"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
)

const (
	// loginTimeout is MySQL's default connect_timeout.
	loginTimeout = 10 * time.Second
	// maxLoginBytes is how much a stranger may send.
	maxLoginBytes = 128 << 10
	// capabilities is what the command loop can do. The library offers a fixed set of its own.
	capabilities = mysql.CLIENT_LONG_PASSWORD | mysql.CLIENT_FOUND_ROWS | mysql.CLIENT_LONG_FLAG |
		mysql.CLIENT_CONNECT_WITH_DB | mysql.CLIENT_LOCAL_FILES | mysql.CLIENT_IGNORE_SPACE | mysql.CLIENT_PROTOCOL_41 |
		mysql.CLIENT_INTERACTIVE | mysql.CLIENT_SSL | mysql.CLIENT_TRANSACTIONS | mysql.CLIENT_SECURE_CONNECTION |
		mysql.CLIENT_MULTI_STATEMENTS | mysql.CLIENT_MULTI_RESULTS | mysql.CLIENT_PS_MULTI_RESULTS |
		mysql.CLIENT_PLUGIN_AUTH | mysql.CLIENT_CONNECT_ATTRS | mysql.CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA
)

// login is one client's way through go-mysql's handshake, for which it plays every part: the socket,
// the authentication provider and the handlers.
type login struct {
	net.Conn
	server.EmptyHandler
	*gate
	open func(*server.Conn) error

	allowance int
	greeted   bool
	// salt is the challenge that the client was last seen to get. The library keeps its own private.
	salt     []byte
	database string
}

// logIn gives the client its session and its framing.
func (s *Server) logIn(ctx context.Context, c *client) error {
	l := &login{Conn: c.socket, gate: s.gate, allowance: maxLoginBytes}
	l.open = func(conn *server.Conn) (err error) {
		conn.UnsetCapability(^capabilities)
		c.session, err = s.engine.Open(ctx, session.Login{
			ID: conn.ConnectionID(), User: conn.GetUser(), Host: l.host(), Database: l.database,
			Collation: types.Collation(conn.Charset()), Capabilities: conn.Capability(), Disconnect: c.disconnect,
		})
		if err == nil {
			conn.SetStatus(c.session.Status())
		}
		return err
	}
	conn, err := server.NewServerWithAuth(s.gate.version, uint8(types.Utf8mb4Default), authPlugin, s.gate.key, s.gate.tls, l).
		NewCustomizedConn(l, l, l)
	if err != nil {
		return err
	}
	stream := &impatientStream{Conn: c.socket, client: c}
	if secure, ok := conn.Conn.Conn.(*tls.Conn); ok {
		stream.Conn, l.allowance = secure, -1
	}
	c.out = wire.NewClient(stream, s.engine.MaxPacket())
	c.out.Status, c.out.SendsFiles = c.session.Status(), conn.HasCapability(mysql.CLIENT_LOCAL_FILES)
	return nil
}

func (l *login) host() string {
	host, _, _ := net.SplitHostPort(l.RemoteAddr().String())
	return host
}

// Read enforces the allowance, which is negative once the client is known.
func (l *login) Read(p []byte) (int, error) {
	if l.allowance < 0 {
		return l.Conn.Read(p)
	} else if l.allowance == 0 {
		return 0, errors.New("the handshake is too long")
	}
	n, err := l.Conn.Read(p[:min(len(p), l.allowance)])
	l.allowance -= n
	return n, err
}

// Write amends the greeting, and notes the salt of a change of plugin. Under TLS that change cannot be
// seen, which only costs the client the short way of logging in.
func (l *login) Write(p []byte) (int, error) {
	const header, saltSize = 4, 20
	if !l.greeted {
		l.greeted, l.salt = true, []byte(rand.Text()[:saltSize])
		// After the version come the id (4), salt (8), filler, capabilities (2), collation, status (2),
		// more capabilities (2), eleven other bytes and the rest of the salt.
		fields := p[header+bytes.IndexByte(p[header:], 0)+1:]
		copy(fields[4:], l.salt[:8])
		binary.LittleEndian.PutUint16(fields[13:], uint16(capabilities&0xffff))
		binary.LittleEndian.PutUint16(fields[16:], mysql.SERVER_STATUS_AUTOCOMMIT)
		binary.LittleEndian.PutUint16(fields[18:], uint16(capabilities>>16))
		copy(fields[31:], l.salt[8:])
	} else if salt, ok := bytes.CutPrefix(p[min(header, len(p)):], []byte("\xfe"+authPlugin+"\x00")); ok {
		l.salt = []byte(rand.Text()[:saltSize])
		copy(salt, l.salt)
	}
	return l.Conn.Write(p)
}

// UseDB comes before the password, so it only takes note.
func (l *login) UseDB(name string) error {
	l.database = name
	return nil
}

// GetCredential claims that every user exists, so that an unknown one fails like a wrong password.
// The library needs a password here, but Authenticate never looks at it.
func (l *login) GetCredential(string) (server.Credential, bool, error) {
	return server.Credential{Passwords: []string{"unused"}, AuthPluginName: authPlugin}, true, nil
}

func (l *login) Validate(plugin string) bool { return plugin == authPlugin }

func (l *login) Authenticate(conn *server.Conn, _ string, scramble []byte) error {
	if len(scramble) == 1 && scramble[0] == 0 {
		scramble = nil
	}
	admitted, err := l.admit(conn, l.salt, scramble)
	if err != nil || admitted {
		return err
	}
	usedPassword := "YES"
	if len(scramble) == 0 {
		usedPassword = "NO"
	}
	return mysql.NewDefaultError(mysql.ER_ACCESS_DENIED_ERROR, conn.GetUser(), l.host(), usedPassword)
}

func (l *login) OnAuthSuccess(conn *server.Conn) error {
	if err := l.open(conn); err != nil {
		e := sqlerr.From(err)
		return &mysql.MyError{Code: e.Code, State: e.State, Message: e.Message}
	}
	return nil
}

func (l *login) OnAuthFailure(*server.Conn, error) {}
