package session

import (
	"context"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/shards/write"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/wire"
)

func (s *Session) insert(ctx context.Context, text *lex.Text, out *wire.Client) error {
	text, err := s.withClientValues(text)
	if err != nil {
		return err
	}
	insert, err := write.ParseInsert(s.statement(text))
	if err != nil {
		return err
	}
	snapshot, err := s.hold(ctx, catalog.Write, insert.Target)
	if err != nil {
		return err
	}
	node, relay, err := insert.Route(ctx, s.conns, snapshot, s.state.functions.Mode)
	if err != nil {
		return err
	}
	if relay {
		return s.relay(ctx, node, text.SQL, out)
	}
	result, err := insert.Run(ctx, s.conns)
	if err != nil {
		return err
	}
	if !insert.GeneratesIDs() {
		// The reply reports a given id too, but LAST_INSERT_ID() does not.
		defer s.SetLastInsertID(uint64(s.Fact("LAST_INSERT_ID").Int))
	}
	return s.replyResult(out, result)
}

func (s *Session) statement(text *lex.Text) statement.Statement {
	return statement.Statement{Text: text, Database: s.database, Charsets: s.state.charsets}
}

// replyResult answers a statement whose warnings were taken from the nodes as it ran.
func (s *Session) replyResult(out *wire.Client, result write.Result) error {
	for _, warning := range result.Warnings {
		s.warn(warning)
	}
	// A node counts more warnings than it lists.
	s.diagnostics.counts.all += uint64(max(int(result.OK.Warnings)-len(result.Warnings), 0))
	return s.replyOK(out, result.OK)
}
