package sqlparse

import (
	"fmt"
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// lockingClause is one FOR UPDATE or FOR SHARE.
type lockingClause struct {
	// lock is the clause without OF, and tables are the names after OF.
	lock   string
	tables []string
}

type lockingClauses []lockingClause

// lockingClausesAt reads the locking clauses from token i on, and returns the token after them.
func (s *Statement) lockingClausesAt(i int) (clauses lockingClauses, end int) {
	t := s.text
	skip := func(words ...string) bool {
		found := t.Is(i, words...)
		if found {
			i += len(words)
		}
		return found
	}
	for {
		var clause lockingClause
		switch {
		case skip("FOR", "UPDATE"):
			clause.lock = "FOR UPDATE"
		case skip("FOR", "SHARE"), skip("LOCK", "IN", "SHARE", "MODE"):
			clause.lock = "FOR SHARE"
		default:
			return clauses, i
		}
		for more := skip("OF"); more && t.IsName(i); more = skip(",") {
			if t.Is(i+1, ".") && t.IsName(i+2) {
				i += 2
			}
			clause.tables, i = append(clause.tables, s.name(i)), i+1
			skip(".", "*")
		}
		if skip("NOWAIT") {
			clause.lock += " NOWAIT"
		} else if skip("SKIP", "LOCKED") {
			clause.lock += " SKIP LOCKED"
		}
		clauses = append(clauses, clause)
	}
}

// hideLocks stands in for a block's locking clauses, of which the parser takes only one, with a
// clause whose time limit is their index.
func hideLocks(s *Statement, i int) (string, int) {
	_, end := s.lockingClausesAt(i)
	if end == i || s.text.Is(i, "FOR", "SHARE") && inSubstring(s.text, i) {
		return "", 0
	}
	s.hidden = append(s.hidden, span{i, end})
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

// locks returns the clauses that apply to a block's tables. They reach into a view, but not into a
// derived table or subquery.
func (b *binder) locks(stmt *ast.SelectStmt) lockingClauses {
	if stmt.LockInfo == nil || stmt.LockInfo.LockType == ast.SelectLockNone {
		return lockingClauses{{lock: b.lockedViews[stmt]}}
	}
	clauses, _ := b.stmt.lockingClausesAt(b.hiddenTokens(int(stmt.LockInfo.WaitSec)).from)
	return clauses
}

// of returns the lock on the table that goes by a name, or "".
func (clauses lockingClauses) of(name string, b *binder) string {
	for _, clause := range clauses {
		if clause.tables == nil || slices.ContainsFunc(clause.tables, func(table string) bool {
			return b.sameTable(table, name)
		}) {
			return clause.lock
		}
	}
	return ""
}
