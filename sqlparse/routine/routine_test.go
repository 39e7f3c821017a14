package routine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/routine"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

func parse(sql string) (*routine.Program, error) {
	in, err := syntax.Scan(sql, "shop", lex.Mode{})
	if err != nil {
		return nil, err
	}
	return routine.Parse(in)
}

// marked spells each reference as its name and a letter for its use.
func marked(sql routine.SQL) string {
	var text string
	for _, piece := range sql {
		text += piece.Text
		if piece.Variable != nil {
			text += "<" + piece.Variable.Name + " " + string("?ontcslka"[piece.Use]) + ">"
		} else if piece.Use != routine.NoReference {
			text += "<row." + piece.Column + ">"
		}
	}
	return strings.Join(strings.Fields(text), " ")
}

func TestOnlyOperandsAreVariables(t *testing.T) {
	for statement, want := range map[string]string{
		"INSERT INTO v (v, n) VALUES (v, n + 1)":          "INSERT INTO v (v, n) VALUES ( <v s> , <n n> + 1)",
		"INSERT INTO t SET v = v, n = -n":                 "INSERT INTO t SET v = <v s> , n = - <n n>",
		"UPDATE t v SET v.v = 1, n = n WHERE id = v":      "UPDATE t v SET v.v = 1, n = <n s> WHERE id = <v c>",
		"DELETE FROM v WHERE v = n LIMIT n":               "DELETE FROM v WHERE <v o> = <n o> LIMIT <n l>",
		"SELECT v, n n, 1 + v, v AS n FROM v n":           "SELECT <v t> AS `v` , <n t> n, 1 + <v n> AS `1 + v` , <v t> AS n FROM v n",
		"SELECT * FROM t JOIN u USING (v), v ORDER BY n":  "SELECT * FROM t JOIN u USING (v), v ORDER BY <n k>",
		"DO CONCAT(v, n->>'$')":                           "DO CONCAT( <v t> , JSON_UNQUOTE(JSON_EXTRACT(<n o>, '$') ) )",
		"SELECT 1 FROM t JOIN u ON t.v = v, n":            "SELECT 1 FROM t JOIN u ON t.v = <v c> , n",
		"SELECT 1 FROM (SELECT v) n (v) LIMIT 1 OFFSET n": "SELECT 1 FROM (SELECT <v o> AS `v` ) n (v) LIMIT 1 OFFSET <n l>",
		"WITH v (n) AS (SELECT 1 n) SELECT v.n FROM v":    "WITH v (n) AS (SELECT 1 n) SELECT v.n FROM v",
		"DO day + INTERVAL day DAY, EXTRACT(day FROM day)": "DO <day n> + INTERVAL <day o> DAY, " +
			"EXTRACT(day FROM <day o> )",
		"DO CAST(date AS date), CONVERT(date, date), DATE '2020-01-01'": "DO CAST( <date o> AS date), " +
			"CONVERT( <date o> , date), DATE '2020-01-01'",
		"SELECT CASE v WHEN n THEN 1 END, v IS NULL": "SELECT CASE <v o> WHEN <n o> THEN 1 END " +
			"AS `CASE v WHEN n THEN 1 END` , <v o> IS NULL AS `v IS NULL`",
		"INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE v = VALUES(v) + v": "INSERT INTO t VALUES (1) " +
			"ON DUPLICATE KEY UPDATE v = VALUES(v) + <v n>",
		"CREATE INDEX v ON v (n)":                 "CREATE INDEX v ON v (n)",
		"CREATE TABLE v (n INT) SELECT n":         "CREATE TABLE v (n INT) SELECT <n o> AS `n`",
		"SELECT /*+ BKA(v) */ v(1), 'v', @v":      "SELECT /*+ BKA(v) */ v(1), 'v', @v",
		"SELECT SUM(a) OVER (ORDER BY a, v) v":    "SELECT SUM(a) OVER (ORDER BY a, <v o> ) v",
		"SELECT a FROM t USE INDEX (v) FOR SHARE": "SELECT a FROM t USE INDEX (v) FOR SHARE",
	} {
		p, err := parse("CREATE PROCEDURE p(v INT, n INT, day INT, date DATE, share INT) " + statement)
		require.NoError(t, err, statement)
		assert.Equal(t, want, marked(p.Body.(*routine.Run).SQL))
	}
}

func TestNamesHaveScopes(t *testing.T) {
	p, err := parse("CREATE FUNCTION f(v INT) RETURNS VARCHAR(9) CHARSET latin1 NO SQL a: BEGIN " +
		"BEGIN DECLARE v CHAR(2) DEFAULT v; DO v; LEAVE a; END; RETURN v; END a")
	require.NoError(t, err)
	assert.Equal(t, "VARCHAR(9) CHARSET latin1", p.Result.Type)
	outer := p.Body.(*routine.Block)
	inner := outer.Statements[0].(*routine.Block).Statements
	assert.Same(t, p.Parameters[0], inner[0].(*routine.Set).Value[1].Variable)
	assert.Equal(t, "CHAR(2)", inner[1].(*routine.Run).SQL[1].Variable.Type)
	assert.Same(t, outer, inner[2].(*routine.Jump).To)
	assert.Same(t, p.Parameters[0], outer.Statements[1].(*routine.Return).Value[1].Variable)
}

func TestIntoLeavesTheQuery(t *testing.T) {
	p, err := parse("CREATE TRIGGER g BEFORE UPDATE ON t FOR EACH ROW BEGIN DECLARE v INT; " +
		"SELECT a, b INTO v, @U FROM u WHERE id = OLD.id FOR UPDATE; END")
	require.NoError(t, err)
	s := p.Body.(*routine.Block).Statements[1].(*routine.SelectInto)
	assert.Equal(t, "SELECT a, b FROM u WHERE id = <row.id> FOR UPDATE", marked(s.Query))
	assert.Equal(t, []routine.Place{{Variable: p.Variables[0]}, {User: "u"}}, s.Into)
}

func FuzzParse(f *testing.F) {
	for _, sql := range []string{
		"CREATE PROCEDURE p(IN a INT, OUT b TEXT) l: BEGIN DECLARE e CONDITION FOR SQLSTATE '45000'; " +
			"DECLARE c CURSOR FOR SELECT a FROM t; DECLARE EXIT HANDLER FOR e, 1062, NOT FOUND RESIGNAL; OPEN c; " +
			"w: WHILE a DO FETCH c INTO b; ITERATE w; END WHILE w; REPEAT CALL d.q(a, @b); UNTIL a END REPEAT; END",
		"CREATE FUNCTION f(a INT) RETURNS INT CASE a WHEN 1 THEN RETURN (SELECT a + 1); ELSE RETURN 0; END CASE",
		"CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW IF NEW.a THEN SET NEW.b = 1, GLOBAL x = 2; ELSE " +
			"GET STACKED DIAGNOSTICS CONDITION 1 @m = MESSAGE_TEXT; SIGNAL SQLSTATE '01000' SET MYSQL_ERRNO = 5; END IF",
		"CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO SELECT 1, (2) INTO @a, @b FROM t",
	} {
		_, err := parse(sql)
		require.NoError(f, err)
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if _, err := parse(sql); err != nil {
			require.Contains(t, []uint16{1064, 1235}, sqlerr.From(err).Code)
		}
	})
}
