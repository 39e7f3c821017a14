package session

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func scan(t *testing.T, sql string) *lex.Text {
	t.Helper()
	text := new(lex.Text)
	require.NoError(t, text.Scan([]byte(sql), lex.Mode{}))
	return text
}

func TestTheHandlerWithTheLongestBeginningWins(t *testing.T) {
	var table handlerTable
	for _, words := range []string{"SHOW", "SHOW CREATE USER", "START TRANSACTION", "("} {
		table.add(words, func(*stmt.Context) error { return errors.New(words) })
	}
	for sql, want := range map[string]string{
		"show tables":                   "SHOW",
		"SHOW CREATE TABLE user":        "SHOW",
		"Show /* x */ Create\nUser bob": "SHOW CREATE USER",
		"SHOW CREATE `USER`":            "SHOW",
		"start transaction read only":   "START TRANSACTION",
		"(SELECT 1)":                    "(",
	} {
		h := table.find(scan(t, sql))
		require.NotNil(t, h, sql)
		assert.EqualError(t, h(nil), want, sql)
	}
	for _, sql := range []string{"START REPLICA", "START", "`SHOW` TABLES", strings.Repeat("x", 100)} {
		assert.Nil(t, table.find(scan(t, sql)), sql)
	}
}

func TestStatementsThatWouldRunWronglyOnOneNodeHaveNoHandler(t *testing.T) {
	var e Engine
	e.addHandlers()
	for _, sql := range []string{"XA START 'x'", "HANDLER t OPEN", "START REPLICA", "SHUTDOWN"} {
		assert.Nil(t, e.handlers.find(scan(t, sql)), sql)
	}
	text := scan(t, "select 1")
	assert.Zero(t, testing.AllocsPerRun(10, func() { require.True(t, e.handlers.find(text) != nil) }))
}

func TestOnlyASelectHasATimeLimit(t *testing.T) {
	settings := &vars.Settings{TimeLimit: time.Second}
	for sql, want := range map[string]time.Duration{
		"SELECT 1": time.Second,
		"SELECT /*+ max_execution_time( 20 ) */ 1":         20 * time.Millisecond,
		"SELECT /*+ MAX_EXECUTION_TIME(0) */ 1":            time.Second,
		"WITH c AS (SELECT 1) SELECT * FROM c FOR UPDATE":  time.Second,
		"WITH c AS (SELECT 1) UPDATE t SET a = 1":          0,
		"UPDATE /*+ MAX_EXECUTION_TIME(20) */ t SET a = 1": 0,
	} {
		assert.Equal(t, want, timeLimit(scan(t, sql), settings), sql)
	}
}
