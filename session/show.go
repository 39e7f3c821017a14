package session

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// homeSubjects are the things to SHOW about which the home node knows the whole truth. Logs,
// replication and the storage engine's state are not among them.
var homeSubjects = [][]string{
	{"TABLES"}, {"COLUMNS"}, {"FIELDS"}, {"TRIGGERS"}, {"EVENTS"}, {"PROCEDURE", "STATUS"}, {"FUNCTION", "STATUS"},
	{"CREATE", "DATABASE"}, {"CREATE", "SCHEMA"}, {"CREATE", "VIEW"}, {"CREATE", "TRIGGER"},
	{"CREATE", "EVENT"}, {"CREATE", "PROCEDURE"}, {"CREATE", "FUNCTION"},
	{"CHARSET"}, {"CHARACTER", "SET"}, {"CHAR", "SET"}, {"COLLATION"}, {"ENGINES"}, {"PLUGINS"}, {"PRIVILEGES"},
}

func (s *Session) show(ctx context.Context, text *lex.Text, out *wire.Client) error {
	subject := 1
	for text.IsAny(subject, "EXTENDED", "FULL", "GLOBAL", "SESSION", "LOCAL", "STORAGE") {
		subject++
	}
	var amend amendment
	switch {
	case readsDiagnostics(text):
		return s.showDiagnostics(text, out)
	case text.Is(1, "CREATE", "TABLE"):
		return s.showCreateTable(ctx, text, out)
	case hasSubquery(text) && s.namesSpread(text):
		return s.refuse(ctx, text, "a subquery of sharded tables in SHOW")
	case text.Is(subject, "PROCESSLIST"):
		return s.showProcessList(ctx, text, out)
	case text.IsAny(subject, "DATABASES", "SCHEMAS"):
		amend = s.hideOwnDatabases
	case text.Is(subject, "TABLE", "STATUS"):
		amend = s.amendTableStatus
	case text.IsAny(subject, "INDEX", "INDEXES", "KEYS"):
		amend = s.amendIndexes
	case text.Is(subject, "VARIABLES"):
		amend = s.amendVariables
	case text.Is(subject, "STATUS"):
		amend = s.amendStatus
	case !slices.ContainsFunc(homeSubjects, func(words []string) bool { return text.Is(subject, words...) }):
		return s.refuse(ctx, text, upperWords(text, subject+1))
	}
	text, err := s.withClientValues(text)
	if err != nil {
		return err
	} else if amend != nil {
		return s.showAmended(ctx, text, amend, out)
	}
	return s.relay(ctx, shards.MetadataStore, text.SQL, out)
}

func hasSubquery(text *lex.Text) bool {
	for i := 2; i < len(text.Tokens); i++ {
		if text.IsAny(i, "SELECT", "TABLE") {
			return true
		}
	}
	return false
}

// An amendment makes the home node's answer to a SHOW true of the cluster and the client.
type amendment func(ctx context.Context, text *lex.Text, shown *shards.Result) error

// showAmended applies a WHERE only after the amendment, whose values it may depend on.
func (s *Session) showAmended(ctx context.Context, text *lex.Text, amend amendment, out *wire.Client) error {
	end, condition := len(text.Tokens), ""
	if where := text.Find(0, "WHERE"); where >= 0 {
		if _, err := s.conns.Describe(ctx, text.SQL); err != nil {
			return err
		}
		end, condition = where, string(text.Append(nil, where+1, end))
	}
	shown, err := s.conns.Fetch(ctx, shards.MetadataStore, string(text.Append(nil, 0, end)))
	if err != nil {
		return err
	}
	original := len(shown.Rows)
	err = amend(ctx, text, shown)
	if like := text.Find(0, "LIKE"); like >= 0 && like < end && len(shown.Rows) > original {
		condition = lex.QuoteName(shown.Columns[0].Name) + " " + string(text.Append(nil, like, end))
	}
	if err == nil && condition != "" {
		shown.Rows, err = s.rowsWhere(ctx, shown, condition)
	}
	if err != nil {
		return err
	}
	return s.replyFetched(out, shown)
}

// shownDatabase returns the database that a SHOW is about, whose FROM may stand at token i.
func (s *Session) shownDatabase(text *lex.Text, i int) string {
	if text.IsAny(i, "FROM", "IN") {
		return s.inUTF8([]byte(text.Name(i + 1)))
	}
	return s.database
}

// explainedKeywords are the reserved words that can follow EXPLAIN, and so do not name a table there.
var explainedKeywords = []string{
	"SELECT", "WITH", "TABLE", "VALUES", "INSERT", "REPLACE", "UPDATE", "DELETE", "ANALYZE", "FOR",
}

// describeOrExplain tells DESCRIBE table [column] from EXPLAIN statement, whose keywords are synonyms.
func (s *Session) describeOrExplain(ctx context.Context, text *lex.Text, out *wire.Client) error {
	end := 2
	if text.Is(end, ".") {
		end += 2
	}
	if !text.IsName(1) || text.IsAny(1, explainedKeywords...) || len(text.Tokens) > end+1 {
		return s.explain(ctx, text, out)
	}
	return s.relay(ctx, shards.MetadataStore, text.SQL, out)
}
