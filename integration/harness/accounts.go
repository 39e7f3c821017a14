package harness

import (
	"context"
	"crypto/rand"
	"net"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/wire"
)

// LogIn connects as a user, or returns the number of the error that it gets.
func LogIn(t testing.TB, address, user, password, database string) (*Conn, uint16) {
	t.Helper()
	socket, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	dial := func(context.Context, string, string) (net.Conn, error) { return socket, nil }
	c, err := client.ConnectWithDialer(context.Background(), "tcp", address, user, password, database, dial,
		func(c *client.Conn) error {
			c.UnsetCapability(mysql.CLIENT_DEPRECATE_EOF)
			c.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES)
			return c.SetCapability(mysql.CLIENT_LOCAL_FILES)
		})
	if err != nil {
		var refusal *mysql.MyError
		require.ErrorAs(t, err, &refusal)
		return nil, refusal.Code
	}
	return &Conn{T: t, ID: c.GetConnectionID(), Socket: socket, Wire: wire.NewNode(socket)}, 0
}

// NewUser creates an account on both sides.
func (w *Twin) NewUser() string {
	user := "u" + strings.ToLower(rand.Text()[:8])
	w.Check("CREATE USER " + user + " IDENTIFIED BY 'pass'")
	w.T.Cleanup(func() { w.Shoal.Ask("DROP USER " + user); w.MySQL.Ask("DROP USER " + user) })
	return user
}

// As returns the twin with new connections of a user's.
func (w *Twin) As(user string) *Twin {
	shoal, code := LogIn(w.T, SharedProxy().Address, user, "pass", w.Database)
	require.Zero(w.T, code)
	reference, _ := LogIn(w.T, Reference(), user, "pass", w.Database)
	return &Twin{T: w.T, Database: w.Database, Shoal: shoal, MySQL: reference}
}
