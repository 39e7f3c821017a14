package session

import (
	"context"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/binlog"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/registry"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// keptTokens bounds the memory that an idle session holds on to.
const keptTokens = 256

// Session is one client. Its commands run one at a time; only [Session.Kill] may be called meanwhile.
// A command writes its reply, errors included, and the caller flushes it.
type Session struct {
	engine *Engine
	client stmt.Client
	// registration is nil unless the client has registered as a replica.
	registration *binlog.Registration

	// These serve one outermost statement after another, so that a relayed statement allocates nothing.
	text        lex.Text
	context     stmt.Context
	sink        clientSink
	measurement measurement
}

// Open starts a session, which ends with ctx at the latest. It fails if the database does not exist.
func (e *Engine) Open(ctx context.Context, login registry.Login) (*Session, error) {
	server, err := e.currentDefaults(ctx)
	if err != nil {
		return nil, err
	}
	settings, err := server.Defaults.ForLogin(login.Collation, login.Capabilities, vars.Asker(ctx, e.Aside))
	if err != nil {
		return nil, err
	}
	s := &Session{engine: e}
	s.client.Init(ctx, &e.Shared, login, s.dispatch)
	s.client.Reset(settings)
	if login.Database != "" {
		c := s.client.BeginStatement(ctx, &s.text, nil)
		err := chooseDatabase(&c, settings.FromClient([]byte(login.Database)))
		c.EndStatement(err)
		c.Conns.TakeUsage() // logging in is not a statement
		if err != nil {
			s.Close()
			return nil, err
		}
	}
	s.sink.init(&s.client)
	s.publishIdle()
	e.Clients.Add(&s.client.Client)
	return s, nil
}

// Close ends the session and gives back its connections.
func (s *Session) Close() { s.client.Close() }

// Kill stops what the session is running and disconnects its client. Any goroutine may call it.
func (s *Session) Kill() { s.client.Kill() }

// Status returns the server status flags that describe the session.
func (s *Session) Status() uint16 { return s.client.Status() }

// InTransaction reports whether the client is in the middle of a transaction or holds a lock such as LOCK TABLES.
func (s *Session) InTransaction() bool {
	t := &s.client.Txn
	return t.Open() || t.Locks.HasLockedTables() || t.Locks.HasGlobalLock()
}

// NetTimeouts returns how long the client may stall while it sends a file or takes a reply, and
// how long it may be silent between commands.
func (s *Session) NetTimeouts() (read, write, idle time.Duration) {
	settings := s.client.SessionSettings()
	return settings.ReadTimeout, settings.WriteTimeout, settings.IdleTimeout
}

// Query answers COM_QUERY. It stops at the first statement that fails.
func (s *Session) Query(sql []byte, out *wire.Client) {
	ctx := s.client.BeginCommand()
	defer s.client.EndCommand()
	text := &s.text
	for more := true; more; {
		err := stmt.ScanFromClient(text, sql, s.client.SessionSettings(), s.client.Has(mysql.CLIENT_MULTI_STATEMENTS))
		c := s.begin(ctx, s.sink.to(out), err == nil && stmt.ShowsDiagnostics(text))
		sql, c.MoreResults = text.Rest, text.Rest != nil
		if err == nil {
			err = s.dispatch(c)
		}
		more = c.MoreResults && err == nil
		if more {
			ctx = s.client.GoOnAfterDeadlock() // a procedure may have handled one
		}
		s.endWithReply(c, err, out)
	}
	text.SQL = nil
	if cap(text.Tokens) > keptTokens {
		*text = lex.Text{}
	}
}

// Collect runs one statement, and returns its last result instead of sending it to a client.
func (s *Session) Collect(sql string) (*shards.Result, error) {
	ctx := s.client.BeginCommand()
	defer s.client.EndCommand()
	var results stmt.Collector
	err := stmt.Scan(&s.text, []byte(sql), s.client.SessionSettings().Mode, false)
	c := s.begin(ctx, &results, err == nil && stmt.ShowsDiagnostics(&s.text))
	if err == nil {
		err = s.dispatch(c)
	}
	if failure := s.end(c, err); failure != nil {
		return nil, failure
	}
	return results.Last(), nil
}

// command runs a command that is not SQL as if it were a statement.
func (s *Session) command(out *wire.Client, run stmt.Handler) {
	ctx := s.client.BeginCommand()
	defer s.client.EndCommand()
	c := s.begin(ctx, s.sink.to(out), false)
	out.Status = s.Status()
	s.endWithReply(c, run(c), out)
}

// begin starts an outermost statement.
func (s *Session) begin(ctx context.Context, sink wire.Sink, keepDiagnostics bool) *stmt.Context {
	s.context = s.client.BeginStatement(ctx, &s.text, sink)
	if !keepDiagnostics {
		s.context.Diagnostics.Clear(s.context.Settings.MaxWarnings)
	}
	return &s.context
}

// end ends an outermost statement, and returns its error as the client is to get it.
func (s *Session) end(c *stmt.Context, outcome error) *sqlerr.Error {
	c.EndStatement(outcome)
	s.endMeasuring(c, outcome)
	if outcome == nil {
		return nil
	}
	failure := c.Unshadow(outcome)
	c.Vars.RowCount = -1
	c.Warn(failure.AsCondition())
	return failure
}

func (s *Session) endWithReply(c *stmt.Context, outcome error, out *wire.Client) {
	// The caller's flush reports a failure to write.
	if failure := s.end(c, outcome); failure != nil {
		failure.Message = string(s.client.SessionSettings().ToResults(failure.Message))
		_ = out.WriteError(failure)
	}
	out.Status = s.Status()
	if s.client.CloseAfterReply {
		_ = out.Flush()
		s.Kill()
	}
}

func (s *Session) publishIdle() { s.client.Publish(nil, s.client.SessionSettings()) }
