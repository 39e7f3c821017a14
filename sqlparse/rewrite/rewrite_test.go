package rewrite

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func scan(t *testing.T, sql string) *lex.Text {
	text := new(lex.Text)
	require.NoError(t, text.Scan([]byte(sql), lex.Mode{Version: 80402}))
	return text
}

func span(from, to int) lex.Span { return lex.Span{From: from, To: to} }

func TestEdits(t *testing.T) {
	const sql = "/* c */ a /*+ h */ b+c -- d"
	for name, c := range map[string]struct {
		edits         []Edit
		whole, tokens string
	}{
		"none":          {nil, sql, "a b+c"},
		"replacement":   {[]Edit{{span(2, 3), "-"}}, "/* c */ a /*+ h */ b-c -- d", "a b - c"},
		"deletion":      {[]Edit{{span(2, 4), ""}}, "/* c */ a /*+ h */ b -- d", "a b "},
		"out of order":  {[]Edit{{span(3, 4), "z"}, {span(0, 1), "x"}}, "/* c */ x /*+ h */ b+z -- d", "x b+ z"},
		"at the end":    {[]Edit{{span(4, 4), "!"}}, "/* c */ a /*+ h */ b+c! -- d", "a b+c !"},
		"overlap":       {[]Edit{{span(2, 4), "y"}, {span(1, 3), "x"}}, "/* c */ a /*+ h */ xc -- d", "a x c"},
		"same start":    {[]Edit{{span(1, 2), "x"}, {span(1, 4), "y"}}, "/* c */ a /*+ h */ x+c -- d", "a x +c"},
		"insert before": {[]Edit{{span(3, 4), "x"}, {span(3, 3), "-"}}, "/* c */ a /*+ h */ b+-x -- d", "a b+ -  x"},
		"outside":       {[]Edit{{span(-1, 0), "x"}, {span(3, 5), "y"}}, sql, "a b+c"},
	} {
		text := scan(t, sql)
		e := New(text, c.edits...)
		assert.Equal(t, c.whole, string(e.SQL()), name)
		assert.Equal(t, c.tokens, e.Span(text.All()), name)
		assert.Equal(t, sql, string(text.SQL), name)
	}
}

func TestASpanHasOnlyTheEditsWithinIt(t *testing.T) {
	e := New(scan(t, "a b c d e"), Edit{span(0, 2), "x"}, Edit{span(2, 3), "y"}, Edit{span(3, 5), "z"})
	assert.Equal(t, "b y d", e.Span(span(1, 4)))
}

func TestBlankKeepsAVersionCommentWhole(t *testing.T) {
	e := New(scan(t, "a /*!50100 bb */ c d"))
	e.Blank(span(1, 3))
	assert.Equal(t, "a /*!50100    */   d", string(e.SQL()))
}

func TestUneditedSkipsWhatTheLoopReplaces(t *testing.T) {
	e := New(scan(t, "a b c d e f"))
	var seen []int
	for i := range e.Unedited() {
		seen = append(seen, i)
		if i == 0 {
			e.Delete(span(0, 2))
			e.Insert(2, "x")
			e.Delete(span(3, 5))
		}
	}
	assert.Equal(t, []int{0, 2, 5}, seen)
}

func TestTextIsScannedOnlyIfChanged(t *testing.T) {
	text := scan(t, "a b")
	e := New(text)
	same, err := e.Text()
	require.NoError(t, err)
	assert.Same(t, text, same)

	e.Replace(lex.At(1), "(c)")
	changed, err := e.Text()
	require.NoError(t, err)
	assert.True(t, changed.Is(0, "a", "(", "c", ")"))
	assert.Equal(t, "A (c)", string(e.ConvertedSQL(bytes.ToUpper)))
}
