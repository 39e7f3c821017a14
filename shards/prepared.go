package shards

import (
	"context"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// maxKeptText keeps bulky statements, which are seldom repeated, from filling a node's memory.
const maxKeptText = 16 << 10

// Prepare has the home node check a statement and describe its parameters and result, without running it.
func (c *Conns) Prepare(ctx context.Context, sql []byte) (wire.Prepared, error) {
	l, err := c.acquire(ctx, home)
	if err != nil {
		return wire.Prepared{}, err
	}
	defer l.mu.Unlock()
	p, err := l.prepare(ctx, sql)
	if err == nil {
		l.closeStatement(p.ID)
	}
	return p, err
}

func (l *link) prepare(ctx context.Context, sql []byte) (p wire.Prepared, err error) {
	err = l.send(ctx, mysql.COM_STMT_PREPARE, sql)
	if err == nil {
		p, err = l.conn.ReadStatement()
	}
	err = l.conclude(ctx, err)
	if l.conn == nil && err == nil {
		return p, context.Cause(ctx) // the connection did not outlive a KILL
	} else if sqlerr.Is(err, mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED) && l.conn.CloseKept() {
		return l.prepare(ctx, sql)
	}
	return p, err
}

func (l *link) closeStatement(id uint32) {
	if l.conn == nil {
		return
	}
	l.conn.CloseStatement(id)
	if l.conn.Broken() {
		_ = l.lose(context.Background(), l.conn.Flush(), false) // the statement has had its answer
	}
}

// Execution is a prepared statement with its values.
type Execution struct {
	SQL     string
	Binding *wire.Binding
	// Once says that the statement is not worth keeping prepared.
	Once bool
}

// RelayExecution is [Conns.Relay] for a prepared statement, whose rows are binary. The statement stays
// prepared on the connection, for whichever client gets that next.
func (c *Conns) RelayExecution(ctx context.Context, node int, x Execution, to *wire.Client) (Relayed, error) {
	l, err := c.acquire(ctx, node)
	if err != nil {
		return Relayed{}, err
	}
	defer l.mu.Unlock()
	id, kept, err := l.statementFor(ctx, x)
	if err != nil {
		return Relayed{}, err
	} else if !kept {
		defer l.closeStatement(id)
	}
	if err := l.send(ctx, mysql.COM_STMT_EXECUTE, l.conn.Execution(id, x.Binding)); err != nil {
		return Relayed{}, l.conclude(ctx, err)
	}
	return l.copyReply(ctx, to, true)
}

// ErrNotPrepared says that a statement could not be kept prepared, and has not run.
var ErrNotPrepared = errors.New("the statement is not prepared")

// StartExecution is [Conns.Start] for a statement that stays prepared, which spares the node the parsing.
// The stream's rows are text all the same.
func (c *Conns) StartExecution(ctx context.Context, node int, x Execution) (*Stream, error) {
	if !x.worthKeeping() {
		return nil, ErrNotPrepared
	}
	l, err := c.acquire(ctx, node)
	if err != nil {
		return nil, err
	}
	defer l.mu.Unlock()
	id, _, err := l.statementFor(ctx, x)
	if sqlerr.Is(err, mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED) {
		return nil, ErrNotPrepared
	} else if err != nil {
		return nil, err
	}
	return l.start(ctx, mysql.COM_STMT_EXECUTE, l.conn.Execution(id, x.Binding))
}

func (x Execution) worthKeeping() bool { return !x.Once && len(x.SQL) <= maxKeptText }

// statementFor finds or prepares a statement. The caller must close one that is not kept.
func (l *link) statementFor(ctx context.Context, x Execution) (id uint32, kept bool, err error) {
	profile := &l.conn.Profile
	key := wire.StatementKey{
		SQL: x.SQL, Database: profile.Database, Settings: profile.Assignments, Types: x.Binding.Types(),
	}
	id, kept = l.conn.Kept(key)
	if kept {
		return id, true, nil
	}
	p, err := l.prepare(ctx, []byte(x.SQL))
	kept = err == nil && x.worthKeeping()
	if kept {
		l.conn.Keep(key, p.ID)
	}
	return p.ID, kept, err
}

// cursorMemory is how much of a cursor's rows is kept in memory.
const cursorMemory = 1 << 20

// Cursor holds a result until its client has fetched it, so that no connection has to wait for that.
type Cursor struct{ rows spillBuffer }

// NewCursor returns a cursor that is to be filled, then read, and then closed.
func NewCursor() *Cursor { return &Cursor{spillBuffer{memoryLimit: cursorMemory}} }

// Add adds a copy of a row.
func (c *Cursor) Add(row []byte) error { return c.rows.add(row) }

// Next returns the next row, which is valid until the next call, or io.EOF.
func (c *Cursor) Next() ([]byte, error) { return c.rows.next() }

// Close drops the rows.
func (c *Cursor) Close() { c.rows.close() }
