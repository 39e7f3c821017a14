package session

import (
	"context"

	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// query runs SELECT, DO, UPDATE and DELETE: relayed if one node has all that is needed, and otherwise
// through the engine.
func (s *Session) query(ctx context.Context, text *lex.Text, out *wire.Client) error {
	p, err := s.heldPlan(ctx, text)
	if err == nil && p.traits.Writes {
		return s.change(ctx, p, text, out)
	} else if err == nil && p.traits.UsesSessionState && p.bound == nil {
		text, err = s.withClientValues(text)
	}
	if err != nil {
		return err
	}
	node, ok := s.onlyNode(p, s.parameters(text))
	if !ok {
		return s.withHintedSettings(ctx, p, text, func(p *plan) error { return s.compute(ctx, p, text, out) })
	}
	if err := s.beforeRelayedRead(ctx, p, node); err != nil {
		return err
	}
	return s.relayQuery(ctx, node, p, text, out)
}

// heldPlan returns the statement's plan, whose tables stay as they are until the statement or its
// transaction ends.
func (s *Session) heldPlan(ctx context.Context, text *lex.Text) (*plan, error) {
	for {
		p, err := s.planFor(ctx, text)
		if err != nil {
			return nil, err
		}
		if current, err := s.holdTables(ctx, p); err != nil || current {
			return p, err
		}
	}
}
