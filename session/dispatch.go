package session

import (
	"bytes"
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

const (
	// maxDepth keeps the recursion of the parser and the planners far from the end of the stack.
	maxDepth = 1000
	// keptTokens bounds the memory that an idle session holds on to.
	keptTokens = 256
)

// A handler runs one kind of statement. It writes the reply unless it returns an error.
type handler func(s *Session, ctx context.Context, text *lex.Text, out *wire.Client) error

// handlers is keyed by a statement's first tokens, in upper case and with spaces between.
var handlers = map[string]handler{}

// continued holds the beginnings of the keys in handlers that have more words.
var continued = map[string]bool{}

// handle registers the handler of the statements that begin in the given ways. The longest match wins.
func handle(h handler, beginnings ...string) {
	for _, words := range beginnings {
		handlers[words] = h
		for i := range words {
			if words[i] == ' ' {
				continued[words[:i]] = true
			}
		}
	}
}

func init() {
	handle((*Session).query, "SELECT", "WITH", "TABLE", "VALUES", "(", "DO", "UPDATE", "DELETE")
	handle((*Session).insert, "INSERT", "REPLACE")
	handle((*Session).loadData, "LOAD")
	handle(commitsFirst((*Session).ddl), "CREATE", "DROP", "ALTER", "RENAME", "TRUNCATE")
	handle(commitsFirst((*Session).analyze), "ANALYZE")
	handle((*Session).describeOrExplain, "EXPLAIN", "DESCRIBE", "DESC")
	handle((*Session).set, "SET")
	handle((*Session).use, "USE")
	handle((*Session).show, "SHOW")
	handle((*Session).kill, "KILL")
}

func handlerOf(text *lex.Text) handler {
	var buffer [32]byte
	key := appendUpper(buffer[:0], text.Raw(0))
	h := handlers[string(key)]
	for i := 1; continued[string(key)] && text.Kind(i) == lex.Word; i++ {
		key = appendUpper(append(key, ' '), text.Raw(i))
		if handlers[string(key)] != nil {
			h = handlers[string(key)]
		}
	}
	return h
}

func appendUpper(dst, word []byte) []byte {
	for _, c := range word {
		if 'a' <= c && c <= 'z' {
			c -= 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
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
	text.SQL = nil
	if cap(text.Tokens) > keptTokens {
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
		return syntaxErrorAtRest(text)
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
	s.tx.BeginStatement()
	out.Status = s.Status()
	if moreFollow {
		out.Status |= mysql.SERVER_MORE_RESULTS_EXISTS
	}
}

func (s *Session) endStatement(out *wire.Client, err error) {
	s.collectWarnings()
	s.finishStatement(err)
	s.conns.Finish()
	s.endMeasuring(err)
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
	h := handlerOf(text)
	if h == nil {
		return s.refuse(ctx, text, statementName(text))
	} else if form := s.conns.Dialect().UnsupportedStatement(text); form != "" {
		return s.refuse(ctx, text, form)
	}
	if err := s.tx.Lost(); err != nil && !survivesLoss(text) {
		return err
	}
	if limit := s.timeLimit(text); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, errTimeLimit)
		defer cancel()
	}
	return s.executeAllowed(ctx, h, text, out)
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
