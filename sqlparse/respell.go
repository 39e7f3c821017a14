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
	aliases map[string]Alias
	// hidden has the runs of tokens that the binder reads itself; the parser sees their index.
	hidden []lex.Span
	// escapes is the same for the operands of ESCAPE, whose index must be one byte.
	escapes []lex.Span
	// ahead has the stand-ins for tokens that are yet to be reached.
	ahead map[int]standIn
}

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
	t := s.Text
	s.spelling = spelling{
		offsets: make([]int, 0, len(t.Tokens)), literalAt: map[int]int{},
		introducers: map[int]types.Collation{}, aliases: map[string]Alias{}, ahead: map[int]standIn{},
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
			sql = append(sql, lex.QuoteName(s.Name(i))...)
		default:
			sql = append(sql, s.InUTF8(t.Raw(i))...)
		}
		i += max(n, 1)
	}
	return string(sql)
}

func (s *Statement) respellAt(i int) (string, int) {
	if planned, ok := s.ahead[i]; ok {
		return planned.text, planned.tokens
	}
	if s.Text.IsName(i) && !s.Text.Is(i-1, ".") {
		for _, respell := range respellings {
			if text, n := respell(s, i); n > 0 {
				return text, n
			}
		}
	}
	return "", 0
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

// replace respells a run of words.
func replace(text string, words ...string) respelling {
	return func(s *Statement, i int) (string, int) {
		if !s.Text.Is(i, words...) {
			return "", 0
		}
		return text, len(words)
	}
}

func dropInto(s *Statement, i int) (string, int) { return "", intoLength(s.Text, i) }

// dropIntroducer takes over _charset and N, of which the parser knows only a few.
func dropIntroducer(s *Statement, i int) (string, int) {
	t := s.Text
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
	t := s.Text
	if !t.Is(i+1, "(") || !t.Is(i-1, ")") && !t.Is(i-2, ")", "AS") || isReserved(t, i) || t.Is(i, "AGAINST") ||
		t.Is(i, "ESCAPE") {
		return "", 0
	}
	hidden := Alias{Name: s.Name(i)}
	for at := i + 2; t.IsName(at); at += 2 {
		hidden.Columns = append(hidden.Columns, s.Name(at))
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
		if s.Text.Is(i, word) && !s.Text.Is(i+1, "(") {
			return lex.QuoteName(s.Text.Name(i)), 1
		}
	}
	return "", 0
}

// hideRest hides the tokens from a word to the end of the call at i, behind a text with their index.
func (s *Statement) hideRest(i int, format string, from ...string) bool {
	at, end := s.Text.Find(i+2, from...), s.Text.Close(i+1)
	if at < 0 || end < 0 {
		return false
	}
	s.ahead[at] = standIn{fmt.Sprintf(format, len(s.hidden)), end - at}
	s.hidden = append(s.hidden, lex.Span{From: at, To: end})
	return true
}

// hideCastTarget makes every target BINARY(index), since the parser lacks or misreads many.
func hideCastTarget(s *Statement, i int) (string, int) {
	if s.Text.Is(i, "CONVERT", "(") {
		s.hideRest(i, ", BINARY(%d)", ",")
	} else if s.Text.Is(i, "CAST", "(") && !s.hideRest(i, " AS BINARY(%d)", "AT", "TIME", "ZONE") {
		s.hideRest(i, " AS BINARY(%d)", "AS")
	}
	return "", 0
}

// hideJSONPath hides JSON_VALUE's path with the RETURNING, ON EMPTY and ON ERROR after it.
func hideJSONPath(s *Statement, i int) (string, int) {
	if s.Text.Is(i, "JSON_VALUE", "(") {
		s.hideRest(i, ", %d", ",")
	}
	return "", 0
}

// hideEscape hides the operand of ESCAPE, where the parser takes only a string of one byte.
func hideEscape(s *Statement, i int) (string, int) {
	const mostEscapes = 0x7f
	t, last := s.Text, i+1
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
	operand := lex.Span{From: i + 1, To: last + 1}
	index := slices.IndexFunc(s.escapes, func(other lex.Span) bool {
		return slices.Equal(t.Append(nil, other.From, other.To), t.Append(nil, operand.From, operand.To))
	})
	if index < 0 {
		index, s.escapes = len(s.escapes), append(s.escapes, operand)
	}
	if index >= mostEscapes {
		return "ESCAPE ESCAPE", operand.To - i // which the parser rejects
	}
	return "ESCAPE " + quote([]byte{byte(index + 1)}, t.Mode.NoBackslashEscapes), operand.To - i
}

// quoteSeparator turns a hexadecimal or bit SEPARATOR into a string.
func quoteSeparator(s *Statement, i int) (string, int) {
	next := s.Text.Kind(i + 1)
	if s.Text.Is(i, "SEPARATOR") && (next == lex.Hex || next == lex.Bits) {
		if value, err := s.Text.Value(i+1, s.Charsets); err == nil {
			return "SEPARATOR " + quote(value.Bytes, s.Text.Mode.NoBackslashEscapes), 2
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
	if !s.Text.Is(i-2, "GROUP", "BY", "ROLLUP", "(") {
		return "", 0
	}
	s.ahead[s.Text.Close(i+1)] = standIn{" WITH ROLLUP", 1}
	return "", 2
}

// markInterval keeps INTERVAL (n) DAY + d from being read as a call of INTERVAL().
func markInterval(s *Statement, i int) (string, int) {
	if s.Text.Is(i, "INTERVAL", "(") && s.Text.Find(i+2, ",") < 0 && s.Text.Is(s.Text.Close(i+1)+2, "+") {
		return "INTERVAL +", 1
	}
	return "", 0
}

// markVariableOffset puts a marker where LAG or LEAD has a user variable for its offset.
func markVariableOffset(s *Statement, i int) (string, int) {
	if t := s.Text; t.Is(i, "LAG", "(") || t.Is(i, "LEAD", "(") {
		if comma := t.Find(i+2, ","); comma >= 0 && t.Kind(comma+1) == lex.UserVariable {
			s.ahead[comma+1] = standIn{"?", 1}
		}
	}
	return "", 0
}

// completeMemberOf adds the OF that MySQL can do without.
func completeMemberOf(s *Statement, i int) (string, int) {
	if s.Text.Is(i, "MEMBER", "(") && endsOperand(s.Text, i-1) {
		return "MEMBER OF", 1
	}
	return "", 0
}

// encloseMatch respells a MATCH in parentheses, without which the parser takes it for no operand. It
// also supplies those around the columns, which a view's text lacks.
func encloseMatch(s *Statement, i int) (string, int) {
	t := s.Text
	if !t.Is(i, "MATCH") {
		return "", 0
	}
	against := t.Find(i+1, "AGAINST", "(")
	if against < 0 {
		return "", 0
	}
	s.ahead[t.Close(against+1)] = (standIn{"))", 1})
	if t.Is(i+1, "(") {
		return "(MATCH", 1
	}
	s.ahead[against] = standIn{") AGAINST", 1}
	return "(MATCH (", 1
}

// jsonTableAlias marks the stand-in. No real name ends in a space.
const jsonTableAlias = "json_table %d "

// hideJSONTable respells JSON_TABLE as a lateral table that selects the document.
func hideJSONTable(s *Statement, i int) (string, int) {
	if s.Text.Is(i, "JSON_TABLE", "(") && s.hideRest(i, " AS `"+jsonTableAlias+"`", ",") {
		return "LATERAL (SELECT", 2
	}
	return "", 0
}
