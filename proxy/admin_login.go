package proxy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/session"
	"github.com/shoal-sql/shoal/session/registry"
	"github.com/shoal-sql/shoal/shards"
)

// Visitor is an administrator who has logged in to the status page.
type Visitor struct {
	engine *session.Engine
	login  registry.Login
}

// The reasons for which [Server.Visit] turns someone away.
var (
	ErrBadLogin         = errors.New("the user or the password is wrong")
	ErrNeedsTLS         = errors.New("this account may log in only under TLS")
	ErrNotAdministrator = errors.New("this takes the administrator, or an account with the SUPER privilege")
)

// Visit checks the login of an administrator who comes from an address.
func (s *Server) Visit(ctx context.Context, user, password, address string, secure bool) (*Visitor, error) {
	a := s.auth
	host, port, _ := net.SplitHostPort(address)
	from, _ := netip.ParseAddr(host)
	unconfirmed := !a.member.IsConfirmed(ctx)
	account := cmp.Or(a.accounts.Current().Match(user, from), a.decoy)
	if !a.checkPlaintext(ctx, account, password) || account == a.decoy || account.Locked || account.Expired {
		s.engine.Clients.CountFailedLogin()
		return nil, ErrBadLogin
	}
	if !secure && (a.requireTLS || account.RequiresTLS) {
		return nil, ErrNeedsTLS
	}
	isSuper, err := s.engine.IsSuper(ctx, account.Name)
	if err != nil {
		return nil, err
	}
	if !isSuper {
		return nil, ErrNotAdministrator
	}
	return &Visitor{s.engine, registry.Login{
		User: user, Host: host, Port: port, Account: account.Name, Unconfirmed: unconfirmed,
		Collation: types.Utf8mb4Default, Capabilities: mysql.CLIENT_PROTOCOL_41, Disconnect: func() {},
	}}, nil
}

// MayAskForPassword reports whether a visitor of the status page may be asked for a password, which HTTP exposes.
func (s *Server) MayAskForPassword(address string, secure bool) bool {
	from, _ := netip.ParseAddrPort(address)
	return secure || s.allowsPlainLogin || from.Addr().Unmap().IsLoopback()
}

// TLS returns the configuration with the certificate that clients see.
func (s *Server) TLS() *tls.Config { return s.auth.tls.Clone() }

// checkPlaintext checks a password that came in the clear. It uses the digests of caching_sha2_password.
func (a *authenticator) checkPlaintext(ctx context.Context, account *accounts.Account, password string) bool {
	given := doubleHash([]byte(password))
	if cached, ok := a.sha2Digests.Load(string(account.PasswordHash)); ok {
		if digest := cached.([sha256.Size]byte); subtle.ConstantTimeCompare(given[:], digest[:]) == 1 {
			return true
		}
	}
	return a.checkStoredHash(ctx, account, []byte(password))
}

// Run runs statements in a session of their own, and returns the first column of the last one's result.
func (v *Visitor) Run(ctx context.Context, database string, statements ...string) (column []string, err error) {
	login := v.login
	login.ID, login.Database = v.engine.Clients.NewConnectionID(), database
	s, err := v.engine.Open(ctx, login)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	result := new(shards.Result)
	for _, sql := range statements {
		result, err = s.Collect(sql)
		if err != nil {
			return nil, err
		}
	}
	for _, row := range result.Rows {
		column = append(column, row.Text(0))
	}
	return column, nil
}
