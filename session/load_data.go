package session

import (
	"context"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func (s *Session) loadData(ctx context.Context, text *lex.Text, out *wire.Client) error {
	load, err := dml.ParseLoad(s.statement(text))
	if err != nil {
		return err
	}
	text, err = s.withClientValuesExcept(text, load.Fills)
	if err != nil {
		return err
	}
	load, err = dml.ParseLoad(s.statement(text))
	if err != nil {
		return err
	}
	snapshot, err := s.holdWritten(ctx, load.Target)
	if err != nil {
		return err
	}
	w := s.writing(text, snapshot)
	return w.reply(out, func() (dml.Result, error) { return w.Load(ctx, load, out.RequestFile) })
}
