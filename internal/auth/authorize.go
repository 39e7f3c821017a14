package auth

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Request is a statement with the client's state that gives it its meaning.
type Request struct {
	syntax.Input
	// Settings and Host are the client's.
	Settings *shards.Settings
	Host     string
	// Temporary holds the definitions of the client's temporary tables that the statement names.
	Temporary      []string
	TemporaryNames []schema.Name
	// Cache may be nil.
	Cache VerdictCache
}

// withSQL returns the same client's request for other SQL.
func (q Request) withSQL(sql string) (_ Request, err error) {
	q.Input, err = q.Rescan(sql)
	return q, err
}

var (
	// queryVerbs begin the statements that a shadow can prepare.
	queryVerbs = []string{
		"SELECT", "INSERT", "UPDATE", "DELETE", "REPLACE", "WITH", "(", "TABLE", "VALUES", "DO", "CALL",
	}
	explainableVerbs = []string{"SELECT", "WITH", "TABLE", "VALUES", "(", "INSERT", "REPLACE", "UPDATE", "DELETE"}
	// unprivilegedVerbs begin the statements that need no check here.
	unprivilegedVerbs = []string{
		"BEGIN", "START", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE", "UNLOCK", "USE",
		"PREPARE", "EXECUTE", "DEALLOCATE",
	}
)

// Authorize returns an error if the account may not run a statement. Statements about accounts are authorized as
// they run, and so are the effects of SET and KILL.
func (r *Rights) Authorize(ctx context.Context, q Request) (Verdict, error) {
	switch {
	case r.IsAdministrator():
		return Verdict{}, nil
	case q.IsAny(0, queryVerbs...):
		return r.authorizeQuery(ctx, q)
	case q.IsAny(0, "LOCK", "UNLOCK") && q.Is(1, "INSTANCE"):
		return Verdict{}, r.RequireAny(ctx, "BACKUP_ADMIN")
	case q.IsAny(0, unprivilegedVerbs...), q.Is(0, "DROP", "PREPARE"), q.Is(0, "DROP", "TEMPORARY"):
		return Verdict{}, nil
	case syntax.IsAboutAccounts(q.Input):
		return Verdict{}, nil
	}
	if err := r.checkCatalogMentions(ctx, q.Input); err != nil {
		return Verdict{}, err
	}
	switch {
	case q.IsAny(0, "SET", "KILL"):
		return r.authorizeExpressions(ctx, q)
	case q.IsAny(0, "SHOW"):
		verdict, err := r.directory.classify(ctx, r.directory.catalog.Snapshot(), q.Input)
		return Verdict{AsShadow: true, Writes: verdict.Writes && q.Find(0, "WHERE") >= 0}, err
	case q.IsAny(0, "EXPLAIN", "DESCRIBE", "DESC"):
		return r.authorizeExplain(ctx, q)
	case q.IsAny(0, "LOAD"):
		return Verdict{}, r.authorizeLoad(ctx, q)
	case q.Is(0, "RESET", "PERSIST"):
		return Verdict{}, r.RequireAny(ctx, "SUPER", "SYSTEM_VARIABLES_ADMIN")
	case q.Is(0, "BINLOG"):
		return Verdict{}, r.RequireAny(ctx, "SUPER", "BINLOG_ADMIN", "REPLICATION_APPLIER")
	case q.Is(0, "CHANGE"):
		return Verdict{}, r.RequireAny(ctx, "SUPER", "REPLICATION_SLAVE_ADMIN")
	case q.Is(0, "FLUSH"):
		return Verdict{}, r.authorizeFlush(ctx, q)
	}
	return Verdict{}, authorizeSchemaStatement(ctx, r, q)
}

// authorizeQuery authorizes a query, a write or a CALL.
func (r *Rights) authorizeQuery(ctx context.Context, q Request) (Verdict, error) {
	if q.Cache == nil || q.Temporary != nil {
		return r.judgeQuery(ctx, q, new(atomic.Pointer[Verdict]))
	}
	slot := q.Cache.Slot(r, q.Text)
	if known := slot.Load(); known != nil {
		return *known, nil
	}
	return r.judgeQuery(ctx, q, slot)
}

// judgeQuery remembers only what the privilege checker itself has allowed.
func (r *Rights) judgeQuery(ctx context.Context, q Request, slot *atomic.Pointer[Verdict]) (Verdict, error) {
	var verdict Verdict
	err := r.OrWithoutChecker(func() error {
		given, err := r.prepareAsShadow(ctx, q)
		if err == nil {
			verdict = given
			slot.Store(&given)
		}
		return err
	}, func() bool { return r.certainlyMayRun(ctx, q) })
	return verdict, err
}

func (r *Rights) prepareAsShadow(ctx context.Context, q Request) (Verdict, error) {
	snapshot := r.directory.catalog.Snapshot()
	if err := r.checkCatalogMentions(ctx, q.Input); err != nil {
		return Verdict{}, err
	}
	err := r.withShadowConns(ctx, q, func(conns *shards.Conns) error {
		_, err := conns.Describe(ctx, withoutShoalVariables(q.Text))
		return err
	})
	if err != nil {
		return Verdict{}, err
	}
	verdict, err := r.directory.classify(ctx, snapshot, q.Input)
	if err != nil || !q.Is(0, "CALL") || r.directory.cluster.Dialect().Features().ChecksCallWhenPrepared {
		return verdict, err
	}
	// This node checks EXECUTE only as it runs the procedure.
	procedure, _, _ := q.TableName(1) // the node has accepted the name
	mayExecute, err := r.Has(ctx, "EXECUTE", schema.Name{Database: procedure.Database})
	verdict.AsShadow = verdict.AsShadow || !mayExecute
	return verdict, err
}

// withShadowConns calls f with the shadow's connections, which have the client's settings and empty copies of
// its temporary tables.
func (r *Rights) withShadowConns(ctx context.Context, q Request, f func(*shards.Conns) error) error {
	conns := r.Shadow.NewConns()
	defer conns.Finish()
	conns.Use(q.Settings)
	for _, definition := range q.Temporary {
		if _, err := conns.Fetch(ctx, shards.PrivilegeChecker, definition); err != nil {
			return err
		}
	}
	return f(conns)
}

// withoutShoalVariables returns a statement with a string in place of each variable that only Shoal knows.
func withoutShoalVariables(text *lex.Text) []byte {
	edits := rewrite.New(text)
	for i, token := range text.Tokens {
		if token.Kind != lex.SystemVariable {
			continue
		}
		name := strings.ToLower(text.Name(i))
		if unscoped := name[strings.LastIndexByte(name, '.')+1:]; strings.HasPrefix(unscoped, "shoal_") {
			edits.Replace(lex.At(i), " '' ")
		}
	}
	return edits.SQL()
}

// authorizeFlush requires the rights of LOCK TABLES too, if some tables stay locked.
func (r *Rights) authorizeFlush(ctx context.Context, q Request) error {
	subject, end := q.Skip(q.Skip(1, "NO_WRITE_TO_BINLOG"), "LOCAL"), len(q.Tokens)
	if !q.IsAny(subject, "TABLE", "TABLES") {
		return r.RequireAny(ctx, "RELOAD")
	}
	err := r.RequireAny(ctx, "RELOAD", "FLUSH_TABLES")
	tables := lex.Span{From: subject + 1, To: end - 3}
	if err != nil || !q.Is(tables.To, "WITH", "READ", "LOCK") || tables.Empty() {
		return err
	}
	for _, table := range q.Split(tables) {
		locking, err := q.withSQL("LOCK TABLES " + q.Source(table) + " READ")
		if err == nil {
			err = authorizeSchemaStatement(ctx, r, locking)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// AuthorizeReplay authorizes one change in a BINLOG statement. REPLICATION_APPLIER alone gives no right to any table.
func (r *Rights) AuthorizeReplay(ctx context.Context, privilege string, table schema.Name) error {
	if has, err := r.HasAny(ctx, "SUPER", "BINLOG_ADMIN"); has || err != nil {
		return err
	}
	return r.require(ctx, table, privilege)
}

// authorizeLoad has the shadow load an empty file.
func (r *Rights) authorizeLoad(ctx context.Context, q Request) error {
	if !q.Is(q.Find(0, "INFILE")-1, "LOCAL") {
		return r.RequireAny(ctx, "FILE")
	}
	err := r.withShadowConns(ctx, q, func(conns *shards.Conns) error {
		return conns.Load(ctx, shards.PrivilegeChecker, shards.Statement{SQL: string(q.SQL)}, strings.NewReader("")).Err
	})
	if err != nil {
		return err
	}
	return r.refuseIfNeedsShadow(ctx, q.Input)
}

// authorizeExpressions authorizes each value of a SET or KILL that may read tables or call functions.
func (r *Rights) authorizeExpressions(ctx context.Context, q Request) (all Verdict, err error) {
	all.OnlyTables = true
	for _, span := range q.Split(q.From(1)) {
		opening := slices.IndexFunc(q.Tokens[span.From:span.To], func(t lex.Token) bool {
			return q.SQL[t.Start] == '('
		})
		if opening < 0 {
			continue
		}
		for i := span.From + opening; i >= span.From; i-- {
			assigns := q.Is(0, "SET") && (q.Is(i, "=") || q.Is(i, ":="))
			if assigns || q.Is(0, "KILL") && q.IsAny(i, "QUERY", "CONNECTION") {
				span.From = i + 1
			}
		}
		value, err := q.withSQL("DO " + q.Source(span))
		if err != nil {
			return all, err
		}
		verdict, err := r.authorizeQuery(ctx, value)
		if err != nil {
			return all, err
		}
		all.AsShadow = all.AsShadow || verdict.AsShadow
		all.OnlyTables = all.OnlyTables && verdict.OnlyTables
		all.Writes = all.Writes || verdict.Writes
	}
	return all, nil
}

// authorizeExplain also requires SHOW VIEW on each view, since a plan shows the view's definition.
func (r *Rights) authorizeExplain(ctx context.Context, q Request) (Verdict, error) {
	first := 1
	for first < len(q.Tokens) && !q.IsAny(first, explainableVerbs...) {
		first++
	}
	if first == len(q.Tokens) { // it describes a table
		return Verdict{AsShadow: true}, nil
	}
	explained, err := q.withSQL(q.Source(q.From(first)))
	if err != nil {
		return Verdict{}, err
	}
	verdict, err := r.authorizeQuery(ctx, explained)
	if err != nil {
		return verdict, err
	}
	snapshot := r.directory.catalog.Snapshot()
	for i := first; i < len(q.Tokens); i++ {
		name, _, invalid := q.TableName(i)
		if invalid == nil && viewNamed(snapshot, name) != nil && r.require(ctx, name, "SHOW VIEW") != nil {
			return verdict, sqlerr.New(mysql.ER_VIEW_NO_EXPLAIN,
				"EXPLAIN/SHOW can not be issued; lacking privileges for underlying table")
		}
	}
	return verdict, nil
}
