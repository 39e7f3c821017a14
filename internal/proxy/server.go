// Package proxy is the MySQL server that clients see: it listens, logs them in and reads their
// commands, which package session answers.
//
// Each client has one goroutine, and a panic in it costs only that client its connection.
package proxy

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/session"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// Accounts knows who may log in.
type Accounts interface {
	// PasswordHash returns a hash for catalog.VerifyPassword, or false if there is no such user.
	PasswordHash(user string) ([]byte, bool)
}

// DefaultMaxConnections is the default of [Server.MaxConnections].
const DefaultMaxConnections = 20000

// Server serves the clients of one listener.
type Server struct {
	// MaxConnections is the number of clients that may be connected at once. Set it before Serve.
	MaxConnections int

	engine *session.Engine
	gate   *gate
	log    *slog.Logger

	watcher watcher
}

// New returns a server with a freshly generated key and certificate.
func New(engine *session.Engine, accounts Accounts, log *slog.Logger) (*Server, error) {
	gate, err := newGate(accounts)
	if err != nil {
		return nil, err
	}
	return &Server{MaxConnections: DefaultMaxConnections, engine: engine, gate: gate, log: log}, nil
}

// Serve accepts clients until ctx is done. It then closes the listener, interrupts and disconnects
// the clients, and returns when they are gone.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	s.engine.ExpectClients(s.MaxConnections)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	running.Go(func() { s.watcher.run(ctx) })
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			running.Go(func() { s.welcome(ctx, socket) })
		case errors.Is(err, net.ErrClosed):
			return
		default:
			// Running out of file descriptors, the usual cause, passes as clients leave.
			s.log.Warn("cannot accept a client", "error", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// welcome serves a client if there is room for it.
func (s *Server) welcome(ctx context.Context, socket net.Conn) {
	if s.engine.Connect() {
		defer s.engine.Disconnect()
		s.serveClient(ctx, socket)
		return
	}
	// The socket's buffer takes so short a packet without waiting.
	out := wire.NewClient(socket, 0)
	_ = out.WriteError(sqlerr.New(mysql.ER_CON_COUNT_ERROR, "Too many connections"))
	_ = out.Flush()
	_ = socket.Close()
}
