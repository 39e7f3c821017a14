package syntax

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func scan(t *testing.T, sql string) Input {
	text, err := Scan(sql, "d", lex.Mode{Version: 80402})
	require.NoError(t, err)
	return text
}

func TestReads(t *testing.T) {
	snapshot := &schema.Snapshot{Tables: map[schema.Name]*schema.Table{}}
	for name, view := range map[string]string{"a": "", "b": "", "v": "select 1 from (`d`.`b` join `d`.`v`)"} {
		table := &schema.Table{Name: schema.Name{Database: "d", Table: name}, View: view}
		snapshot.Tables[table.Name] = table
	}
	for sql, want := range map[string][]string{
		"SELECT a, b FROM a WHERE (b) GROUP BY a, b":               {"a"},
		"SELECT (SELECT 1 FROM `d`.b) FROM other.a":                {"b"},
		"SELECT 1 FROM ((a), b)":                                   {"a", "b"},
		"SELECT 1 FROM (SELECT a, b) x, b":                         {"b"},
		"SELECT 1 FROM a USE INDEX FOR ORDER BY (i), b":            {"a", "b"},
		"SELECT 1 FROM a JOIN x ON x.where = 1 STRAIGHT_JOIN b":    {"a", "b"},
		"SELECT 1 FROM { OJ a LEFT JOIN b ON 1 }":                  {"a", "b"},
		"SELECT 1 FROM x WHERE 1 IN (TABLE a) UNION /*! TABLE b*/": {"a", "b"},
		"SELECT 1 FROM x ON DUPLICATE KEY UPDATE a = 1, b = 2":     nil,
		"SELECT 1 FROM v":          {"b"},
		"SELECT 1 FROM mysql.user": {"user"},
	} {
		text := scan(t, sql)
		tables, err := text.Reads(text.From(0), snapshot)
		require.NoError(t, err)
		var got []string
		for _, table := range tables {
			got = append(got, table.Table)
		}
		assert.Equal(t, want, got, sql)
	}
}

func TestVolatility(t *testing.T) {
	for sql, want := range map[string]functions.Volatility{
		"CONCAT('RAND()', rand, t.uuid)": functions.Immutable,
		"UNIX_TIMESTAMP(at)":             functions.Immutable,
		"UNIX_TIMESTAMP()":               functions.Stable,
		"current_timestamp + 1":          functions.Stable,
		"NOW() + `rand` ()":              functions.Volatile,
		"@@port":                         functions.Volatile,
	} {
		text := scan(t, sql)
		got, _ := text.Volatility(text.From(0))
		assert.Equal(t, want, got, sql)
	}
}
