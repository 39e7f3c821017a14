package pool

import (
	"context"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// spare is a connection outside the pool's size, because an exhausted pool is when it is needed most.
type spare struct {
	turn chan struct{} // a lock that can be waited for with a deadline
	conn *Conn
}

// KillQuery asks the server to interrupt whatever a connection is running, and gives up at the deadline.
func (p *Pool) KillQuery(target *Conn, deadline time.Time) error {
	return p.withSpare(target.Endpoint, deadline, func(conn *Conn) error {
		conn.SetDeadline(deadline)
		if err := conn.Send(mysql.COM_QUERY, fmt.Appendf(nil, "KILL QUERY %d", target.ID())); err != nil {
			return err
		}
		_, err := conn.ReadReply()
		return err
	})
}

// withSpare calls f with the spare connection, which it closes if f fails.
func (p *Pool) withSpare(endpoint *Endpoint, deadline time.Time, f func(*Conn) error) (err error) {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	s := &p.spare
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.conn == nil || s.conn.Endpoint != endpoint {
		s.drop()
		s.conn, err = p.dial(ctx, endpoint, false)
		if err != nil {
			return err
		}
	}
	if err := f(s.conn); err != nil {
		s.drop()
		return err
	}
	return nil
}

func (s *spare) drop() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

func (s *spare) close() {
	s.turn <- struct{}{}
	s.drop()
	<-s.turn
}
