package session

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// A temporary table lives on the client's connection to the home node. To the planner it is a single
// table that only this client's snapshots have.

func init() {
	handle((*Session).createTemporary, "CREATE TEMPORARY")
	handle((*Session).changeTemporary, "DROP TEMPORARY")
}

// withTemporary returns the snapshot as this client sees it.
func (s *Session) withTemporary(snapshot *schema.Snapshot) *schema.Snapshot {
	h := &s.home
	if len(h.temporary) == 0 {
		return snapshot
	} else if h.base != snapshot {
		h.base, h.overlay = snapshot, new(*snapshot)
		h.overlay.Tables = make(map[schema.Name]*schema.Table, len(snapshot.Tables)+len(h.temporary))
		maps.Copy(h.overlay.Tables, snapshot.Tables)
		maps.Copy(h.overlay.Tables, h.temporary)
	}
	return h.overlay
}

func (s *Session) isTemporary(name schema.Name) bool {
	return s.home.temporary[s.engine.Catalog.Snapshot().Fold(name)] != nil
}

// namesTemporary reports whether a statement may use a temporary table, so that its plan is not for others.
func (s *Session) namesTemporary(text *lex.Text) bool {
	return len(s.home.temporary) > 0 && slices.ContainsFunc(s.wordsAsNames(text), s.isTemporary)
}

// reviewTemporary asks the home node which of the names are temporary tables now. If that cannot be
// told, the client is disconnected rather than left to confuse one with the table that it hides.
func (s *Session) reviewTemporary(ctx context.Context, names ...schema.Name) {
	s.conns.Use(s.state.engine)
	defer s.conns.Use(s.state.relay)
	h := &s.home
	h.base = nil
	if h.temporary == nil {
		h.temporary = map[schema.Name]*schema.Table{}
	}
	for _, name := range names {
		name = s.engine.Catalog.Snapshot().Fold(name)
		if table, err := catalog.Temporary(context.WithoutCancel(ctx), s.conns, name); err != nil {
			s.Kill()
		} else if table != nil {
			h.temporary[name] = table
			s.conns.MarkDirty(shards.SingleTables)
		} else {
			delete(h.temporary, name)
		}
	}
	s.keepHome()
}

// handlerWithTemporary returns the handler for a statement of a client that has temporary tables.
func (s *Session) handlerWithTemporary(h handler, text *lex.Text) (handler, error) {
	named := func(i int) bool {
		name, _, err := s.statement(text).TableName(i)
		return err == nil && s.isTemporary(name)
	}
	switch {
	case text.Is(1, "TEMPORARY"):
	case text.Is(0, "SHOW", "CREATE", "TABLE") && named(3):
		return (*Session).changeTemporary, nil
	case text.IsAny(0, "ALTER", "TRUNCATE", "ANALYZE", "CHECK", "OPTIMIZE") && text.Is(1, "TABLE") && named(2),
		text.Is(0, "TRUNCATE") && named(1),
		text.IsAny(0, "CREATE", "DROP") && (text.Is(1, "INDEX") || text.Is(2, "INDEX")) && named(text.Find(0, "ON")+1):
		if text.Is(0, "ALTER") || !s.namesSpread(text) {
			return commitsFirst((*Session).changeTemporary), nil
		}
		return nil, sqlerr.Unsupported("%s of temporary and sharded tables together", statementName(text))
	case text.Is(0, "DROP") && text.IsAny(1, "TABLE", "TABLES") && s.namesTemporary(text):
		return commitsFirst(func(s *Session, ctx context.Context, text *lex.Text, out *wire.Client) error {
			return s.dropMixed(ctx, h, text, out)
		}), nil
	}
	return h, s.checkHidden(text)
}

// checkHidden refuses what would read a temporary table on the home node and the table of the same
// name on the others: a view of it, or a change of the schema.
func (s *Session) checkHidden(text *lex.Text) error {
	shared := s.engine.Catalog.Snapshot()
	for name := range s.home.temporary {
		if hidden := shared.Table(name); hidden == nil {
			continue
		}
		isDDL := text.IsAny(0, "CREATE", "ALTER", "RENAME") && !text.Is(1, "TEMPORARY")
		for _, word := range s.wordsAsNames(text) {
			table := shared.Table(word)
			if table != nil && table.View != "" && !s.isTemporary(word) || isDDL && shared.Fold(word) == name {
				return sqlerr.Unsupported("a view or a schema change while a temporary table hides %s", name)
			}
		}
	}
	return nil
}

// changeTemporary relays a statement that is about temporary tables only.
func (s *Session) changeTemporary(ctx context.Context, text *lex.Text, out *wire.Client) error {
	words := s.wordsAsNames(text)
	names := slices.DeleteFunc(slices.Clone(words), func(name schema.Name) bool { return !s.isTemporary(name) })
	for i := range text.Tokens {
		at := i + 1
		if text.Is(0, "ALTER") && text.Is(i, "RENAME") {
			if text.IsAny(at, "TO", "AS") {
				at++
			}
			if name, _, err := s.statement(text).TableName(at); err == nil {
				names = append(names, name)
			}
		}
	}
	defer s.reviewTemporary(ctx, names...)
	return s.relayAsIs(ctx, shards.SingleTables, text.SQL, out)
}

// dropMixed runs a DROP TABLE that names temporary tables, and leaves any others to h.
func (s *Session) dropMixed(ctx context.Context, h handler, text *lex.Text, out *wire.Client) error {
	first := 2
	if text.Is(first, "IF", "EXISTS") {
		first += 2
	}
	var temporary, others []string
	var names []schema.Name
	for at := first - 1; at >= 0; at = text.Find(at+1, ",") {
		name, next, err := s.statement(text).TableName(at + 1)
		if err != nil {
			return err
		} else if spelled := string(text.Append(nil, at+1, next)); s.isTemporary(name) {
			temporary, names = append(temporary, spelled), append(names, name)
		} else {
			others = append(others, spelled)
		}
	}
	if len(others) == 0 {
		return s.changeTemporary(ctx, text, out)
	}
	// MySQL drops nothing if any is missing, so the temporary tables go last.
	var rest lex.Text
	err := rest.Scan(append(text.Append(nil, 0, first), " "+strings.Join(others, ", ")...), text.Mode)
	if err == nil {
		err = h(s, ctx, &rest, out)
	}
	if err == nil && len(names) > 0 {
		s.dropQuietly(ctx, strings.Join(temporary, ", "), names...)
	}
	return err
}

func (s *Session) dropQuietly(ctx context.Context, spelled string, names ...schema.Name) {
	s.conns.Use(s.state.relay)
	_, _ = s.conns.Fetch(context.WithoutCancel(ctx), shards.SingleTables, "DROP TEMPORARY TABLE "+spelled) // the review sees how it went
	s.reviewTemporary(ctx, names...)
}
