package lex

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDigest(t *testing.T) {
	for sql, want := range map[string]string{
		"/* x */ SELECT  a-1,\n'b' FROM t WHERE c = -2 AND d IS NULL": "SELECT a-?, ? FROM t WHERE c = ? AND d IS NULL",
		"SELECT f(1, 2) FROM t WHERE id IN (1)":                       "SELECT f(?, ?) FROM t WHERE id IN (...)",
		"DELETE FROM t WHERE (a, b) IN ((1, 2), (3, 4)) LIMIT 5":      "DELETE FROM t WHERE (a, b) IN ((...)) LIMIT ?",
		"INSERT INTO t VALUES (NULL, 'a'), (-2, X'00'), (3, NOW())":   "INSERT INTO t VALUES (...), (?, NOW())",
		"CREATE USER u IDENTIFIED BY 'secret'":                        "CREATE USER u IDENTIFIED BY ?",
		"SELECT " + strings.Repeat("a", 2000): "SELECT " +
			strings.Repeat("a", maxDigest-7) + "...",
		"-1 (": "-? (",
	} {
		var text Text
		require.NoError(t, text.Scan([]byte(sql), Mode{}))
		buffer := text.AppendDigest(nil)
		require.Equal(t, want, string(buffer))
		require.Zero(t, testing.AllocsPerRun(10, func() { buffer = text.AppendDigest(buffer[:0]) }))
	}
}
