package auth

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// recorder is an authorizer that lists what it is asked for, and refuses only the entry in denied.
type recorder struct {
	asked  []string
	denied string
}

var errDenied = errors.New("denied")

func (r *recorder) ask(what string) error {
	r.asked = append(r.asked, what)
	if what == r.denied {
		return errDenied
	}
	return nil
}

func (r *recorder) RequireAny(_ context.Context, privileges ...string) error {
	return r.ask(strings.Join(privileges, " or "))
}

func (*recorder) CheckDatabase(context.Context, string) error { return nil }

func (r *recorder) require(_ context.Context, on schema.Name, privileges ...string) error {
	return r.ask(strings.Join(privileges, ",") + " on " + strings.TrimSuffix(on.Database+"."+on.Table, "."))
}

func (r *recorder) requireOnTrigger(_ context.Context, trigger schema.Name) error {
	return r.ask("TRIGGER for " + trigger.String())
}

func (r *recorder) requireAlterRoutine(_ context.Context, routineType string, routine schema.Name) error {
	return r.ask("ALTER ROUTINE on " + routineType + " " + routine.String())
}

func (r *recorder) protectSystemObject(_ context.Context, kind objectKind, name schema.Name) error {
	return r.ask("definer of " + name.String() + " in " + kind.table)
}

func (r *recorder) authorizeQuery(_ context.Context, q Request) (Verdict, error) {
	return Verdict{}, r.ask("query " + string(q.SQL))
}

func (r *recorder) refuseIfNeedsShadow(context.Context, syntax.Input) error {
	return r.ask("no shadow")
}

func (r *recorder) authorize(t *testing.T, sql string) error {
	q := Request{Input: scan(t, sql), TemporaryNames: []schema.Name{{Database: "d", Table: "temp"}}}
	return authorizeSchemaStatement(t.Context(), r, q)
}

func TestWhatSchemaStatementsRequire(t *testing.T) {
	tested := map[string]bool{}
	for _, c := range [][2]string{
		{"CREATE DATABASE IF NOT EXISTS e", "CREATE on e"},
		{"DROP SCHEMA e", "DROP on e"},
		{"ALTER DATABASE e CHARSET latin1", "ALTER on e"},
		{"ALTER DATABASE DEFAULT CHARSET latin1", "ALTER on d"},
		{"ALTER DATABASE charset CHARACTER SET latin1", "ALTER on d; ALTER on charset"},

		{"CREATE TABLE t (a INT)", "CREATE on d.t"},
		{"CREATE TABLE temp (a INT)", "CREATE on d.temp"},
		{"CREATE TABLE t LIKE e.u", "CREATE on d.t; SELECT on e.u"},
		{"CREATE TABLE t (LIKE temp)", "CREATE on d.t"},
		{"CREATE TABLE t IGNORE AS (SELECT 1)", "CREATE on d.t; INSERT on d.t; query (SELECT 1); no shadow"},
		{"CREATE TEMPORARY TABLE t TABLE u", "CREATE TEMPORARY TABLES on d; query TABLE u; no shadow"},
		{"CREATE OR REPLACE TEMPORARY TABLE t (a INT)", "CREATE on d.t"},
		{"CREATE TABLE e.t (a INT REFERENCES p (a))", "CREATE on e.t; REFERENCES on e.p"},
		{"CREATE TABLE t (a INT) DATA DIRECTORY 'x' TABLESPACE s", "CREATE on d.t; FILE; CREATE TABLESPACE"},
		{"CREATE TABLE t (a INT) UNION = (u)", "CREATE on d.t; SUPER"},

		{"ALTER TABLE t RENAME COLUMN a TO b", "ALTER on d.t"},
		{"ALTER TABLE t ADD b INT, RENAME TO e.u", "ALTER on d.t; DROP on d.t; CREATE,INSERT on e.u"},
		{"ALTER TABLE t TRUNCATE PARTITION p", "ALTER on d.t; DROP on d.t"},
		{"ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u", "ALTER on d.t; SUPER"},
		{"ALTER TABLE temp RENAME TO u", ""},
		{"ALTER TABLE temp ADD FOREIGN KEY (a) REFERENCES p (a)", "REFERENCES on d.p"},
		{
			"RENAME TABLE temp TO u, e.a TO b",
			"ALTER,DROP on d.temp; CREATE,INSERT on d.u; ALTER,DROP on e.a; CREATE,INSERT on d.b",
		},
		{"DROP TABLES IF EXISTS t, temp, e.u", "DROP on d.t; DROP on e.u"},
		{"TRUNCATE t", "DROP on d.t"},
		{"CREATE UNIQUE INDEX i ON e.t (a)", "INDEX on e.t"},
		{"DROP INDEX i ON t", "INDEX on d.t"},

		{"ANALYZE LOCAL TABLE t, u", "SELECT,INSERT on d.t; SELECT,INSERT on d.u"},
		{"OPTIMIZE TABLE t", "SELECT,INSERT on d.t"},
		{"REPAIR TABLE t", "SELECT,INSERT on d.t"},
		{"CHECK TABLE t", "SELECT on d.t"},
		{"CHECKSUM TABLE t", "SELECT on d.t"},
		{"LOCK TABLES temp WRITE, e.t AS x READ", "LOCK TABLES on e; query SELECT 1 FROM `e`.`t`"},

		{"CREATE VIEW v AS SELECT 1 WITH LOCAL CHECK OPTION", "CREATE VIEW on d.v; query SELECT 1"},
		{"CREATE OR REPLACE VIEW v AS TABLE t", "CREATE VIEW on d.v; DROP on d.v; definer of d.v in views; query TABLE t"},
		{"ALTER VIEW v AS TABLE t", "CREATE VIEW on d.v; DROP on d.v; definer of d.v in views; query TABLE t"},
		{"DROP VIEW temp, v", "DROP on d.temp; definer of d.temp in views; DROP on d.v; definer of d.v in views"},
		{"CREATE TRIGGER e.g BEFORE INSERT ON t FOR EACH ROW DO 1", "TRIGGER on e.t"},
		{"DROP TRIGGER IF EXISTS g", "TRIGGER for d.g"},
		{"CREATE DEFINER = u@h PROCEDURE e.p() DO 1", "CREATE ROUTINE on e"},
		{"CREATE FUNCTION f RETURNS STRING SONAME 'x'", "SUPER; CREATE ROUTINE on d"},
		{"ALTER PROCEDURE p COMMENT ''", "ALTER ROUTINE on PROCEDURE d.p; definer of d.p in routines"},
		{"ALTER FUNCTION f COMMENT ''", "ALTER ROUTINE on FUNCTION d.f; definer of d.f in routines"},
		{"DROP PROCEDURE p", "ALTER ROUTINE on PROCEDURE d.p; definer of d.p in routines"},
		{"drop function e.f", "ALTER ROUTINE on FUNCTION e.f; definer of e.f in routines"},
		{"CREATE EVENT v ON SCHEDULE AT NOW() DO SELECT f(1)", "EVENT on d"},
		{"ALTER EVENT v RENAME TO e.w", "EVENT on d; definer of d.v in events; EVENT on e"},
		{"DROP EVENT v", "EVENT on d; definer of d.v in events"},

		{"ALTER IGNORE TABLE t ADD b INT", "SUPER"},
		{"CREATE TABLESPACE s", "SUPER"},
		{"RENAME TRIGGER g TO h", "SUPER"},
		{"RESET REPLICA", "SUPER"},
	} {
		sql, want := c[0], c[1]
		tested[syntax.Parse(scan(t, sql)).Head().Kind()] = true
		all := new(recorder)
		assert.NoError(t, all.authorize(t, sql), sql)
		assert.Equal(t, want, strings.Join(all.asked, "; "), sql)
		for i, requirement := range all.asked {
			lacking := &recorder{denied: requirement}
			assert.ErrorIs(t, lacking.authorize(t, sql), errDenied, "%s without %s", sql, requirement)
			assert.Equal(t, all.asked[:i+1], lacking.asked, "%s goes on after a refusal", sql)
		}
	}
	for kind := range rules {
		assert.True(t, tested[kind], "no case for %s", kind)
	}
}

func TestStatementsThatCannotBeCheckedAreRefused(t *testing.T) {
	for sql, code := range map[string]uint16{
		"TRUNCATE t, u":                mysql.ER_PARSE_ERROR,
		"DROP VIEW v x, w":             mysql.ER_PARSE_ERROR,
		"DROP TABLE t, 1":              mysql.ER_PARSE_ERROR,
		"RENAME TABLE t u":             mysql.ER_PARSE_ERROR,
		"DROP DEFINER = u PROCEDURE p": mysql.ER_PARSE_ERROR,
		"CREATE TABLE `` (a INT)":      mysql.ER_WRONG_TABLE_NAME,

		"CREATE EVENT v ON SCHEDULE AT f() DO SELECT 1": mysql.ER_NOT_SUPPORTED_YET,
	} {
		err := new(recorder).authorize(t, sql)
		assert.True(t, sqlerr.Is(err, code), "%s: %v", sql, err)
	}
}
