package session

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// findTables gives a plan a snapshot that has the statement's tables, and reports whether any is
// spread: whether the home node alone might give a wrong answer or miss a copy.
func (s *Session) findTables(
	ctx context.Context, p *plan, text *lex.Text, stmt *sqlparse.Statement,
) (spread bool, err error) {
	p.snapshot = s.engine.Catalog.Snapshot()
	var names []schema.Name
	if stmt != nil {
		names = stmt.Tables(s.database)
	} else {
		names = s.wordsAsNames(text)
	}
	for _, name := range names {
		if p.snapshot.IsSystem(name.Database) {
			if p.traits.Writes {
				return false, p.snapshot.CheckWritable(name.Database)
			}
		} else if stmt != nil && name.Database != "" && !p.snapshot.Knows(name) && !stmt.Defines(name.Table) &&
			!s.isTemporary(name) {
			// It may be newer than the snapshot, and until it exists there is nothing to remember.
			if err := s.engine.Catalog.Discover(ctx, name); err != nil {
				return false, err
			}
			p.snapshot, p.singleUse = s.engine.Catalog.Snapshot(), true
		}
	}
	if s.namesTemporary(text) {
		p.snapshot, p.singleUse = s.withTemporary(p.snapshot), true
	}
	p.noteTables(names, stmt, s.database)
	return slices.ContainsFunc(names, func(name schema.Name) bool {
		t := p.snapshot.Table(name)
		return t != nil && (t.View != "" || t.Placement == schema.Sharded || t.Placement == schema.Broadcast &&
			p.traits.Writes)
	}), nil
}

// namesSpread reports whether any word of a statement names a table of which the home node may not have all rows.
func (s *Session) namesSpread(text *lex.Text) bool {
	snapshot := s.withTemporary(s.engine.Catalog.Snapshot())
	return slices.ContainsFunc(s.wordsAsNames(text), func(name schema.Name) bool {
		t := snapshot.Table(name)
		return t != nil && (t.View != "" || t.Placement == schema.Sharded)
	})
}

// wordsAsNames lists every word that could name a table, for a statement that could not be parsed.
func (s *Session) wordsAsNames(text *lex.Text) []schema.Name {
	var names []schema.Name
	for i := range text.Tokens {
		isAlias := text.Is(i-1, ")") || text.Is(i-1, "AS") && !text.Is(i-2, ".")
		if !text.IsName(i) || isAlias || text.Is(i+1, ".") {
			continue
		}
		name := schema.Name{Database: s.database, Table: s.inUTF8([]byte(text.Name(i)))}
		if text.Is(i-1, ".") && text.IsName(i-2) {
			name.Database = s.inUTF8([]byte(text.Name(i - 2)))
		}
		names = append(names, name)
	}
	return names
}
