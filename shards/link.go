package shards

import (
	"context"
	"errors"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards/pool"
)

// choreTimeout bounds the small requests that no client asked for, such as SHOW WARNINGS.
const choreTimeout = 5 * time.Second

// link is one client's tie to one node. Its methods need the lock held.
type link struct {
	mu   sync.Mutex
	pool *pool.Pool
	conn *pool.Conn // nil until pinned
	// proxyEpoch is the mark of the pool's connections.
	proxyEpoch uint64
	asGuest    bool
	// failure is the loss of the connection. It lasts until release, because a new connection would
	// silently lack the old one's transaction and locks.
	failure error
	// dirty says that a statement has left session state on the connection.
	dirty bool
	// lostDatabase is the client's database if it turned out to be gone.
	lostDatabase string
	// kept counts the reasons to keep the connection between statements.
	kept int
	branch
	usage Usage
	// joinedID may be read without the lock.
	joinedID atomic.Uint32

	interrupter interrupter
	// reading is the stream whose rows are still on the connection, and aside are those with buffers.
	reading *Stream
	aside   map[*Stream]struct{}
	// converter serves a stream of binary rows.
	converter wire.RowConverter

	// warned says that the last request raised warnings which have not been fetched.
	warned       bool
	warnings     []sqlerr.Warning
	warningCount int
}

func newLink() *link {
	l := &link{aside: map[*Stream]struct{}{}}
	l.interrupter.init()
	return l
}

// send starts a request, which must be ended with end.
func (l *link) send(ctx context.Context, command byte, argument []byte) error {
	if err := l.post(ctx, command, argument); err != nil {
		return err
	}
	return l.passPrelude(ctx)
}

// query sends a statement and returns the number of columns in its reply.
func (l *link) query(ctx context.Context, sql []byte) (columns int, err error) {
	if err := l.send(ctx, mysql.COM_QUERY, sql); err != nil {
		return 0, err
	}
	return l.conn.ReadReply()
}

// end ends a statement whose reply has been read up to err, and returns its outcome.
func (l *link) end(ctx context.Context, err error) (wire.OK, error) {
	if err != nil && !errors.Is(err, io.EOF) {
		return wire.OK{}, l.conclude(ctx, err)
	}
	ok := l.conn.Last
	if ok.Status&mysql.SERVER_STATUS_DB_DROPPED != 0 {
		l.pool.DatabaseDropped()
	}
	l.wrote = l.wrote || l.joined && ok.AffectedRows > 0
	l.dirty = l.dirty || ok.Status&mysql.SERVER_SESSION_STATE_CHANGED != 0
	l.warned, l.warningCount = ok.Warnings > 0, l.warningCount+int(ok.Warnings)
	return ok, l.conclude(ctx, nil)
}

// conclude stops watching a request and turns its error into the one that the caller gets.
func (l *link) conclude(ctx context.Context, err error) error {
	killed := l.interrupter.stop()
	refusal, answered := errors.AsType[*sqlerr.Error](err)
	if err != nil && (!answered || l.conn.Broken() || closesConnection(refusal)) {
		return l.lose(ctx, err, killed)
	}
	if killed {
		// A KILL that came just too late would hit the next statement instead.
		l.warned = false
		if err := l.chore(mysql.COM_QUERY, "DO 0", nil); err != nil && !sqlerr.Is(err, mysql.ER_QUERY_INTERRUPTED) {
			_ = l.lose(ctx, err, killed) // the request itself has had its answer
		}
	}
	switch {
	case err == nil:
		return nil
	case l.joined && rollsBackAll(refusal):
		l.aborted = refusal
	case refusal.Code == mysql.ER_QUERY_INTERRUPTED && ctx.Err() != nil:
		return context.Cause(ctx)
	case refusal.Code == mysql.ER_NO_DB_ERROR && l.lostDatabase != "":
		return sqlerr.New(mysql.ER_BAD_DB_ERROR, "Unknown database '%s'", l.lostDatabase)
	}
	return refusal
}

// closesConnection reports whether an error is a node's last word on a connection.
func closesConnection(e *sqlerr.Error) bool {
	const sessionWasKilled, killedOnMariaDB, idleTooLong = 3169, 1927, 4031
	return e.State == "08S01" || e.Code == sessionWasKilled || e.Code == killedOnMariaDB || e.Code == idleTooLong
}

// lose gives up the connection, which err has made unusable.
func (l *link) lose(ctx context.Context, err error, killed bool) error {
	failure := lostConnection{nodeFailure(l.pool, err)}
	if !killed || l.joined || l.kept > 0 || l.conn.Last.Status&mysql.SERVER_STATUS_IN_TRANS != 0 {
		l.failure = failure
	}
	l.pool.Discard(l.conn)
	l.conn, l.dirty, l.warned = nil, false, false
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return failure
}

// lostConnection is the failure of a request that the node may have carried out.
type lostConnection struct{ error }

func (l lostConnection) Unwrap() error { return l.error }

// IsLost reports whether err is the loss of a connection, which leaves open what its request did.
func IsLost(err error) bool {
	_, lost := errors.AsType[lostConnection](err)
	return lost
}

func nodeFailure(node *pool.Pool, err error) error {
	if silence := node.Health().Silence(); silence != nil {
		err = silence
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the connection was closed")
	}
	return sqlerr.New(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, "Node %s is unavailable: %v", node.Address(), err)
}

// chore runs a small request under a deadline, passing its rows, if any, to row.
func (l *link) chore(command byte, argument string, row func(payload []byte) error) error {
	l.conn.SetDeadline(time.Now().Add(choreTimeout))
	defer l.conn.SetDeadline(time.Time{})
	if err := l.conn.Send(command, []byte(argument)); err != nil {
		return err
	}
	columns, err := l.conn.ReadReply()
	if err != nil || columns == 0 {
		return err
	}
	if _, err := l.conn.ReadColumns(columns); err != nil {
		return err
	}
	return l.eachItem(row)
}

// eachItem passes the rest of a list of rows or column definitions to visit.
func (l *link) eachItem(visit func(payload []byte) error) error {
	for {
		payload, err := l.conn.ReadItem()
		if err == nil {
			err = visit(payload)
		} else if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// abandon ends a statement whose remaining rows nobody wants.
func (l *link) abandon(ctx context.Context) {
	l.interrupter.expire()
	_, _ = l.end(ctx, l.eachItem(func([]byte) error { return nil })) // nor does anybody want its error
}

// fetchWarnings collects the last request's warnings, which the next would erase.
func (l *link) fetchWarnings() {
	if !l.warned {
		return
	}
	l.warned = false
	err := l.chore(mysql.COM_QUERY, "SHOW WARNINGS", func(payload []byte) error {
		fields, err := splitRow(payload, 3)
		if err != nil {
			return err
		}
		code, err := strconv.ParseUint(string(fields[1]), 10, 16)
		l.warnings = append(l.warnings, sqlerr.Warning{
			Level: string(fields[0]), Code: uint16(code), Message: string(fields[2]),
		})
		return err
	})
	if err != nil {
		lost := sqlerr.From(l.lose(context.Background(), err, false))
		l.warnings = append(l.warnings, sqlerr.Warning{Level: "Warning", Code: lost.Code, Message: lost.Message})
	}
}

// endRequests ends whatever the statement has left open.
func (l *link) endRequests() {
	if l.reading != nil {
		l.reading.close()
	} else if l.interrupter.watching() {
		_ = l.conclude(context.Background(), errors.New("a request was cut short")) // by a panic
	}
	if len(l.aside) > 0 {
		for stream := range l.aside {
			stream.close()
		}
	}
}

// release returns the connection to its pool with nothing on it that its profile does not state.
func (l *link) release() {
	conn := l.conn
	switch {
	case conn == nil:
	case conn.ChangedDatabase:
		l.pool.Discard(conn)
	case !l.dirty && conn.Last.Status&mysql.SERVER_STATUS_IN_TRANS == 0:
		l.pool.Put(conn)
	case l.chore(mysql.COM_RESET_CONNECTION, "", nil) != nil:
		l.pool.Discard(conn)
	default:
		conn.Profile.Assignments, conn.Profile.Variables = "", nil
		l.pool.Put(conn)
	}
	l.conn, l.failure, l.dirty, l.lostDatabase = nil, nil, false, ""
}
