package dialect

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func TestRewritingForMariaDB(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT 'FOR SHARE', 'utf8mb4_0900_ai_ci', `@@transaction_isolation` /* FOR SHARE */": "",
		"SELECT ANY_VALUE(a), CAST(2001 AS YEAR) FROM t FOR SHARE OF t FOR UPDATE OF u, v":    "SELECT (a), (2001) FROM t FOR UPDATE",
		"SELECT a FROM (SELECT 1) `d` (a)":                                                    "SELECT a FROM (WITH shoal_derived (a) AS (SELECT 1) SELECT * FROM shoal_derived) `d`",
		"SELECT 'open":                                                                        "",
		"SELECT REGEXP_LIKE(a, b, 'c')":                                                       "",
		"SELECT a FROM t for share NOWAIT":                                                    "SELECT a FROM t LOCK IN SHARE MODE NOWAIT",
		"SELECT REGEXP_LIKE(f(a, b), 'x'), 2":                                                 "SELECT ((f(a, b)) REGEXP ('x')), 2",
		"TABLE (VALUES ROW(1, f(2, 3)),ROW(4, 5))":                                            "TABLE (SELECT 1 column_0, f(2, 3) column_1 UNION ALL SELECT 4 column_0, 5 column_1)",

		"SELECT @@Transaction_isolation, @@global.max_execution_time = 1":                        "SELECT @@tx_isolation, 0 = 1",
		"SET @@session.collation_connection='utf8mb4_0900_ai_ci',@@session.max_execution_time=0": "SET @@session.collation_connection='utf8mb4_general_ci',@shoal_ignored=0",
		"DELETE /*+ SET_VAR(time_zone='+00:00') SET_VAR(time_zone=x) SET_VAR(other=1) */ FROM t": "SET STATEMENT time_zone='+00:00' FOR " +
			"DELETE /*+ SET_VAR(time_zone='+00:00') SET_VAR(time_zone=x) SET_VAR(other=1) */ FROM t",
	} {
		require.Equal(t, cmp.Or(want, sql), string(rewriteForMariaDB([]byte(sql), lex.Mode{MariaDB: true})))
	}
}
