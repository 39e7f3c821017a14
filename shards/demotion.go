package shards

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// A primary that is demoted keeps its connections, and goes on answering reads from data that grows stale.

// The errors of Group Replication. The first two say that a commit was given up on this server, though the group may
// have it.
const (
	commitHookFailed     = 3100
	rolledBackByGroup    = 3101
	switchBlocksQueries  = 4094
	memberIsNotOnlineYet = 3796
)

// confirmPrimary returns nil if the connection's server is still the primary. Otherwise it closes the connection, and
// the error says that nothing was sent.
func (n *nodeSession) confirmPrimary(ctx context.Context) error {
	err := n.conn.Endpoint.Confirm(ctx)
	if err == nil || ctx.Err() != nil {
		return err
	}
	_ = n.ahead.settle() // whoever sent those statements learns of their failure
	_ = n.visibility.leave(false)
	_ = n.discardConn(ctx, err, false)
	n.failure = nodeFailure(n.address, err)
	return n.failure
}

// awaitTurn waits until a request may be sent. The server may have been demoted during a wait for a window.
func (n *nodeSession) awaitTurn(ctx context.Context) error {
	if err := n.visibility.enter(ctx); err != nil {
		return err
	}
	return n.conn.Endpoint.Confirm(ctx)
}

func mayMeanDemotion(e *sqlerr.Error) bool {
	switch e.Code {
	case mysql.ER_OPTION_PREVENTS_STATEMENT, mysql.ER_READ_ONLY_MODE, commitHookFailed, rolledBackByGroup,
		switchBlocksQueries, memberIsNotOnlineYet:
		return true
	}
	return false
}

// explainDemotion has the server checked. It returns the node's error unless the server has lost its role.
func (n *nodeSession) explainDemotion(nodeErr *sqlerr.Error) error {
	n.conn.Endpoint.Recheck()
	reason := n.conn.Endpoint.Confirm(context.Background())
	switch {
	case reason == nil:
		return nodeErr
	case nodeErr.Code == commitHookFailed || nodeErr.Code == rolledBackByGroup:
		return lostConnection{nodeFailure(n.address, reason)}
	}
	return nodeFailure(n.address, reason)
}
