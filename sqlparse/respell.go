package sqlparse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/charset"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// spelling is what is learned while writing a statement out for TiDB's parser. The respell files are
// the one place that knows where that parser's dialect departs from MySQL's.
type spelling struct {
	// offsets has each token's place in the parser's text.
	offsets []int
	// literalAt maps an offset in the parser's text to an index in Text.Literals.
	literalAt map[int]int
	// introducers has the character set that precedes a literal, by token.
	introducers map[int]types.Collation
	// aliases has the derived tables with column lists, by the stand-in name that the parser sees.
	aliases map[string]alias
	// hidden has the runs of tokens that the binder reads itself; the parser sees their index.
	hidden []span
	// escapes is the same for the operands of ESCAPE, whose index must be one byte.
	escapes []span
	// ahead has the stand-ins for tokens that are yet to be reached.
	ahead map[int]standIn
}

type alias struct {
	name    string
	columns []string
}

// span is the tokens from up to but excluding to.
type span struct{ from, to int }

// standIn is what the parser sees in place of some tokens.
type standIn struct {
	text   string
	tokens int
}

// A respelling handles the tokens from i on if it knows them, returning their stand-in and count.
type respelling func(s *Statement, i int) (text string, tokens int)

var respellings = []respelling{
	dropInto, dropIntroducer, hideColumnList, quoteUnreserved, hideCastTarget, hideJSONPath, hideJSONTable, hideEscape,
	quoteSeparator, postfixRollup, markInterval, markVariableOffset, completeMemberOf, hideLocks, encloseMatch,
	replace("NATURAL", "NATURAL", "INNER"),
	replace("COUNT(*", "COUNT", "(", "ALL", "*"),
	replace("ILIKE", "SOUNDS", "LIKE"), // MySQL has no ILIKE of its own
}

// The parser knows only some of MySQL's character sets and collations.
func init() {
	for _, c := range types.Collations() {
		if _, err := charset.GetCharsetInfo(c.Charset()); err != nil {
			charset.AddCharset(&charset.Charset{Name: c.Charset(), Collations: map[string]*charset.Collation{}})
		}
		if _, err := charset.GetCollationByName(c.Name()); err != nil {
			charset.AddCollation(&charset.Collation{ID: int(c), CharsetName: c.Charset(), Name: c.Name()})
		}
	}
}

func (s *Statement) respell() string {
	t := s.text
	s.spelling = spelling{
		offsets: make([]int, 0, len(t.Tokens)), literalAt: map[int]int{},
		introducers: map[int]types.Collation{}, aliases: map[string]alias{}, ahead: map[int]standIn{},
	}
	var sql []byte
	literals := 0
	for i := 0; i < len(t.Tokens); {
		if t.Spaced(i) {
			sql = append(sql, ' ')
		}
		text, n := s.respellAt(i)
		for range max(n, 1) {
			s.offsets = append(s.offsets, len(sql))
		}
		switch kind := t.Kind(i); {
		case n > 0:
			sql = append(append(sql, text...), ' ')
		case kind.IsLiteral():
			for int(t.Literals[literals]) < i {
				literals++
			}
			s.literalAt[len(sql)] = literals
			sql = append(sql, t.Raw(i)...)
		case kind == lex.QuotedName:
			sql = append(sql, lex.QuoteName(s.name(i))...)
		default:
			sql = append(sql, s.inUTF8(t.Raw(i))...)
		}
		i += max(n, 1)
	}
	return string(sql)
}

func (s *Statement) respellAt(i int) (string, int) {
	if planned, ok := s.ahead[i]; ok {
		return planned.text, planned.tokens
	}
	if s.text.IsName(i) && !s.text.Is(i-1, ".") {
		for _, respell := range respellings {
			if text, n := respell(s, i); n > 0 {
				return text, n
			}
		}
	}
	return "", 0
}

// written returns what the client wrote for a piece of the parser's text.
func (s *Statement) written(offset, length int) string {
	from, _ := slices.BinarySearch(s.offsets, offset)
	to, _ := slices.BinarySearch(s.offsets, offset+length)
	if _, introduced := s.introducers[from]; introduced {
		from--
	}
	if from >= to {
		return ""
	}
	return s.inUTF8(s.text.SQL[s.text.Tokens[from].Start:s.text.Tokens[to-1].End])
}

func (s *Statement) name(i int) string { return s.inUTF8([]byte(s.text.Name(i))) }

func (s *Statement) inUTF8(text []byte) string {
	return string(types.Transcode(text, s.charsets.Client, types.Utf8mb4Default))
}

// replace respells a run of words.
func replace(text string, words ...string) respelling {
	return func(s *Statement, i int) (string, int) {
		if !s.text.Is(i, words...) {
			return "", 0
		}
		return text, len(words)
	}
}

func dropInto(s *Statement, i int) (string, int) { return "", intoLength(s.text, i) }

// dropIntroducer takes over _charset and N, of which the parser knows only a few.
func dropIntroducer(s *Statement, i int) (string, int) {
	t := s.text
	next := t.Kind(i + 1)
	if t.Kind(i) != lex.Word || next != lex.String && next != lex.Hex && next != lex.Bits {
		return "", 0
	}
	name, ok := strings.CutPrefix(strings.ToLower(t.Name(i)), "_")
	if t.Is(i, "N") && !t.Spaced(i+1) {
		name, ok = "utf8mb3", true
	}
	collation, known := types.DefaultCollation(name)
	if !ok || !known {
		return "", 0
	}
	s.introducers[i+1] = collation
	return "", 1
}

// hideColumnList stands in for the d (a, b) of (SELECT ...) AS d (a, b).
func hideColumnList(s *Statement, i int) (string, int) {
	t := s.text
	if !t.Is(i+1, "(") || !t.Is(i-1, ")") && !t.Is(i-2, ")", "AS") || isReserved(t, i) || t.Is(i, "AGAINST") ||
		t.Is(i, "ESCAPE") {
		return "", 0
	}
	hidden := alias{name: s.name(i)}
	for at := i + 2; t.IsName(at); at += 2 {
		hidden.columns = append(hidden.columns, s.name(at))
		if t.Is(at+1, ")") {
			// No real name ends in a space.
			standIn := fmt.Sprintf("%d ", len(s.aliases))
			s.aliases[standIn] = hidden
			return lex.QuoteName(standIn), at + 2 - i
		} else if !t.Is(at+1, ",") {
			break
		}
	}
	return "", 0
}

var reserved = func() map[string]bool {
	words := map[string]bool{}
	for _, keyword := range parser.Keywords {
		words[keyword.Word] = keyword.Reserved
	}
	return words
}()

func isReserved(t *lex.Text, i int) bool {
	return t.Kind(i) == lex.Word && reserved[strings.ToUpper(t.Name(i))]
}

// endsOperand reports whether token i can be the last of an operand, so that an operator may follow.
func endsOperand(t *lex.Text, i int) bool {
	return t.Is(i, ")") || t.Is(i, "NULL") || t.Is(i, "TRUE") || t.Is(i, "FALSE") || t.Kind(i) != lex.Symbol &&
		!isReserved(t, i)
}

// quoteUnreserved quotes the names that only TiDB reserves.
func quoteUnreserved(s *Statement, i int) (string, int) {
	for _, word := range []string{
		"until", "array", "ilike", "current_role", "tidb_current_tso", "stats_extended", "tablesample",
	} {
		if s.text.Is(i, word) && !s.text.Is(i+1, "(") {
			return lex.QuoteName(s.text.Name(i)), 1
		}
	}
	return "", 0
}

// hideRest hides the tokens from a word to the end of the call at i, behind a text with their index.
func (s *Statement) hideRest(i int, format string, from ...string) bool {
	at, end := s.text.Find(i+2, from...), s.text.Close(i+1)
	if at < 0 || end < 0 {
		return false
	}
	s.ahead[at] = standIn{fmt.Sprintf(format, len(s.hidden)), end - at}
	s.hidden = append(s.hidden, span{at, end})
	return true
}

// hideCastTarget makes every target BINARY(index), since the parser lacks or misreads many.
func hideCastTarget(s *Statement, i int) (string, int) {
	if s.text.Is(i, "CONVERT", "(") {
		s.hideRest(i, ", BINARY(%d)", ",")
	} else if s.text.Is(i, "CAST", "(") && !s.hideRest(i, " AS BINARY(%d)", "AT", "TIME", "ZONE") {
		s.hideRest(i, " AS BINARY(%d)", "AS")
	}
	return "", 0
}

// hideJSONPath hides JSON_VALUE's path with the RETURNING, ON EMPTY and ON ERROR after it.
func hideJSONPath(s *Statement, i int) (string, int) {
	if s.text.Is(i, "JSON_VALUE", "(") {
		s.hideRest(i, ", %d", ",")
	}
	return "", 0
}

// hideEscape hides the operand of ESCAPE, where the parser takes only a string of one byte.
func hideEscape(s *Statement, i int) (string, int) {
	const mostEscapes = 0x7f
	t, last := s.text, i+1
	if !t.Is(i, "ESCAPE") || !endsOperand(t, i-1) {
		return "", 0
	}
	switch {
	case t.Is(last, "("):
		last = t.Close(last)
	case t.Kind(last) == lex.Word && t.Is(last+1, "(") && (!isReserved(t, last) || t.Is(last, "CHAR")):
		last = t.Close(last + 1)
	case t.Kind(last) == lex.Word && !isReserved(t, last) && t.Kind(last+1).IsLiteral():
		last++
	case !t.Kind(last).IsLiteral() && t.Kind(last) != lex.UserVariable && !t.Is(last, "NULL"):
		return "", 0
	}
	if last < 0 {
		return "", 0
	}
	operand := span{i + 1, last + 1}
	index := slices.IndexFunc(s.escapes, func(other span) bool {
		return slices.Equal(t.Append(nil, other.from, other.to), t.Append(nil, operand.from, operand.to))
	})
	if index < 0 {
		index, s.escapes = len(s.escapes), append(s.escapes, operand)
	}
	if index >= mostEscapes {
		return "ESCAPE ESCAPE", operand.to - i // which the parser rejects
	}
	return "ESCAPE " + quote([]byte{byte(index + 1)}, t.Mode.NoBackslashEscapes), operand.to - i
}

// quoteSeparator turns a hexadecimal or bit SEPARATOR into a string.
func quoteSeparator(s *Statement, i int) (string, int) {
	next := s.text.Kind(i + 1)
	if s.text.Is(i, "SEPARATOR") && (next == lex.Hex || next == lex.Bits) {
		if value, err := s.text.Value(i+1, s.charsets); err == nil {
			return "SEPARATOR " + quote(value.Bytes, s.text.Mode.NoBackslashEscapes), 2
		}
	}
	return "", 0
}

func quote(text []byte, noBackslashEscapes bool) string {
	body := strings.ReplaceAll(string(text), "'", "''")
	if !noBackslashEscapes {
		body = strings.ReplaceAll(body, `\`, `\\`)
	}
	return "'" + body + "'"
}

// postfixRollup turns ROLLUP (a, b) into a, b WITH ROLLUP.
func postfixRollup(s *Statement, i int) (string, int) {
	if !s.text.Is(i-2, "GROUP", "BY", "ROLLUP", "(") {
		return "", 0
	}
	s.ahead[s.text.Close(i+1)] = standIn{" WITH ROLLUP", 1}
	return "", 2
}

// markInterval keeps INTERVAL (n) DAY + d from being read as a call of INTERVAL().
func markInterval(s *Statement, i int) (string, int) {
	if s.text.Is(i, "INTERVAL", "(") && s.text.Find(i+2, ",") < 0 && s.text.Is(s.text.Close(i+1)+2, "+") {
		return "INTERVAL +", 1
	}
	return "", 0
}

// markVariableOffset puts a marker where LAG or LEAD has a user variable for its offset.
func markVariableOffset(s *Statement, i int) (string, int) {
	if t := s.text; t.Is(i, "LAG", "(") || t.Is(i, "LEAD", "(") {
		if comma := t.Find(i+2, ","); comma >= 0 && t.Kind(comma+1) == lex.UserVariable {
			s.ahead[comma+1] = standIn{"?", 1}
		}
	}
	return "", 0
}

// completeMemberOf adds the OF that MySQL can do without.
func completeMemberOf(s *Statement, i int) (string, int) {
	if s.text.Is(i, "MEMBER", "(") && endsOperand(s.text, i-1) {
		return "MEMBER OF", 1
	}
	return "", 0
}
