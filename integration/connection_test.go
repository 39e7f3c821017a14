package integration

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// null is how a NULL shows in an answer's rows.
const null = "\x00NULL"

// connection is a client of Shoal or of a MySQL, which sees values as the bytes that were sent.
type connection struct {
	t      testing.TB
	id     uint32
	socket net.Conn
	wire   *wire.Node
}

// answer is the reply to one statement.
type answer struct {
	err     *sqlerr.Error
	columns []wire.Column
	rows    [][]string
	ok      wire.OK
}

// code returns the error's number, or 0.
func (a answer) code() uint16 {
	if a.err == nil {
		return 0
	}
	return a.err.Code
}

// connect logs in as root, in utf8mb4, for the length of a test. The database may be empty.
func connect(t testing.TB, address, database string, capabilities ...uint32) *connection {
	t.Helper()
	socket, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	dial := func(context.Context, string, string) (net.Conn, error) { return socket, nil }
	c, err := client.ConnectWithDialer(context.Background(), "tcp", address, "root", "", database, dial,
		func(c *client.Conn) (err error) {
			c.UnsetCapability(mysql.CLIENT_DEPRECATE_EOF)
			c.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES)
			for _, capability := range append(capabilities, mysql.CLIENT_LOCAL_FILES) {
				err = errors.Join(err, c.SetCapability(capability))
			}
			return err
		})
	require.NoError(t, err)
	return &connection{t: t, id: c.GetConnectionID(), socket: socket, wire: wire.NewNode(socket)}
}

// ask runs a statement, which may fail. LOAD DATA LOCAL gets the file that it names.
func (c *connection) ask(sql string) answer {
	c.t.Helper()
	c.send(mysql.COM_QUERY, sql)
	return c.receive()
}

// exec runs statements that must succeed, and returns the answer to the last.
func (c *connection) exec(statements ...string) (last answer) {
	c.t.Helper()
	for _, sql := range statements {
		last = c.ask(sql)
		if last.err != nil {
			c.t.Fatalf("%.300s\n    %v", sql, last.err)
		}
	}
	return last
}

// rows returns the result of a query that must succeed.
func (c *connection) rows(sql string) [][]string {
	c.t.Helper()
	return c.exec(sql).rows
}

// value returns the first field of a query that must give one row.
func (c *connection) value(sql string) string {
	c.t.Helper()
	rows := c.rows(sql)
	require.Len(c.t, rows, 1, sql)
	return rows[0][0]
}

// fails runs a statement that must give the error number, and returns the message.
func (c *connection) fails(code uint16, sql string) string {
	c.t.Helper()
	got := c.ask(sql)
	require.Equal(c.t, int(code), int(got.code()), "%.300s\n    %v", sql, got.err)
	return got.err.Message
}

// send starts a command without waiting for its answer.
func (c *connection) send(command byte, argument string) {
	c.t.Helper()
	require.NoError(c.t, c.socket.SetDeadline(time.Now().Add(eventually)))
	require.NoError(c.t, c.wire.Send(command, []byte(argument)))
}

// receive reads one answer. Losing the connection fails the test.
func (c *connection) receive() (a answer) {
	c.t.Helper()
	count, err := c.wire.ReadReply()
	if wanted, ok := errors.AsType[*wire.FileWanted](err); ok {
		c.sendFile(wanted.Name)
		count, err = c.wire.ReadReply()
	}
	if count > 0 {
		a.columns, err = c.wire.ReadColumns(count)
	}
	for count > 0 && err == nil {
		var payload []byte
		payload, err = c.wire.ReadItem()
		if err == nil {
			a.rows = append(a.rows, c.fields(payload, count))
		}
	}
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok {
		return answer{err: refusal}
	} else if !errors.Is(err, io.EOF) {
		require.NoError(c.t, err)
	}
	a.ok = c.wire.Last
	return a
}

func (c *connection) fields(payload []byte, count int) []string {
	row := make([]string, count)
	for i := range row {
		field, isNull, rest, ok := wire.NextField(payload)
		if !ok {
			c.t.Fatalf("a row ends after %d of %d fields", i, count)
		}
		row[i], payload = string(field), rest
		if isNull {
			row[i] = null
		}
	}
	if len(payload) > 0 {
		c.t.Fatalf("a row has more than %d fields", count)
	}
	return row
}

func (c *connection) sendFile(name string) {
	data, err := os.ReadFile(name)
	require.NoError(c.t, err)
	for chunk := range slices.Chunk(data, 8<<10) {
		require.NoError(c.t, c.wire.WritePacket(chunk))
	}
	require.NoError(c.t, errors.Join(c.wire.WritePacket(nil), c.wire.Flush()))
}

// serverProcess returns the process id of the MySQL at the other end.
func (c *connection) serverProcess() int {
	path := c.value("SELECT @@pid_file")
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.value("SELECT @@datadir"), path)
	}
	text, err := os.ReadFile(path)
	require.NoError(c.t, err, "the server must be on this machine")
	id, err := strconv.Atoi(strings.TrimSpace(string(text)))
	require.NoError(c.t, err)
	return id
}
