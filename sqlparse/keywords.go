package sqlparse

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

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

// inSubstring tells SUBSTRING(a FROM 1 FOR share) from a locking clause.
func inSubstring(t *lex.Text, i int) bool {
	for depth := 0; i >= 0 && (depth > 0 || !t.Is(i, "SELECT")); i-- {
		if t.Is(i, ")") {
			depth++
		} else if t.Is(i, "(") {
			depth--
			if depth < 0 {
				return t.Is(i-1, "SUBSTRING") || t.Is(i-1, "SUBSTR")
			}
		}
	}
	return false
}
