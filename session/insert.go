package session

import (
	"context"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// insert runs INSERT and REPLACE.
func (s *Session) insert(ctx context.Context, text *lex.Text, out *wire.Client) error {
	w, insert, err := s.prepareInsert(ctx, text)
	if err != nil {
		return err
	}
	if forHome, err := insert.IsForHome(w.Snapshot); err != nil {
		return err
	} else if forHome {
		return w.relayHome(ctx, out)
	}
	return w.reply(out, func() (dml.Result, error) { return w.Insert(ctx, insert) })
}

// runInsert runs an INSERT or REPLACE that is part of another statement, and does not reply.
func (s *Session) runInsert(ctx context.Context, text *lex.Text) (dml.Result, error) {
	w, insert, err := s.prepareInsert(ctx, text)
	if err != nil {
		return dml.Result{}, err
	}
	forHome, err := insert.IsForHome(w.Snapshot)
	if err != nil {
		return dml.Result{}, err
	}
	return w.run(func() (dml.Result, error) {
		if forHome {
			return w.AtHome(ctx, w.text.SQL)
		}
		return w.Insert(ctx, insert)
	})
}

// prepareInsert reads a statement as far as its table, and holds all that it names.
func (s *Session) prepareInsert(ctx context.Context, text *lex.Text) (*writing, *dml.Insert, error) {
	text, err := s.withValuesForWrite(text)
	if err != nil {
		return nil, nil, err
	}
	insert, err := dml.ParseInsert(s.statement(text))
	if err != nil {
		return nil, nil, err
	}
	snapshot, err := s.holdWritten(ctx, insert.Target)
	sources := insert.Sources()
	if err == nil && len(sources) > 0 {
		// Some of these names are not those of tables.
		snapshot, err = s.hold(ctx, mdl.Read, slices.DeleteFunc(sources, func(name schema.Name) bool {
			return snapshot.Table(name) == nil
		})...)
	}
	if err != nil {
		return nil, nil, err
	}
	return s.writing(text, snapshot), insert, nil
}

// explainInsert says where the rows of an INSERT or REPLACE would go.
func (s *Session) explainInsert(ctx context.Context, text *lex.Text) ([]string, error) {
	w, insert, err := s.prepareInsert(ctx, text)
	if err == nil {
		err = s.conns.Validate(ctx, w.text.SQL)
	}
	if err != nil {
		return nil, err
	}
	how, nodes := relayed, []int{schema.SingleOwner}
	if forHome, err := insert.IsForHome(w.Snapshot); err != nil {
		return nil, err
	} else if !forHome {
		nodes, err = w.Destinations(ctx, insert)
		if err != nil {
			return nil, err
		}
		how = repeated
	}
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = w.Snapshot.Nodes[node]
	}
	return []string{string(how), "  on: " + strings.Join(names, ", "), "  sql: " + s.inUTF8(text.SQL)}, nil
}

func (s *Session) statement(text *lex.Text) syntax.Input {
	return syntax.Input{Text: text, Database: s.database, Charsets: s.state.charsets}
}

// replyResult answers a statement whose warnings were taken from the nodes as it ran.
func (s *Session) replyResult(out *wire.Client, result dml.Result) error {
	for _, warning := range result.Warnings {
		s.warn(warning)
	}
	// A node counts more warnings than it lists.
	s.diagnostics.counts.all += uint64(max(int(result.OK.Warnings)-len(result.Warnings), 0))
	s.collectWarnings()
	if s.diagnostics.counts.all > uint64(result.OK.Warnings) {
		result.SetWarningCount(s.diagnostics.counts.all)
	}
	// The reply reports a given id too, but LAST_INSERT_ID() does not.
	defer s.SetLastInsertID(s.insertID())
	return s.replyOK(out, result.OK)
}

func (s *Session) insertID() uint64 { return uint64(s.Fact("LAST_INSERT_ID").Int) }
