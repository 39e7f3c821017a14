package session

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/wire"
)

// homeSubjects are the things to SHOW about which the home node knows the whole truth. Counters,
// processes, logs and accounts are not among them.
var homeSubjects = [][]string{
	{"DATABASES"}, {"SCHEMAS"}, {"TABLES"}, {"COLUMNS"}, {"FIELDS"}, {"INDEX"}, {"INDEXES"}, {"KEYS"},
	{"TRIGGERS"}, {"EVENTS"}, {"PROCEDURE", "STATUS"}, {"FUNCTION", "STATUS"},
	{"CREATE", "DATABASE"}, {"CREATE", "SCHEMA"}, {"CREATE", "VIEW"}, {"CREATE", "TRIGGER"},
	{"CREATE", "EVENT"}, {"CREATE", "PROCEDURE"}, {"CREATE", "FUNCTION"},
	{"VARIABLES"}, {"CHARSET"}, {"CHARACTER", "SET"}, {"CHAR", "SET"}, {"COLLATION"},
	{"ENGINES"}, {"PLUGINS"}, {"PRIVILEGES"},
}

var showModifiers = []string{"EXTENDED", "FULL", "GLOBAL", "SESSION", "LOCAL", "STORAGE"}

func (s *Session) show(ctx context.Context, text *lex.Text, out *wire.Client) error {
	subject := 1
	for isAnyOf(text, subject, showModifiers) {
		subject++
	}
	switch {
	case readsDiagnostics(text):
		return s.showDiagnostics(text, out)
	case text.Is(1, "CREATE", "TABLE"):
		return s.showCreateTable(ctx, text, out)
	case hasSubquery(text):
		return s.refuse(ctx, text, "a subquery in SHOW")
	case text.Is(1, "TABLE", "STATUS"):
		if err := s.checkTableStatus(ctx, text); err != nil {
			return err
		}
	case !slices.ContainsFunc(homeSubjects, func(words []string) bool { return text.Is(subject, words...) }):
		return s.refuse(ctx, text, upperWords(text, subject+1))
	}
	text, err := s.withClientValues(text)
	if err != nil {
		return err
	}
	return s.relay(ctx, schema.Home, text.SQL, out)
}

func isAnyOf(text *lex.Text, i int, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return text.Is(i, word) })
}

func hasSubquery(text *lex.Text) bool {
	for i := 2; i < len(text.Tokens); i++ {
		if text.Is(i, "SELECT") || text.Is(i, "TABLE") {
			return true
		}
	}
	return false
}

// checkTableStatus refuses a SHOW TABLE STATUS that would pass off the home node's part of a sharded
// table as the whole.
func (s *Session) checkTableStatus(ctx context.Context, text *lex.Text) error {
	database := s.database
	if text.Is(3, "FROM") || text.Is(3, "IN") {
		database = s.inUTF8([]byte(text.Name(4)))
	}
	// A WHERE clause could itself depend on the sizes.
	end := text.Find(0, "WHERE")
	if end < 0 {
		end = len(text.Tokens)
	}
	s.conns.Use(s.state.engine)
	defer s.conns.Use(s.state.relay)
	result, err := s.conns.Fetch(ctx, schema.Home, s.inUTF8(text.Append(nil, 0, end)))
	if err != nil {
		return err
	}
	snapshot := s.engine.catalog.Snapshot()
	for _, row := range result.Rows {
		table := snapshot.Table(schema.Name{Database: database, Table: string(row[0])})
		if table != nil && table.Placement == schema.Sharded {
			return sqlerr.Unsupported("SHOW TABLE STATUS of the sharded table %s", table.Name)
		}
	}
	return nil
}

// explainedKeywords are the reserved words that can follow EXPLAIN, and so do not name a table there.
var explainedKeywords = []string{"SELECT", "WITH", "TABLE", "VALUES", "INSERT", "REPLACE", "UPDATE", "DELETE", "ANALYZE", "FOR"}

// describeOrExplain tells DESCRIBE table [column] from EXPLAIN statement, whose keywords are synonyms.
func (s *Session) describeOrExplain(ctx context.Context, text *lex.Text, out *wire.Client) error {
	end := 2
	if text.Is(end, ".") {
		end += 2
	}
	if !text.IsName(1) || isAnyOf(text, 1, explainedKeywords) || len(text.Tokens) > end+1 {
		return s.explain(ctx, text, out)
	}
	return s.relay(ctx, schema.Home, text.SQL, out)
}
