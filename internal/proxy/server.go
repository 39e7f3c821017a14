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

	"github.com/shoal-sql/shoal/internal/session"
	"github.com/shoal-sql/shoal/internal/wire"
)

// Accounts knows who may log in.
type Accounts interface {
	// PasswordHash returns a hash for catalog.VerifyPassword, or false if there is no such user.
	PasswordHash(user string) ([]byte, bool)
}

// Server serves the clients of one listener.
type Server struct {
	engine *session.Engine
	gate   *gate
	log    *slog.Logger

	clients sync.Map // the set of *client that have logged in
}

// New returns a server with a freshly generated key and certificate.
func New(engine *session.Engine, accounts Accounts, log *slog.Logger) (*Server, error) {
	gate, err := newGate(engine.Version(), accounts)
	if err != nil {
		return nil, err
	}
	return &Server{engine: engine, gate: gate, log: log}, nil
}

// Serve accepts clients until ctx is done. It then closes the listener, interrupts and disconnects
// the clients, and returns when they are gone.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	running.Go(func() { s.watchClients(ctx) })
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			running.Go(func() { s.serveClient(ctx, socket) })
		case errors.Is(err, net.ErrClosed):
			return
		default:
			// Running out of file descriptors, the usual cause, passes as clients leave.
			s.log.Warn("cannot accept a client", "error", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// watchInterval is half the time that a statement may outlive its client.
const watchInterval = 20 * time.Millisecond

// watchClients kills the sessions whose clients have left while a command runs. Only a command that
// spans two rounds has its socket looked at, so quick ones pay nothing for this.
func (s *Server) watchClients(ctx context.Context) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for key := range s.clients.Range {
			c := key.(*client)
			step := c.step.Load()
			if step%2 == 1 && step == c.watchedStep && wire.HungUp(c.socket) {
				c.session.Kill()
			}
			c.watchedStep = step
		}
	}
}
