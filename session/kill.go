package session

import (
	"context"
	"math"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// killOrder is a KILL on its way to the proxy that has the victim.
type killOrder struct {
	ID        uint32
	OnlyQuery bool
	// User is the killer, who may end other users' sessions only if Privileged.
	User       string
	Privileged bool
}

// carryOut returns 0, or the number of MySQL's error.
func (e *Engine) carryOut(_ context.Context, order killOrder) uint16 {
	found, ok := e.sessions.Load(order.ID)
	if !ok {
		return mysql.ER_NO_SUCH_THREAD
	}
	switch victim := found.(*Session); {
	case victim.login.User != order.User && !order.Privileged:
		return mysql.ER_KILL_DENIED_ERROR
	case order.OnlyQuery:
		victim.interrupts.interrupt()
	default:
		victim.Kill()
	}
	return 0
}

// kill runs KILL [QUERY | CONNECTION] id, for a client of any proxy.
func (s *Session) kill(ctx context.Context, text *lex.Text, out *wire.Client) error {
	first := 1
	if text.Is(1, "QUERY") || text.Is(1, "CONNECTION") {
		first++
	}
	value, err := s.evaluateTokens(ctx, text, first, len(text.Tokens))
	if err != nil {
		return err
	}
	var id uint64
	if !value.Null {
		id, _ = strconv.ParseUint(string(value.AppendText(nil)), 10, 64) // what is not a number is thread 0
	}
	code := uint16(mysql.ER_NO_SUCH_THREAD)
	if id <= math.MaxUint32 {
		code, err = s.engine.deliver(ctx, killOrder{
			uint32(id), text.Is(1, "QUERY"), s.login.User, s.requireAny(ctx, "SUPER", "CONNECTION_ADMIN") == nil,
		})
	}
	switch {
	case err != nil:
		return err
	case code == mysql.ER_NO_SUCH_THREAD:
		return sqlerr.New(code, "Unknown thread id: %d", id)
	case code != 0:
		return sqlerr.New(code, "You are not owner of thread %d", id)
	case id == uint64(s.login.ID):
		return sqlerr.Interrupted()
	}
	return s.replyOK(out, wire.OK{})
}

func (e *Engine) deliver(ctx context.Context, order killOrder) (code uint16, err error) {
	code = e.carryOut(ctx, order)
	if code != mysql.ER_NO_SUCH_THREAD || seatOf(order.ID) == e.Peers.Self().ID {
		return code, nil
	}
	for _, other := range e.Peers.Others(ctx) {
		if other.ID == seatOf(order.ID) && other.HasLease {
			code, err = e.topics.kill.Ask(ctx, other, order)
			if err != nil {
				return 0, cluster.Unreachable(other, err)
			}
		}
	}
	return code, nil
}
