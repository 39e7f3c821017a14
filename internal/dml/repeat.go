package dml

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/bind"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// CanRepeat reports whether an UPDATE or DELETE of one table is correct if each node runs it on its own rows. The
// caller has checked that it [Disturbs] nothing, and reads no table that a node lacks.
func (w *Writer) CanRepeat(write *bind.Write) bool {
	text, all, table := w.Text, w.Text.From(0), write.Tables[0]
	if write.HasLimit || text.Assigns(all) || text.SeededCalls(all) != nil || w.CallsFunction || w.ViewNamesClient ||
		w.NeedsEngine != nil {
		return false
	}
	// Without gap locks, another writer's rows could reach one copy before the statement and one after.
	return table.Placement != schema.Broadcast || w.LocksGaps && !write.Ignore && !text.HasQuery(all) &&
		!isNondeterministic(table, text, all)
}

// Locator says where a global index expects the rows of a statement.
type Locator interface {
	Nodes() []int
	// Confirmation returns a query that gives so many rows if a node has all that it is expected to.
	Confirmation(node int, lock string) (sql string, rows int)
}

// Repeat runs a statement on the nodes that may have rows for it. [Writer.CanRepeat] must have accepted it. If expected
// is not nil, the other nodes are left alone provided that the rows are where it says.
func (w *Writer) Repeat(ctx context.Context, write *bind.Write, nodes []int, expected Locator) (Result, error) {
	tw := w.of(&layout{table: write.Tables[0]})
	var sent []*request
	err := w.Atomically(ctx, func() (err error) {
		first, keys := nodes, 0
		if expected != nil {
			first = expected.Nodes()
			_, keys = expected.Confirmation(first[0], "")
		}
		isOneRow := len(first) == 1 && keys == 1
		if err := w.stopClockIf(ctx, !isOneRow && readsClock(tw.table, w.Text, write.Assigned != nil)); err != nil {
			return err
		}
		var confirmed bool
		sent, confirmed, err = tw.repeatOn(ctx, first, expected)
		if err != nil || confirmed {
			return err
		}
		rest := slices.DeleteFunc(slices.Clone(nodes), func(node int) bool { return slices.Contains(first, node) })
		more, _, err := tw.repeatOn(ctx, rest, nil)
		sent = append(sent, more...)
		return err
	})
	var ok wire.OK
	var warnings warningList
	for _, q := range sent {
		Add(&ok, q.reply.OK)
		warnings.add(warningsOf(q.reply, nil))
	}
	result := warnings.result(ok)
	result.SetWarningCount(uint64(warnings.raised))
	return result, err
}

// repeatOn returns the requests that ran the statement, and whether the rows were where they were expected.
func (tw *tableWriter) repeatOn(
	ctx context.Context, nodes []int, expected Locator,
) (sent []*request, confirmed bool, err error) {
	if tw.table.Placement == schema.Broadcast {
		nodes = []int{schema.BroadcastReader}
	}
	r, wanted := tw.newRound(), map[*request]int{}
	s := tw.writeStep(r, inOrder)
	for _, node := range nodes {
		if expected != nil {
			sql, rows := expected.Confirmation(node, "FOR UPDATE")
			wanted[s.add(node, sql)] = rows
		}
		q := s.add(node, tw.onOwnedRows(node))
		q.statement.Warnings, sent = shards.FetchWarnings, append(sent, q)
	}
	err, confirmed = r.run(ctx), true
	for q, rows := range wanted {
		confirmed = confirmed && len(q.reply.Rows) == rows
	}
	return sent, confirmed, err
}

// onOwnedRows returns the statement for a node. While rows move, its WHERE also says that a row must belong there.
func (tw *tableWriter) onOwnedRows(node int) string {
	text := tw.Text
	if !tw.Snapshot.Moving || tw.table.Placement != schema.Sharded {
		return string(text.SQL)
	}
	afterVerb := text.FindClause(0, "UPDATE", "DELETE") + 1
	order := text.FindClause(afterVerb, "ORDER")
	where, condition := min(text.FindClause(afterVerb, "WHERE"), order), tw.owned(node)
	if where < order {
		condition += " AND (" + text.Source(lex.Span{From: where + 1, To: order}) + ")"
	}
	return text.Source(lex.Span{To: afterVerb}) + clientHint(text) + " " +
		text.Source(lex.Span{From: afterVerb, To: where}) + " WHERE " + condition + " " + text.Source(text.From(order))
}
