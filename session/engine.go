// Package session answers one client's commands, and dispatches each statement to its handler.
//
// An [Engine] holds what all clients share, and opens a [Session] for each. For every statement the session scans the
// text once, makes a [stmt.Context], authorizes the statement and calls the handler of its first keywords. handlers.go
// has the table of handlers, most of which are in the packages below this one. A statement without a handler is never
// sent to a node.
package session

import (
	"context"
	"sync/atomic"

	"github.com/shoal-sql/shoal/internal/auth"
	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/binlog"
	"github.com/shoal-sql/shoal/internal/ddl"
	"github.com/shoal-sql/shoal/internal/metrics"
	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/session/cache"
	"github.com/shoal-sql/shoal/session/interpreter"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/query"
	"github.com/shoal-sql/shoal/session/registry"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/sysview"
	"github.com/shoal-sql/shoal/session/write"
)

// Engine is what the sessions of one proxy share. It is safe for concurrent use.
type Engine struct {
	stmt.Shared
	Planner planner.Planner
	Views   *sysview.Views
	// Statements counts and times what the clients run.
	Statements metrics.Statements
	// SlowLog may be set before the first client comes.
	SlowLog SlowLog

	server      atomic.Pointer[defaults]
	handlers    handlerTable
	examiner    *examiner
	programs    *programs.Registry
	interpreter *interpreter.Interpreter
	query       *query.Runner
	write       *write.Runner
}

// asideConnections is how many connections to each node serve the questions that stay outside a client's transaction.
const asideConnections = 8

// NewEngine returns an engine whose sessions start with the home node's defaults. It resumes interrupted schema changes
// and runs events until ctx is done.
func NewEngine(ctx context.Context, s *services.Services) (*Engine, error) {
	aside := s.Nodes.Reserve(asideConnections)
	e := &Engine{programs: programs.NewRegistry(s.Nodes, s.Catalog)}
	e.interpreter = &interpreter.Interpreter{Programs: e.programs, Authorize: checkRights}
	e.Shared = stmt.Shared{
		Services:    s,
		Clients:     registry.New(s.Peers, s.Catalog.Variables),
		Directory:   auth.NewDirectory(s, aside),
		Cache:       cache.New(),
		Aside:       aside,
		Interpreter: e.interpreter,
	}
	if _, err := e.currentDefaults(ctx); err != nil {
		return nil, err
	}
	e.Log = binlog.NewServer(s, e.Clients.Draining)
	e.Views = sysview.New(s, e.Clients, &e.Statements, e.Log)
	e.query = &query.Runner{Planner: &e.Planner}
	e.write = &write.Runner{Planner: &e.Planner, Query: e.query}
	e.addHandlers()
	if err := e.Views.Declare(ctx); err != nil {
		return nil, err
	}
	e.examiner = newExaminer(e)
	go e.examiner.run(ctx)
	go e.followDefaults(ctx)
	go ddl.Resume(ctx, s)
	go e.programs.Watch(ctx, func() { e.takeOver(ctx) })
	go e.runEvents(ctx)
	go e.keepEventStates(ctx)
	return e, nil
}

// Version returns the server version to tell clients, which is the home node's.
func (e *Engine) Version() string { return e.Nodes.Dialect().Greeting(e.server.Load().Version) }

// MaxPacket returns the size of the largest command that a client may send.
func (e *Engine) MaxPacket() int { return e.server.Load().MaxPacket }

// IsSuper reports whether an account may see the catalog's database, and so all that goes on in the cluster.
func (e *Engine) IsSuper(ctx context.Context, account accounts.Name) (bool, error) {
	rights, err := e.Directory.Rights(account)
	if err != nil {
		return false, err
	}
	return rights.HasAny(ctx, "SUPER")
}
