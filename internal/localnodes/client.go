package localnodes

import (
	"context"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
)

// withConn calls f with a new connection as root, which is closed if ctx ends.
func (n *Node) withConn(ctx context.Context, f func(*client.Conn) error) error {
	conn, err := client.ConnectWithContext(ctx, n.Address(), "root", "", "", time.Second, func(c *client.Conn) error {
		c.ReadTimeout = startTimeout
		return nil
	})
	if err != nil {
		return err
	}
	socket := conn.Conn.Conn
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	defer func() { _ = conn.Quit() }() // it closes the socket in any case
	return f(conn)
}

// Exec runs statements on the server until one fails.
func (n *Node) Exec(ctx context.Context, statements ...string) error {
	return n.withConn(ctx, func(conn *client.Conn) error {
		for _, sql := range statements {
			if _, err := conn.Execute(sql); err != nil {
				return fmt.Errorf("%s: %w", sql, err)
			}
		}
		return nil
	})
}

// Value returns the first field of a query's first row.
func (n *Node) Value(ctx context.Context, sql string) (value string, err error) {
	err = n.withConn(ctx, func(conn *client.Conn) error {
		result, err := conn.Execute(sql)
		if err == nil {
			value, err = result.GetString(0, 0)
		}
		return err
	})
	return value, err
}
