package sqlparse

import (
	"fmt"
	"strings"

	"github.com/pingcap/tidb/pkg/parser"

	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/types"
)

// spelling is what is learned while writing a statement out for TiDB's parser. This file is the one
// place that knows where that parser's dialect departs from MySQL's.
type spelling struct {
	// literalAt maps an offset in the parser's text to an index in Text.Literals.
	literalAt map[int]int
	// introducers has the character set that precedes a literal, by token.
	introducers map[int]types.Collation
	// aliases has the derived tables with column lists, by the stand-in name that the parser sees.
	aliases   map[string]alias
	operators int
}

type alias struct {
	name    string
	columns []string
}

// A respelling handles the tokens from i on if it knows them, returning their stand-in and count.
type respelling func(s *Statement, i int) (text string, tokens int)

var respellings = []respelling{
	dropInto, dropIntroducer, hideColumnList, quoteUnreserved,
	replace("NATURAL", "NATURAL", "INNER"),
	replace("AS CHAR CHARSET utf8", "AS", "NCHAR", ")"),
	replace("FOR SHARE", "LOCK", "IN", "SHARE", "MODE"),
}

func (s *Statement) respell() string {
	s.spelling = spelling{literalAt: map[int]int{}, introducers: map[int]types.Collation{}, aliases: map[string]alias{}}
	t := s.text
	var sql []byte
	literals := 0
	for i := 0; i < len(t.Tokens); {
		if t.Spaced(i) {
			sql = append(sql, ' ')
		}
		if text, n := s.respellAt(i); n > 0 {
			sql = append(append(sql, text...), ' ')
			i += n
			continue
		}
		switch kind := t.Kind(i); {
		case kind.IsLiteral():
			for int(t.Literals[literals]) < i {
				literals++
			}
			s.literalAt[len(sql)] = literals
			sql = append(sql, t.Raw(i)...)
		case kind == lex.QuotedName:
			sql = append(sql, lex.QuoteName(s.name(i))...)
		default:
			if !t.Is(i, ",") && !t.Is(i, "(") && !t.Is(i, ")") {
				s.operators++
			}
			sql = append(sql, types.Transcode(t.Raw(i), s.charsets.Client, types.Utf8mb4Default)...)
		}
		i++
	}
	return string(sql)
}

func (s *Statement) respellAt(i int) (string, int) {
	if s.text.IsName(i) {
		for _, respell := range respellings {
			if text, n := respell(s, i); n > 0 {
				return text, n
			}
		}
	}
	return "", 0
}

func (s *Statement) name(i int) string {
	return string(types.Transcode([]byte(s.text.Name(i)), s.charsets.Client, types.Utf8mb4Default))
}

// replace respells a run of words. A closing parenthesis only gives context, and stays.
func replace(text string, words ...string) respelling {
	return func(s *Statement, i int) (string, int) {
		switch {
		case !s.text.Is(i, words...):
			return "", 0
		case words[len(words)-1] == ")":
			return text, len(words) - 1
		}
		return text, len(words)
	}
}

func dropInto(s *Statement, i int) (string, int) { return "", intoLength(s.text, i) }

// dropIntroducer takes over _charset and N, of which the parser knows only a few.
func dropIntroducer(s *Statement, i int) (string, int) {
	t := s.text
	if next := t.Kind(i + 1); t.Kind(i) != lex.Word || next != lex.String && next != lex.Hex && next != lex.Bits {
		return "", 0
	}
	charset, ok := strings.CutPrefix(strings.ToLower(t.Name(i)), "_")
	if t.Is(i, "N") && !t.Spaced(i+1) {
		charset, ok = "utf8mb3", true
	}
	collation, known := types.DefaultCollation(charset)
	if !ok || !known {
		return "", 0
	}
	s.introducers[i+1] = collation
	return "", 1
}

// hideColumnList stands in for the d (a, b) of (SELECT ...) AS d (a, b).
func hideColumnList(s *Statement, i int) (string, int) {
	t := s.text
	if !t.Is(i+1, "(") || !t.Is(i-1, ")") && !t.Is(i-2, ")", "AS") || t.Kind(i) == lex.Word && followsParenthesis[strings.ToUpper(t.Name(i))] {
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

// followsParenthesis has the keywords that can stand between ) and ( without being an alias.
var followsParenthesis = func() map[string]bool {
	words := map[string]bool{"AGAINST": true, "ESCAPE": true}
	for _, keyword := range parser.Keywords {
		if keyword.Reserved {
			words[keyword.Word] = true
		}
	}
	return words
}()

// quoteUnreserved quotes the names that only TiDB reserves.
func quoteUnreserved(s *Statement, i int) (string, int) {
	for _, word := range []string{"until", "array", "ilike", "current_role", "tidb_current_tso", "stats_extended", "tablesample"} {
		if s.text.Is(i, word) && !s.text.Is(i+1, "(") {
			return lex.QuoteName(s.text.Name(i)), 1
		}
	}
	return "", 0
}
