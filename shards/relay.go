package shards

import (
	"context"
	"errors"
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// Relayed summarizes a relayed reply. For a procedure it describes the last result only.
type Relayed struct {
	OK      wire.OK
	Rows    uint64
	HasRows bool
}

// Relay runs a statement on a node and copies the whole reply to a client, without decoding rows. An
// error is returned rather than written. A killed statement gets whatever the node makes of the KILL.
func (c *Conns) Relay(ctx context.Context, to Target, sql []byte, client *wire.Client) (Relayed, error) {
	n, err := c.acquire(ctx, to)
	if err != nil {
		return Relayed{}, err
	}
	defer n.mu.Unlock()
	if err := n.send(ctx, mysql.COM_QUERY, sql); err != nil {
		return Relayed{}, n.endRequest(ctx, err)
	}
	return n.copyReply(ctx, client, false)
}

// procedureFlags are the flags by which a node says that a result is one of several from a CALL.
const procedureFlags = mysql.SERVER_MORE_RESULTS_EXISTS | mysql.SERVER_PS_OUT_PARAMS

// copyReply copies the reply to a request and ends it. binary says that the node sends binary rows.
func (n *nodeSession) copyReply(ctx context.Context, to *wire.Client, binary bool) (relayed Relayed, err error) {
	status := to.Status
	for {
		var columns int
		columns, err = n.conn.ReadReply()
		if columns == 0 {
			break
		}
		if err = n.copyColumns(to, columns, binary); err != nil {
			break
		}
		rows, readErr, writeErr := n.copyRows(to, binary)
		n.usage.Rows += rows
		more := to.Status != status || n.conn.Last.Status&procedureFlags != 0
		switch {
		case writeErr != nil && more:
			_ = n.endRequest(ctx, errors.New("a procedure's results were abandoned"))
			return relayed, writeErr
		case writeErr != nil:
			n.abandon(ctx)
			return relayed, writeErr
		}
		err = readErr
		if err != nil || !more {
			relayed.Rows, relayed.HasRows = rows, true
			break
		}
		_ = to.EndRows(n.conn.Last.Warnings) // a client's write errors persist
		to.Status = status
	}
	relayed.OK, err = n.endStatement(ctx, err)
	if err != nil {
		return relayed, err
	} else if relayed.HasRows {
		return relayed, to.EndRows(relayed.OK.Warnings)
	}
	return relayed, to.WriteOK(relayed.OK)
}

// copyColumns reports only the node's errors. The client's persist, so its next write reports them.
func (n *nodeSession) copyColumns(to *wire.Client, count int, binary bool) error {
	if to.Binary != binary || to.Names != nil {
		columns, err := n.conn.ReadColumns(count)
		if err == nil {
			to.Status |= n.conn.Last.Status & procedureFlags
			_ = to.WriteColumns(columns)
		}
		return err
	}
	_ = to.WriteColumnCount(count)
	err := n.copyDefinitions(to)
	if err == nil {
		to.Status |= n.conn.Last.Status & procedureFlags
		_ = to.EndColumns()
	}
	return err
}

func (n *nodeSession) copyRows(to *wire.Client, binary bool) (rows uint64, readErr, writeErr error) {
	if n.conn.Last.Status&procedureFlags != 0 && !to.Has(mysql.CLIENT_MULTI_RESULTS|mysql.CLIENT_MULTI_STATEMENTS) {
		return 0, nil, sqlerr.New(mysql.ER_SP_BADSELECT, "The procedure can't return a result set in the given context")
	}
	for ; writeErr == nil; rows++ {
		row, err := n.conn.ReadItem()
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

// RelayFieldList has the metadata store answer a COM_FIELD_LIST.
func (c *Conns) RelayFieldList(ctx context.Context, argument []byte, to *wire.Client) error {
	n, err := c.acquire(ctx, MetadataStore)
	if err != nil {
		return err
	}
	defer n.mu.Unlock()
	err = n.send(ctx, mysql.COM_FIELD_LIST, argument)
	if err == nil {
		err = n.copyDefinitions(to)
	}
	if err = n.endRequest(ctx, err); err != nil {
		return err
	}
	return to.EndRows(0)
}

// copyDefinitions copies a list of column definitions, but not its end. It reports only the node's errors.
func (n *nodeSession) copyDefinitions(to *wire.Client) error {
	for {
		definition, err := n.conn.ReadItem()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		_ = to.WritePacket(definition)
	}
}
