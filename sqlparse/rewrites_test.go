package sqlparse

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func TestRewrites(t *testing.T) {
	charsets := lex.Charsets{Client: types.Utf8mb4Default, Connection: types.Utf8mb4Default}
	for before, after := range map[string]string{
		"a INTO @x, @y FROM t":                        "a FROM t",
		"_koi8r 'a', N'b'":                            "'a', 'b'",
		"* FROM (SELECT 1, 2) AS d (a, b)":            "* FROM (SELECT 1, 2) AS `0 `",
		"until, t.until":                              "`until` , t.until",
		"CAST(CONVERT(a, DATE) AS YEAR)":              "CAST(CONVERT(a, BINARY(1) ) AS BINARY(0) )",
		"CAST(a AT TIME ZONE 'UTC' AS DATETIME)":      "CAST(a AS BINARY(0) )",
		"JSON_VALUE(a, '$.b' RETURNING DATE)":         "JSON_VALUE(a, 0 )",
		"* FROM JSON_TABLE(a, '$' COLUMNS (b INT)) j": "* FROM LATERAL (SELECT a AS `json_table 0 ` ) j",
		"a LIKE b ESCAPE @x, a LIKE b ESCAPE CHAR(1)": "a LIKE b ESCAPE '\x01' , a LIKE b ESCAPE '\x02'",
		"GROUP_CONCAT(a SEPARATOR 0x27)":              "GROUP_CONCAT(a SEPARATOR '''' )",
		"a FROM t GROUP BY ROLLUP (a, b)":             "a FROM t GROUP BY a, b WITH ROLLUP",
		"INTERVAL (n) DAY + d, INTERVAL(1, 2)":        "INTERVAL + (n) DAY + d, INTERVAL(1, 2)",
		"LAG(a, @n) OVER ()":                          "LAG(a, ? ) OVER ()",
		"a MEMBER (b)":                                "a MEMBER OF (b)",
		"1 FROM a, b FOR SHARE OF a FOR UPDATE OF b":  "1 FROM a, b FOR UPDATE WAIT 0",
		"1 UNION ((SELECT a FROM t)) FOR SHARE":       "1 UNION ((SELECT a FROM t FOR UPDATE WAIT 0) )",
		"1 = ALL (SELECT a FROM t) FOR SHARE":         "1 = ALL (SELECT a FROM t) FOR UPDATE WAIT 0",
		"SUBSTRING(a FROM 1 FOR share)":               "SUBSTRING(a FROM 1 FOR share)",
		"MATCH a AGAINST ('x')":                       "(MATCH ( a ) AGAINST ('x'))",
		"COUNT(ALL *) FROM a NATURAL INNER JOIN b":    "COUNT(* ) FROM a NATURAL JOIN b",
		"a SOUNDS LIKE b":                             "a ILIKE b",
	} {
		var text lex.Text
		require.NoError(t, text.Scan([]byte("SELECT "+before), lex.Mode{}))
		s, err := Parse(&text, charsets, 0)
		require.NoError(t, err, before)
		assert.Equal(t, "SELECT "+after, strings.Join(strings.Fields(s.print(s.rewrite())), " "))
	}
}
