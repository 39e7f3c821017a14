package pool

import (
	"context"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// killer is a connection outside the pool's size, because an exhausted pool is when it is needed most.
type killer struct {
	turn chan struct{} // a lock that can be waited for with a deadline
	conn *Conn
}

// KillQuery asks the server to interrupt whatever a connection is running, and gives up at the deadline.
func (p *Pool) KillQuery(target *Conn, deadline time.Time) (err error) {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	k := &p.killer
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if k.conn == nil {
		k.conn, err = p.dial(ctx, false)
		if err != nil {
			return err
		}
	}
	k.conn.SetDeadline(deadline)
	err = k.conn.Send(mysql.COM_QUERY, fmt.Appendf(nil, "KILL QUERY %d", target.id))
	if err == nil {
		_, err = k.conn.ReadReply()
	}
	if err != nil {
		k.drop()
	}
	return err
}

func (k *killer) drop() {
	if k.conn != nil {
		k.conn.close()
		k.conn = nil
	}
}

func (k *killer) close() {
	k.turn <- struct{}{}
	k.drop()
	<-k.turn
}
