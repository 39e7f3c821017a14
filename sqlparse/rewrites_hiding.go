package sqlparse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// The rules in this file hide tokens from the parser behind a stand-in. The binder finds them again
// with the methods in stand_ins.go.

// hide replaces a span with a format whose %d is the span's index for [Statement.Hidden].
func (r *rewriter) hide(span lex.Span, format string) {
	r.edits.Replace(span, fmt.Sprintf(format, r.addHidden(span)))
}

// addHidden returns the number by which the binder finds some tokens.
func (r *rewriter) addHidden(span lex.Span) int {
	r.stmt.hidden = append(r.stmt.hidden, span)
	return len(r.stmt.hidden) - 1
}

// hideArguments hides the end of the call at token i, from the given words up to its closing
// parenthesis. It reports whether the call has those words.
func (r *rewriter) hideArguments(i int, format string, from ...string) bool {
	span := lex.Span{From: r.Find(i+2, from...), To: r.Close(i + 1)}
	if span.From < 0 || span.To < 0 {
		return false
	}
	r.hide(span, format)
	return true
}

// hideIntroducer removes N and _charset, of which the parser knows only a few.
//
//	before: _koi8r 'a'
//	after:  'a'
func hideIntroducer(r *rewriter, i int) {
	next := r.Kind(i + 1)
	if r.Kind(i) != lex.Word || next != lex.String && next != lex.Hex && next != lex.Bits {
		return
	}
	charset, ok := strings.CutPrefix(strings.ToLower(r.Name(i)), "_")
	if r.Is(i, "N") && !r.Spaced(i+1) {
		charset, ok = "utf8mb3", true
	}
	if collation, known := types.DefaultCollation(charset); ok && known {
		r.stmt.introducers[i+1] = collation
		r.replace(i, 1, "")
	}
}

// hideColumnList hides the column names of a derived table. No real name ends in a space.
//
//	before: (SELECT 1, 2) AS d (a, b)
//	after:  (SELECT 1, 2) AS `0 `
func hideColumnList(r *rewriter, i int) {
	followsTable := r.Is(i-1, ")") || r.Is(i-2, ")", "AS")
	if !followsTable || !r.Is(i+1, "(") || isReserved(r.Text, i) || r.IsAny(i, "AGAINST", "ESCAPE") {
		return
	}
	alias := Alias{Name: r.stmt.Name(i)}
	for at := i + 2; r.IsName(at); at += 2 {
		alias.Columns = append(alias.Columns, r.stmt.Name(at))
		if r.Is(at+1, ")") {
			standIn := fmt.Sprintf("%d ", len(r.stmt.aliases))
			r.stmt.aliases[standIn] = alias
			r.replace(i, at+2-i, lex.QuoteName(standIn))
		}
		if !r.Is(at+1, ",") {
			return
		}
	}
}

// hideCastTarget hides every target type, since the parser lacks or misreads many.
//
//	before: CAST(a AS YEAR)
//	after:  CAST(a AS BINARY(0))
func hideCastTarget(r *rewriter, i int) {
	switch {
	case r.Is(i, "CONVERT", "("):
		r.hideArguments(i, ", BINARY(%d)", ",")
	case r.Is(i, "CAST", "("):
		if !r.hideArguments(i, " AS BINARY(%d)", "AT", "TIME", "ZONE") {
			r.hideArguments(i, " AS BINARY(%d)", "AS")
		}
	}
}

// hideJSONPath hides JSON_VALUE's path, with the RETURNING, ON EMPTY and ON ERROR after it.
//
//	before: JSON_VALUE(a, '$.b' RETURNING DATE)
//	after:  JSON_VALUE(a, 0)
func hideJSONPath(r *rewriter, i int) {
	if r.Is(i, "JSON_VALUE", "(") {
		r.hideArguments(i, ", %d", ",")
	}
}

// hideJSONTable turns JSON_TABLE into a lateral table that selects the document.
//
//	before: JSON_TABLE(a, '$[*]' COLUMNS (b INT PATH '$'))
//	after:  LATERAL (SELECT a AS `json_table 0 `)
func hideJSONTable(r *rewriter, i int) {
	if r.Is(i, "JSON_TABLE", "(") && r.hideArguments(i, " AS `"+jsonTableAlias+"`", ",") {
		r.replace(i, 2, "LATERAL (SELECT")
	}
}

// hideEscape hides the operand of ESCAPE, where the parser takes only a string of one byte. That byte
// is the operand's index plus one.
//
//	before: a LIKE b ESCAPE @x
//	after:  a LIKE b ESCAPE '\x01'
func hideEscape(r *rewriter, i int) {
	const maxEscapes = 0x7f
	if !r.Is(i, "ESCAPE") || !endsOperand(r.Text, i-1) {
		return
	}
	operand := lex.Span{From: i + 1, To: escapeEnd(r.Text, i+1)}
	if operand.Empty() {
		return
	}
	sql := r.Append(nil, operand.From, operand.To)
	index := slices.IndexFunc(r.stmt.escapes, func(other lex.Span) bool {
		return slices.Equal(r.Append(nil, other.From, other.To), sql)
	})
	if index < 0 {
		index = len(r.stmt.escapes)
		r.stmt.escapes = append(r.stmt.escapes, operand)
	}
	standIn := "ESCAPE" // which makes the parser reject the statement
	if index < maxEscapes {
		standIn = r.quote([]byte{byte(index + 1)})
	}
	r.replace(i, 1+operand.Len(), "ESCAPE "+standIn)
}

// escapeEnd returns the end of the operand of ESCAPE that starts at token i, or 0 if none does.
func escapeEnd(t *lex.Text, i int) int {
	isWord := t.Kind(i) == lex.Word
	switch {
	case t.Is(i, "("):
		return t.Close(i) + 1
	case isWord && t.Is(i+1, "(") && (!isReserved(t, i) || t.Is(i, "CHAR")):
		return t.Close(i+1) + 1
	case isWord && !isReserved(t, i) && t.Kind(i+1).IsLiteral():
		return i + 2
	case t.Kind(i).IsLiteral(), t.Kind(i) == lex.UserVariable, t.Is(i, "NULL"):
		return i + 1
	}
	return 0
}

// hideVariableOffset hides a user variable that is the offset of LAG or LEAD.
//
//	before: LAG(a, @n)
//	after:  LAG(a, ?)
func hideVariableOffset(r *rewriter, i int) {
	if !r.Is(i, "LAG", "(") && !r.Is(i, "LEAD", "(") {
		return
	}
	if comma := r.Find(i+2, ","); comma >= 0 && r.Kind(comma+1) == lex.UserVariable {
		r.replace(comma+1, 1, "?")
	}
}

// hideLocks hides the locking clauses of a query block, of which the parser takes only one.
//
//	before: FOR SHARE OF a FOR UPDATE OF b NOWAIT
//	after:  FOR UPDATE WAIT 0
func hideLocks(r *rewriter, i int) {
	_, end := r.stmt.lockingClausesAt(i)
	if end == i || r.Is(i, "FOR", "SHARE") && inSubstring(r.Text, i) {
		return
	}
	r.hide(lex.Span{From: i, To: end}, "FOR UPDATE WAIT %d")
}

// hideOuterLocks moves the locking clauses after a query in parentheses into its last block, where the parser takes
// them and to which MySQL applies them.
//
//	before: (SELECT a FROM t) ORDER BY a FOR SHARE
//	after:  (SELECT a FROM t FOR UPDATE WAIT 0) ORDER BY a
func hideOuterLocks(r *rewriter, i int) {
	if !r.Is(i, "SELECT") || i == 0 {
		return
	}
	closing := r.endOfBlock(i)
	at := closing
	for open := i; r.Is(at, ")"); {
		open = r.openingAround(open)
		before := open - 1
		if r.IsAny(before, "ALL", "DISTINCT") {
			before--
		}
		if open < 0 || open > 0 && !r.Is(open-1, "(") && !r.IsAny(before, "UNION", "EXCEPT", "INTERSECT") {
			return // it is a subquery
		}
		at++
		if r.IsAny(at, "ORDER", "LIMIT") {
			at = r.endOfBlock(at)
		}
	}
	if _, end := r.stmt.lockingClausesAt(at); at > closing && end > at {
		r.edits.Replace(lex.At(closing), fmt.Sprintf(" FOR UPDATE WAIT %d)", r.addHidden(lex.Span{From: at, To: end})))
		r.edits.Delete(lex.Span{From: at, To: end})
	}
}

// endOfBlock returns the closing parenthesis, set operator or locking clause that ends a block, or the statement's end.
func (r *rewriter) endOfBlock(i int) int {
	for ; i < len(r.Tokens) && !r.Is(i, ")"); i++ {
		if r.Is(i, "(") {
			i = max(r.Close(i), i)
		} else if _, end := r.stmt.lockingClausesAt(i); end > i || r.IsAny(i, "UNION", "EXCEPT", "INTERSECT") {
			break
		}
	}
	return i
}

// openingAround returns the innermost parenthesis that is open at token i, or -1.
func (r *rewriter) openingAround(i int) int {
	for depth := 0; i > 0; {
		i--
		switch {
		case r.Is(i, ")"):
			depth++
		case r.Is(i, "(") && depth == 0:
			return i
		case r.Is(i, "("):
			depth--
		}
	}
	return -1
}
