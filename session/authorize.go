package session

import (
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/admin"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// authorizeAndExecute runs a statement if the account may, and in such a way that it has no privileges but the
// account's.
func (s *Session) authorizeAndExecute(c *stmt.Context, h stmt.Handler) error {
	rights, err := c.Rights()
	if err != nil {
		return err
	}
	verdict, err := authorize(c, rights)
	if err != nil {
		return err
	}
	if verdict.AsShadow {
		return s.executeAsShadow(c, h, verdict)
	}
	withDefiner, err := rights.WithDefiner(c.Ctx, c.Input())
	if err != nil {
		return err
	}
	if withDefiner == nil {
		return s.execute(c, h)
	}
	c, err = c.WithSQL(withDefiner)
	if err == nil {
		err = s.execute(c, h)
	}
	if err == nil {
		// The reply is out. If this fails, the routine's creator can still be granted its privileges by hand.
		_ = rights.AfterDefinition(c.Ctx, c.Input())
	}
	return err
}

// checkRights is [authorize] for a statement that is not run as it stands.
func checkRights(c *stmt.Context) error {
	rights, err := c.Rights()
	if err == nil {
		_, err = authorize(c, rights)
	}
	return err
}

// authorize returns an error unless the account may run the statement.
func authorize(c *stmt.Context, rights *auth.Rights) (auth.Verdict, error) {
	switch {
	case rights.IsAdministrator():
		return auth.Verdict{}, nil
	case admin.CallsOwnProcedure(c):
		return auth.Verdict{}, rights.RequireAny(c.Ctx, "SUPER")
	}
	request := auth.Request{Input: c.Input(), Settings: c.Settings.Relay, Cache: c}
	if !c.MayUseTemporary() {
		return rights.Authorize(c.Ctx, request)
	}
	for _, name := range c.WordsAsNames(c.Text) {
		if !c.IsTemporary(name) || slices.Contains(request.TemporaryNames, name) {
			continue
		}
		definition, err := temporaryDefinition(c, name)
		if err != nil {
			return auth.Verdict{}, err
		}
		request.Temporary = append(request.Temporary, definition)
		request.TemporaryNames = append(request.TemporaryNames, name)
	}
	return rights.Authorize(c.Ctx, request)
}

// temporaryDefinition returns a statement that makes a table with the columns of a temporary one.
func temporaryDefinition(c *stmt.Context, name schema.Name) (string, error) {
	quoted, settings := c.Input().QuoteTable(name), c.Settings.Relay
	c.Conns.Use(settings.WithVariables(map[string]string{
		"character_set_results": settings.Variable("character_set_client"), "sql_quote_show_create": "1",
	}))
	defer c.AsClient()
	var shown []byte
	if err := c.Conns.FetchRow(c.Ctx, shards.SingleTables, "SHOW CREATE TABLE "+quoted, nil, &shown); err != nil {
		return "", err
	}
	var definition lex.Text
	if err := definition.Scan(shown, c.Settings.Mode); err != nil {
		return "", err
	}
	if !definition.Is(1, "TEMPORARY") {
		// A stored program has dropped it unseen, and the name now means a table that needs privileges.
		c.RefreshTemporary(name)
		return "", sqlerr.New(mysql.ER_NO_SUCH_TABLE, "The temporary table '%s' no longer exists", name)
	}
	body := definition.Append(nil, definition.Find(0, "("), len(definition.Tokens))
	return "CREATE TEMPORARY TABLE " + quoted + string(body), nil
}

// executeAsShadow runs a statement whose result depends on privileges on a connection of the account's own. That
// connection reaches only the home node, and has neither the client's transaction nor what the client has pinned. If
// the statement needs more, the engine runs it and reads only the system tables there.
func (s *Session) executeAsShadow(c *stmt.Context, h stmt.Handler, verdict auth.Verdict) error {
	input := c.Input()
	describes := input.IsAny(0, "SHOW", "DESCRIBE", "DESC", "EXPLAIN") && !input.HasQuery(input.From(3))
	usesPinned := c.MayUseTemporary() || homeNeedsOf(c).locks
	var obstacle error
	switch {
	case usesPinned && !describes:
		obstacle = auth.ErrNeedsShadow("a statement with temporary tables or named locks")
	case usesPinned && describesTemporary(c):
		return s.execute(c, h)
	case verdict.Writes && c.InTransaction():
		obstacle = auth.ErrNeedsShadow("a transaction")
	case !describes:
		obstacle = checkShadowCanRead(c)
	}
	switch {
	case obstacle == nil:
		return c.AsShadow(func(c *stmt.Context) error { return s.execute(c, h) })
	case verdict.OnlyTables && (isQuery(c.Text) || isWrite(c.Text) || input.Is(0, "EXPLAIN")):
		return s.execute(c.WithEngineOnly(), h)
	}
	return obstacle
}

// describesTemporary reports whether a statement shows the definition of a temporary table, and no more.
func describesTemporary(c *stmt.Context) bool {
	text, at := c.Text, 1
	if text.Is(0, "SHOW", "CREATE", "TABLE") {
		at = 3
	} else if text.Is(0, "SHOW") {
		at = max(text.Find(0, "FROM"), text.Find(0, "IN")) + 1
		if !text.IsAny(at-2, "COLUMNS", "FIELDS", "INDEX", "INDEXES", "KEYS") {
			return false
		}
	}
	name, next, err := c.Input().TableName(at)
	return err == nil && next == len(text.Tokens) && c.IsTemporary(name)
}

// checkShadowCanRead refuses a statement that names users' tables of which a shadow's connection would not see the
// right rows.
func checkShadowCanRead(c *stmt.Context) error {
	names := c.WordsAsNames(c.Text)
	if parsed, err := sqlparse.Parse(c.Text, c.Settings.Charsets, c.Settings.Functions.Mode); err == nil {
		names = parsed.Tables(c.Database())
	}
	snapshot := c.Catalog.Snapshot()
	isDistributed := func(name schema.Name) bool { return snapshot.Table(name).Placement != schema.Single }
	for _, name := range names {
		switch table := snapshot.Table(name); {
		case table == nil:
		case c.InTransaction():
			return auth.ErrNeedsShadow("a statement of a transaction that also uses other tables")
		case isDistributed(name) || slices.ContainsFunc(stmt.UnderView(snapshot, table), isDistributed):
			return auth.ErrNeedsShadow("a statement with sharded or broadcast tables")
		}
	}
	return nil
}
