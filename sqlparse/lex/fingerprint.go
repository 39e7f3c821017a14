package lex

import (
	"bytes"
	"encoding/binary"
)

// AppendFingerprint adds the statement with each literal reduced to its type. Statements of one fingerprint
// differ only in the values of their literals and in comments before or after them.
func (t *Text) AppendFingerprint(dst []byte) []byte {
	if len(t.Tokens) == 0 {
		return dst
	}
	from := t.Tokens[0].Start
	for _, i := range t.Literals {
		token := t.Tokens[i]
		// Outside quotes and comments a NUL byte is a syntax error, so no text can pose as this mark.
		dst = append(append(dst, t.SQL[from:token.Start]...), 0, byte(token.Kind))
		raw := t.SQL[token.Start:token.End]
		switch token.Kind {
		case Integer:
			_, kind := integer(raw)
			dst = append(dst, byte(kind))
		case Decimal:
			dst = binary.AppendUvarint(dst, uint64(len(raw)-bytes.IndexByte(raw, '.')))
		}
		from = token.End
	}
	return append(dst, t.SQL[from:t.Tokens[len(t.Tokens)-1].End]...)
}
