package dml

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
)

// reply is a node's answer to a statement without rows.
type reply struct {
	wire.OK
	warnings []sqlerr.Warning
}

func (w *Writer) exec(ctx context.Context, target shards.Target, sql string) (reply, error) {
	result, err := w.Conns.Fetch(ctx, target, sql)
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
		replies[i] = reply{ok, warnings[:listed:listed]}
		warnings = warnings[listed:]
	}
	return replies
}

// fanOut is the order in which a request goes to several nodes.
type fanOut uint8

const (
	// inOrder goes from node to node, so that two statements cannot each wait for the other.
	inOrder fanOut = iota
	// inParallel is for new rows, which seldom wait for a lock.
	inParallel
	// firstCopyFirst is for a broadcast table. Its writers queue at the copy on [schema.BroadcastReader], and then
	// write the other copies in parallel.
	firstCopyFirst
)

// onNodes makes a request of each node, and returns the replies in the order of the nodes.
func (w *Writer) onNodes(p fanOut, request func(node int) (wire.OK, error)) ([]reply, error) {
	oks := make([]wire.OK, len(w.Snapshot.Nodes))
	var group errgroup.Group
	var err error
	for node := 0; node < len(oks) && err == nil; node++ {
		ask := func() (err error) {
			oks[node], err = request(node)
			return err
		}
		if p == inOrder || p == firstCopyFirst && node == schema.BroadcastReader {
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

// execOnNodes runs on each node the statement that sql returns for it, unless that is empty. Every copy of a broadcast
// table gets the statement of the first, and only the first copy's reply is kept.
func (w *Writer) execOnNodes(
	ctx context.Context, table *schema.Table, p fanOut, sql func(node int) string,
) ([]reply, error) {
	if table.Placement == schema.Broadcast {
		same := sql(schema.BroadcastReader)
		p, sql = firstCopyFirst, func(int) string { return same }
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
	differs := func(r reply) bool { return r.AffectedRows != replies[schema.BroadcastReader].AffectedRows }
	if slices.ContainsFunc(replies, differs) {
		return nil, errCopiesDisagree
	}
	return replies[:1], nil
}

var errCopiesDisagree = errors.New(
	"the statement would change a different number of rows in each copy of a broadcast table, so it changed none")
