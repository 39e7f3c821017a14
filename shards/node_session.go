package shards

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/spill"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards/pool"
)

// serviceTimeout bounds the small requests that Shoal makes for itself, such as SHOW WARNINGS.
const serviceTimeout = 5 * time.Second

// nodeSession is one client's use of one node: the borrowed connection and the state on it. Its methods need the lock
// held.
type nodeSession struct {
	node int
	mu   sync.Mutex
	// address is that of the node, with all its servers.
	address string
	pool    *pool.Pool
	conn    *pool.Conn // nil until pinned
	// replica is the pool to use in place of the primary's, or nil.
	replica *pool.Pool
	// proxyEpoch is the epoch that the pool's connections are tagged with. asUser says that the pool is that of
	// [Cluster.AsUser].
	proxyEpoch uint64
	asUser     bool
	home       *homeDefaults
	// failure is the error with which the connection was lost. Requests fail with it until release, because a new
	// connection would silently lack the old one's transaction and locks.
	failure error
	// committed says that the statement has changed rows outside a transaction, or has committed one.
	committed bool
	// dirty says that a statement has left session state on the connection.
	dirty bool
	// clockStopped says that the connection has the time of [Conns.StopClock].
	clockStopped bool
	// lostDatabase is the client's default database, if that has been dropped.
	lostDatabase string
	// standsInFor is the home node's address if the present request is one for that node.
	standsInFor string
	// kept counts the reasons to keep the connection between statements.
	kept int
	branch
	visibility visibility
	usage      Usage
	trail      Trail
	// earlierTrails has the statement's requests on the connections that it has given back.
	earlierTrails []Trail
	// connID is the id of conn, or 0. It and joinedID may be read without the lock.
	connID, joinedID atomic.Uint32

	interrupter interrupter
	// ahead is shared by the client's sessions. behind says that a request was sent before the replies to earlier
	// statements had been read.
	ahead  *ahead
	behind bool
	// streaming is the stream whose rows are still on the connection. buffered has those whose rows were moved to a
	// queue.
	streaming *Stream
	buffered  map[*Stream]struct{}
	memory    *spill.Memory
	// converter serves a stream of binary rows.
	converter wire.RowConverter

	// warned says that the last request raised warnings which have not been fetched.
	warned       bool
	warnings     []sqlerr.Warning
	warningCount int
}

func newNodeSession(node int, memory *spill.Memory, ahead *ahead) *nodeSession {
	n := &nodeSession{node: node, memory: memory, ahead: ahead, buffered: map[*Stream]struct{}{}}
	n.interrupter.init()
	return n
}

// send starts a request, which must be ended with endStatement or endRequest.
func (n *nodeSession) send(ctx context.Context, command byte, argument []byte) error {
	if err := n.write(ctx, command, argument); err != nil {
		return err
	}
	return n.skipPreludeReplies(ctx)
}

// query sends a statement and returns the number of columns in its reply.
func (n *nodeSession) query(ctx context.Context, sql []byte) (columns int, err error) {
	if err := n.send(ctx, mysql.COM_QUERY, sql); err != nil {
		return 0, err
	}
	return n.conn.ReadReply()
}

// endStatement ends a statement whose reply has been read up to err, and returns its outcome.
func (n *nodeSession) endStatement(ctx context.Context, err error) (wire.OK, error) {
	if err != nil && !errors.Is(err, io.EOF) {
		return wire.OK{}, n.endRequest(ctx, err)
	}
	ok := n.conn.Last
	if ok.Status&mysql.SERVER_STATUS_DB_DROPPED != 0 {
		n.pool.DatabaseDropped()
	}
	n.noteChange(ok)
	n.dirty = n.dirty || ok.Status&mysql.SERVER_SESSION_STATE_CHANGED != 0
	n.warned, n.warningCount = ok.Warnings > 0, n.warningCount+int(ok.Warnings)
	return ok, n.endRequest(ctx, nil)
}

// endRequest stops watching a request for cancellation, and translates its error for the caller.
func (n *nodeSession) endRequest(ctx context.Context, err error) error {
	killed := n.interrupter.stop()
	broken := isFatal(err) || err != nil && n.conn.Broken()
	if broken && !killed {
		n.conn.Endpoint.Recheck()
	}
	if doubt := n.visibility.leave(!broken); doubt != nil {
		return n.discardConn(context.Background(), doubt, false)
	}
	if broken {
		return n.discardConn(ctx, err, killed)
	}
	if killed {
		// A KILL that arrived after the request had ended would hit the next statement, so an empty one absorbs it.
		n.warned = false
		if err := n.serviceRequest(mysql.COM_QUERY, "DO 0", nil); err != nil &&
			!sqlerr.Is(err, mysql.ER_QUERY_INTERRUPTED) {
			_ = n.discardConn(ctx, err, killed) // the request itself has succeeded or failed already
		}
	}
	if err == nil {
		return nil
	}
	return n.explain(ctx, sqlerr.From(err))
}

// explain notes what a node's error means for the transaction, and returns the error that the caller is to get.
func (n *nodeSession) explain(ctx context.Context, nodeErr *sqlerr.Error) error {
	switch {
	case n.joined && rollsBackAll(nodeErr):
		if n.aborted == nil {
			n.aborted = nodeErr
		}
	case n.standsInFor != "" && mayExistOnHomeNode(nodeErr):
		return nodeFailure(n.standsInFor, errors.New("another node says: "+nodeErr.Message))
	case mayMeanDemotion(nodeErr):
		return n.explainDemotion(nodeErr)
	case nodeErr.Code == mysql.ER_QUERY_INTERRUPTED && ctx.Err() != nil:
		return context.Cause(ctx)
	case nodeErr.Code == mysql.ER_NO_DB_ERROR && n.lostDatabase != "":
		return sqlerr.New(mysql.ER_BAD_DB_ERROR, "Unknown database '%s'", n.lostDatabase)
	}
	return nodeErr
}

// discardConn closes the connection, which err has made unusable. If only a KILL caused that and the connection held no
// state, the next request may take a new one.
func (n *nodeSession) discardConn(ctx context.Context, err error, killed bool) error {
	failure := lostConnection{nodeFailure(n.address, cmp.Or(n.conn.Endpoint.Err(), err))}
	if !killed || n.joined || n.kept > 0 || n.conn.Last.Status&mysql.SERVER_STATUS_IN_TRANS != 0 {
		n.failure = failure
	}
	n.connID.Store(0)
	n.pool.Discard(n.conn)
	n.conn, n.dirty, n.warned, n.clockStopped = nil, false, false, false
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return failure
}

// lostConnection is the failure of a request that the node may have carried out.
type lostConnection struct{ error }

func (n lostConnection) Unwrap() error { return n.error }

// IsLost reports whether err is the loss of a connection, which leaves open what its request did.
func IsLost(err error) bool {
	_, lost := errors.AsType[lostConnection](err)
	return lost
}

func nodeFailure(address string, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the connection was closed")
	}
	return sqlerr.New(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, "Node %s is unavailable: %v", address, err)
}

// serviceRequest runs a small request of Shoal's own under a deadline, and passes any rows to row.
func (n *nodeSession) serviceRequest(command byte, argument string, row func(payload []byte) error) error {
	_ = n.ahead.settle() // whoever sent those statements learns of their failure
	n.conn.SetDeadline(time.Now().Add(serviceTimeout))
	defer n.conn.SetDeadline(time.Time{})
	if err := n.conn.Send(command, []byte(argument)); err != nil {
		return err
	}
	columns, err := n.conn.ReadReply()
	if err != nil || columns == 0 {
		return err
	}
	if _, err := n.conn.ReadColumns(columns); err != nil {
		return err
	}
	return n.readList(row)
}

// readList passes the rest of a list of rows or column definitions to visit.
func (n *nodeSession) readList(visit func(payload []byte) error) error {
	for {
		payload, err := n.conn.ReadItem()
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
func (n *nodeSession) abandon(ctx context.Context) {
	n.interrupter.expire()
	// the caller has no use for the error either
	_, _ = n.endStatement(ctx, n.readList(func([]byte) error { return nil }))
}

// endRequests ends whatever the statement has left open.
func (n *nodeSession) endRequests() {
	if n.streaming != nil {
		n.streaming.close()
	} else if n.interrupter.watching() {
		_ = n.endRequest(context.Background(), errors.New("a request was cut short")) // by a panic
	}
	_ = n.visibility.leave(false) // only statements that were sent ahead leave it entered
	if len(n.buffered) > 0 {
		for stream := range n.buffered {
			stream.close()
		}
	}
}

// transactionFlags are the status flags that say whether a connection's next statement is a transaction of its own.
const transactionFlags = mysql.SERVER_STATUS_IN_TRANS | mysql.SERVER_STATUS_AUTOCOMMIT

// release returns the connection to its pool, first resetting any state that its profile does not describe.
func (n *nodeSession) release() {
	n.restartClock()
	n.connID.Store(0)
	conn := n.conn
	switch {
	case conn == nil:
	case conn.ChangedDatabase || conn.Endpoint.Err() != nil:
		n.pool.Discard(conn)
	case !n.dirty && conn.Last.Status&transactionFlags == mysql.SERVER_STATUS_AUTOCOMMIT:
		n.pool.Put(conn)
	case n.serviceRequest(mysql.COM_RESET_CONNECTION, "", nil) != nil:
		n.pool.Discard(conn)
	default:
		conn.Profile.Assignments, conn.Profile.Variables = "", nil
		n.pool.Put(conn)
	}
	n.conn, n.failure, n.dirty, n.lostDatabase = nil, nil, false, ""
}
