package sqlparse

import (
	"fmt"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// LockingClause is one FOR UPDATE or FOR SHARE.
type LockingClause struct {
	// Lock is the clause without OF, and Tables are the names after OF.
	Lock   string
	Tables []string
}

// lockingClausesAt reads the locking clauses from token i on, and returns the token after them.
func (s *Statement) lockingClausesAt(i int) (clauses []LockingClause, end int) {
	t := s.Text
	skip := func(words ...string) bool {
		found := t.Is(i, words...)
		if found {
			i += len(words)
		}
		return found
	}
	for {
		var clause LockingClause
		switch {
		case skip("FOR", "UPDATE"):
			clause.Lock = "FOR UPDATE"
		case skip("FOR", "SHARE"), skip("LOCK", "IN", "SHARE", "MODE"):
			clause.Lock = "FOR SHARE"
		default:
			return clauses, i
		}
		for more := skip("OF"); more && t.IsName(i); more = skip(",") {
			if t.Is(i+1, ".") && t.IsName(i+2) {
				i += 2
			}
			clause.Tables, i = append(clause.Tables, s.Name(i)), i+1
			skip(".", "*")
		}
		if skip("NOWAIT") {
			clause.Lock += " NOWAIT"
		} else if skip("SKIP", "LOCKED") {
			clause.Lock += " SKIP LOCKED"
		}
		clauses = append(clauses, clause)
	}
}

// hideLocks stands in for a block's locking clauses, of which the parser takes only one, with a
// clause whose time limit is their index.
func hideLocks(s *Statement, i int) (string, int) {
	_, end := s.lockingClausesAt(i)
	if end == i || s.Text.Is(i, "FOR", "SHARE") && inSubstring(s.Text, i) {
		return "", 0
	}
	s.hidden = append(s.hidden, lex.Span{From: i, To: end})
	return fmt.Sprintf("FOR UPDATE WAIT %d", len(s.hidden)-1), end - i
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
