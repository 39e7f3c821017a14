package bind

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/sqlparse"
)

type lockingClauses []sqlparse.LockingClause

// locks returns the clauses that apply to a block's tables. They reach into a view, but not into a
// derived table or subquery.
func (b *binder) locks(stmt *ast.SelectStmt) lockingClauses {
	if stmt.LockInfo == nil || stmt.LockInfo.LockType == ast.SelectLockNone {
		return lockingClauses{{Lock: b.lockedViews[stmt]}}
	}
	clauses, err := b.stmt.LockingClauses(stmt.LockInfo)
	if err != nil {
		b.Fail(err)
	}
	return clauses
}

// of returns the lock on the table that goes by a name, or "".
func (clauses lockingClauses) of(name string, b *binder) string {
	for _, clause := range clauses {
		if clause.Tables == nil || slices.ContainsFunc(clause.Tables, func(table string) bool {
			return b.sameTable(table, name)
		}) {
			return clause.Lock
		}
	}
	return ""
}
