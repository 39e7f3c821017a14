package shards

import (
	"context"
	"errors"
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/wire"
)

// Relayed is what passed through in a relay.
type Relayed struct {
	OK      wire.OK
	Rows    uint64
	HasRows bool
}

// Relay runs a statement on a node and copies the whole reply to a client, without decoding rows. An
// error is returned rather than written. A killed statement gets whatever the node makes of the KILL.
func (c *Conns) Relay(ctx context.Context, node int, sql []byte, to *wire.Client) (relayed Relayed, err error) {
	l, err := c.acquire(ctx, node)
	if err != nil {
		return relayed, err
	}
	defer l.mu.Unlock()
	columns, err := l.query(ctx, sql)
	if relayed.HasRows = columns > 0; relayed.HasRows {
		// A client's write errors persist, so the first row or the end of the rows will report these.
		_ = to.WriteColumnCount(columns)
		err = l.copyDefinitions(to)
	}
	for relayed.HasRows && err == nil {
		var row []byte
		if row, err = l.conn.ReadItem(); err == nil {
			relayed.Rows++
			if err := to.WriteRow(row); err != nil {
				l.abandon(ctx)
				return relayed, err
			}
		}
	}
	if relayed.OK, err = l.end(ctx, err); err != nil {
		return relayed, err
	}
	if relayed.HasRows {
		return relayed, to.EndRows(relayed.OK.Warnings)
	}
	return relayed, to.WriteOK(relayed.OK)
}

// RelayFieldList has the home node answer a COM_FIELD_LIST.
func (c *Conns) RelayFieldList(ctx context.Context, argument []byte, to *wire.Client) error {
	l, err := c.acquire(ctx, home)
	if err != nil {
		return err
	}
	defer l.mu.Unlock()
	if err = l.send(ctx, mysql.COM_FIELD_LIST, argument); err == nil {
		err = l.copyDefinitions(to)
	}
	return l.conclude(ctx, err)
}

// copyDefinitions copies a list of column definitions and its end. It reports only the node's errors.
func (l *link) copyDefinitions(to *wire.Client) error {
	for {
		definition, err := l.conn.ReadItem()
		if errors.Is(err, io.EOF) {
			_ = to.EndRows(0)
			return nil
		} else if err != nil {
			return err
		}
		_ = to.WritePacket(definition)
	}
}
