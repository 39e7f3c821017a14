// Package dml carries out INSERT, REPLACE, UPDATE, DELETE and LOAD DATA on sharded and broadcast tables.
//
// Where the nodes can each do their part alone, they get the client's own text: an INSERT split by
// shard, or an UPDATE or DELETE repeated on each. Everything else works on images, which are rows as
// they are stored. The rows concerned are locked and read, MySQL computes the new ones in a temporary
// table (the bench), and the differences are applied to the nodes and to the global indexes.
//
// MySQL works through a statement row by row, and the outcome can depend on that order. Rows are
// therefore sent in batches that fail if the order could matter, and a batch that fails is undone and
// repeated in smaller ones, down to single rows.
package dml

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"golang.org/x/sync/errgroup"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sequence"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Session is what a write needs of the client's session.
type Session interface {
	// Settings returns those that the connections have now.
	Settings() *shards.Settings
	// Atomically makes all that f does one statement, which is undone if f fails. It nests.
	Atomically(ctx context.Context, f func() error) error
	// StopClock gives all nodes the same NOW() for the rest of the statement.
	StopClock(ctx context.Context) error
	// Query runs a SELECT across the cluster. A row is valid only while emit runs.
	Query(ctx context.Context, query Query, emit func(row []types.Value) error) error
	// LendVariables runs f while the home node's connection has the user variables and the
	// LAST_INSERT_ID() that the statement assigns, and then takes their new values.
	LendVariables(ctx context.Context, f func() error) error
}

// Query is a SELECT that is part of a write.
type Query struct {
	SQL string
	// Changed lists the tables whose rows are locked for update.
	Changed []*schema.Table
	// AsText lists the places in a row where only a document's text is wanted. Elsewhere a document
	// comes with the tokens of package exactjson.
	AsText []int
	// Ignore leaves as warnings what strict mode would make errors.
	Ignore bool
}

// Writer runs one statement for one client, who must hold the tables.
type Writer struct {
	Session
	Conns     *shards.Conns
	Sequences *sequence.Registry
	Snapshot  *schema.Snapshot
	Mode      functions.SQLMode
	// FoundRows is CLIENT_FOUND_ROWS, and LocksGaps says that the isolation is REPEATABLE READ or more.
	FoundRows, LocksGaps bool
	// MaxWarnings is max_error_count.
	MaxWarnings int

	// bare says that the statement was left to one node, outside any transaction of Shoal's making.
	bare bool
}

// OutcomeUnknown reports whether a statement that failed in autocommit may have been committed.
func (w *Writer) OutcomeUnknown(err error) bool { return w.bare && shards.IsLost(err) }

// AtHome has the home node run a statement as it stands.
func (w *Writer) AtHome(ctx context.Context, sql []byte) (Result, error) {
	w.bare = true
	r, err := w.exec(ctx, shards.SingleTables, string(sql))
	if err != nil {
		return Result{}, err
	}
	return w.homeResult(ctx, r)
}

// homeResult completes the home node's reply to a statement that may have generated an id.
func (w *Writer) homeResult(ctx context.Context, r reply) (result Result, err error) {
	result.OK, result.Warnings = r.OK, r.warnings
	result.GeneratedID, err = w.takeInsertID(ctx)
	return result, err
}

// takeInsertID returns the id that the home node's connection has generated, and leaves it zero for
// the next client.
func (w *Writer) takeInsertID(ctx context.Context) (uint64, error) {
	result, err := w.Conns.Fetch(ctx, shards.SingleTables,
		"SELECT CAST(LAST_INSERT_ID() AS BINARY), LAST_INSERT_ID(0) LIMIT 1")
	if err != nil {
		return 0, err
	}
	return positiveID(result.Rows[0][0]), nil
}

// A batch ends at whichever of these comes first. MySQL reserves ids for a bulk insert by doubling,
// which leaves none unused after 1023 rows.
const batchRows, batchBytes = 1023, 4 << 20

// undoably runs f so that a failure leaves no trace, and the statement can go on.
func (w *Writer) undoably(ctx context.Context, f func() error) error {
	err := w.Atomically(ctx, f)
	if err != nil {
		w.Conns.TakeWarnings() // of a bench that the rollback did not drop
	}
	return err
}

// check has the home node vet a statement, and returns its warnings about the text. They stand for
// those of the SQL that is made from it.
func (w *Writer) check(ctx context.Context, text syntax.Input) (notes, error) {
	if err := w.Conns.Validate(ctx, text.SQL); err != nil {
		return notes{}, err
	}
	shown, err := w.Conns.Fetch(ctx, shards.SingleTables, "SHOW WARNINGS")
	if err != nil {
		return notes{}, err
	}
	var found notes
	for _, row := range shown.Rows {
		warning := (sqlerr.Warning{Level: string(row[0]), Code: uint16(positiveID(row[1])), Message: string(row[2])})
		if IsAboutText(warning) {
			found.list, found.raised = append(found.list, warning), found.raised+1
		}
	}
	w.Conns.TakeWarnings()
	return found, nil
}

// reply is a node's answer to a statement without rows.
type reply struct {
	wire.OK
	warnings []sqlerr.Warning
}

func (w *Writer) exec(ctx context.Context, node shards.Target, sql string) (reply, error) {
	result, err := w.Conns.Fetch(ctx, node, sql)
	if err != nil {
		return reply{}, err
	}
	return w.withWarnings([]wire.OK{result.OK})[0], nil
}

// withWarnings takes the warnings from the connections and shares them out among the nodes' replies.
func (w *Writer) withWarnings(oks []wire.OK) []reply {
	var warnings []sqlerr.Warning
	if slices.ContainsFunc(oks, func(ok wire.OK) bool { return ok.Warnings > 0 }) {
		warnings = w.Conns.TakeWarnings()
	}
	replies := make([]reply, len(oks))
	for i, ok := range oks {
		listed := min(int(ok.Warnings), w.MaxWarnings, len(warnings))
		replies[i], warnings = reply{ok, warnings[:listed:listed]}, warnings[listed:]
	}
	return replies
}

// pace says how a request is made of several nodes.
type pace uint8

const (
	// inOrder goes from node to node, so that two statements cannot each wait for the other.
	inOrder pace = iota
	// atOnce is for new rows, which seldom wait for a lock.
	atOnce
	// homeFirst is for the copies of a broadcast table, whose writers queue at the home node's.
	homeFirst
)

// onNodes makes a request of each node, and returns the replies in the order of the nodes.
func (w *Writer) onNodes(p pace, request func(node int) (wire.OK, error)) ([]reply, error) {
	oks := make([]wire.OK, len(w.Snapshot.Nodes))
	var group errgroup.Group
	var err error
	for node := 0; node < len(oks) && err == nil; node++ {
		ask := func() (err error) {
			oks[node], err = request(node)
			return err
		}
		if p == inOrder || p == homeFirst && node == schema.BroadcastReader {
			err = ask()
		} else {
			group.Go(ask)
		}
	}
	if err == nil {
		err = group.Wait()
	}
	replies := w.withWarnings(oks)
	return replies, err
}

// spread runs on each node the statement that sql returns for it, unless that is empty. Every copy of
// a broadcast table gets the home node's, and only that node's reply is kept.
func (w *Writer) spread(ctx context.Context, table *schema.Table, p pace, sql func(node int) string) ([]reply, error) {
	if table.Placement == schema.Broadcast {
		same := sql(schema.BroadcastReader)
		p, sql = homeFirst, func(int) string { return same }
	}
	replies, err := w.onNodes(p, func(node int) (wire.OK, error) {
		text := sql(node)
		if text == "" {
			return wire.OK{}, nil
		}
		result, err := w.Conns.Fetch(ctx, shards.On(node), text)
		if err != nil {
			return wire.OK{}, err
		}
		return result.OK, nil
	})
	if err != nil {
		return nil, err
	}
	return oneCopy(table, replies)
}

// oneCopy reduces the replies of a broadcast table's copies to one, and fails if they disagree.
func oneCopy(table *schema.Table, replies []reply) ([]reply, error) {
	if table.Placement != schema.Broadcast {
		return replies, nil
	}
	if slices.ContainsFunc(replies, func(r reply) bool {
		return r.AffectedRows != replies[schema.BroadcastReader].AffectedRows
	}) {
		return nil, errCopiesDisagree
	}
	return replies[:1], nil
}

var errCopiesDisagree = errors.New(
	"the statement would change a different number of rows in each copy of a broadcast table, so it changed none")

// inSteps has step deal with n rows, all at once if it can. After a fault that one row may be to
// blame for it goes on in smaller steps, and while they are smooth it lengthens them again.
func inSteps(n int, step func(from, to int) (smooth bool, err error)) error {
	for from, size := 0, n; from < n; {
		to := min(from+size, n)
		smooth, err := step(from, to)
		switch {
		case err != nil && (to-from == 1 || !isRowFault(err)):
			return err
		case err != nil:
			size = max((to-from)/4, 1)
		case smooth:
			from, size = to, min(2*size, n)
		default:
			from = to
		}
	}
	return nil
}

// isRowFault reports whether an error is about a row's values, and leaves the transaction alive.
func isRowFault(err error) bool {
	e := sqlerr.From(err)
	class := e.State[:min(len(e.State), 2)]
	return errors.Is(err, errConflict) || slices.Contains([]string{"01", "22", "23", "45"}, class) ||
		e.Code == mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD || e.Code == mysql.ER_NO_DEFAULT_FOR_FIELD ||
		dialect.IsCheckViolation(err)
}

// breaksConstraint reports whether IGNORE would skip the row that an error is about.
func breaksConstraint(err error) bool {
	e := sqlerr.From(err)
	return strings.HasPrefix(e.State, "23") || dialect.IsCheckViolation(err)
}

// NeedsHome reports whether a node has failed a statement for want of a stored function, which only
// the home node has.
func NeedsHome(err error) bool { return sqlerr.Is(err, mysql.ER_SP_DOES_NOT_EXIST) }
