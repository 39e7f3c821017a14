package lex

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzQuoting checks that whatever is quoted is read back as one token with the same bytes.
func FuzzQuoting(f *testing.F) {
	f.Add([]byte("a'b\\'\"`c\x00\\%-- /*"), false, false)
	f.Add([]byte("\\"), true, true)
	f.Fuzz(func(t *testing.T, data []byte, ansiQuotes, noEscapes bool) {
		mode := Mode{ANSIQuotes: ansiQuotes, NoBackslashEscapes: noEscapes}
		var text Text
		require.NoError(t, text.Scan(AppendQuoted(nil, data, mode), mode))
		require.Len(t, text.Tokens, 1)
		require.Equal(t, string(data), string(text.Unquoted(0)))
		require.NoError(t, text.Scan([]byte(QuoteName(string(data))), mode))
		require.Len(t, text.Tokens, 1)
		require.Equal(t, string(data), text.Name(0))
	})
}
