package session

import (
	"context"

	"github.com/shoal-sql/shoal/internal/ddl"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func init() { handle((*Session).call, "CALL") }

// call runs a procedure on the home node, provided that it needs no other.
func (s *Session) call(ctx context.Context, text *lex.Text, out *wire.Client) error {
	if s.callsOwn(text) {
		return commitsFirst((*Session).callOwn)(s, ctx, text, out)
	}
	name, next, err := s.statement(text).TableName(1)
	if err != nil {
		return err
	}
	if s.namesSpread(&lex.Text{SQL: text.SQL, Mode: text.Mode, Tokens: text.Tokens[next:]}) {
		return s.refuse(ctx, text, "a sharded table or a view in the arguments of CALL")
	}
	snapshot, err := s.hold(ctx, mdl.Write)
	if err != nil {
		return err
	} else if err := s.checkCall(ctx, snapshot, name); err != nil {
		return err
	}
	defer s.conns.MarkWritten(shards.SingleTables)
	return s.relayWithVariables(ctx, text, out)
}

// checkCall reads procedures with Shoal's own rights, as the caller may not be allowed to.
func (s *Session) checkCall(ctx context.Context, snapshot *schema.Snapshot, name schema.Name) error {
	conns := s.engine.trials.NewConns()
	defer conns.Finish()
	return ddl.CheckCall(ctx, conns, s.state.relay, snapshot, name)
}
