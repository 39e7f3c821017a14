package proxy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session"
)

// Visitor is an administrator who has logged in by other means than MySQL's protocol.
type Visitor struct {
	engine *session.Engine
	login  session.Login
}

// The reasons for which [Server.Visit] turns someone away.
var (
	ErrBadLogin         = errors.New("the user or the password is wrong")
	ErrNeedsTLS         = errors.New("this account may log in only under TLS")
	ErrNotAdministrator = errors.New("this takes the administrator, or an account with the SUPER privilege")
)

// Visit checks the login of an administrator who comes from an address.
func (s *Server) Visit(ctx context.Context, user, password, address string, secure bool) (*Visitor, error) {
	g := s.gate
	host, port, _ := net.SplitHostPort(address)
	from, _ := netip.ParseAddr(host)
	unconfirmed := g.member.Confirm(ctx) != nil
	account := cmp.Or(g.accounts.Current().Match(user, from), g.decoy)
	if !g.knowsPassword(account.PasswordHash, password) || account == g.decoy || account.Locked {
		s.engine.CountFailedLogin()
		return nil, ErrBadLogin
	} else if !secure && (g.requireTLS || account.RequiresTLS) {
		return nil, ErrNeedsTLS
	}
	if administers, err := s.engine.Administers(ctx, account.Name); err != nil {
		return nil, err
	} else if !administers {
		return nil, ErrNotAdministrator
	}
	return &Visitor{s.engine, session.Login{
		User: user, Host: host, Port: port, Account: account.Name, Unconfirmed: unconfirmed,
		Collation: types.Utf8mb4Default, Capabilities: mysql.CLIENT_PROTOCOL_41, Disconnect: func() {},
	}}, nil
}

// TLS returns the configuration with the certificate that clients see.
func (s *Server) TLS() *tls.Config { return s.gate.tls.Clone() }

// knowsPassword shares the digests that make a second login quick.
func (g *gate) knowsPassword(hash []byte, password string) bool {
	given := doubleHash([]byte(password))
	if cached, ok := g.sha2Digests.Load(string(hash)); ok {
		if digest := cached.([sha256.Size]byte); subtle.ConstantTimeCompare(given[:], digest[:]) == 1 {
			return true
		}
	}
	return g.verify(hash, []byte(password))
}

// Run runs statements in a session of their own, and returns the first column of the last one's result.
func (v *Visitor) Run(ctx context.Context, database string, statements ...string) (column []string, err error) {
	login := v.login
	login.ID, login.Database = v.engine.NewConnectionID(), database
	s, err := v.engine.Open(ctx, login)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	for _, sql := range statements {
		var reply bytes.Buffer
		out := wire.NewClient(&reply, 0)
		out.Capabilities = login.Capabilities
		s.Query([]byte(sql), out)
		_ = out.Flush() // a buffer takes anything
		column, err = firstColumn(wire.NewNode(&reply))
		if err != nil {
			return nil, err
		}
	}
	return column, nil
}

func firstColumn(reply *wire.Node) (column []string, err error) {
	count, err := reply.ReadReply()
	if count == 0 {
		return nil, err
	}
	for _, err = reply.ReadColumns(count); err == nil; {
		var row []byte
		row, err = reply.ReadItem()
		if err == nil {
			field, _, _, _ := wire.NextField(row)
			column = append(column, string(field))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return column, err
}
