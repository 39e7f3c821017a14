package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func (s *Session) createTemporary(ctx context.Context, text *lex.Text, out *wire.Client) error {
	at := 3
	if text.Is(at, "IF", "NOT", "EXISTS") {
		at += 3
	}
	name, next, err := s.statement(text).TableName(at)
	if !text.Is(2, "TABLE") {
		return text.SyntaxError(2)
	} else if err != nil {
		return err
	} else if s.engine.Catalog.Snapshot().IsSystem(name.Database) {
		return s.refuse(ctx, text, "a temporary table in a system database")
	}
	query := queryStart(text, next)
	if query >= 0 && !s.isTemporary(name) && s.namesSpread(&lex.Text{
		SQL: text.SQL, Mode: text.Mode, Tokens: text.Tokens[query:],
	}) {
		return s.createAndFill(ctx, text, name, string(text.Append(nil, at, next)), query, out)
	}
	defer s.reviewTemporary(ctx, name)
	if query < 0 {
		return s.relayAsIs(ctx, shards.SingleTables, text.SQL, out)
	}
	return s.queryHome(ctx, text, sqlparse.Traits{}, out)
}

// queryStart returns the first token of the query that ends a CREATE TABLE, or -1.
func queryStart(text *lex.Text, from int) int {
	for i := from; i >= from && i < len(text.Tokens); i++ {
		inner := i
		for text.Is(inner, "(") {
			inner++
		}
		if text.IsAny(inner, "SELECT", "WITH", "TABLE") || text.Is(inner, "VALUES", "ROW") {
			return i
		} else if inner > i {
			i = text.Close(i)
		}
	}
	return -1
}

// createAndFill makes a temporary table from a query that needs other nodes: the home node works out
// the columns, and an INSERT ... SELECT brings the rows.
func (s *Session) createAndFill(
	ctx context.Context, text *lex.Text, name schema.Name, spelled string, query int, out *wire.Client,
) error {
	selecting := &lex.Text{SQL: text.SQL, Mode: text.Mode, Tokens: text.Tokens[query:]}
	if shared := s.engine.Catalog.Snapshot(); shared.Table(name) != nil &&
		slices.ContainsFunc(s.wordsAsNames(selecting), func(word schema.Name) bool {
			return shared.Fold(word) == shared.Fold(name)
		}) {
		return s.refuse(ctx, text, "a temporary table that hides a table of the sharded query that fills it")
	}
	selected := text.Append(nil, query, len(text.Tokens))
	columns, err := s.conns.Describe(ctx, selected)
	if err != nil {
		return err
	}
	var list []string
	for _, column := range columns {
		list = append(list,
			lex.QuoteName(string(types.Transcode([]byte(column.Name), s.state.results, s.state.charsets.Client))))
	}
	verb := "INSERT"
	if before := query - 1; text.Is(before, "IGNORE") || text.Is(before-1, "IGNORE", "AS") {
		verb = "INSERT IGNORE"
	} else if text.Is(before, "REPLACE") || text.Is(before-1, "REPLACE", "AS") {
		verb = "REPLACE"
	}
	var insert lex.Text
	if err := insert.Scan(fmt.Appendf(nil, "%s INTO %s (%s) %s", verb, spelled, strings.Join(list, ", "), selected),
		text.Mode); err != nil {
		return err
	}
	err = s.lendVariables(ctx, sqlparse.TraitsOf(text).Variables, func() error {
		_, err := s.conns.Fetch(ctx, shards.SingleTables, fmt.Sprintf("%s (%s) LIMIT 0",
			text.Append(nil, 0, query), selected))
		return err
	})
	s.reviewTemporary(ctx, name)
	if err != nil {
		return err
	}
	if err = s.insert(ctx, &insert, out); err != nil {
		s.dropQuietly(ctx, spelled, name)
	}
	return err
}
