package session

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Login describes a client that has proved who it is.
type Login struct {
	ID               uint32
	User, Host, Port string
	// Account is the one that User and Host matched.
	Account accounts.Name
	// Unconfirmed says that the proxy could not tell whether its accounts were the latest.
	Unconfirmed bool
	// Cipher and TLSVersion are empty without TLS.
	Cipher, TLSVersion string
	// Database is in the client's character set, and may be empty.
	Database  string
	Collation types.Collation
	// Capabilities holds the CLIENT_ flags that both sides have.
	Capabilities uint32
	// Disconnect closes the client's socket. Any goroutine may call it.
	Disconnect func()
}

// Session is one client. Its commands run one at a time; only [Session.Kill] may be called meanwhile.
// A command writes its reply, errors included, and the caller flushes it.
type Session struct {
	engine *Engine
	login  Login
	conns  *shards.Conns
	text   lex.Text
	transactionState

	// database is the default database in UTF-8. The settings in state follow it before each statement.
	database    string
	state       state
	diagnostics diagnostics
	interrupts  interrupts
	prepared    preparedStatements
	home        homeState
	process     process
	tracked     trackedState
	counts      statementCounts
	measurement measurement

	// mu guards what the goroutines of a running query may read or assign.
	mu            sync.Mutex
	userVariables map[string]types.Value
	lastInsertID  uint64

	rowCount  int64
	foundRows uint64
}

// Open starts a session, which ends with ctx at the latest. It fails if the database does not exist.
func (e *Engine) Open(ctx context.Context, login Login) (*Session, error) {
	s := &Session{engine: e, login: login, conns: e.Nodes.NewConns()}
	s.tx = e.Transactions.NewTx(s.conns, s.interrupts.interruptWith)
	if err := s.reset(); err != nil {
		return nil, err
	}
	if login.Database != "" {
		defer s.conns.Finish()
		if err := s.chooseDatabase(ctx, []byte(login.Database)); err != nil {
			return nil, err
		}
		s.state.setDatabase(s.database)
	}
	s.interrupts.init(ctx)
	s.holder = e.Locks.NewOwner(s.Kill)
	if login.Unconfirmed {
		s.holder.MarkUnconfirmed()
	}
	s.publish(nil)
	s.tracked = s.trackedState()
	s.conns.Use(s.state.relay)
	e.sessions.Store(login.ID, s)
	return s, nil
}

// reset gives the session the state it had at login, except for the database.
func (s *Session) reset() (err error) {
	collation := s.login.Collation
	_, known := types.CollationByName(collation.Name())
	if !known || !s.conns.Dialect().HasCollation(collation.Name()) {
		collation, _ = types.DefaultCollation("utf8mb4")
	}
	values := map[string]variable{
		"character_set_client":  textVariable(collation.Charset()),
		"character_set_results": textVariable(collation.Charset()),
		"collation_connection":  textVariable(collation.Name()),
	}
	if s.hasCapability(mysql.CLIENT_IGNORE_SPACE) {
		values["sql_mode"] = textVariable(strings.TrimSuffix("IGNORE_SPACE,"+s.engine.defaults.sqlMode, ","))
	}
	fresh := s.engine.defaults
	fresh.relay = fresh.relay.WithFoundRows(s.hasCapability(mysql.CLIENT_FOUND_ROWS))
	s.state, err = fresh.with(values)
	s.resetTransactions()
	s.releaseHome()
	s.prepared.closeAll()
	s.userVariables, s.lastInsertID, s.foundRows = map[string]types.Value{}, 0, 0
	return err
}

func (s *Session) hasCapability(flag uint32) bool { return s.login.Capabilities&flag != 0 }

// Status returns the server status flags that describe the session.
func (s *Session) Status() uint16 {
	if s.state.mode.NoBackslashEscapes {
		return s.transactionStatus() | mysql.SERVER_STATUS_NO_BACKSLASH_ESCAPED
	}
	return s.transactionStatus()
}

// NetTimeouts returns how long the client may stall while it sends a file or takes a reply, and
// how long it may be silent between commands.
func (s *Session) NetTimeouts() (read, write, idle time.Duration) {
	return s.state.readLimit, s.state.writeLimit, s.state.idleLimit
}

// Close ends the session and gives back its connections.
func (s *Session) Close() {
	s.engine.sessions.Delete(s.login.ID)
	s.interrupts.end()
	s.tx.Rollback()
	s.conns.Close()
	s.holder.Close()
	s.prepared.closeAll()
}

// InitDB answers COM_INIT_DB.
func (s *Session) InitDB(name []byte, out *wire.Client) {
	s.command(out, func(ctx context.Context) error {
		if err := s.chooseDatabase(ctx, name); err != nil {
			return err
		}
		s.publish(nil)
		return s.replyOK(out, wire.OK{})
	})
}

// SetOption answers COM_SET_OPTION, which turns multi-statements on or off.
func (s *Session) SetOption(argument []byte, out *wire.Client) {
	s.command(out, func(context.Context) error {
		switch string(argument) {
		case "\x00\x00":
			s.login.Capabilities |= mysql.CLIENT_MULTI_STATEMENTS
		case "\x01\x00":
			s.login.Capabilities &^= mysql.CLIENT_MULTI_STATEMENTS
		default:
			return sqlerr.New(mysql.ER_UNKNOWN_COM_ERROR, "Unknown command")
		}
		out.Capabilities = s.login.Capabilities
		return out.EndRows(0)
	})
}

// FieldList answers COM_FIELD_LIST.
func (s *Session) FieldList(argument []byte, out *wire.Client) {
	s.command(out, func(ctx context.Context) error {
		return s.asAccount(ctx, func() error { return s.conns.RelayFieldList(ctx, argument, out) })
	})
}

// Reset answers COM_RESET_CONNECTION.
func (s *Session) Reset(out *wire.Client) {
	s.command(out, func(context.Context) error {
		if err := s.reset(); err != nil {
			return err
		}
		return s.replyOK(out, wire.OK{})
	})
}

// command runs something that is not SQL as if it were a statement.
func (s *Session) command(out *wire.Client, run func(ctx context.Context) error) {
	ctx := s.interrupts.begin()
	defer s.interrupts.finish()
	s.diagnostics.clear(s.state.maxWarnings)
	s.beginStatement(out, false)
	s.endStatement(out, run(ctx))
}

func (s *Session) use(ctx context.Context, text *lex.Text, out *wire.Client) error {
	if !text.IsName(1) {
		return text.SyntaxError(1)
	} else if text.Kind(2) != lex.End {
		return text.SyntaxError(2)
	}
	if err := s.chooseDatabase(ctx, []byte(text.Name(1))); err != nil {
		return err
	}
	return s.replyOK(out, wire.OK{})
}

// chooseDatabase changes the default database to one named in the client's character set.
func (s *Session) chooseDatabase(ctx context.Context, name []byte) error {
	if len(name) == 0 {
		return sqlerr.New(mysql.ER_NO_DB_ERROR, "No database selected")
	}
	rights, err := s.rights()
	if err == nil {
		err = rights.CheckDatabase(ctx, s.inUTF8(name))
	}
	if err != nil {
		return err
	}
	return s.asAccount(ctx, func() error {
		s.conns.Use(s.state.engine.WithDatabase("")) // the account may have lost its right to the present one
		result, err := s.conns.Fetch(ctx, shards.PrivilegeChecker,
			"SHOW CREATE DATABASE "+lex.QuoteName(s.inUTF8(name)))
		if err != nil {
			return s.unshadowed(err)
		}
		s.database = string(result.Rows[0][0])
		return nil
	})
}

// inUTF8 converts text from the client's character set.
func (s *Session) inUTF8(text []byte) string {
	return string(types.Transcode(text, s.state.charsets.Client, types.Utf8mb4Default))
}
