package shards

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// write sends the prelude and a request, whose reply comes after [nodeSession.skipPreludeReplies].
func (n *nodeSession) write(ctx context.Context, command byte, argument []byte) (err error) {
	n.noteRequest(command, argument)
	if command != mysql.COM_STMT_PREPARE || len(n.prelude) > 0 { // a prelude may open a view
		err = n.awaitTurn(ctx)
	}
	if err == nil {
		n.behind, err = n.writeBehind(command, argument)
	}
	if err == nil && !n.behind && len(n.prelude) > 0 {
		n.queuePrelude()
		n.behind = n.pipelined && len(argument) <= wire.MaxPipelined
		if n.behind {
			_ = n.conn.Send(command, argument) // awaitPrelude reports it
		} else {
			err = n.awaitPrelude()
		}
	}
	if n.behind {
		return nil
	}
	n.interrupter.watch(ctx, n.pool, n.conn)
	if err != nil {
		return err
	}
	return n.conn.Send(command, argument)
}

// skipPreludeReplies reads the replies to whatever the request was sent behind.
func (n *nodeSession) skipPreludeReplies(ctx context.Context) error {
	if !n.behind {
		return nil
	}
	n.behind = false
	failure := n.ahead.settle()
	err := n.awaitPrelude()
	n.interrupter.watch(ctx, n.pool, n.conn)
	n.conn.Resume()
	if err == nil && failure != nil {
		return cmp.Or(n.skipReply(), failure)
	}
	return err
}

func (n *nodeSession) queuePrelude() {
	for _, sql := range n.prelude {
		_ = n.conn.Queue(mysql.COM_QUERY, []byte(sql)) // a failure to write shows at the first read
	}
}

// awaitPrelude sends what is queued and reads the prelude's replies. A KILL must not interrupt a prelude, so it has a
// deadline instead. A failure is returned as a plain error, which makes endRequest close the connection.
func (n *nodeSession) awaitPrelude() error {
	count := len(n.prelude)
	n.prelude = n.prelude[:0]
	if err := n.conn.Flush(); err != nil || count == 0 {
		return err
	}
	n.conn.SetDeadline(time.Now().Add(serviceTimeout))
	defer n.conn.SetDeadline(time.Time{})
	for range count {
		err := n.conn.ReadQueuedReply()
		if nodeErr, answered := errors.AsType[*sqlerr.Error](err); answered {
			return fmt.Errorf("it could not take part in the transaction: %s", nodeErr.Message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
