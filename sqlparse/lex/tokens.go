package lex

import (
	"bytes"
	"slices"
	"strings"
)

// Kind returns the kind of token i, or End if there is no such token.
func (t *Text) Kind(i int) Kind {
	if i < 0 || i >= len(t.Tokens) {
		return End
	}
	return t.Tokens[i].Kind
}

// Raw returns token i as it was written, or nil if there is no such token.
func (t *Text) Raw(i int) []byte {
	if t.Kind(i) == End {
		return nil
	}
	return t.SQL[t.Tokens[i].Start:t.Tokens[i].End]
}

// Is reports whether the tokens from i on are the given keywords or symbols, in any case.
func (t *Text) Is(i int, words ...string) bool {
	for n, word := range words {
		raw := t.Raw(i + n)
		if len(raw) != len(word) || !bytes.EqualFold(raw, []byte(word)) {
			return false
		}
	}
	return true
}

// IsAny reports whether token i is one of the keywords or symbols, in any case.
func (t *Text) IsAny(i int, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return t.Is(i, word) })
}

// IsName reports whether token i could name a table or column.
func (t *Text) IsName(i int) bool {
	return t.Kind(i) == Word || t.Kind(i) == QuotedName
}

// Name returns the name that token i spells, without quotes or a variable's @ signs.
func (t *Text) Name(i int) string {
	raw := t.Raw(i)
	if kind := t.Kind(i); kind == UserVariable || kind == SystemVariable {
		raw = bytes.TrimLeft(raw, "@")
	}
	quote := bytes.IndexAny(raw, "`'\"")
	if t.Mode.wide != 0 && quote > 0 && raw[quote-1] >= 0x80 {
		quote = -1 // it is half of a character
	}
	if quote < 0 {
		return string(raw)
	}
	escapes := t.Kind(i) != QuotedName && t.Mode.escapesWithin(raw[quote])
	return string(raw[:quote]) + string(t.Mode.unquote(raw[quote:], escapes))
}

// Close returns the index of the parenthesis that closes the one at i, or -1.
func (t *Text) Close(i int) int {
	for depth := 0; i < len(t.Tokens); i++ {
		switch t.SQL[t.Tokens[i].Start] {
		case '(':
			depth++
		case ')':
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

// Find returns the first place from i on where the words stand outside parentheses, or -1. It stops
// at a parenthesis that closes one opened before i.
func (t *Text) Find(i int, words ...string) int {
	for ; i >= 0 && i < len(t.Tokens); i++ {
		switch {
		case t.Is(i, words...) && !t.Is(i-1, "."):
			return i
		case t.Is(i, ")"):
			return -1
		case t.Is(i, "("):
			i = t.Close(i)
			if i < 0 {
				return -1
			}
		}
	}
	return -1
}

// Spaced reports whether space or a comment precedes token i.
func (t *Text) Spaced(i int) bool {
	return i > 0 && t.Tokens[i-1].End != t.Tokens[i].Start
}

// Append adds the tokens from up to but excluding to. Comments become spaces, so that a piece of a
// statement never holds half of one.
func (t *Text) Append(dst []byte, from, to int) []byte {
	for i := from; i < to; i++ {
		if i > from && t.Spaced(i) {
			dst = append(dst, ' ')
		}
		dst = append(dst, t.Raw(i)...)
	}
	return dst
}

// QuoteName returns a name in backticks, which every sql_mode reads as that name.
func QuoteName(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// unquote strips a token's quotes and resolves its escapes. The result may share raw's memory.
func (m Mode) unquote(raw []byte, escapes bool) []byte {
	quote, body := raw[0], raw[1:len(raw)-1]
	if bytes.IndexByte(body, quote) < 0 && bytes.IndexByte(body, '\\') < 0 {
		return body
	}
	text := make([]byte, 0, len(body))
	for i := 0; i < len(body); i++ {
		c := body[i]
		if c >= 0x80 && m.wide != 0 {
			last := i + m.wide.CodeWidth(body[i:]) - 1
			text, c, i = append(text, body[i:last]...), body[last], last
		} else if c == quote {
			i++
		} else if c == '\\' && escapes {
			i++
			c = body[i]
			if n := strings.IndexByte("0bnrtZ", c); n >= 0 {
				c = "\x00\b\n\r\t\x1a"[n]
			} else if c == '%' || c == '_' {
				text = append(text, '\\') // kept for LIKE
			}
		}
		text = append(text, c)
	}
	return text
}

// AppendQuoted adds a string literal of the given bytes, which must be in the client's character set.
func AppendQuoted(dst, text []byte, mode Mode) []byte {
	dst = append(slices.Grow(dst, len(text)+2), '\'')
	for _, c := range text {
		dst = append(dst, c)
		if c == '\'' || c == '\\' && !mode.NoBackslashEscapes {
			dst = append(dst, c)
		}
	}
	return append(dst, '\'')
}
