package lex

import (
	"bytes"
	"encoding/binary"
)

// AppendFingerprint adds the statement with each literal reduced to its type. Statements of one fingerprint have the
// same slots. They differ only in the values of their literals, in how many of the slots are padding, and in comments
// before or after them.
func (t *Text) AppendFingerprint(dst []byte) []byte {
	if len(t.Tokens) == 0 {
		return dst
	}
	from, lists := t.Tokens[0].Start, t.lists
	for n := 0; n < len(t.Literals); n++ {
		i := int(t.Literals[n])
		// Outside quotes and comments a NUL byte is a syntax error, so no text can pose as this mark.
		dst = append(append(dst, t.SQL[from:t.Tokens[i].Start]...), 0, byte(t.Kind(i)))
		dst = binary.AppendUvarint(dst, t.typeDetail(i))
		// The first two literals of a padded list show its type and its separator.
		if len(lists) > 0 && n == lists[0].first+1 {
			dst = binary.AppendUvarint(append(dst, 0, byte(End)), uint64(lists[0].count+lists[0].padding()))
			n, lists = lists[0].first+lists[0].count-1, lists[1:]
		}
		from = t.Tokens[t.Literals[n]].End
	}
	return append(dst, t.SQL[from:t.Tokens[len(t.Tokens)-1].End]...)
}

// typeDetail returns what the type of literal token i depends on, besides the token's kind.
func (t *Text) typeDetail(i int) uint64 {
	switch raw := t.Raw(i); t.Kind(i) {
	case Integer:
		_, kind := integer(raw)
		return uint64(kind)
	case Decimal:
		return uint64(len(raw) - bytes.IndexByte(raw, '.'))
	}
	return 0
}
