package wire

import (
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

const (
	clientBufferSize = 16 << 10
	// keptCommandSize bounds the memory that an idle client holds on to.
	keptCommandSize = 1 << 20
)

// Client is the connection to a client. Replies are buffered until [Conn.Flush].
type Client struct {
	*Conn
	// Status is the server status that every reply carries.
	Status uint16
	// SendsFiles says that the client agreed to LOAD DATA LOCAL.
	SendsFiles bool

	command, scratch []byte
}

// NewClient frames the stream of a client that has logged in, and may send commands of up to limit bytes.
func NewClient(stream io.ReadWriter, limit int) *Client {
	return &Client{Conn: NewConn(stream, clientBufferSize, limit), Status: mysql.SERVER_STATUS_AUTOCOMMIT}
}

// ReadCommand waits for the next command. Its argument is valid until the command after it.
func (c *Client) ReadCommand() (command byte, argument []byte, err error) {
	c.Restart()
	if cap(c.command) > keptCommandSize {
		c.command = nil
	}
	packet, err := c.ReadPacket()
	if err != nil || len(packet) == 0 {
		return mysql.COM_SLEEP, nil, err
	}
	// The statement must outlast the reads of a file that it asks for.
	if c.large != nil {
		c.command, c.large = c.large, nil
	} else {
		c.command = append(c.command[:0], packet...)
	}
	return c.command[0], c.command[1:], nil
}

func (c *Client) writeScratch(packet []byte) error {
	c.scratch = packet[:0]
	return c.WritePacket(packet)
}

// WriteOK answers a statement that has no rows. The status sent is the client's, not ok's.
func (c *Client) WriteOK(ok OK) error {
	ok.Status = c.Status
	return c.writeScratch(ok.append(c.scratch))
}

// WriteError answers with an error, which may also take the place of any row.
func (c *Client) WriteError(e *sqlerr.Error) error {
	return c.writeScratch(appendError(c.scratch, e))
}

// WriteColumnCount starts a result whose definitions the caller copies from a node.
func (c *Client) WriteColumnCount(n int) error {
	return c.writeScratch(appendInt(c.scratch, uint64(n)))
}

// WriteColumns starts a result.
func (c *Client) WriteColumns(columns []Column) error {
	if err := c.WriteColumnCount(len(columns)); err != nil {
		return err
	}
	for i := range columns {
		if err := c.writeScratch(columns[i].append(c.scratch)); err != nil {
			return err
		}
	}
	return c.EndRows(0)
}

// WriteRow sends one row, built with [AppendField] and [AppendNull].
func (c *Client) WriteRow(payload []byte) error { return c.WritePacket(payload) }

// EndRows ends a result.
func (c *Client) EndRows(warnings uint16) error {
	return c.writeScratch(appendEOF(c.scratch, warnings, c.Status))
}

// RequestFile asks the client for the file of a LOAD DATA LOCAL. The file must be closed before the
// statement is answered; Close reads and drops whatever is left of it.
func (c *Client) RequestFile(name string) (io.ReadCloser, error) {
	if !c.SendsFiles {
		const localFilesDisabled = 3948
		return nil, &sqlerr.Error{Code: localFilesDisabled, State: "42000",
			Message: "Loading local data is disabled; this must be enabled on both the client and server sides"}
	}
	if err := c.writePacket([]byte{nullMark}, []byte(name)); err != nil {
		return nil, err
	}
	return &clientFile{conn: c.Conn}, c.Flush()
}

// clientFile reads the packets of a file up to the empty one that ends it.
type clientFile struct {
	conn   *Conn
	unread []byte
	ended  bool
}

func (f *clientFile) Read(p []byte) (n int, err error) {
	for len(f.unread) == 0 {
		if f.ended {
			return 0, io.EOF
		}
		if f.unread, err = f.conn.ReadPacket(); err != nil {
			return 0, err
		}
		f.ended = len(f.unread) == 0
	}
	n = copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *clientFile) Close() error {
	_, err := io.Copy(io.Discard, f)
	return err
}
