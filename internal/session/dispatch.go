package session

import (
	"bytes"
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/wire"
)

const (
	// maxDepth keeps the recursion of the parser and the planners far from the end of the stack.
	maxDepth = 1000
	// keptTokens bounds the memory that an idle session holds on to.
	keptTokens = 1 << 14
)

// A handler runs one kind of statement. It writes the reply unless it returns an error.
type handler func(s *Session, ctx context.Context, text *lex.Text, out *wire.Client) error

// handlers is keyed by a statement's first token, in upper case.
var handlers = map[string]handler{
	"SELECT": (*Session).query, "WITH": (*Session).query, "TABLE": (*Session).query, "VALUES": (*Session).query,
	"(": (*Session).query, "DO": (*Session).query, "UPDATE": (*Session).query, "DELETE": (*Session).query,

	"INSERT": (*Session).insert, "REPLACE": (*Session).insert, "LOAD": (*Session).loadData,

	"CREATE": (*Session).ddl, "DROP": (*Session).ddl, "ALTER": (*Session).ddl, "RENAME": (*Session).ddl,
	"TRUNCATE": (*Session).ddl, "ANALYZE": (*Session).analyze,

	"EXPLAIN": (*Session).describeOrExplain, "DESCRIBE": (*Session).describeOrExplain, "DESC": (*Session).describeOrExplain,

	"SET": (*Session).set, "USE": (*Session).use, "SHOW": (*Session).show, "KILL": (*Session).kill,

	"COMMIT": (*Session).endTransaction, "ROLLBACK": (*Session).endTransaction, "UNLOCK": (*Session).endTransaction,
}

// Query answers COM_QUERY. It stops at the first statement that fails.
func (s *Session) Query(sql []byte, out *wire.Client) {
	ctx := s.interrupts.begin()
	defer s.interrupts.finish()
	text := &s.text
	for more := true; more; {
		err := s.scan(sql)
		if err != nil || !readsDiagnostics(text) {
			s.diagnostics.clear(s.state.maxWarnings)
		}
		sql, more = text.Rest, text.Rest != nil
		s.beginStatement(out, more)
		if err == nil {
			err = s.dispatch(ctx, text, out)
		}
		s.endStatement(out, err)
		more = more && err == nil
	}
	if text.SQL = nil; cap(text.Tokens) > keptTokens {
		*text = lex.Text{}
	}
}

// scan makes s.text the first statement of sql, with the others cut off into its Rest.
func (s *Session) scan(sql []byte) error {
	text := &s.text
	switch err := text.Scan(sql, s.state.mode); {
	case err != nil:
		return err
	case text.Rest != nil && (len(text.Tokens) == 0 || !s.hasCapability(mysql.CLIENT_MULTI_STATEMENTS)):
		rest := lex.Text{SQL: bytes.TrimSpace(text.Rest), Tokens: []lex.Token{{}}}
		return rest.SyntaxError(0)
	case text.Depth > maxDepth:
		return sqlerr.Unsupported("parentheses nested more than %d deep", maxDepth)
	}
	text.SQL = sql[:len(sql)-len(text.Rest)]
	return nil
}

func (s *Session) beginStatement(out *wire.Client, moreFollow bool) {
	if s.state.relay.Database() != s.database {
		s.state.setDatabase(s.database)
	}
	s.conns.Use(s.state.relay)
	if out.Status = s.Status(); moreFollow {
		out.Status |= mysql.SERVER_MORE_RESULTS_EXISTS
	}
}

func (s *Session) endStatement(out *wire.Client, err error) {
	s.collectWarnings()
	s.conns.Finish()
	if err != nil {
		s.replyError(out, err)
	}
	out.Status = s.Status()
}

func (s *Session) dispatch(ctx context.Context, text *lex.Text, out *wire.Client) error {
	if len(text.Tokens) == 0 {
		if len(bytes.Trim(text.SQL, "; \t\n\v\f\r")) == 0 {
			return sqlerr.New(mysql.ER_EMPTY_QUERY, "Query was empty")
		}
		return s.replyOK(out, wire.OK{})
	}
	var buffer [len("TRUNCATE")]byte
	keyword := append(buffer[:0], text.Raw(0)...)
	for i, c := range keyword {
		if 'a' <= c && c <= 'z' {
			keyword[i] -= 'a' - 'A'
		}
	}
	handle, ok := handlers[string(keyword)]
	if !ok {
		return s.refuse(ctx, text, statementName(text))
	}
	if limit := s.timeLimit(text); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, errTimeLimit)
		defer cancel()
	}
	return handle(s, ctx, text, out)
}

// refuse returns MySQL's syntax error if the statement has one, and otherwise error 1235.
func (s *Session) refuse(ctx context.Context, text *lex.Text, what string) error {
	if _, err := s.conns.Describe(ctx, text.SQL); sqlerr.Is(err, mysql.ER_PARSE_ERROR) {
		return err
	}
	return sqlerr.Unsupported("%s", what)
}

// statementName returns the keywords by which the manual knows a statement.
func statementName(text *lex.Text) string {
	for _, second := range []string{"TABLE", "TABLES", "TRANSACTION", "SAVEPOINT"} {
		if text.Is(1, second) {
			return upperWords(text, 2)
		}
	}
	return upperWords(text, 1)
}

// upperWords returns the first n tokens, or as many as there are, in upper case.
func upperWords(text *lex.Text, n int) string {
	return strings.ToUpper(string(text.Append(nil, 0, min(n, len(text.Tokens)))))
}

// endTransaction answers the statements that end what a client cannot begin, and so have nothing to do.
func (s *Session) endTransaction(ctx context.Context, text *lex.Text, out *wire.Client) error {
	next := 1
	skip := func(words ...string) bool {
		found := text.Is(next, words...)
		if found {
			next += len(words)
		}
		return found
	}
	complete := true
	if text.Is(0, "UNLOCK") {
		complete = skip("TABLES") || skip("TABLE")
	} else {
		skip("WORK")
		skip("AND", "NO", "CHAIN")
		skip("NO", "RELEASE")
	}
	if !complete || text.Kind(next) != lex.End {
		return s.refuse(ctx, text, upperWords(text, next+2))
	}
	return s.replyOK(out, wire.OK{})
}
