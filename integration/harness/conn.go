package harness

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

// Null is how a NULL shows in an answer's rows.
const Null = "\x00NULL"

// Conn is a client of Shoal or of a MySQL, which sees values as the bytes that were sent.
type Conn struct {
	T      testing.TB
	ID     uint32
	Socket net.Conn
	Wire   *wire.Node
}

// Answer is the reply to one statement.
type Answer struct {
	Err     *sqlerr.Error
	Columns []wire.Column
	Rows    [][]string
	OK      wire.OK
}

// Code returns the error's number, or 0.
func (a Answer) Code() uint16 {
	if a.Err == nil {
		return 0
	}
	return a.Err.Code
}

// Connect logs in as root, in utf8mb4, for the length of a test. The database may be empty.
func Connect(t testing.TB, address, database string, capabilities ...uint32) *Conn {
	t.Helper()
	watchSharedProxy(t, address)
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
	conn := &Conn{T: t, ID: c.GetConnectionID(), Socket: socket, Wire: wire.NewNode(socket)}
	if sql, differs := asOnTheHomeNode.Load(address); differs {
		conn.Exec(sql.(string))
	}
	return conn
}

// Client connects to the shared proxy as root. The database may be empty.
func Client(t testing.TB, database string, capabilities ...uint32) *Conn {
	t.Helper()
	return Connect(t, SharedProxy().Address, database, capabilities...)
}

// Ask runs a statement, which may fail. LOAD DATA LOCAL gets the file that it names.
func (c *Conn) Ask(sql string) Answer {
	c.T.Helper()
	c.Send(mysql.COM_QUERY, sql)
	return c.Receive()
}

// AskAll is like [Conn.Ask], and also reads the further results that the first announces.
func (c *Conn) AskAll(sql string) []Answer {
	c.T.Helper()
	all := []Answer{c.Ask(sql)}
	for all[len(all)-1].OK.Status&mysql.SERVER_MORE_RESULTS_EXISTS != 0 {
		all = append(all, c.Receive())
	}
	return all
}

// Exec runs statements that must succeed, and returns the answer to the last.
func (c *Conn) Exec(statements ...string) (last Answer) {
	c.T.Helper()
	for _, sql := range statements {
		last = c.Ask(sql)
		if last.Err != nil {
			c.T.Fatalf("%.300s\n    %v", sql, last.Err)
		}
	}
	return last
}

// Rows returns the result of a query that must succeed.
func (c *Conn) Rows(sql string) [][]string {
	c.T.Helper()
	return c.Exec(sql).Rows
}

// Value returns the first field of a query that must give one row.
func (c *Conn) Value(sql string) string {
	c.T.Helper()
	rows := c.Rows(sql)
	require.Len(c.T, rows, 1, sql)
	return rows[0][0]
}

// Fails runs a statement that must give the error number, and returns the message.
func (c *Conn) Fails(code uint16, sql string) string {
	c.T.Helper()
	got := c.Ask(sql)
	require.Equal(c.T, int(code), int(got.Code()), "%.300s\n    %v", sql, got.Err)
	return got.Err.Message
}

// Send starts a command without waiting for its answer.
func (c *Conn) Send(command byte, argument string) {
	c.T.Helper()
	require.NoError(c.T, c.Socket.SetDeadline(time.Now().Add(Timeout)))
	require.NoError(c.T, c.Wire.Send(command, []byte(argument)))
}

// Receive reads one answer. Losing the connection fails the test.
func (c *Conn) Receive() (a Answer) {
	c.T.Helper()
	count, err := c.Wire.ReadReply()
	if wanted, ok := errors.AsType[*wire.FileWanted](err); ok {
		c.sendFile(wanted.Name)
		count, err = c.Wire.ReadReply()
	}
	if count > 0 {
		a.Columns, err = c.Wire.ReadColumns(count)
	}
	for count > 0 && err == nil {
		var payload []byte
		payload, err = c.Wire.ReadItem()
		if err == nil {
			a.Rows = append(a.Rows, c.fields(payload, count))
		}
	}
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok {
		return Answer{Err: refusal}
	}
	if !errors.Is(err, io.EOF) {
		require.NoError(c.T, err)
	}
	a.OK = c.Wire.Last
	return a
}

func (c *Conn) fields(payload []byte, count int) []string {
	row := make([]string, count)
	for i := range row {
		field, isNull, rest, ok := wire.NextField(payload)
		if !ok {
			c.T.Fatalf("a row ends after %d of %d fields", i, count)
		}
		row[i], payload = string(field), rest
		if isNull {
			row[i] = Null
		}
	}
	if len(payload) > 0 {
		c.T.Fatalf("a row has more than %d fields", count)
	}
	return row
}

func (c *Conn) sendFile(name string) {
	data, err := os.ReadFile(name)
	require.NoError(c.T, err)
	for chunk := range slices.Chunk(data, 8<<10) {
		require.NoError(c.T, c.Wire.WritePacket(chunk))
	}
	require.NoError(c.T, errors.Join(c.Wire.WritePacket(nil), c.Wire.Flush()))
}

// ServerProcess returns the process id of the MySQL at the other end.
func (c *Conn) ServerProcess() int {
	path := c.Value("SELECT @@pid_file")
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Value("SELECT @@datadir"), path)
	}
	text, err := os.ReadFile(path)
	require.NoError(c.T, err, "the server must be on this machine")
	id, err := strconv.Atoi(strings.TrimSpace(string(text)))
	require.NoError(c.T, err)
	return id
}

// Plan returns the text of an EXPLAIN.
func (c *Conn) Plan(explain string) string {
	c.T.Helper()
	return strings.Join(slices.Concat(c.Rows(explain)...), "\n")
}

// ProxyField returns a column of shoal.proxies for the proxy at an address, or "" if it is not listed.
func (c *Conn) ProxyField(p *Proxy, column string) string {
	if rows := c.Rows("SELECT " + column + " FROM shoal.proxies WHERE address = '" + p.Address + "'"); len(rows) > 0 {
		return rows[len(rows)-1][0]
	}
	return ""
}
