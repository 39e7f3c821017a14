// Package dml carries out INSERT, REPLACE, UPDATE, DELETE and LOAD DATA on sharded and broadcast tables.
//
// A write has a plan, an [InsertPlan] or a [ChangePlan], which serves all statements of its fingerprint. The plan takes
// rows in batches, from the statement's text or from a query, and passes them through its operators:
//
//	rows, locked → compute → BEFORE triggers → lock parents → write rows and indexes → cascade → AFTER triggers
//
// Rows that a node cannot be sent as the client wrote them become images, which are rows as they are stored. MySQL
// computes those in a temporary scratch table. The operators put their statements into rounds, each of which takes one
// trip to all nodes. An UPDATE or DELETE that needs no operator is relayed by the caller, or repeated on each node.
//
// MySQL works through a statement row by row, and the outcome can depend on that order. A batch fails if the order
// could matter, and is then undone and repeated in smaller ones, down to single rows.
package dml

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sequence"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Session is what a write needs of the client's session.
type Session interface {
	// Settings returns the settings that the connections have now.
	Settings() *shards.Settings
	// Atomically makes all that f does one statement, which is undone if f fails. It nests.
	Atomically(ctx context.Context, f func() error) error
	// Query runs a SELECT across the cluster. A row is valid only while emit runs.
	Query(ctx context.Context, query Query, emit func(row []types.Value) error) error
	// Peek gives f connections for plain reads whose results are only hints.
	Peek(f func(*shards.Conns) error) error
	// Triggers returns those of a locked table whose triggers are guarded.
	Triggers(table *schema.Table) (Triggers, error)
	// LendVariables runs f while the connection to the node of the single tables has the user variables and the
	// LAST_INSERT_ID() that the statement assigns. It then reads their new values back.
	LendVariables(ctx context.Context, f func() error) error
}

// Query is a SELECT that is part of an INSERT.
type Query struct {
	SQL string
	// AsText lists the places in a row where only a document's text is wanted. Elsewhere a document
	// comes with the tokens of package exactjson.
	AsText []int
	// Ignore leaves as warnings what strict mode would make errors.
	Ignore bool
	// Interleaved says that each row is stored before the next is computed.
	Interleaved bool
}

// Writer runs one statement for one client, who must hold shared metadata locks on the tables.
type Writer struct {
	Session
	// Text is the client's statement.
	Text      syntax.Input
	Conns     *shards.Conns
	Sequences *sequence.Registry
	Snapshot  *schema.Snapshot
	Mode      functions.SQLMode
	// FoundRows is CLIENT_FOUND_ROWS, and LocksGaps says that the isolation is REPEATABLE READ or more.
	FoundRows, LocksGaps bool
	// MaxWarnings is max_error_count.
	MaxWarnings int
	// StartsPrograms says that the statement may fire a trigger or call a stored function.
	StartsPrograms bool
	// CallsFunction says that the statement calls a stored function that the node of the single tables runs.
	CallsFunction bool
	// NeedsEngine reports whether only the engine can evaluate some tokens. It is nil if it would always say no.
	NeedsEngine func(syntax.Input, lex.Span) bool
	// FunctionsReadTarget says that a stored function must see the rows that the statement has written so far.
	FunctionsReadTarget bool
	// Depth counts the triggers and functions within which the statement runs.
	Depth int
	// ViewNamesClient says that it names a view that depends on who the client is, so that no node can read it.
	ViewNamesClient bool
	// AtOnce says that it may lock rows on all its nodes at once.
	AtOnce bool
	Trace  *Trace

	// relayed says that one node ran the statement, outside any transaction that Shoal started.
	relayed bool
}

var errFunctionReadsTarget = sqlerr.Unsupported(
	"a stored function that reads the table being written, in a subquery or a join, or at READ COMMITTED in a query")

// OutcomeUnknown reports whether a statement that failed in autocommit may have been committed.
func (w *Writer) OutcomeUnknown(err error) bool { return w.relayed && shards.IsLost(err) }

// ExecOnSingleTables has the node of the single tables run the statement as it is.
func (w *Writer) ExecOnSingleTables(ctx context.Context) (Result, error) {
	w.relayed = true
	r, err := w.exec(ctx, shards.SingleTables, string(w.Text.SQL))
	if err != nil {
		return Result{}, err
	}
	return w.singleTablesResult(ctx, r)
}

// singleTablesResult completes that node's reply to a statement that may have generated an id.
func (w *Writer) singleTablesResult(ctx context.Context, r shards.Reply) (result Result, err error) {
	result.OK, result.Warnings = r.OK, r.Warnings
	result.GeneratedID, err = w.takeInsertID(ctx)
	if err != nil && w.Conns.HasCommitted() {
		result.GeneratedID, err = r.OK.LastInsertID, nil // the statement has succeeded, whatever has failed since
	}
	return result, err
}

// takeInsertID returns the id that the connection to the node of the single tables has generated, and leaves it zero
// for the next client.
func (w *Writer) takeInsertID(ctx context.Context) (uint64, error) {
	result, err := w.Conns.Fetch(ctx, shards.SingleTables,
		"SELECT CAST(LAST_INSERT_ID() AS BINARY), LAST_INSERT_ID(0) LIMIT 1")
	if err != nil {
		return 0, err
	}
	var id uint64
	err = result.Rows[0].Scan(&id)
	return id, err
}

func (w *Writer) stopClockIf(ctx context.Context, needed bool) error {
	if !needed {
		return nil
	}
	return w.Conns.StopClock(ctx)
}

// LacksStoredFunction reports whether a statement failed because its node lacks a stored function. That happens if the
// function was made on the node of the single tables directly, a moment ago.
func LacksStoredFunction(err error) bool { return sqlerr.Is(err, mysql.ER_SP_DOES_NOT_EXIST) }
