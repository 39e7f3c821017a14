package session

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func (s *Session) rights() (*auth.Rights, error) { return s.engine.directory.Rights(s.login.Account) }

// requireAny returns MySQL's error unless the client has one of some global privileges.
func (s *Session) requireAny(ctx context.Context, privileges ...string) error {
	rights, err := s.rights()
	if err != nil {
		return err
	}
	return rights.RequireAny(ctx, privileges...)
}

// mayReach reports whether the client may see or end a session: its own user's, or any with a privilege.
func (s *Session) mayReach(ctx context.Context, user string, privileges ...string) bool {
	return user == s.login.User || s.requireAny(ctx, privileges...) == nil
}

// executeAllowed runs a statement if the client may, and so that it has no rights but the client's.
func (s *Session) executeAllowed(ctx context.Context, h handler, text *lex.Text, out *wire.Client) error {
	rights, err := s.rights()
	if err != nil {
		return err
	}
	verdict, err := s.judge(ctx, rights, text)
	if err != nil {
		return err
	} else if verdict.AsShadow {
		return s.executeAsShadow(ctx, verdict, h, text, out)
	}
	defined, err := rights.WithDefiner(ctx, s.statement(text))
	if err != nil {
		return err
	} else if defined == nil {
		return s.execute(ctx, h, text, out)
	}
	text = new(lex.Text)
	err = text.Scan(defined, s.state.mode)
	if err == nil {
		err = s.execute(ctx, h, text, out)
	}
	if err == nil {
		// The reply is written, and the routine's maker can still be given these by hand.
		_ = rights.AfterDefinition(ctx, s.statement(text))
	}
	return err
}

func (s *Session) judge(ctx context.Context, rights *auth.Rights, text *lex.Text) (auth.Verdict, error) {
	if rights.IsAdministrator() {
		return auth.Verdict{}, nil
	} else if s.callsOwn(text) {
		return auth.Verdict{}, rights.RequireAny(ctx, "SUPER")
	}
	request := auth.Request{Input: s.statement(text), Settings: s.state.relay}
	if s.namesTemporary(text) {
		for _, name := range s.wordsAsNames(text) {
			if !s.isTemporary(name) || slices.Contains(request.TemporaryNames, name) {
				continue
			}
			definition, err := s.defineTemporary(ctx, name)
			if err != nil {
				return auth.Verdict{}, err
			}
			request.Temporary, request.TemporaryNames = append(request.Temporary, definition),
				append(request.TemporaryNames, name)
		}
	}
	return rights.Judge(ctx, request)
}

// defineTemporary returns a statement that makes a table with the columns of a temporary one.
func (s *Session) defineTemporary(ctx context.Context, name schema.Name) (string, error) {
	st := s.statement(nil)
	s.conns.Use(s.state.relay.WithVariables(map[string]string{
		"character_set_results": s.state.relay.Variable("character_set_client"), "sql_quote_show_create": "1",
	}))
	defer s.conns.Use(s.state.relay)
	shown, err := s.conns.Fetch(ctx, shards.SingleTables, "SHOW CREATE TABLE "+st.QuoteTable(name))
	if err != nil {
		return "", err
	}
	var definition lex.Text
	if err := definition.Scan(shown.Rows[0][1], s.state.mode); err != nil {
		return "", err
	} else if !definition.Is(1, "TEMPORARY") {
		// A stored program has dropped it unseen, and the name now means a table that needs privileges.
		s.reviewTemporary(ctx, name)
		return "", sqlerr.New(mysql.ER_NO_SUCH_TABLE, "The temporary table '%s' no longer exists", name)
	}
	return "CREATE TEMPORARY TABLE " + st.QuoteTable(name) + string(definition.Append(nil, definition.Find(0, "("),
		len(definition.Tokens))), nil
}

// executeAsShadow runs a statement on a connection of the client's own account. That is not the one
// that has its transaction or its temporary tables, and it reaches the home node only.
func (s *Session) executeAsShadow(
	ctx context.Context, verdict auth.Verdict, h handler, text *lex.Text, out *wire.Client,
) error {
	describes := text.IsAny(0, "SHOW", "DESCRIBE", "DESC", "EXPLAIN") &&
		!s.statement(text).HasQuery(s.statement(text).From(3))
	if s.namesTemporary(text) || s.needsOf(text).locks {
		if describes && s.describesTemporary(text) {
			return s.execute(ctx, h, text, out)
		} else if !describes {
			return auth.ErrNeedsShadow("a statement with temporary tables or named locks")
		}
	}
	inTransaction := s.tx.Open() || !s.autocommit
	if verdict.Writes && inTransaction {
		return auth.ErrNeedsShadow("a transaction")
	} else if !describes {
		if tables := s.userTablesOf(text); len(tables) > 0 && inTransaction {
			return auth.ErrNeedsShadow("a statement of a transaction that also uses other tables")
		} else if slices.ContainsFunc(tables, func(t *schema.Table) bool {
			return t.Placement != schema.Single || s.viewsSpread(t)
		}) {
			return auth.ErrNeedsShadow("a statement with sharded or broadcast tables")
		}
	}
	return s.asAccount(ctx, func() error { return s.execute(ctx, h, text, out) })
}

// describesTemporary reports whether a statement shows the definition of a temporary table, and no more.
func (s *Session) describesTemporary(text *lex.Text) bool {
	at := 1
	if text.Is(0, "SHOW", "CREATE", "TABLE") {
		at = 3
	} else if text.Is(0, "SHOW") {
		at = max(text.Find(0, "FROM"), text.Find(0, "IN")) + 1
		if !text.IsAny(at-2, "COLUMNS", "FIELDS", "INDEX", "INDEXES", "KEYS") {
			return false
		}
	}
	name, next, err := s.statement(text).TableName(at)
	return err == nil && next == len(text.Tokens) && s.isTemporary(name)
}

// userTablesOf returns the tables and views outside the system databases that a statement names.
func (s *Session) userTablesOf(text *lex.Text) (tables []*schema.Table) {
	names := s.wordsAsNames(text)
	if stmt, err := sqlparse.Parse(text, s.state.charsets, s.state.functions.Mode); err == nil {
		names = stmt.Tables(s.database)
	}
	for _, name := range names {
		if table := s.engine.Catalog.Snapshot().Table(name); table != nil {
			tables = append(tables, table)
		}
	}
	return tables
}

// viewsSpread reports whether a table is a view of any that is not single.
func (s *Session) viewsSpread(table *schema.Table) bool {
	snapshot := s.engine.Catalog.Snapshot()
	return slices.ContainsFunc(viewedBy(snapshot, table), func(name schema.Name) bool {
		return snapshot.Table(name).Placement != schema.Single
	})
}

// asAccount runs f with connections on which the home node sees the client's own account.
func (s *Session) asAccount(ctx context.Context, f func() error) error {
	rights, err := s.rights()
	if err == nil && !rights.IsAdministrator() {
		// No fence stops these connections.
		err = s.engine.Member.Confirm(ctx)
		if err == nil {
			rights, err = s.rights()
		}
	}
	if err != nil {
		return err
	} else if rights.IsAdministrator() {
		return f()
	}
	own := s.conns
	s.conns = rights.Shadow.NewConns()
	s.conns.Use(s.state.relay)
	defer func() {
		s.collectWarnings()
		s.conns.Close()
		s.conns = own
	}()
	return f()
}

// unshadowed returns an error with the names of accounts in place of their shadows'.
func (s *Session) unshadowed(err error) *sqlerr.Error {
	e := *sqlerr.From(err)
	e.Message = s.engine.directory.Unshadow(e.Message, s.login.Host)
	return &e
}

// checkPreparable keeps a client from learning by PREPARE what a query that it may not run would return.
func (s *Session) checkPreparable(ctx context.Context, text *lex.Text) error {
	rights, err := s.rights()
	if err == nil && !text.Is(0, "LOAD") {
		_, err = s.judge(ctx, rights, text)
	}
	return err
}
