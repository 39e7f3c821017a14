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

// Output is where a relayed reply goes.
type Output struct {
	Sink wire.Sink
	// Status is the client's server status, which replaces the node's.
	Status uint16
	// Headings is passed to [wire.Renamed].
	Headings []wire.Column
	// SingleResult says that the client cannot take the several results of a procedure.
	SingleResult bool
}

// Relay runs a statement on a node and copies the whole reply to a sink, without decoding rows. An
// error is returned rather than written. A killed statement gets whatever the node makes of the KILL.
func (c *Conns) Relay(ctx context.Context, to Target, sql []byte, out Output) (Relayed, error) {
	n, err := c.acquire(ctx, to)
	if err != nil {
		return Relayed{}, err
	}
	defer n.mu.Unlock()
	if err := n.send(ctx, mysql.COM_QUERY, sql); err != nil {
		return Relayed{}, n.endRequest(ctx, err)
	}
	return n.copyReply(ctx, &out, false)
}

// procedureFlags are the flags by which a node says that a result is one of several from a CALL.
const procedureFlags = mysql.SERVER_MORE_RESULTS_EXISTS | mysql.SERVER_PS_OUT_PARAMS

// copyReply copies the reply to a request and ends it. binary says that the node sends binary rows, which only a
// [wire.PacketSink] that wants them can take.
func (n *nodeSession) copyReply(ctx context.Context, out *Output, binary bool) (relayed Relayed, err error) {
	for {
		out.Sink.SetStatus(out.Status)
		var columns int
		columns, err = n.conn.ReadReply()
		if columns == 0 {
			break
		}
		if err = n.copyColumns(out, columns, binary); err != nil {
			break
		}
		ofProcedure := n.conn.Last.Status&procedureFlags != 0
		rows, readErr, writeErr := n.copyRows(out, binary)
		n.usage.Rows += rows
		more := ofProcedure || n.conn.Last.Status&procedureFlags != 0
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
		_ = out.Sink.EndRows(n.conn.Last.Warnings) // the next write reports a failure
	}
	relayed.OK, err = n.endStatement(ctx, err)
	switch {
	case err != nil:
		return relayed, err
	case relayed.HasRows:
		return relayed, out.Sink.EndRows(relayed.OK.Warnings)
	}
	return relayed, out.Sink.WriteOK(relayed.OK)
}

// copyColumns reports only the node's errors. A sink's errors persist, so its next write reports them.
func (n *nodeSession) copyColumns(out *Output, count int, binary bool) error {
	packets, ok := out.Sink.(wire.PacketSink)
	if !ok || packets.WantsBinary() != binary || out.Headings != nil {
		columns, err := n.conn.ReadColumns(count)
		if err == nil {
			out.Sink.SetStatus(out.Status | n.conn.Last.Status&procedureFlags)
			_ = out.Sink.WriteColumns(wire.Renamed(columns, out.Headings))
		}
		return err
	}
	_ = packets.WriteColumnCount(count)
	err := n.copyDefinitions(packets)
	if err == nil {
		packets.SetStatus(out.Status | n.conn.Last.Status&procedureFlags)
		_ = packets.EndColumns()
	}
	return err
}

func (n *nodeSession) copyRows(out *Output, binary bool) (rows uint64, readErr, writeErr error) {
	if n.conn.Last.Status&procedureFlags != 0 && out.SingleResult {
		return 0, nil, sqlerr.New(mysql.ER_SP_BADSELECT, "The procedure can't return a result set in the given context")
	}
	packets, _ := out.Sink.(wire.PacketSink)
	for ; writeErr == nil; rows++ {
		row, err := n.readRow()
		switch {
		case errors.Is(err, io.EOF):
			return rows, nil, nil
		case err != nil:
			return rows, err, nil
		case binary:
			writeErr = packets.CopyRow(row)
		default:
			writeErr = out.Sink.WriteRow(row)
		}
	}
	return rows, nil, writeErr
}

// RelayFieldList has the metadata store answer a COM_FIELD_LIST.
func (c *Conns) RelayFieldList(ctx context.Context, argument []byte, to wire.PacketSink) error {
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
func (n *nodeSession) copyDefinitions(to wire.PacketSink) error {
	for {
		definition, err := n.conn.ReadItem()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		_ = to.WritePacket(definition)
	}
}
