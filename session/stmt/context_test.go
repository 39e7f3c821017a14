package stmt

import (
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func TestScanCutsOffLaterStatementsOnlyIfAllowed(t *testing.T) {
	var text lex.Text
	require.NoError(t, Scan(&text, []byte("SELECT ';'; SELECT 2"), lex.Mode{}, true))
	assert.Equal(t, "SELECT ';';", strings.TrimSpace(string(text.SQL)))
	assert.Equal(t, "SELECT 2", strings.TrimSpace(string(text.Rest)))

	err := Scan(&text, []byte("SELECT 1; SELECT 2"), lex.Mode{}, false)
	assert.True(t, sqlerr.Is(err, mysql.ER_PARSE_ERROR), err)
	assert.NoError(t, Scan(&text, []byte("SELECT 1; "), lex.Mode{}, false))
}

func TestScanRefusesDeepNesting(t *testing.T) {
	sql := "SELECT " + strings.Repeat("(", maxDepth+1) + "1" + strings.Repeat(")", maxDepth+1)
	err := Scan(new(lex.Text), []byte(sql), lex.Mode{}, false)
	assert.True(t, sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET), err)
}

func TestADerivedContextLeavesItsParentAlone(t *testing.T) {
	settings := vars.New(dialect.Server{Dialect: dialect.MySQL}).WithDatabase("outer")
	outer := &Context{Settings: settings, Text: &lex.Text{SQL: []byte("SELECT 1")}}
	inner, err := outer.WithSettings(settings.WithDatabase("inner")).WithSQL([]byte("SELECT 2"))
	require.NoError(t, err)
	assert.Equal(t, "inner", inner.Database())
	assert.Equal(t, "SELECT 2", string(inner.Text.SQL))
	assert.Equal(t, "outer", outer.Database())
	assert.Equal(t, "SELECT 1", string(outer.Text.SQL))
}

func TestACollectorKeepsCopiesOfEveryResult(t *testing.T) {
	var c Collector
	assert.Empty(t, c.Last().Rows)
	row := wire.AppendNull(wire.AppendField(nil, []byte("a")))
	require.NoError(t, c.WriteColumns(make([]wire.Column, 2)))
	require.NoError(t, c.WriteRow(row))
	clear(row) // the writer reuses its buffer
	require.NoError(t, c.EndRows(3))
	require.NoError(t, c.WriteOK(wire.OK{Warnings: 1}))

	require.Len(t, c.Results, 2)
	assert.Equal(t, []shards.Row{{[]byte("a"), nil}}, c.Results[0].Rows)
	assert.EqualValues(t, 3, c.Results[0].OK.Warnings)
	assert.EqualValues(t, 1, c.Last().OK.Warnings)
}
