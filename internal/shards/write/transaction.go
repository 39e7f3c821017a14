package write

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// transaction is one write to one table on several nodes.
type transaction struct {
	conns *shards.Conns
	table *schema.Table
	nodes []int
	// setup, if not empty, is a SET that each node runs first. The pool undoes it afterwards.
	setup string
}

// run calls write between BEGIN and COMMIT on every node, and rolls back all of them if it fails.
// Writers of broadcast tables take turns, so that every copy sees the same writes in the same order.
func (t transaction) run(ctx context.Context, write func() error) error {
	err := each(t.nodes, func(node int) error { return t.begin(ctx, node) })
	if err == nil && t.table.Placement == schema.Broadcast {
		_, err = exec(ctx, t.conns, schema.Home, catalog.LockBroadcasts)
	}
	if err == nil {
		err = write()
	}
	if err == nil {
		err = context.Cause(ctx)
	}
	ctx = context.WithoutCancel(ctx)
	if err != nil {
		_ = t.end(ctx, t.nodes, "ROLLBACK") // a broken connection rolls back by itself
		return err
	}
	// The home node goes last if it holds the turn.
	first, last := t.nodes, []int(nil)
	if t.table.Placement == schema.Broadcast {
		first, last = slices.DeleteFunc(slices.Clone(first), func(node int) bool { return node == schema.Home }), []int{schema.Home}
	}
	err = t.end(ctx, first, "COMMIT")
	if lastErr := t.end(ctx, last, "COMMIT"); err == nil {
		err = lastErr
	}
	if err != nil {
		return sqlerr.New(sqlerr.From(err).Code, "The write may be committed on only some of its nodes: %s", sqlerr.From(err).Message)
	}
	return nil
}

func (t transaction) begin(ctx context.Context, node int) error {
	if t.setup != "" {
		if _, err := exec(ctx, t.conns, node, t.setup); err != nil {
			return err
		}
	}
	_, err := exec(ctx, t.conns, node, "BEGIN")
	return err
}

func (t transaction) end(ctx context.Context, nodes []int, verb string) error {
	return each(nodes, func(node int) error {
		_, err := exec(ctx, t.conns, node, verb+" AND NO CHAIN NO RELEASE") // whatever completion_type says
		return err
	})
}

// each calls f for all nodes at once, waits for all, and returns the first error.
func each(nodes []int, f func(node int) error) error {
	var group errgroup.Group
	for _, node := range nodes {
		group.Go(func() error { return f(node) })
	}
	return group.Wait()
}

// inLockOrder sorts nodes into the order in which statements run on them, one after another. All
// writers keep to it, so none can wait on one node for a writer that waits for it on another. The
// home node comes last, which leaves its warnings on the connections once the copies' are dropped.
func inLockOrder(nodes []int) []int {
	slices.Sort(nodes)
	slices.Reverse(nodes)
	return nodes
}

func allNodes(snapshot *schema.Snapshot) []int {
	nodes := make([]int, len(snapshot.Nodes))
	for i := range nodes {
		nodes[i] = i
	}
	return inLockOrder(nodes)
}

// StopClock fixes NOW() on the home node's connection for the rest of the client's statement, and
// returns the SET that gives another node the same time.
func StopClock(ctx context.Context, conns *shards.Conns) (string, error) {
	now, err := conns.Fetch(ctx, schema.Home, "SELECT CAST(@@timestamp AS BINARY) LIMIT 1")
	if err != nil {
		return "", err
	}
	set := fmt.Sprintf("SET timestamp = %s", now.Rows[0][0])
	_, err = exec(ctx, conns, schema.Home, set)
	return set, err
}

// readsClock reports whether a write to the table can depend on the time. A TIME that is stored in
// a DATETIME does, unseen, so for copies that must be identical it is always assumed.
func readsClock(table *schema.Table, text statement.Statement) bool {
	volatility, _ := text.Volatility(text.From(0))
	return table.Placement == schema.Broadcast || volatility >= functions.Stable ||
		slices.ContainsFunc(table.Columns, func(c schema.Column) bool {
			return c.OnUpdateNow || statement.DefaultVolatility(&c) >= functions.Stable
		})
}
