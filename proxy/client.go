package proxy

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime/debug"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session"
)

// client is one connection from a client.
type client struct {
	server *Server
	id     uint32
	socket net.Conn
	// address is where the client comes from, which a load balancer may have told.
	address net.Addr
	out     *wire.Client
	// leave, if set, gives up the session's place under its account's limits.
	leave func()
	// session is nil until login, and is replaced by COM_CHANGE_USER.
	session atomic.Pointer[session.Session]
	handshake
	activity
}

func (s *Server) serveClient(ctx context.Context, socket net.Conn) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("closing a connection after a panic", "client", socket.RemoteAddr(), "panic", cause,
				"stack", string(debug.Stack()))
		}
	}()
	c := &client{server: s, id: s.engine.Clients.NewConnectionID(), socket: wire.Quicken(socket)}
	c.address = socket.RemoteAddr()
	c.out = wire.NewClient(&timeoutConn{Conn: c.socket, client: c}, maxLoginPacket)
	defer c.close()
	defer context.AfterFunc(ctx, c.disconnect)()

	if !c.runLogin(func() error { return c.logIn(ctx) }) {
		return
	}
	c.out.SetLimit(s.engine.MaxPacket())
	if c.out.Has(mysql.CLIENT_COMPRESS) {
		c.out.Compress(wire.Zlib)
	} else if c.out.Has(mysql.CLIENT_ZSTD_COMPRESSION_ALGORITHM) {
		c.out.Compress(wire.Zstd)
	}
	for c.serveCommand(ctx) {
	}
}

func (c *client) disconnect() { _ = c.socket.Close() }

func (c *client) close() {
	c.disconnect()
	c.endSession()
}

func (c *client) endSession() {
	if s := c.session.Swap(nil); s != nil {
		s.Close()
	}
	if c.leave != nil {
		c.leave()
		c.leave = nil
	}
}

// serveCommand answers one command, and reports whether the connection can take another.
func (c *client) serveCommand(ctx context.Context) bool {
	command, argument, err := c.out.ReadCommand()
	if err != nil || command == mysql.COM_QUIT {
		c.reportDisconnect(err)
		return false
	}
	c.server.watcher.begin(c)
	defer c.step.Add(1)
	switch s := c.session.Load(); command {
	case mysql.COM_QUERY:
		if c.out.Has(mysql.CLIENT_QUERY_ATTRIBUTES) {
			argument, err = wire.SkipAttributes(argument)
			if err != nil {
				c.writeError(sqlerr.New(mysql.ER_MALFORMED_PACKET, "Malformed communication packet."))
				break
			}
		}
		s.Query(argument, c.out)
	case mysql.COM_STMT_EXECUTE:
		s.Execute(argument, c.out)
	case mysql.COM_STMT_PREPARE:
		s.Prepare(argument, c.out)
	case mysql.COM_STMT_SEND_LONG_DATA:
		s.AddLongData(argument)
	case mysql.COM_STMT_FETCH:
		s.Fetch(argument, c.out)
	case mysql.COM_STMT_RESET:
		s.ResetStatement(argument, c.out)
	case mysql.COM_STMT_CLOSE:
		s.CloseStatement(argument)
	case mysql.COM_INIT_DB:
		s.InitDB(argument, c.out)
	case mysql.COM_FIELD_LIST:
		s.FieldList(argument, c.out)
	case mysql.COM_RESET_CONNECTION:
		s.Reset(c.out)
	case mysql.COM_CHANGE_USER:
		return c.runLogin(func() error { return c.changeUser(ctx, argument) })
	case mysql.COM_SET_OPTION:
		s.SetOption(argument, c.out)
	case mysql.COM_STATISTICS:
		_ = c.out.WritePacket([]byte(c.server.engine.Clients.Statistics())) // the flush reports a failure
	case mysql.COM_PING:
		_ = c.out.WriteOK(wire.OK{})
	case mysql.COM_REGISTER_SLAVE:
		s.RegisterReplica(argument, c.out)
	case mysql.COM_BINLOG_DUMP, mysql.COM_BINLOG_DUMP_GTID:
		s.DumpLog(command, argument, c.out)
	default:
		c.writeError(sqlerr.New(mysql.ER_UNKNOWN_COM_ERROR, "Unknown command"))
	}
	return c.out.Flush() == nil && !c.out.Broken()
}

func (c *client) writeError(e *sqlerr.Error) {
	_ = c.out.WriteError(e) // the flush reports a failure
}

// reportDisconnect sends a client the reason for which it is about to be disconnected.
func (c *client) reportDisconnect(err error) {
	const idleTooLong = 4031
	refusal, isRefusal := errors.AsType[*sqlerr.Error](err)
	switch {
	case isRefusal:
		c.writeError(refusal)
	case errors.Is(err, wire.ErrTooLarge):
		c.writeError(sqlerr.New(mysql.ER_NET_PACKET_TOO_LARGE, "Got a packet bigger than 'max_allowed_packet' bytes"))
	case errors.Is(err, wire.ErrMalformed):
		c.writeError(sqlerr.New(mysql.ER_HANDSHAKE_ERROR, "Bad handshake"))
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.writeError(sqlerr.New(idleTooLong, "The client was disconnected by the server because of inactivity. "+
			"See wait_timeout and interactive_timeout for configuring this behavior."))
	}
	_ = c.out.Flush()
}
