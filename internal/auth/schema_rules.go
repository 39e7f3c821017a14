package auth

import (
	"cmp"
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// MySQL checks the privileges for a schema statement only as it runs it, and Shoal runs those statements as the
// service account. So this file states what each of them requires.

// A rule checks one kind of statement.
type rule func(c *schemaCheck, stmt syntax.Statement)

// ruleFor adapts a check of one type of node to a rule.
func ruleFor[S syntax.Statement](check func(*schemaCheck, S)) rule {
	return func(c *schemaCheck, stmt syntax.Statement) { check(c, stmt.(S)) }
}

// rules is keyed by [syntax.Header.Kind]. A statement without a rule requires SUPER.
var rules = map[string]rule{
	"CREATE DATABASE": ruleFor((*schemaCheck).database),
	"ALTER DATABASE":  ruleFor((*schemaCheck).database),
	"DROP DATABASE":   ruleFor((*schemaCheck).database),

	"CREATE TABLE":   ruleFor((*schemaCheck).createTable),
	"ALTER TABLE":    ruleFor((*schemaCheck).alterTable),
	"RENAME TABLE":   ruleFor((*schemaCheck).renameTables),
	"DROP TABLE":     ruleFor((*schemaCheck).dropTables),
	"TRUNCATE TABLE": ruleFor((*schemaCheck).truncate),
	"CREATE INDEX":   ruleFor((*schemaCheck).index),
	"DROP INDEX":     ruleFor((*schemaCheck).index),

	"ANALYZE TABLE":  onEachTable("SELECT", "INSERT"),
	"OPTIMIZE TABLE": onEachTable("SELECT", "INSERT"),
	"REPAIR TABLE":   onEachTable("SELECT", "INSERT"),
	"CHECK TABLE":    onEachTable("SELECT"),
	"CHECKSUM TABLE": onEachTable("SELECT"),
	"LOCK TABLE":     ruleFor((*schemaCheck).lockTables),

	"CREATE VIEW":      ruleFor((*schemaCheck).defineView),
	"ALTER VIEW":       ruleFor((*schemaCheck).defineView),
	"DROP VIEW":        ruleFor((*schemaCheck).dropViews),
	"CREATE TRIGGER":   ruleFor((*schemaCheck).createTrigger),
	"DROP TRIGGER":     ruleFor((*schemaCheck).dropTrigger),
	"CREATE PROCEDURE": ruleFor((*schemaCheck).createRoutine),
	"CREATE FUNCTION":  ruleFor((*schemaCheck).createRoutine),
	"ALTER PROCEDURE":  ruleFor((*schemaCheck).changeRoutine),
	"ALTER FUNCTION":   ruleFor((*schemaCheck).changeRoutine),
	"DROP PROCEDURE":   ruleFor((*schemaCheck).changeRoutine),
	"DROP FUNCTION":    ruleFor((*schemaCheck).changeRoutine),
	"CREATE EVENT":     ruleFor((*schemaCheck).event),
	"ALTER EVENT":      ruleFor((*schemaCheck).event),
	"DROP EVENT":       ruleFor((*schemaCheck).event),
}

// authorizer is the part of [Rights] that the rules use. Each method returns an error if the account falls short.
type authorizer interface {
	RequireAny(ctx context.Context, privileges ...string) error
	CheckDatabase(ctx context.Context, database string) error
	require(ctx context.Context, on schema.Name, privileges ...string) error
	requireOnTrigger(ctx context.Context, trigger schema.Name) error
	requireAlterRoutine(ctx context.Context, routineType string, routine schema.Name) error
	protectSystemObject(ctx context.Context, kind objectKind, name schema.Name) error
	authorizeQuery(ctx context.Context, q Request) (Verdict, error)
	refuseIfNeedsShadow(ctx context.Context, in syntax.Input) error
}

// schemaCheck is the authorization of one statement. After the first error its methods do nothing.
type schemaCheck struct {
	ctx     context.Context
	rights  authorizer
	request Request
	err     error
}

func authorizeSchemaStatement(ctx context.Context, rights authorizer, q Request) error {
	stmt := syntax.Parse(q.Input)
	rule := rules[stmt.Head().Kind()]
	if rule == nil {
		return rights.RequireAny(ctx, "SUPER")
	}
	c := &schemaCheck{ctx: ctx, rights: rights, request: q}
	rule(c, stmt)
	return c.err
}

func (c *schemaCheck) fail(err error) { c.err = cmp.Or(c.err, err) }

func (c *schemaCheck) require(on schema.Name, privileges ...string) {
	if c.err == nil {
		c.err = c.rights.require(c.ctx, on, privileges...)
	}
}

func (c *schemaCheck) requireGlobal(privilege string) {
	if c.err == nil {
		c.err = c.rights.RequireAny(c.ctx, privilege)
	}
}

// requireOnTable requires nothing for a temporary table, which is the client's own.
func (c *schemaCheck) requireOnTable(table syntax.ObjectName, privileges ...string) {
	c.fail(table.Err)
	if !c.isTemporary(table) {
		c.require(table.Name, privileges...)
	}
}

// requireOnPermanent is for statements that act on the permanent table even if a temporary one hides it.
func (c *schemaCheck) requireOnPermanent(table syntax.ObjectName, privileges ...string) {
	c.fail(table.Err)
	c.require(table.Name, privileges...)
}

func (c *schemaCheck) requireOnDatabaseOf(object syntax.ObjectName, privilege string) {
	c.fail(object.Err)
	c.require(schema.Name{Database: object.Name.Database}, privilege)
}

func (c *schemaCheck) isTemporary(table syntax.ObjectName) bool {
	return slices.Contains(c.request.TemporaryNames, table.Name)
}

func (c *schemaCheck) protectSystemObject(kind objectKind, object syntax.ObjectName) {
	if c.err == nil {
		c.err = c.rights.protectSystemObject(c.ctx, kind, object.Name)
	}
}

// requireQuery checks that the account may run a query, and returns its tokens.
func (c *schemaCheck) requireQuery(sql string) syntax.Input {
	query, err := c.request.withSQL(sql)
	c.fail(err)
	if c.err == nil {
		_, c.err = c.rights.authorizeQuery(c.ctx, query)
	}
	return query.Input
}

// database requires the privilege that has the name of the statement's verb.
func (c *schemaCheck) database(s *syntax.Database) {
	if s.Unnamed {
		c.require(schema.Name{Database: c.request.Database}, s.Verb)
	}
	// An ambiguous statement must be allowed under both readings.
	if c.err == nil && (!s.Unnamed || s.Ambiguous) {
		c.fail(c.rights.CheckDatabase(c.ctx, s.Name))
		c.require(schema.Name{Database: s.Name}, s.Verb)
	}
}

func (c *schemaCheck) createTable(s *syntax.CreateTable) {
	// Only this exact form is run as a temporary table.
	temporary := s.Input.Is(1, "TEMPORARY")
	if temporary {
		c.requireOnDatabaseOf(s.Table, "CREATE TEMPORARY TABLES")
	} else {
		c.requireOnPermanent(s.Table, "CREATE")
	}
	if s.Like != nil {
		c.requireOnTable(*s.Like, "SELECT")
	}
	c.externalClauses(s.External)
	if s.Query.Empty() {
		return
	}
	if !temporary {
		c.require(s.Table.Name, "INSERT")
	}
	query := c.requireQuery(s.Input.Source(s.Query))
	if c.err == nil {
		c.err = c.rights.refuseIfNeedsShadow(c.ctx, query)
	}
}

func (c *schemaCheck) externalClauses(clauses []syntax.ExternalClause) {
	for _, clause := range clauses {
		switch clause.Kind {
		case syntax.ParentTable:
			c.requireOnPermanent(clause.Parent, "REFERENCES")
		case syntax.Directory:
			c.requireGlobal("FILE")
		case syntax.Tablespace:
			c.requireGlobal("CREATE TABLESPACE")
		default:
			c.requireGlobal("SUPER")
		}
	}
}

func (c *schemaCheck) alterTable(s *syntax.AlterTable) {
	c.requireOnTable(s.Table, "ALTER")
	c.externalClauses(s.External)
	if c.isTemporary(s.Table) {
		return
	}
	for _, removal := range s.Removals {
		c.require(s.Table.Name, "DROP")
		if removal.NewName != nil {
			c.requireOnPermanent(*removal.NewName, "CREATE", "INSERT")
		}
	}
}

func (c *schemaCheck) renameTables(s *syntax.RenameTables) {
	for _, renaming := range s.Renamings {
		c.requireOnPermanent(renaming.Old, "ALTER", "DROP")
		c.requireOnPermanent(renaming.New, "CREATE", "INSERT")
	}
}

func (c *schemaCheck) dropTables(s *syntax.Drop) {
	for _, table := range s.Tables {
		c.requireOnTable(table, "DROP")
	}
}

func (c *schemaCheck) truncate(s *syntax.Truncate) {
	c.requireOnTable(s.Table, "DROP")
	if s.Input.Is(s.Table.To, ",") { // further names would go unchecked
		c.fail(s.Input.SyntaxError(s.Table.To))
	}
}

func (c *schemaCheck) index(s *syntax.Index) { c.requireOnTable(s.Table, "INDEX") }

func onEachTable(privileges ...string) rule {
	return ruleFor(func(c *schemaCheck, s *syntax.TableCommand) {
		for _, table := range s.Tables {
			c.requireOnTable(table, privileges...)
		}
	})
}

func (c *schemaCheck) lockTables(s *syntax.TableCommand) {
	for _, table := range s.Tables {
		if c.isTemporary(table) {
			continue
		}
		c.requireOnDatabaseOf(table, "LOCK TABLES")
		// As in MySQL, the right to read any one column is enough.
		c.requireQuery("SELECT 1 FROM " + s.Input.QuoteTable(table.Name))
	}
}

func (c *schemaCheck) defineView(s *syntax.View) {
	c.requireOnPermanent(s.Name, "CREATE VIEW")
	if s.Verb == "ALTER" || s.OrReplace {
		c.require(s.Name.Name, "DROP")
		c.protectSystemObject(viewObject, s.Name)
	}
	c.request.Temporary = nil // a view cannot read temporary tables
	c.requireQuery(s.Input.Source(s.Query))
}

func (c *schemaCheck) dropViews(s *syntax.Drop) {
	for _, view := range s.Tables {
		c.requireOnPermanent(view, "DROP")
		c.protectSystemObject(viewObject, view)
	}
	c.fail(s.Err) // names after a syntax error would go unchecked
}

func (c *schemaCheck) createTrigger(s *syntax.Program) { c.requireOnPermanent(*s.Table, "TRIGGER") }

func (c *schemaCheck) dropTrigger(s *syntax.Program) {
	c.fail(s.Name.Err)
	if c.err == nil {
		c.err = c.rights.requireOnTrigger(c.ctx, s.Name.Name)
	}
}

func (c *schemaCheck) createRoutine(s *syntax.Program) {
	if !s.HasParameters { // a loadable function
		c.requireGlobal("SUPER")
	}
	c.requireOnDatabaseOf(s.Name, "CREATE ROUTINE")
}

func (c *schemaCheck) changeRoutine(s *syntax.Program) {
	c.fail(s.Name.Err)
	if s.Keyword > 1 { // no option may precede the keyword
		c.fail(s.Input.SyntaxError(1))
	}
	if c.err == nil {
		c.err = c.rights.requireAlterRoutine(c.ctx, s.Object, s.Name.Name)
	}
	c.protectSystemObject(routineObject, s.Name)
}

func (c *schemaCheck) event(s *syntax.Program) {
	c.requireOnDatabaseOf(s.Name, "EVENT")
	if s.Verb != "CREATE" {
		c.protectSystemObject(eventObject, s.Name)
	}
	if s.NewName != nil {
		c.requireOnDatabaseOf(*s.NewName, "EVENT")
	}
	// A node evaluates the schedule at once, with the privileges of the service account.
	if s.ScheduleCalls {
		c.fail(sqlerr.Unsupported("a function in the schedule of an event, for accounts other than the administrator"))
	}
}
