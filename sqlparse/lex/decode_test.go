package lex

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/types"
)

// smallGBK returns tables that have only ASCII, 乗 (81 5C) and 乣 (81 60).
func smallGBK(t testing.TB) *types.Codes {
	gbk, _ := types.DefaultCollation("gbk")
	require.NoError(t, gbk.LoadCodes(func(expression string) ([]byte, error) {
		if strings.HasSuffix(expression, "utf8mb4)") {
			runes := []rune(strings.Repeat("?", 126*190))
			runes[0x5c-0x40], runes[0x60-0x40] = '乗', '乣'
			return []byte(string(runes)), nil
		}
		var encoded []byte
		for r := range rune(0x10000) {
			switch {
			case r == '乗':
				encoded = append(encoded, 0x81, 0x5c)
			case r == '乣':
				encoded = append(encoded, 0x81, 0x60)
			case r < utf8.RuneSelf:
				encoded = append(encoded, byte(r))
			case utf8.ValidRune(r):
				encoded = append(encoded, '?')
			}
		}
		return encoded, nil
	}))
	return gbk.Codes()
}

func TestDecodeReadsWholeCharacters(t *testing.T) {
	codes := smallGBK(t)
	for sql, want := range map[string][2]string{
		"SELECT '\x81\\', `\x81``, a\x81`, @\x81\\": {"SELECT '乗', `乣`, a乣, @`乗`"},
		"SELECT _binary'\x81\\' /* \x81\\ */":       {"SELECT _binary'\x81\\\\' /* 乗 */"},
		"SELECT '\\\x81\\' OR 1 -- '":               {"SELECT  _gbk'\x81'' OR 1 -- '"},
		"DO '\x81\\'; DO '\x81\\'":                  {"DO '乗';", " DO '\x81\\'"},
	} {
		first, rest, err := Decode([]byte(sql), Mode{}, codes)
		require.NoError(t, err)
		require.Equal(t, want, [2]string{string(first), string(rest)})
	}
	_, _, err := Decode([]byte("SELECT `\x82\x40`"), Mode{}, codes)
	require.ErrorContains(t, err, "Invalid gbk character string: '8240'")
}

// Text that a client has escaped stays one string with the same bytes.
func FuzzDecodeKeepsStrings(f *testing.F) {
	codes := smallGBK(f)
	f.Add([]byte("\x81' OR 1 -- \x81\\\xbf\\"))
	f.Fuzz(func(t *testing.T, value []byte) {
		sql := []byte("DO '")
		for rest := value; len(rest) > 0; {
			width := codes.Collation.CodeWidth(rest)
			if width == 1 && (rest[0] >= 0x80 || bytes.ContainsAny(rest[:1], `'\`)) {
				sql = append(sql, '\\')
			}
			sql, rest = append(sql, rest[:width]...), rest[width:]
		}
		first, _, err := Decode(append(sql, '\''), Mode{}, codes)
		require.NoError(t, err)
		var text Text
		require.NoError(t, text.Scan(first, Mode{}))
		got := text.Unquoted(len(text.Tokens) - 1)
		if !text.Is(1, "_gbk") {
			got = codes.Encode(got)
		}
		require.Equal(t, string(value), string(got))
	})
}
