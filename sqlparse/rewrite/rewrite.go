// Package rewrite edits the text of a statement by spans of tokens.
//
// An [Editor] records edits against the original tokens, so one edit never moves the position of
// another. It then renders the whole statement with its comments and hints ([Editor.SQL]), or a span
// to embed in other SQL ([Editor.Span]). It knows no grammar: callers decide what to change.
package rewrite

import (
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Edit puts SQL in place of some tokens. With an empty span it is an insertion.
type Edit struct {
	lex.Span
	SQL string
}

// Editor records edits to one text, in any order. It never changes the text itself.
//
// Of edits that overlap, the one that starts first counts, and then the one that was recorded first.
// An insertion goes before a replacement that starts at the same token.
type Editor struct {
	text *lex.Text
	// edits is kept in the order of precedence.
	edits []Edit
}

// New returns an editor of a text, with the given edits recorded.
func New(text *lex.Text, edits ...Edit) *Editor {
	e := &Editor{text: text}
	for _, edit := range edits {
		e.Replace(edit.Span, edit.SQL)
	}
	return e
}

// Replace puts sql in place of a span. A span that is not within the text is ignored, so the -1 of a
// failed search needs no check.
func (e *Editor) Replace(span lex.Span, sql string) {
	if span.From < 0 || span.From > span.To || span.To > len(e.text.Tokens) {
		return
	}
	at := sort.Search(len(e.edits), func(n int) bool {
		other := e.edits[n]
		return other.From > span.From || other.From == span.From && span.Empty() && !other.Empty()
	})
	e.edits = slices.Insert(e.edits, at, Edit{span, sql})
}

// Insert puts sql before token i, or after the last token if i is the number of tokens.
func (e *Editor) Insert(i int, sql string) { e.Replace(lex.Span{From: i, To: i}, sql) }

// Delete removes a span.
func (e *Editor) Delete(span lex.Span) { e.Replace(span, "") }

// Blank overwrites the tokens of a span with spaces. Unlike Delete it keeps the comments between them,
// so it is safe where a version comment opens or closes inside the span.
func (e *Editor) Blank(span lex.Span) {
	for i := span.From; i < span.To; i++ {
		e.Replace(lex.At(i), strings.Repeat(" ", len(e.text.Raw(i))))
	}
}

// Edits returns the edits so far, which the caller must not change.
func (e *Editor) Edits() []Edit { return e.edits }

// Changed reports whether any edit has been recorded.
func (e *Editor) Changed() bool { return len(e.edits) > 0 }

// ReplacementAt returns the replacement that starts at token i, if there is one.
func (e *Editor) ReplacementAt(i int) (Edit, bool) {
	for _, edit := range e.from(i) {
		if edit.From > i {
			break
		}
		if !edit.Empty() {
			return edit, true
		}
	}
	return Edit{}, false
}

// Unedited yields, from left to right, the tokens that have not been replaced. The loop may edit the
// current token and later ones, and those that it replaces are then skipped.
func (e *Editor) Unedited() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < len(e.text.Tokens); i++ {
			if _, replaced := e.ReplacementAt(i); !replaced && !yield(i) {
				return
			}
			if edit, replaced := e.ReplacementAt(i); replaced {
				i = edit.To - 1
			}
		}
	}
}

// SQL returns the whole text with the edits made, or the text's own bytes if there are none. All else
// stays as it was written. No space is added, so a replacement must bring any that it needs.
func (e *Editor) SQL() []byte {
	if !e.Changed() {
		return e.text.SQL
	}
	return e.ConvertedSQL(func(kept []byte) []byte { return kept })
}

// ConvertedSQL is like [Editor.SQL], but passes each piece of text between the edits through convert.
func (e *Editor) ConvertedSQL(convert func(kept []byte) []byte) []byte {
	sql, copied := make([]byte, 0, len(e.text.SQL)), 0
	for edit := range e.within(e.text.All()) {
		start, end := e.offsets(edit.Span)
		sql = append(sql, convert(e.text.SQL[copied:start])...)
		sql = append(sql, edit.SQL...)
		copied = end
	}
	return append(sql, convert(e.text.SQL[copied:])...)
}

// Text returns the tokens of [Editor.SQL], or the original text if there are no edits.
func (e *Editor) Text() (*lex.Text, error) {
	if !e.Changed() {
		return e.text, nil
	}
	changed := new(lex.Text)
	return changed, changed.Scan(e.SQL(), e.text.Mode)
}

// Span returns the SQL of a span with the edits that lie wholly in it, insertions at its ends included.
// Comments become spaces, and a space sets each edit apart from its neighbours.
func (e *Editor) Span(span lex.Span) string {
	var sql []byte
	next := span.From
	for edit := range e.within(span) {
		sql = e.text.Append(sql, next, edit.From)
		if len(sql) > 0 {
			sql = append(sql, ' ')
		}
		sql, next = append(sql, edit.SQL...), edit.To
		if next < span.To {
			sql = append(sql, ' ')
		}
	}
	return string(e.text.Append(sql, next, span.To))
}

// from returns the edits that start at token i or later.
func (e *Editor) from(i int) []Edit {
	return e.edits[sort.Search(len(e.edits), func(n int) bool { return e.edits[n].From >= i }):]
}

// within yields the edits that count in a span.
func (e *Editor) within(span lex.Span) iter.Seq[Edit] {
	return func(yield func(Edit) bool) {
		next := span.From
		for _, edit := range e.from(span.From) {
			if edit.From > span.To {
				return
			}
			if edit.From < next || edit.To > span.To {
				continue
			}
			if !yield(edit) {
				return
			}
			next = edit.To
		}
	}
}

// offsets returns the bytes that a span covers.
func (e *Editor) offsets(span lex.Span) (start, end int) {
	tokens := e.text.Tokens
	switch {
	case !span.Empty():
		return int(tokens[span.From].Start), int(tokens[span.To-1].End)
	case span.From < len(tokens):
		start = int(tokens[span.From].Start)
	case len(tokens) > 0:
		start = int(tokens[len(tokens)-1].End)
	}
	return start, start
}
