package session

import (
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// handlerTable finds a statement's handler by its first tokens, without allocating.
type handlerTable struct {
	byWords map[string]stmt.Handler
	// prefixes holds the beginnings of those keys that have more words.
	prefixes map[string]bool
}

func (t *handlerTable) add(words string, h stmt.Handler) {
	if t.byWords == nil {
		t.byWords, t.prefixes = map[string]stmt.Handler{}, map[string]bool{}
	}
	t.byWords[words] = h
	for i := range words {
		if words[i] == ' ' {
			t.prefixes[words[:i]] = true
		}
	}
}

// find returns the handler with the longest key that a text begins with, or nil.
func (t *handlerTable) find(text *lex.Text) stmt.Handler {
	var buffer [32]byte
	key := appendUpper(buffer[:0], text.Raw(0))
	h := t.byWords[string(key)]
	for i := 1; t.prefixes[string(key)] && text.Kind(i) == lex.Word; i++ {
		key = appendUpper(append(key, ' '), text.Raw(i))
		if longer := t.byWords[string(key)]; longer != nil {
			h = longer
		}
	}
	return h
}

func appendUpper(dst, word []byte) []byte {
	for _, c := range word {
		if 'a' <= c && c <= 'z' {
			c -= 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
