package sqlparse

import (
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func sizeError(t *testing.T, sql string) error {
	t.Helper()
	var text lex.Text
	require.NoError(t, text.Scan([]byte(sql), lex.Mode{}))
	return checkSize(&text)
}

func TestDeepStatementsAreRefusedBeforeParsing(t *testing.T) {
	for _, repeated := range []string{
		"- ", "NOT ", "! ", "BINARY ", "1 + ", "1 XOR ", "@a := ", "CASE WHEN 1 THEN ", "CASE WHEN end THEN ",
		"a BETWEEN 1 AND ",
		"@a := 1 OR ", "a FROM t, ", "INTERVAL ",
	} {
		err := sizeError(t, "SELECT "+strings.Repeat(repeated, maxTerms+1)+"1")
		require.True(t, sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET), "%q gives %v", repeated, err)
	}
}

func TestLongFlatStatementsAreAllowed(t *testing.T) {
	for _, repeated := range []string{
		"-1, ", "a = 1 OR ", "(a + 1 BETWEEN 1 AND 2) OR ", "CASE WHEN a THEN 1 ELSE NULL END, ",
		"a FROM t UNION ALL SELECT ",
	} {
		require.NoError(t, sizeError(t, "SELECT "+strings.Repeat(repeated, 50_000)+"1"), repeated)
	}
	require.NoError(t, sizeError(t, "SELECT CASE a "+strings.Repeat("WHEN 1 THEN -1 ", 50_000)+"END"))
}
