package session

import (
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// executeAcrossFailovers runs an outermost statement. In autocommit, one that a failover has cut short runs again on
// the new primary, provided that it has left no trace. So its client sees only a delay.
func (s *Session) executeAcrossFailovers(c *stmt.Context, h stmt.Handler) error {
	if !c.Nodes.HasReplicaSets() {
		return s.authorizeAndExecute(c, h)
	}
	sink, rewinds := c.Sink.(wire.Rewinder)
	if !rewinds || c.InTransaction() || c.Txn.Next != nil {
		return s.authorizeAndExecute(c, h)
	}
	for {
		start, written := time.Now(), sink.Mark()
		err := s.authorizeAndExecute(c, h)
		if mayComeOfFailover(err) && isWrite(c.Text) && c.Conns.HasCommitted() {
			return txn.OutcomeUnknown(err)
		}
		if !mayComeOfFailover(err) || !undo(c, sink, written, err) ||
			!c.Nodes.AwaitFailovers(c.Ctx, start) || !s.leavesNoTrace(c) {
			return err
		}
		c.Diagnostics.Discard()
	}
}

// mayComeOfFailover is false for the error that leaves a commit's outcome unknown.
func mayComeOfFailover(err error) bool {
	return err != nil && (sqlerr.Is(err, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE) ||
		sqlerr.Is(err, mysql.ER_XA_RBROLLBACK) || sqlerr.Is(err, mysql.ER_LOCK_WAIT_TIMEOUT))
}

// isRepeatable reports whether a kind of statement either has all its effect or none.
func isRepeatable(text *lex.Text) bool {
	if !text.Is(0, "SET") {
		return stmt.IsSelect(text) || isWrite(text) || text.IsAny(0, "SHOW", "USE", "DESC", "DESCRIBE")
	}
	for i := range text.Tokens {
		isGlobal := text.IsAny(i, "GLOBAL", "PERSIST", "PERSIST_ONLY", "PASSWORD", "ROLE") ||
			text.Kind(i) == lex.SystemVariable && strings.Contains(text.Name(i), ".") &&
				!strings.HasPrefix(strings.ToLower(text.Name(i)), "session.")
		if isGlobal || text.Kind(i) == lex.UserVariable {
			return false
		}
	}
	return true
}

// undo takes back the reply of a statement that has failed, and releases its locks and connections. It reports
// false if that cannot be done.
func undo(c *stmt.Context, out wire.Rewinder, written wire.Mark, failure error) bool {
	if !isRepeatable(c.Text) || c.Pinned.IsPinned() || !out.Rewind(written) {
		return false
	}
	c.EndStatement(failure)
	c.Txn.BeginStatement()
	c.AsClient()
	return true
}

// leavesNoTrace reports whether a rollback undoes all that a statement may have done.
func (s *Session) leavesNoTrace(c *stmt.Context) bool {
	text, snapshot := c.Text, c.Catalog.Snapshot()
	mayLackTransactions := func(name schema.Name) bool {
		table := snapshot.Table(name)
		return table != nil && (table.Unversioned || table.View != "")
	}
	if c.Input().Assigns(text.All()) || stmt.ChangesLocks(text) ||
		isWrite(text) && slices.ContainsFunc(c.WordsAsNames(text), mayLackTransactions) {
		return false
	}
	reaching, err := s.engine.reach(c)
	return err == nil && reaching.Programs == nil
}
