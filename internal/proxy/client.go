package proxy

import (
	"context"
	"errors"
	"net"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/session"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// client is one connection from a client.
type client struct {
	socket  net.Conn
	session *session.Session
	out     *wire.Client

	// step counts the starts and ends of commands, so it is odd while one runs.
	step atomic.Uint64
	// watchedStep is the step that the watcher saw last.
	watchedStep uint64
}

func (s *Server) serveClient(ctx context.Context, socket net.Conn) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("closing a connection after a panic", "client", socket.RemoteAddr(), "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	c := &client{socket: socket}
	defer c.close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, c.disconnect)

	timeout := time.AfterFunc(loginTimeout, cancel)
	err := s.logIn(ctx, c)
	if timeout.Stop(); err != nil {
		s.log.Debug("login failed", "client", socket.RemoteAddr(), "error", err)
		return
	}
	s.clients.Store(c, nil)
	defer s.clients.Delete(c)
	for c.serveCommand() {
	}
}

func (c *client) disconnect() { _ = c.socket.Close() }

func (c *client) close() {
	c.disconnect()
	if c.session != nil {
		c.session.Close()
	}
}

// serveCommand answers one command, and reports whether the connection can take another.
func (c *client) serveCommand() bool {
	command, argument, err := c.out.ReadCommand()
	if errors.Is(err, wire.ErrTooLarge) {
		c.refuse(sqlerr.New(mysql.ER_NET_PACKET_TOO_LARGE, "Got a packet bigger than 'max_allowed_packet' bytes"))
		_ = c.out.Flush()
	}
	if err != nil || command == mysql.COM_QUIT {
		return false
	}
	c.step.Add(1)
	defer c.step.Add(1)
	switch command {
	case mysql.COM_QUERY:
		c.session.Query(argument, c.out)
	case mysql.COM_INIT_DB:
		c.session.InitDB(argument, c.out)
	case mysql.COM_FIELD_LIST:
		c.session.FieldList(argument, c.out)
	case mysql.COM_RESET_CONNECTION:
		c.session.Reset(c.out)
	case mysql.COM_PING:
		_ = c.out.WriteOK(wire.OK{}) // the flush reports a failure
	case mysql.COM_STMT_CLOSE, mysql.COM_STMT_SEND_LONG_DATA:
		// These have no reply, not even an error.
	default:
		c.refuse(unsupportedCommand(command))
	}
	return c.out.Flush() == nil && !c.out.Broken()
}

func (c *client) refuse(e *sqlerr.Error) {
	_ = c.out.WriteError(e) // the flush reports a failure
}

func unsupportedCommand(command byte) *sqlerr.Error {
	switch command {
	case mysql.COM_STMT_PREPARE, mysql.COM_STMT_EXECUTE, mysql.COM_STMT_RESET, mysql.COM_STMT_FETCH:
		return sqlerr.Unsupported("server-side prepared statements")
	case mysql.COM_CHANGE_USER:
		return sqlerr.Unsupported("COM_CHANGE_USER")
	case mysql.COM_STATISTICS:
		return sqlerr.Unsupported("COM_STATISTICS")
	case mysql.COM_SET_OPTION:
		return sqlerr.Unsupported("COM_SET_OPTION")
	case mysql.COM_BINLOG_DUMP, mysql.COM_BINLOG_DUMP_GTID, mysql.COM_REGISTER_SLAVE:
		return sqlerr.Unsupported("replication from a proxy")
	}
	return sqlerr.New(mysql.ER_UNKNOWN_COM_ERROR, "Unknown command")
}
