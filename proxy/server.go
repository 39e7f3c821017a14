// Package proxy is the MySQL server that clients see: it listens, logs them in and reads their
// commands, which package session answers.
//
// Each client has one goroutine, and a panic in it costs only that client its connection.
package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session"
)

// DefaultMaxConnections is the default of [Server.MaxConnections].
const DefaultMaxConnections = 20000

// DefaultGrace is the default of [Server.Grace]. It is less than container runtimes wait before they kill.
const DefaultGrace = 8 * time.Second

// Server serves the clients of one listener.
type Server struct {
	// MaxConnections is the number of clients that may be connected at once. Set it before Serve.
	MaxConnections int
	// Grace is how long statements and transactions may go on once the server is to stop.
	Grace time.Duration
	// Balancers has the networks of the load balancers, whose connections must begin with a PROXY header.
	Balancers []netip.Prefix

	engine *session.Engine
	auth   *authenticator
	log    *slog.Logger

	watcher watcher

	allowsPlainLogin bool
}

// Security says how clients' connections are protected.
type Security struct {
	// Certificate is what the server shows under TLS. Without it one is generated.
	Certificate *tls.Certificate
	// RequireTLS turns away clients that do not ask for it.
	RequireTLS bool
	// AllowPlainLogin lets the status page ask for a password over plain HTTP beyond loopback.
	AllowPlainLogin bool
}

// New returns a server for an engine's clients.
func New(engine *session.Engine, log *slog.Logger) (*Server, error) {
	auth, err := newAuthenticator(engine.Services, engine.Catalog.Key())
	if err != nil {
		return nil, err
	}
	s := &Server{MaxConnections: DefaultMaxConnections, Grace: DefaultGrace, engine: engine, auth: auth, log: log}
	return s, nil
}

// Secure replaces the default security. Call it before Serve.
func (s *Server) Secure(security Security) {
	s.auth.requireTLS, s.allowsPlainLogin = security.RequireTLS, security.AllowPlainLogin
	if security.Certificate != nil {
		s.auth.tls.Certificates[0] = *security.Certificate
	}
}

// Serve accepts clients until stop is done. It then closes the listener and drains: each client is
// disconnected once it is outside a transaction, or when the grace is over. It returns when all are gone.
func (s *Server) Serve(stop context.Context, listener net.Listener) {
	s.engine.Clients.MaxClients = s.MaxConnections
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	defer cancel()
	draining, drain := context.WithCancel(ctx)
	defer drain()
	context.AfterFunc(stop, func() { _ = listener.Close() })
	go s.watcher.run(ctx)
	var running sync.WaitGroup
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			running.Go(func() {
				// This wakes a blocked read, which then disconnects the client unless it is in a transaction.
				defer context.AfterFunc(draining, func() { _ = socket.SetReadDeadline(time.Now()) })()
				s.accept(ctx, socket)
			})
		case errors.Is(err, net.ErrClosed):
			s.engine.Clients.Drain()
			s.log.Info("draining", "clients", s.engine.Clients.Totals().Clients, "grace", s.Grace)
			drain()
			defer time.AfterFunc(s.Grace, cancel).Stop()
			running.Wait()
			return
		default:
			// Running out of file descriptors, the usual cause, ends when clients leave.
			s.log.Warn("cannot accept a client", "error", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// accept serves a client if there is room for it.
func (s *Server) accept(ctx context.Context, socket net.Conn) {
	if s.engine.Clients.Connect() {
		defer s.engine.Clients.Disconnect()
		s.serveClient(ctx, socket)
		return
	}
	// The socket's buffer takes so short a packet without waiting.
	out := wire.NewClient(socket, 0)
	_ = out.WriteError(sqlerr.New(mysql.ER_CON_COUNT_ERROR, "Too many connections"))
	_ = out.Flush()
	_ = socket.Close()
}
