package session

import (
	"context"

	"github.com/shoal-sql/shoal/internal/sqlparse"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/wire"
)

// query runs SELECT, DO, UPDATE and DELETE: relayed if one node has all that is needed, and otherwise
// through the engine.
func (s *Session) query(ctx context.Context, text *lex.Text, out *wire.Client) error {
	p, text, err := s.planWithClientValues(ctx, text)
	if err != nil {
		return err
	} else if p.bound != nil && p.bound.Write != nil {
		return s.change(ctx, p, text, out)
	}
	if node, ok := s.onlyNode(p, s.parameters(text)); ok {
		if err = s.beforeRelayedRead(ctx, p, node); err == nil {
			err = s.relay(ctx, node, text.SQL, out)
		}
	} else {
		err = s.withHintedSettings(ctx, p, text, func(p *plan) error { return s.compute(ctx, p, text, out) })
	}
	if err == nil && s.foundRows > 0 && !p.traits.Writes && (p.bound == nil || !p.bound.CountAll) {
		s.foundRows += sqlparse.FinalOffset(text) // MySQL counts the rows that it skipped as found
	}
	return err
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

// planWithClientValues returns the plan and the text that it is for. A statement that nodes get as
// text has the client's own values written into it first.
func (s *Session) planWithClientValues(ctx context.Context, text *lex.Text) (*plan, *lex.Text, error) {
	p, err := s.heldPlan(ctx, text)
	if err != nil || !p.traits.Personal || p.bound != nil && !p.traits.Writes {
		return p, text, err
	}
	if text, err = s.withClientValues(text); err == nil && p.bound != nil {
		p, err = s.heldPlan(ctx, text)
	}
	return p, text, err
}
