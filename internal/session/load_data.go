package session

import (
	"context"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/shards/write"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/wire"
)

func (s *Session) loadData(ctx context.Context, text *lex.Text, out *wire.Client) error {
	load, err := write.ParseLoad(s.statement(text))
	if err != nil {
		return err
	}
	var expressions lex.Text
	if err := expressions.Scan([]byte(load.Expressions()), text.Mode); err != nil {
		return err
	}
	if replaced, err := s.withClientValues(&expressions); err != nil || replaced != &expressions {
		return s.refuse(ctx, text, "the connection's own values, or a user variable that the file does not fill, in LOAD DATA ... SET")
	}
	snapshot, err := s.hold(ctx, catalog.Write, load.Target)
	if err != nil {
		return err
	}
	result, err := load.Run(ctx, s.conns, snapshot, s.state.functions.Mode, out.RequestFile)
	if err != nil {
		return err
	}
	return s.replyResult(out, result)
}
