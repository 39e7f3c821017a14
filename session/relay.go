package session

import (
	"context"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
)

// relay has a node answer the client.
func (s *Session) relay(ctx context.Context, node shards.Target, sql []byte, out *wire.Client) error {
	if node.Node() != schema.SingleOwner {
		return s.relayAsIs(ctx, node, sql, out)
	}
	return s.withStoredPrograms(ctx, sql, nil, false, func() error { return s.relayAsIs(ctx, node, sql, out) })
}

// relayAsIs is relay without regard to the stored programs that a statement may run.
func (s *Session) relayAsIs(ctx context.Context, node shards.Target, sql []byte, out *wire.Client) error {
	s.showStatus(out)
	relayed, err := s.forward(ctx, node, sql, out)
	err = s.afterRelay(node.Node(), err)
	switch {
	case err != nil:
		return err
	case relayed.HasRows:
		s.rowCount, s.foundRows = -1, relayed.Rows
	default:
		s.rowCount = int64(relayed.OK.AffectedRows)
		if id := relayed.OK.LastInsertID; id != 0 && s.wasGenerated(ctx, node, id) {
			s.SetLastInsertID(id)
		}
	}
	return nil
}

// forward sends a statement as a prepared one if it is, and if the node has room for that.
func (s *Session) forward(
	ctx context.Context, node shards.Target, sql []byte, out *wire.Client,
) (shards.Relayed, error) {
	if execution, ok := s.nodeExecution(sql); ok {
		names := out.Names
		if !execution.Once {
			out.Names = nil
		}
		relayed, err := s.conns.RelayExecution(ctx, node, execution, out)
		out.Names = names
		if !sqlerr.Is(err, mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED) {
			return relayed, err
		}
	}
	return s.conns.Relay(ctx, node, sql, out)
}

// wasGenerated tells a generated id from one that the statement supplied, which a node reports alike.
// It leaves the connection's own LAST_INSERT_ID at zero, so the next client's answer is its own too.
func (s *Session) wasGenerated(ctx context.Context, node shards.Target, id uint64) bool {
	result, err := s.conns.Fetch(context.WithoutCancel(ctx), node, "SELECT LAST_INSERT_ID(), LAST_INSERT_ID(0) LIMIT 1")
	return err != nil || string(result.Rows[0][0]) == strconv.FormatUint(id, 10)
}
