package sqlparse

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// positions leads from the text that the parser reads back to the client's tokens.
type positions struct {
	// offsets has each token's place in the parser's text.
	offsets []int
	// literalAt maps an offset in the parser's text to an index in Text.Literals.
	literalAt map[int]int
}

// print returns the text for the parser, in UTF-8 and without comments, and records the positions.
func (s *Statement) print(edits *rewrite.Editor) string {
	t := s.Text
	s.positions = positions{offsets: make([]int, 0, len(t.Tokens)), literalAt: map[int]int{}}
	var sql []byte
	for i := 0; i < len(t.Tokens); i = len(s.offsets) {
		if t.Spaced(i) {
			sql = append(sql, ' ')
		}
		edit, replaced := edits.ReplacementAt(i)
		for range max(edit.Len(), 1) {
			s.offsets = append(s.offsets, len(sql))
		}
		switch kind := t.Kind(i); {
		case replaced:
			sql = append(append(sql, edit.SQL...), ' ')
		case kind.IsLiteral():
			s.literalAt[len(sql)], _ = slices.BinarySearch(t.Literals, int32(i))
			sql = append(sql, t.Raw(i)...)
		case kind == lex.QuotedName:
			sql = append(sql, lex.QuoteName(s.Name(i))...)
		default:
			sql = append(sql, s.InUTF8(t.Raw(i))...)
		}
	}
	return string(sql)
}

// SourceText returns what the client wrote for a piece of the parser's text.
func (s *Statement) SourceText(offset, length int) string {
	from, _ := slices.BinarySearch(s.offsets, offset)
	to, _ := slices.BinarySearch(s.offsets, offset+length)
	if _, introduced := s.introducers[from]; introduced {
		from--
	}
	if from >= to {
		return ""
	}
	return s.InUTF8(s.Text.SQL[s.Text.Tokens[from].Start:s.Text.Tokens[to-1].End])
}

// Name returns the name that token i spells, in UTF-8.
func (s *Statement) Name(i int) string { return s.InUTF8([]byte(s.Text.Name(i))) }

// InUTF8 converts text from the client's character set.
func (s *Statement) InUTF8(text []byte) string {
	return string(types.Transcode(text, s.Charsets.Client, types.Utf8mb4Default))
}
