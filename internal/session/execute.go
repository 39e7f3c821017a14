package session

import (
	"context"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/wire"
)

type clientRegistry struct{}

// execute runs a statement's handler.
func (s *Session) execute(ctx context.Context, h handler, text *lex.Text, out *wire.Client) error {
	return h(s, ctx, text, out)
}

// withTemporary returns the snapshot as this client sees it.
func (s *Session) withTemporary(snapshot *schema.Snapshot) *schema.Snapshot { return snapshot }
