package shards

import (
	"context"
	"errors"
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// Relayed is what passed through in a relay. Of a procedure's results it tells only the last.
type Relayed struct {
	OK      wire.OK
	Rows    uint64
	HasRows bool
}

// Relay runs a statement on a node and copies the whole reply to a client, without decoding rows. An
// error is returned rather than written. A killed statement gets whatever the node makes of the KILL.
func (c *Conns) Relay(ctx context.Context, node int, sql []byte, to *wire.Client) (Relayed, error) {
	l, err := c.acquire(ctx, node)
	if err != nil {
		return Relayed{}, err
	}
	defer l.mu.Unlock()
	if err := l.send(ctx, mysql.COM_QUERY, sql); err != nil {
		return Relayed{}, l.conclude(ctx, err)
	}
	return l.copyReply(ctx, to, false)
}

// ofProcedure are the flags by which a node says that a result is one of several from a CALL.
const ofProcedure = mysql.SERVER_MORE_RESULTS_EXISTS | mysql.SERVER_PS_OUT_PARAMS

// copyReply copies the reply to a request and ends it. binary says that the node sends binary rows.
func (l *link) copyReply(ctx context.Context, to *wire.Client, binary bool) (relayed Relayed, err error) {
	status := to.Status
	for {
		var columns int
		columns, err = l.conn.ReadReply()
		if columns == 0 {
			break
		}
		if err = l.copyColumns(to, columns, binary); err != nil {
			break
		}
		rows, readErr, writeErr := l.copyRows(to, binary)
		l.usage.Rows += rows
		more := to.Status != status || l.conn.Last.Status&ofProcedure != 0
		switch {
		case writeErr != nil && more:
			_ = l.conclude(ctx, errors.New("a procedure's results were abandoned"))
			return relayed, writeErr
		case writeErr != nil:
			l.abandon(ctx)
			return relayed, writeErr
		}
		err = readErr
		if err != nil || !more {
			relayed.Rows, relayed.HasRows = rows, true
			break
		}
		_ = to.EndRows(l.conn.Last.Warnings) // a client's write errors persist
		to.Status = status
	}
	relayed.OK, err = l.end(ctx, err)
	if err != nil {
		return relayed, err
	} else if relayed.HasRows {
		return relayed, to.EndRows(relayed.OK.Warnings)
	}
	return relayed, to.WriteOK(relayed.OK)
}

// copyColumns reports only the node's errors. The client's persist, so its next write reports them.
func (l *link) copyColumns(to *wire.Client, count int, binary bool) error {
	if to.Binary != binary || to.Names != nil {
		columns, err := l.conn.ReadColumns(count)
		if err == nil {
			to.Status |= l.conn.Last.Status & ofProcedure
			_ = to.WriteColumns(columns)
		}
		return err
	}
	_ = to.WriteColumnCount(count)
	err := l.copyDefinitions(to)
	if err == nil {
		to.Status |= l.conn.Last.Status & ofProcedure
		_ = to.EndColumns()
	}
	return err
}

func (l *link) copyRows(to *wire.Client, binary bool) (rows uint64, readErr, writeErr error) {
	if l.conn.Last.Status&ofProcedure != 0 && !to.Has(mysql.CLIENT_MULTI_RESULTS|mysql.CLIENT_MULTI_STATEMENTS) {
		return 0, nil, sqlerr.New(mysql.ER_SP_BADSELECT, "The procedure can't return a result set in the given context")
	}
	for ; writeErr == nil; rows++ {
		row, err := l.conn.ReadItem()
		switch {
		case errors.Is(err, io.EOF):
			return rows, nil, nil
		case err != nil:
			return rows, err, nil
		case binary:
			writeErr = to.CopyRow(row)
		default:
			writeErr = to.WriteRow(row)
		}
	}
	return rows, nil, writeErr
}

// RelayFieldList has the home node answer a COM_FIELD_LIST.
func (c *Conns) RelayFieldList(ctx context.Context, argument []byte, to *wire.Client) error {
	l, err := c.acquire(ctx, home)
	if err != nil {
		return err
	}
	defer l.mu.Unlock()
	err = l.send(ctx, mysql.COM_FIELD_LIST, argument)
	if err == nil {
		err = l.copyDefinitions(to)
	}
	if err = l.conclude(ctx, err); err != nil {
		return err
	}
	return to.EndRows(0)
}

// copyDefinitions copies a list of column definitions, but not its end. It reports only the node's errors.
func (l *link) copyDefinitions(to *wire.Client) error {
	for {
		definition, err := l.conn.ReadItem()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		_ = to.WritePacket(definition)
	}
}
