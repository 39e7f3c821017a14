package dml

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// CanRepeat reports whether an UPDATE or DELETE of one table is correct if each node runs it on its own rows. The
// caller has checked that it [Disturbs] nothing, and reads no table that a node lacks.
func (w *Writer) CanRepeat(text syntax.Input, table *schema.Table) bool {
	c, all := parseChange(text), text.From(0)
	if !c.Limit.Empty() || text.Assigns(all) || text.SeededCalls(all) != nil || w.CallsFunction || w.ViewNamesClient {
		return false
	}
	// Without gap locks, another writer's rows could reach one copy before the statement and one after.
	return table.Placement != schema.Broadcast || w.LocksGaps && !c.Ignore && !text.HasQuery(all) &&
		!isNondeterministic(table, text, all)
}

// Repeat runs a statement on the nodes that may have rows for it. [Writer.CanRepeat] must have accepted it.
func (w *Writer) Repeat(
	ctx context.Context, text syntax.Input, table *schema.Table, nodes []int,
) (Result, error) {
	var replies []reply
	err := w.Atomically(ctx, func() (err error) {
		if readsClock(table, text) {
			if err := w.StopClock(ctx); err != nil {
				return err
			}
		}
		replies, err = w.execOnNodes(ctx, table, inOrder, func(node int) string {
			switch {
			case !slices.Contains(nodes, node):
				return ""
			case w.Snapshot.Moving && table.Placement == schema.Sharded:
				return w.newTableWriter(text, table).onOwnedRows(node)
			}
			return string(text.SQL)
		})
		return err
	})
	var ok wire.OK
	var warnings warningList
	for _, r := range replies {
		Add(&ok, r.OK)
		warnings.add(r.warningList(nil))
	}
	result := warnings.result(ok)
	result.SetWarningCount(uint64(warnings.raised))
	return result, err
}

// onOwnedRows adds to the statement's WHERE that a row must belong to the node.
func (tw *tableWriter) onOwnedRows(node int) string {
	c := parseChange(tw.text)
	where := " WHERE " + tw.owned(node)
	if !c.Where.Empty() {
		where += " AND (" + tw.text.Source(lex.Span{From: c.Where.From + 1, To: c.Where.To}) + ")"
	}
	return tw.text.Source(lex.Span{To: c.With.To + 1}) + clientHint(tw.text) + " " +
		tw.text.Source(lex.Span{From: c.With.To + 1, To: c.Where.From}) + where + " " + tw.text.Source(c.Order)
}
