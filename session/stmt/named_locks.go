package stmt

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// lockChanges are the functions that take or release named locks.
var lockChanges = []string{"GET_LOCK", "RELEASE_LOCK", "RELEASE_ALL_LOCKS"}

// CallLockFunction implements [functions.Client].
func (c *Context) CallLockFunction(function string, args []types.Value) (result int64, isNull bool, err error) {
	sql := []byte("SELECT IFNULL(CAST(" + function + "(")
	for i, arg := range args {
		if i > 0 {
			sql = append(sql, ", "...)
		}
		sql = arg.AppendSQLIn(sql, c.Settings.Charsets.Connection)
	}
	// The locks are on the client's own connection, even if the query reads its tables on others.
	own := c.Copy()
	own.Conns = c.conns
	conns := own.AsEngine()
	if slices.Contains(lockChanges, function) {
		conns.MayWait()
		defer c.Pinned.RefreshLocks(c.Ctx)
	}
	err = conns.FetchRow(c.Ctx, shards.LockService, string(sql)+") AS SIGNED), -1)", &result)
	if err == nil && result >= 0 && function == "IS_USED_LOCK" {
		result = c.clientOnLockConnection(uint32(result))
	}
	return result, result < 0, err
}

// clientOnLockConnection returns the id of the client that holds named locks on a connection, or else the connection's.
func (c *Context) clientOnLockConnection(connection uint32) int64 {
	if connection == c.conns.ConnectionID(shards.LockService) {
		return int64(c.ID)
	}
	for _, other := range c.Clients.Processes(c.Ctx, c.Warn) {
		if other.LockConnection == connection {
			return int64(other.ID)
		}
	}
	return int64(connection)
}

// ChangesLocks reports whether a statement takes or releases named locks.
func ChangesLocks(text *lex.Text) bool {
	for i := range text.Tokens {
		if text.IsAny(i, lockChanges...) && IsLockFunction(text, i) {
			return true
		}
	}
	return false
}

// NeedsEngineFor reports whether no node may evaluate some tokens of a write.
func (c *Context) NeedsEngineFor(in syntax.Input, span lex.Span) bool {
	for i := span.From; i < span.To; i++ {
		if c.EngineOnly && IsLockFunction(in.Text, i) {
			return true
		}
	}
	return c.EngineOnly && in.HasQuery(span) || c.Programs != nil && c.Programs.NeedsInterpreter(in, span)
}
