package lex

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

var (
	standard = Mode{Version: 80402}
	utf8mb4  = Charsets{types.Utf8mb4Default, types.Utf8mb4Default}
)

func scanned(t *testing.T, sql string, mode Mode) *Text {
	t.Helper()
	text := new(Text)
	require.NoError(t, text.Scan([]byte(sql), mode), sql)
	return text
}

// spell gives words and symbols as they are, and other tokens after their kind.
func spell(text *Text) string {
	marks := map[Kind]string{
		QuotedName: "name:", UserVariable: "user:", SystemVariable: "system:",
		String: "string:", Integer: "int:", Decimal: "decimal:", Float: "float:", Hex: "hex:", Bits: "bits:",
	}
	var tokens []string
	for i := range text.Tokens {
		tokens = append(tokens, marks[text.Kind(i)]+string(text.Raw(i)))
	}
	return strings.Join(tokens, " ")
}

var tokenCases = map[string]string{
	"a<=>b->>c:=d||e<>-f":               "a <=> b ->> c := d || e <> - f",
	"1 1. .5 1.5e-3 1e5 1e 1a 1.5a é$":  "int:1 decimal:1. decimal:.5 float:1.5e-3 float:1e5 1e 1a decimal:1.5 a é$",
	"0x1F 0x1G 0X1F x'1f' 0b10 0b2 B''": "hex:0x1F 0x1G 0X1F hex:x'1f' bits:0b10 0b2 bits:B''",
	"t.1e5 `t`.5 t .5":                  "t . 1e5 name:`t` . 5 t decimal:.5",
	`'a''b' "c\"" '#' ` + "`d``\\`":     `string:'a''b' string:"c\"" string:'#' ` + "name:`d``\\`",
	"@a.b @'c d' @@session.x @@`y`":     "user:@a.b user:@'c d' system:@@session.x system:@@`y`",
	"a--1 -- b\nc #d\n/* ' */e --":      "a - - int:1 c e",
	"a /*! b */ /*!80402 c*/ /*!12 d*/": "a b c int:12 d",
	"a /*!80403 b /* c */ d */ e":       "a e",
	"/*!080402 a */ /*!100000 b */ c*/": "a c * /",
}

func TestTokens(t *testing.T) {
	for sql, want := range tokenCases {
		assert.Equal(t, want, spell(scanned(t, sql, standard)), sql)
	}
	assert.Equal(t, `name:"a\" string:'b\''`, spell(scanned(t, `"a\" 'b\''`, Mode{ANSIQuotes: true})))
	assert.Equal(t, `string:'a\' b`, spell(scanned(t, `'a\' b`, Mode{NoBackslashEscapes: true})))
}

func TestBadText(t *testing.T) {
	for _, sql := range []string{
		"'a", `'a\'`, "`a", "a /* b", "/*! a", "/*!99999 /* a */", "a\x00", "@'a", "x'1", "b'2'", `x'41''\'`,
	} {
		assert.True(t, sqlerr.Is(new(Text).Scan([]byte(sql), standard), mysql.ER_PARSE_ERROR), sql)
	}
	assert.ErrorContains(t, new(Text).Scan([]byte("a\nb 'c"), standard), "near ''c' at line 2")
	for sql, code := range map[string]uint16{"1e999": mysql.ER_ILLEGAL_VALUE_FOR_TYPE, "x'1'": mysql.ER_PARSE_ERROR} {
		assert.True(t, sqlerr.Is(scanned(t, sql, standard).CheckLiterals(), code), sql)
	}
}

func TestFindingThings(t *testing.T) {
	text := scanned(t, "SELECT /*+ hint */ (a, (')' from)), t.from, `x``y` From/**/u; next", standard)
	assert.Equal(t, " hint ", string(text.Hint))
	assert.Equal(t, " next", string(text.Rest))
	assert.Equal(t, 2, text.Depth)
	assert.Equal(t, 8, text.Close(1))
	from := text.Find(0, "FROM")
	assert.Equal(t, "From u", string(text.Append(nil, from, len(text.Tokens))))
	assert.Equal(t, "x`y", text.Name(from-1))
	assert.Equal(t, -1, text.Find(2, "u"), "the search ends with the parenthesis that it starts in")
	assert.Nil(t, scanned(t, "a;; -- b", standard).Rest)
}

func TestLiteralValues(t *testing.T) {
	for sql, want := range map[string]struct {
		kind types.Kind
		text string
	}{
		"9223372036854775807": {types.Int, "9223372036854775807"}, "9223372036854775808": {
			types.Uint, "9223372036854775808",
		},
		"18446744073709551616": {types.Numeric, "18446744073709551616"}, "007.50": {types.Numeric, "7.50"},
		"25e-1": {types.Double, "2.5"},
		"0x141": {types.String, "\x01A"}, "b'101000001'": {types.String, "\x01A"},
		`'a''b"\n\0\Z\q\%\\'`: {types.String, "a'b\"\n\x00\x1aq\\%\\"},
	} {
		value, err := scanned(t, sql, standard).Value(0, utf8mb4)
		require.NoError(t, err, sql)
		assert.Equal(t, want.kind, value.Type.Kind, sql)
		assert.Equal(t, want.text, string(types.ConstVector(value).AppendText(nil, 0)), sql)
	}
	value, err := scanned(t, "'\xe9'", standard).Value(0, Charsets{types.Latin1SwedishCI, types.Utf8mb4Default})
	require.NoError(t, err)
	assert.Equal(t, "é", string(value.Bytes))
}

func TestFingerprints(t *testing.T) {
	classes := [][]string{
		{"a = 1", "a = 9223372036854775807", "/* b */ a = 2; -- c"},
		{"a = 9223372036854775808"}, {"a = 18446744073709551616"}, {"a = 1.5", "a = 100.0"}, {"a = 1.50"}, {
			"a = 1e0", "a = 2.55e9",
		},
		{"a = 'b'", `a = "1"`, "a = ''"}, {"a = 0x1", "a = x'ffff'"}, {"a = `b`"}, {"A = 1"}, {"a =  1"}, {"a = -1"},
	}
	classOf := map[string]int{}
	for class, statements := range classes {
		for _, sql := range statements {
			fingerprint := string(scanned(t, sql, standard).AppendFingerprint(nil))
			known, seen := classOf[fingerprint]
			assert.Equal(t, sql != statements[0], seen, sql)
			assert.True(t, !seen || known == class, sql)
			classOf[fingerprint] = class
		}
	}
}

func TestAReusedTextAllocatesNothing(t *testing.T) {
	sql := []byte("SELECT /*+ h */ a, `b` FROM t /*!80000 WHERE */ id IN (1, 2.5, 'it''s') AND c <=> @d -- e")
	var text Text
	var fingerprint []byte
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		if text.Scan(sql, standard) != nil || !text.Is(0, "select") {
			t.Fail()
		}
		fingerprint = text.AppendFingerprint(fingerprint[:0])
	}))
}

// FuzzScan checks that tokens lie in order, can be read, and are the same once comments are gone.
func FuzzScan(f *testing.F) {
	for sql := range tokenCases {
		f.Add([]byte(sql), false, false)
		f.Add([]byte(sql), true, true)
	}
	f.Fuzz(func(t *testing.T, sql []byte, ansiQuotes, noEscapes bool) {
		var text, again Text
		mode := Mode{ANSIQuotes: ansiQuotes, NoBackslashEscapes: noEscapes, Version: standard.Version}
		if err := text.Scan(sql, mode); err != nil {
			require.True(t, sqlerr.Is(err, mysql.ER_PARSE_ERROR), err)
			return
		}
		end := int32(0)
		for i, token := range text.Tokens {
			require.True(t, end <= token.Start && token.Start < token.End && int(token.End) <= len(sql), "token %d", i)
			require.Equal(t, token.Kind.IsLiteral(), slices.Contains(text.Literals, int32(i)))
			end = token.End
			if !token.Kind.IsLiteral() {
				require.LessOrEqual(t, len(text.Name(i)), len(text.Raw(i)))
			} else if _, err := text.Value(i, utf8mb4); err != nil {
				require.Error(t, text.CheckLiterals())
			}
		}
		// Two minus signs become a comment if a space comes to follow them.
		if plain := text.Append(nil, 0, len(text.Tokens)); !bytes.Contains(plain, []byte("--")) {
			require.NoError(t, again.Scan(plain, mode))
			require.Equal(t, spell(&text), spell(&again))
		}
	})
}
