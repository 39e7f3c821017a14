package auth

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Request is a statement and what gives it its meaning.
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

// Verdict is how a statement that is allowed must run.
type Verdict struct {
	// AsShadow says that it depends on privileges as it runs, and Writes that it may then change something.
	AsShadow, Writes bool
}

// VerdictCache remembers the statements that an account was allowed to run, by their fingerprints.
type VerdictCache interface {
	// Slot returns the place of an account's verdict on a statement under the current schema. It holds nil until the
	// statement has been allowed.
	Slot(r *Rights, text *lex.Text) *atomic.Pointer[Verdict]
}

// judgeQuery authorizes a query, a write or a CALL.
func (r *Rights) judgeQuery(ctx context.Context, q Request) (Verdict, error) {
	if q.Cache == nil || q.Temporary != nil {
		return r.prepareAsShadow(ctx, q)
	}
	slot := q.Cache.Slot(r, q.Text)
	if known := slot.Load(); known != nil {
		return *known, nil
	}
	verdict, err := r.prepareAsShadow(ctx, q)
	if err == nil {
		slot.Store(new(verdict))
	}
	return verdict, err
}

func (r *Rights) prepareAsShadow(ctx context.Context, q Request) (Verdict, error) {
	snapshot := r.directory.catalog.Snapshot()
	if err := r.checkMentions(ctx, q.Input); err != nil {
		return Verdict{}, err
	}
	if err := r.tryAsShadow(ctx, q, func(conns *shards.Conns) error {
		_, err := conns.Describe(ctx, forNode(q.Input))
		return err
	}); err != nil {
		return Verdict{}, err
	}
	verdict, err := r.examine(ctx, snapshot, q.Input)
	if err == nil && !r.directory.cluster.Dialect().Features().ChecksCallWhenPrepared && q.Is(0, "CALL") {
		// The node checks the right to the procedure only as it runs it.
		procedure, _, _ := q.TableName(1)
		var may bool
		may, err = r.Has(ctx, "EXECUTE", schema.Name{Database: procedure.Database})
		verdict.AsShadow = verdict.AsShadow || !may
	}
	return verdict, err
}

// tryAsShadow lends f a connection that has the client's settings and look-alikes of its temporary tables.
func (r *Rights) tryAsShadow(ctx context.Context, q Request, f func(*shards.Conns) error) error {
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

// forNode returns a statement with a string in place of each variable that only Shoal knows.
func forNode(s syntax.Input) []byte {
	var sql []byte
	var copied int32
	for i, token := range s.Tokens {
		if token.Kind != lex.SystemVariable {
			continue
		}
		if name := strings.ToLower(s.Name(i)); strings.HasPrefix(name[strings.LastIndexByte(name, '.')+1:], "shoal_") {
			sql, copied = append(append(sql, s.SQL[copied:token.Start]...), " '' "...), token.End
		}
	}
	return append(sql, s.SQL[copied:]...)
}

// checkMentions refuses a statement in which a word may stand for the catalog's database.
func (r *Rights) checkMentions(ctx context.Context, s syntax.Input) error {
	for i := range s.Tokens {
		if !s.IsName(i) || s.Is(i-1, ".") {
			continue
		}
		if s.Is(i+1, ".") || s.IsAny(0, "SHOW", "CREATE", "ALTER", "DROP") && s.IsAny(i-1, "FROM", "IN",
			"DATABASE", "SCHEMA") {
			if err := r.CheckDatabase(ctx, s.Identifier(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

// examine finds what in a statement, or in the views that it may name, would see the service account's
// privileges. A stored program with SQL SECURITY DEFINER does not.
func (r *Rights) examine(
	ctx context.Context, snapshot *schema.Snapshot, s syntax.Input,
) (verdict Verdict, err error) {
	var called []string
	seen := map[*schema.Table]bool{}
	for pending := []syntax.Input{s}; len(pending) > 0; pending = pending[1:] {
		s := pending[0]
		verdict.AsShadow = verdict.AsShadow || snapshot.IsSystem(s.Database)
		for i := range s.Tokens {
			if !s.IsName(i) {
				continue
			}
			name := schema.Name{Database: s.Database, Table: s.Identifier(i)}
			if s.Is(i-1, ".") && s.IsName(i-2) {
				name.Database = s.Identifier(i - 2)
			}
			if s.Is(i+1, "(") || s.Is(0, "CALL") {
				called = append(called, types.TextSQL(name.Table))
			}
			verdict.AsShadow = verdict.AsShadow || snapshot.IsSystem(name.Database) || strings.EqualFold(name.Table,
				"LOAD_FILE") ||
				s.Is(i-1, "INTO") && s.IsAny(i, "OUTFILE", "DUMPFILE")
			if view := snapshot.Table(name); view != nil && view.View != "" && !seen[view] {
				definition, err := syntax.Scan(view.View, view.Database, lex.Mode{})
				if err != nil {
					return verdict, err
				}
				seen[view], pending = true, append(pending, definition)
			}
		}
	}
	slices.Sort(called)
	if len(called) == 0 {
		return verdict, nil
	}
	invoked, err := r.directory.askHome(ctx,
		fmt.Sprintf("SELECT DISTINCT security_type FROM information_schema.routines "+
			"WHERE routine_schema <> 'sys' AND CONVERT(routine_name USING utf8mb4) COLLATE utf8mb4_general_ci IN (%s)",
			strings.Join(slices.Compact(called), ",")))
	verdict.Writes = len(invoked) > 0
	verdict.AsShadow = verdict.AsShadow || slices.ContainsFunc(invoked, func(row shards.Row) bool {
		return string(row[0]) == "INVOKER"
	})
	return verdict, err
}

// judgeLoad has the shadow load an empty file.
func (r *Rights) judgeLoad(ctx context.Context, q Request) (Verdict, error) {
	if !q.Is(q.Find(0, "INFILE")-1, "LOCAL") {
		return Verdict{}, r.RequireAny(ctx, "FILE")
	}
	if err := r.tryAsShadow(ctx, q, func(conns *shards.Conns) error {
		_, err := conns.Load(ctx, shards.PrivilegeChecker, string(q.SQL), strings.NewReader(""))
		return err
	}); err != nil {
		return Verdict{}, err
	}
	return Verdict{}, r.refuseAsShadow(ctx, q.Input)
}

// refuseAsShadow refuses a statement that cannot run as the shadow, if it would have to.
func (r *Rights) refuseAsShadow(ctx context.Context, s syntax.Input) error {
	verdict, err := r.examine(ctx, r.directory.catalog.Snapshot(), s)
	if err == nil && verdict.AsShadow {
		return ErrNeedsShadow("this statement")
	}
	return err
}

// ErrNeedsShadow returns the refusal of what can run neither as the service account nor as the shadow.
func ErrNeedsShadow(where string) error {
	return sqlerr.Unsupported(
		"system tables, files or routines with SQL SECURITY INVOKER in %s, for accounts other than the "+
			"administrator", where)
}

// Judge returns an error if the account may not run a statement. Those about accounts are judged as
// they run, and so are SET and KILL.
func (r *Rights) Judge(ctx context.Context, q Request) (Verdict, error) {
	switch {
	case r.IsAdministrator():
		return Verdict{}, nil
	case q.IsAny(0, "SELECT", "INSERT", "UPDATE", "DELETE", "REPLACE", "WITH", "(", "TABLE", "VALUES", "DO", "CALL"):
		return r.judgeQuery(ctx, q)
	case q.IsAny(0, "BEGIN", "START", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE", "UNLOCK", "USE", "PREPARE",
		"EXECUTE", "DEALLOCATE"),
		q.Is(0, "DROP", "PREPARE"), q.Is(0, "DROP", "TEMPORARY"), IsAboutAccounts(q.Input):
		return Verdict{}, nil
	}
	if err := r.checkMentions(ctx, q.Input); err != nil {
		return Verdict{}, err
	}
	switch {
	case q.IsAny(0, "SET", "KILL"):
		return r.judgeExpressions(ctx, q)
	case q.IsAny(0, "SHOW"):
		verdict, err := r.examine(ctx, r.directory.catalog.Snapshot(), q.Input)
		return Verdict{AsShadow: true, Writes: verdict.Writes && q.Find(0, "WHERE") >= 0}, err
	case q.IsAny(0, "EXPLAIN", "DESCRIBE", "DESC"):
		return r.judgeExplain(ctx, q)
	case q.IsAny(0, "LOAD"):
		return r.judgeLoad(ctx, q)
	}
	return Verdict{}, r.judgeByRules(ctx, q)
}

// part returns a request for some of the statement's tokens, after a prefix.
func (q Request) part(prefix string, span lex.Span) (Request, error) {
	sql, mode := prefix+q.Source(span), q.Mode
	q.Text = new(lex.Text)
	return q, q.Scan([]byte(sql), mode)
}

// judgeExpressions judges each value of a SET or KILL that may read tables or call functions.
func (r *Rights) judgeExpressions(ctx context.Context, q Request) (all Verdict, err error) {
	for _, span := range q.Split(q.From(1)) {
		opening := slices.IndexFunc(q.Tokens[span.From:span.To], func(t lex.Token) bool {
			return q.SQL[t.Start] == '('
		})
		if opening < 0 {
			continue
		}
		for i := span.From + opening; i >= span.From; i-- {
			if q.Is(0, "SET") && (q.Is(i, "=") || q.Is(i, ":=")) ||
				q.Is(0, "KILL") && q.IsAny(i, "QUERY", "CONNECTION") {
				span.From = i + 1
			}
		}
		value, err := q.part("DO ", span)
		if err != nil {
			return all, err
		}
		verdict, err := r.judgeQuery(ctx, value)
		if err != nil {
			return all, err
		}
		all = Verdict{all.AsShadow || verdict.AsShadow, all.Writes || verdict.Writes}
	}
	return all, nil
}

// judgeExplain also asks for the right to see the views, since a plan shows what they are made of.
func (r *Rights) judgeExplain(ctx context.Context, q Request) (Verdict, error) {
	first := 1
	for first < len(q.Tokens) && !q.IsAny(first, "SELECT", "WITH", "TABLE", "VALUES", "(", "INSERT", "REPLACE",
		"UPDATE", "DELETE") {
		first++
	}
	if first == len(q.Tokens) {
		return Verdict{AsShadow: true}, nil
	}
	explained, err := q.part("", q.From(first))
	if err != nil {
		return Verdict{}, err
	}
	verdict, err := r.judgeQuery(ctx, explained)
	for i, snapshot := first, r.directory.catalog.Snapshot(); i < len(q.Tokens) && err == nil; i++ {
		name, _, invalid := q.TableName(i)
		if invalid == nil && snapshot.Table(name) != nil && snapshot.Table(name).View != "" &&
			r.require(ctx, name, "SHOW VIEW") != nil {
			err = sqlerr.New(mysql.ER_VIEW_NO_EXPLAIN,
				"EXPLAIN/SHOW can not be issued; lacking privileges for underlying table")
		}
	}
	return verdict, err
}
