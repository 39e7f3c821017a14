package session

import (
	"context"

	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// execute runs a statement's handler, unless the statement needs what only the home node has: its
// views of the schema, its named locks or the client's temporary tables.
func (s *Session) execute(ctx context.Context, h handler, text *lex.Text, out *wire.Client) (err error) {
	s.countStatement(text)
	s.publish(text.SQL)
	defer s.publish(nil)
	if s.home.kept {
		defer s.checkHome()
	}
	if len(s.home.temporary) > 0 {
		h, err = s.handlerWithTemporary(h, text)
		if err != nil {
			return err
		}
	}
	needs := s.needsOf(text)
	if needs == (homeNeeds{}) {
		return h(s, ctx, text, out)
	}
	return s.executeNeedingHome(ctx, h, needs, text, out)
}
