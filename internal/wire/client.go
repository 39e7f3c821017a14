package wire

import (
	"encoding/binary"
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// clientBufferSize and keptSize bound the memory that an idle client holds on to.
const (
	clientBufferSize = 2 << 10
	keptSize         = 4 << 10
)

// Client is the connection to a client. Replies are buffered until [Conn.Flush].
//
// It is the [PacketSink] of a client's statements. Binary and Cursor last for one command, and adapt the text rows of
// a result to what that command asked for.
type Client struct {
	*Conn
	// Status is the server status that every reply carries.
	Status uint16
	// Capabilities holds the CLIENT_ flags that both sides have.
	Capabilities uint32

	// Binary says that rows go out in the binary format of prepared statements.
	Binary bool
	// Cursor, if set, takes the rows in place of the client, which is told to fetch them.
	Cursor func(row []byte) error

	// changes holds the session state changes that the next OK reports.
	changes []byte
	// columns describes the result that is being written.
	columns          []Column
	command, scratch []byte
}

// NewClient frames the stream of a client, which may send packets of up to limit bytes.
func NewClient(stream io.ReadWriter, limit int) *Client {
	return &Client{Conn: NewConn(stream, clientBufferSize, limit), Status: mysql.SERVER_STATUS_AUTOCOMMIT}
}

// SetStatus implements [Sink].
func (c *Client) SetStatus(status uint16) { c.Status = status }

// WantsBinary implements [PacketSink].
func (c *Client) WantsBinary() bool { return c.Binary }

// Has reports whether both sides have a capability.
func (c *Client) Has(capability uint32) bool { return c.Capabilities&capability != 0 }

// ReadCommand waits for the next command. Its argument is valid until the command after it.
func (c *Client) ReadCommand() (command byte, argument []byte, err error) {
	c.Restart()
	c.Binary, c.Cursor, c.columns = false, nil, nil
	c.command, c.scratch = Trimmed(c.command), Trimmed(c.scratch)
	packet, err := c.ReadPacket()
	if err != nil || len(packet) == 0 {
		return mysql.COM_SLEEP, nil, err
	}
	// The command leaves the read buffers, because LOAD DATA LOCAL reads more packets while it is in use.
	if c.large != nil {
		c.command, c.large = c.large, nil
	} else {
		c.command = append(c.command, packet...)
	}
	return c.command[0], c.command[1:], nil
}

// Trimmed empties a buffer for reuse, or drops it if it is too large for an idle client to keep.
func Trimmed(buffer []byte) []byte {
	if cap(buffer) > keptSize {
		return nil
	}
	return buffer[:0]
}

func (c *Client) writeScratch(packet []byte) error {
	c.scratch = packet[:0]
	return c.WritePacket(packet)
}

// WriteOK answers a statement that has no rows. The status sent is the client's, not ok's.
func (c *Client) WriteOK(ok OK) error {
	ok.Status = c.Status
	if c.changes == nil {
		return c.writeScratch(ok.append(c.scratch, okMark))
	}
	ok.Status |= mysql.SERVER_SESSION_STATE_CHANGED
	packet := ok.append(c.scratch, okMark)
	if ok.Info == "" {
		packet = appendString(packet, "")
	}
	packet = AppendField(packet, c.changes)
	c.changes = nil
	return c.writeScratch(packet)
}

// Track adds a session state change, given as a SESSION_TRACK_ kind and its fields, to the next OK. The client must
// have CLIENT_SESSION_TRACK.
func (c *Client) Track(kind byte, fields ...string) {
	var data []byte
	for _, field := range fields {
		data = appendString(data, field)
	}
	c.changes = AppendField(append(c.changes, kind), data)
}

// WriteError answers with an error, which may also take the place of any row.
func (c *Client) WriteError(e *sqlerr.Error) error {
	return c.writeScratch(appendError(c.scratch, e))
}

// WriteColumnCount starts a result whose definitions the caller copies from a node, and then ends
// with [Client.EndColumns].
func (c *Client) WriteColumnCount(n int) error {
	return c.writeScratch(appendInt(c.scratch, uint64(n)))
}

// WriteColumns starts a result.
func (c *Client) WriteColumns(columns []Column) error {
	c.columns = columns
	// Errors of writing persist, so the last write reports them.
	_ = c.WriteColumnCount(len(columns))
	for _, column := range columns {
		_ = c.writeScratch(column.append(c.scratch))
	}
	return c.EndColumns()
}

// EndColumns ends a list of column definitions.
func (c *Client) EndColumns() error {
	if c.Has(mysql.CLIENT_DEPRECATE_EOF) || c.Cursor != nil {
		return c.writeErr
	}
	return c.writeScratch(appendEOF(c.scratch, 0, c.Status))
}

// WriteRow sends one row, built with [AppendField] and [AppendNull].
func (c *Client) WriteRow(text []byte) error {
	if !c.Binary {
		return c.CopyRow(text)
	}
	row, err := appendBinaryRow(c.scratch, text, c.columns)
	if err != nil {
		return err
	}
	c.scratch = row[:0]
	return c.CopyRow(row)
}

// CopyRow sends a row that is in the format that the client expects.
func (c *Client) CopyRow(payload []byte) error {
	if c.Cursor != nil {
		return c.Cursor(payload)
	}
	return c.WritePacket(payload)
}

// EndRows ends a result.
func (c *Client) EndRows(warnings uint16) error {
	end := OK{Status: c.Status, Warnings: warnings}
	if c.Cursor != nil {
		end.Status |= mysql.SERVER_STATUS_CURSOR_EXISTS
	}
	if c.Has(mysql.CLIENT_DEPRECATE_EOF) {
		return c.writeScratch(end.append(c.scratch, eofMark))
	}
	return c.writeScratch(appendEOF(c.scratch, warnings, end.Status))
}

// WritePrepared answers COM_STMT_PREPARE.
func (c *Client) WritePrepared(p *Prepared) error {
	head := binary.LittleEndian.AppendUint32(append(c.scratch, okMark), p.ID)
	head = binary.LittleEndian.AppendUint16(head, uint16(len(p.Columns)))
	head = binary.LittleEndian.AppendUint16(head, uint16(len(p.Parameters)))
	_ = c.writeScratch(binary.LittleEndian.AppendUint16(append(head, 0), p.Warnings))
	for _, list := range [][]Column{p.Parameters, p.Columns} {
		for i := range list {
			_ = c.writeScratch(list[i].append(c.scratch))
		}
		if len(list) > 0 {
			_ = c.EndColumns()
		}
	}
	return c.writeErr
}
