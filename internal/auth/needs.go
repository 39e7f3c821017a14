package auth

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// MySQL checks the privileges for a schema change only as it runs it, and Shoal runs those as the
// service account. So they are stated here. A statement without a rule needs SUPER.

// A rule checks the statement whose subject, such as TABLE, ends before token at.
type rule func(c *check, at int)

var rules = map[string]rule{
	"CREATE DATABASE": onDatabase("CREATE"), "ALTER DATABASE": onDatabase("ALTER"), "DROP DATABASE": onDatabase("DROP"),

	"CREATE TABLE": (*check).createTable, "ALTER TABLE": (*check).alterTable, "RENAME TABLE": (*check).renameTables,
	"DROP TABLE": onTables("DROP"), "TRUNCATE TABLE": onTables("DROP"),
	"CREATE INDEX": onIndexedTable("INDEX"), "DROP INDEX": onIndexedTable("INDEX"),

	"ANALYZE TABLE": onTables("SELECT", "INSERT"), "OPTIMIZE TABLE": onTables("SELECT", "INSERT"),
	"REPAIR TABLE": onTables("SELECT", "INSERT"),
	"CHECK TABLE":  onTables("SELECT"), "CHECKSUM TABLE": onTables("SELECT"), "LOCK TABLE": (*check).lockTables,

	"CREATE VIEW": (*check).defineView, "ALTER VIEW": (*check).defineView, "DROP VIEW": (*check).dropViews,
	"CREATE TRIGGER": (*check).createTrigger, "DROP TRIGGER": (*check).dropTrigger,
	"CREATE PROCEDURE": (*check).createRoutine, "ALTER PROCEDURE": (*check).alterRoutine,
	"DROP PROCEDURE":  (*check).alterRoutine,
	"CREATE FUNCTION": (*check).createRoutine, "ALTER FUNCTION": (*check).alterRoutine,
	"DROP FUNCTION": (*check).alterRoutine,
	"CREATE EVENT":  (*check).changeEvent, "ALTER EVENT": (*check).changeEvent, "DROP EVENT": (*check).changeEvent,
}

var synonyms = map[string]string{"SCHEMA": "DATABASE", "TABLES": "TABLE"}

// subjectOf returns a statement's verb and subject as rules has them, and the place after the subject.
func subjectOf(s syntax.Input) (kind string, next int) {
	verb := strings.ToUpper(s.Name(0))
	if verb == "TRUNCATE" {
		return "TRUNCATE TABLE", s.Skip(1, "TABLE")
	}
	for i := 1; i < len(s.Tokens); {
		word := strings.ToUpper(string(s.Raw(i)))
		switch {
		case s.Is(i, "DEFINER", "="):
			_, i, _ = accountAt(s, i+2, nil)
		case s.Is(i, "ALGORITHM", "="), s.Is(i, "SQL", "SECURITY"):
			i += 3
		case s.IsAny(i, "OR", "REPLACE", "TEMPORARY", "UNIQUE", "FULLTEXT", "SPATIAL", "LOCAL", "NO_WRITE_TO_BINLOG"):
			i++
		default:
			return verb + " " + cmp.Or(synonyms[word], word), i + 1
		}
	}
	return verb, len(s.Tokens)
}

// check is the judging of one statement, which stops at the first error.
type check struct {
	Request
	ctx    context.Context
	rights *Rights
	err    error
}

func (r *Rights) judgeByRules(ctx context.Context, q Request) error {
	if q.IsAny(0, "FLUSH") {
		return r.RequireAny(ctx, "RELOAD")
	}
	kind, at := subjectOf(q.Input)
	if rules[kind] == nil {
		return r.RequireAny(ctx, "SUPER")
	}
	c := &check{Request: q, ctx: ctx, rights: r}
	rules[kind](c, q.Skip(q.Skip(at, "IF", "NOT", "EXISTS"), "IF", "EXISTS"))
	return c.err
}

func (c *check) fail(err error) { c.err = cmp.Or(c.err, err) }

func (c *check) need(on schema.Name, privileges ...string) {
	if c.err == nil {
		c.err = c.rights.require(c.ctx, on, privileges...)
	}
}

// table checks the table that is named at a token, and returns it. A temporary one is the client's own.
func (c *check) table(at int, privileges ...string) (name schema.Name, next int) {
	name, next, err := c.TableName(at)
	c.fail(err)
	if !slices.Contains(c.TemporaryNames, name) {
		c.need(name, privileges...)
	}
	return name, next
}

// object checks the database of the routine, trigger or event that is named at a token.
func (c *check) object(at int, privilege string) {
	name, _, err := c.TableName(at)
	c.fail(err)
	c.need(schema.Name{Database: name.Database}, privilege)
}

// existing keeps an account from changing or dropping what a system user, such as the service account,
// has defined. view and prefix say where information_schema lists such things.
func (c *check) existing(at int, view, prefix string) {
	name, _, err := c.TableName(at)
	c.fail(err)
	if c.err != nil || !c.rights.directory.cluster.Dialect().Features().SystemUsers {
		return
	}
	rows, err := c.rights.directory.askHome(c.ctx,
		fmt.Sprintf("SELECT 1 FROM information_schema.%s o JOIN mysql.global_grants g "+
			"ON CAST(CONCAT(g.user, '@', g.host) AS BINARY) = CAST(o.definer AS BINARY) WHERE g.priv = 'SYSTEM_USER' "+
			"AND o.%s_schema = %s AND o.%[2]s_name = %[4]s",
			view, prefix, types.TextSQL(name.Database), types.TextSQL(name.Table)))
	c.fail(err)
	if len(rows) > 0 {
		c.fail(c.rights.RequireAny(c.ctx, "SYSTEM_USER"))
	}
}

func onDatabase(privilege string) rule {
	return func(c *check, at int) {
		database := c.Identifier(at)
		if c.Is(0, "ALTER") && c.IsAny(at, "DEFAULT", "CHARACTER", "CHAR", "CHARSET", "COLLATE", "ENCRYPTION", "READ") {
			// Two of these words can also be names, so both readings must be allowed.
			c.need(schema.Name{Database: c.Database}, privilege)
			if !c.IsAny(at, "CHARSET", "ENCRYPTION") || !c.IsName(at+2) {
				return
			}
		}
		c.fail(c.rights.CheckDatabase(c.ctx, database))
		c.need(schema.Name{Database: database}, privilege)
	}
}

func onTables(privileges ...string) rule {
	return func(c *check, at int) {
		for more := true; more; {
			_, next := c.table(at, privileges...)
			at, more = next+1, c.Is(next, ",") && c.err == nil
		}
	}
}

func onIndexedTable(privilege string) rule {
	return func(c *check, at int) { c.table(c.Find(at, "ON")+1, privilege) }
}

func (c *check) createTable(at int) {
	name, next, err := c.TableName(at)
	c.fail(err)
	if c.Is(1, "TEMPORARY") {
		c.need(schema.Name{Database: name.Database}, "CREATE TEMPORARY TABLES")
	} else {
		c.need(name, "CREATE")
	}
	if like := c.Skip(next, "("); c.Is(like, "LIKE") {
		c.table(like+1, "SELECT")
	}
	query := c.queryStart(next)
	c.definitions(name, next, query)
	if query == len(c.Tokens) {
		return
	} else if !c.Is(1, "TEMPORARY") {
		c.need(name, "INSERT")
	}
	selecting := c.query(query, len(c.Tokens))
	if c.err == nil {
		c.err = c.rights.refuseAsShadow(c.ctx, selecting.Input)
	}
}

// queryStart returns the first token of the query that ends a CREATE TABLE, or the end.
func (c *check) queryStart(from int) int {
	for i := from; i < len(c.Tokens); i++ {
		if c.IsAny(i, "SELECT", "TABLE") || c.Is(i, "VALUES", "ROW") || c.IsAny(i, "WITH") && !c.Is(i+1, "PARSER") {
			for c.Is(i-1, "(") {
				i--
			}
			return i
		}
	}
	return len(c.Tokens)
}

func (c *check) query(from, to int) Request {
	query, err := c.part("", lex.Span{From: from, To: to})
	c.fail(err)
	if c.err == nil {
		_, c.err = c.rights.judgeQuery(c.ctx, query)
	}
	return query
}

// definitions checks the clauses of a table that reach beyond it.
func (c *check) definitions(table schema.Name, from, to int) {
	for i := from; i < to && c.err == nil; i++ {
		switch {
		case c.IsAny(i, "REFERENCES"):
			// A parent without a database is in its child's.
			own := c.Database
			c.Database = table.Database
			c.anyTable(i+1, "REFERENCES")
			c.Database = own
		case c.IsAny(i, "DATA", "INDEX") && c.Is(i+1, "DIRECTORY"):
			c.err = c.rights.RequireAny(c.ctx, "FILE")
		case c.IsAny(i, "UNION", "EXCHANGE", "IMPORT", "DISCARD") &&
			(c.Is(i, "UNION") || c.IsAny(i+1, "PARTITION", "TABLESPACE")):
			c.err = c.rights.RequireAny(c.ctx, "SUPER")
		case c.IsAny(i, "TABLESPACE") && !c.Is(i-1, "(") && !c.Is(i-1, ","):
			c.err = c.rights.RequireAny(c.ctx, "CREATE TABLESPACE")
		}
	}
}

func (c *check) alterTable(at int) {
	name, next := c.table(at, "ALTER")
	c.definitions(name, next, len(c.Tokens))
	if slices.Contains(c.TemporaryNames, name) {
		return
	}
	for i := next; i < len(c.Tokens); i++ {
		if c.IsAny(i, "DROP", "TRUNCATE") && c.Is(i+1, "PARTITION") {
			c.need(name, "DROP")
		} else if c.IsAny(i, "RENAME") && !c.IsAny(i+1, "COLUMN", "INDEX", "KEY") {
			c.need(name, "DROP")
			c.anyTable(c.Skip(c.Skip(c.Skip(i+1, "TO"), "AS"), "="), "CREATE", "INSERT")
		}
	}
}

// anyTable is like table, for statements that pass over a temporary table to the one that it hides.
func (c *check) anyTable(at int, privileges ...string) (next int) {
	name, next, err := c.TableName(at)
	c.fail(err)
	c.need(name, privileges...)
	return next
}

func (c *check) renameTables(at int) {
	for more := true; more; {
		next := c.anyTable(c.anyTable(at, "ALTER", "DROP")+1, "CREATE", "INSERT")
		at, more = next+1, c.Is(next, ",") && c.err == nil
	}
}

func (c *check) lockTables(at int) {
	for _, item := range c.Split(c.From(at)) {
		if name, _, _ := c.TableName(item.From); !slices.Contains(c.TemporaryNames, name) {
			c.object(item.From, "LOCK TABLES")
			// As in MySQL, the right to read any column will do.
			selecting, err := c.part("SELECT 1 FROM "+c.QuoteTable(name), lex.Span{})
			c.fail(err)
			if c.err == nil {
				_, c.err = c.rights.judgeQuery(c.ctx, selecting)
			}
		}
	}
}

func (c *check) defineView(at int) {
	next := c.anyTable(at, "CREATE VIEW")
	if c.Is(0, "ALTER") || c.Is(1, "OR") {
		c.anyTable(at, "DROP")
		c.existing(at, "views", "table")
	}
	end := len(c.Tokens)
	if c.Is(end-2, "CHECK", "OPTION") {
		for end > next && !c.Is(end, "WITH") {
			end--
		}
	}
	c.Temporary = nil
	c.query(c.Find(next, "AS")+1, max(end, c.Find(next, "AS")+1))
}

func (c *check) dropViews(at int) {
	for _, item := range c.Split(c.From(at)) {
		c.anyTable(item.From, "DROP")
		c.existing(item.From, "views", "table")
	}
}

func (c *check) createTrigger(at int) {
	trigger, _, _ := c.TableName(at)
	c.Database = cmp.Or(trigger.Database, c.Database)
	c.anyTable(c.Find(at, "ON")+1, "TRIGGER")
}

func (c *check) dropTrigger(at int) {
	name, _, err := c.TableName(at)
	c.fail(err)
	rows, err := c.rights.directory.askHome(c.ctx,
		fmt.Sprintf("SELECT event_object_table FROM information_schema.triggers "+
			"WHERE trigger_schema = %s AND trigger_name = %s", types.TextSQL(name.Database), types.TextSQL(name.Table)))
	c.fail(err)
	if len(rows) > 0 {
		c.need(schema.Name{Database: name.Database, Table: string(rows[0][0])}, "TRIGGER")
	} else {
		c.object(at, "TRIGGER")
	}
}

func (c *check) createRoutine(at int) {
	if _, next, _ := c.TableName(at); !c.Is(next, "(") {
		c.fail(c.rights.RequireAny(c.ctx, "SUPER")) // a loadable function
	}
	c.object(at, "CREATE ROUTINE")
}

func (c *check) alterRoutine(at int) {
	defer c.existing(at, "routines", "routine")
	name, _, err := c.TableName(at)
	c.fail(err)
	has, err := c.rights.Has(c.ctx, "ALTER ROUTINE", schema.Name{Database: name.Database})
	c.fail(err)
	if has {
		return
	}
	rows, err := c.rights.directory.askHome(c.ctx,
		fmt.Sprintf("SELECT 1 FROM mysql.procs_priv WHERE user = '%s' AND db = %s AND routine_name = %s "+
			"AND routine_type = %s AND FIND_IN_SET('Alter Routine', proc_priv)", c.rights.Name.Shadow(),
			types.TextSQL(name.Database), types.TextSQL(name.Table), types.TextSQL(strings.ToUpper(c.Name(1)))))
	c.fail(err)
	if len(rows) == 0 {
		c.fail(sqlerr.New(mysql.ER_PROCACCESS_DENIED_ERROR, "alter routine command denied to user %s for routine '%s'",
			c.rights.Name, name))
	}
}

func (c *check) changeEvent(at int) {
	c.object(at, "EVENT")
	if !c.Is(0, "CREATE") {
		c.existing(at, "events", "event")
	}
	if rename := c.Find(at, "RENAME", "TO"); rename >= 0 {
		c.object(rename+2, "EVENT")
	}
	// Its schedule is worked out at once, by whoever runs the statement.
	schedule := c.Find(at, "ON", "SCHEDULE")
	for i := schedule; schedule >= 0 && i < len(c.Tokens) && (!c.IsAny(i, "DO") || c.Is(i+1, "(")); i++ {
		if c.Is(i, "(") && !c.Is(i+1, ")") ||
			c.Is(i, "(") && !c.IsAny(i-1, "NOW", "CURRENT_TIMESTAMP", "CURDATE", "UTC_TIMESTAMP") {
			c.fail(sqlerr.Unsupported(
				"a function in the schedule of an event, for accounts other than the administrator"))
		}
	}
}
