package registry

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// KillOrder is a KILL on its way to the proxy that has the client.
type KillOrder struct {
	ID        uint32
	OnlyQuery bool
	// User is the one who asks, who may kill other users' clients only if Privileged.
	User       string
	Privileged bool
}

// connectionsPerNode is a round number above any id that a node or a proxy gives a connection.
const connectionsPerNode = 10_000_000_000

// NodeConnectionID returns the id under which system tables show a node's connection that no client is using.
func NodeConnectionID(node int, connection uint64) uint64 {
	return uint64(node+1)*connectionsPerNode + connection
}

// SplitNodeConnectionID reverses [NodeConnectionID]. The node is -1 for a client's id.
func SplitNodeConnectionID(id uint64) (node int, connection uint64) {
	return int(id/connectionsPerNode) - 1, id % connectionsPerNode
}

// Kill carries out an order on whichever proxy has the client. It returns 0 or the number of MySQL's error.
func (r *Registry) Kill(ctx context.Context, order KillOrder) (code uint16, err error) {
	code = r.killLocal(ctx, order)
	if code != mysql.ER_NO_SUCH_THREAD || proxyOf(order.ID) == r.peers.Self().ID {
		return code, nil
	}
	for _, other := range r.peers.Others(ctx) {
		if other.ID == proxyOf(order.ID) && other.HasLease {
			code, err = r.kills.Ask(ctx, other, order)
			if err != nil {
				return 0, cluster.Unreachable(other, err)
			}
		}
	}
	return code, nil
}

func (r *Registry) killLocal(_ context.Context, order KillOrder) uint16 {
	found, ok := r.clients.Load(order.ID)
	if !ok {
		return mysql.ER_NO_SUCH_THREAD
	}
	switch target := found.(*Client); {
	case target.User != order.User && !order.Privileged:
		return mysql.ER_KILL_DENIED_ERROR
	case order.OnlyQuery:
		target.Interrupt(sqlerr.Interrupted())
	default:
		target.Kill()
	}
	return 0
}
