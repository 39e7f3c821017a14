package shards

import (
	"context"
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/shards/segment"
)

// HasGTIDs reports whether the home node gives its transactions GTIDs. The cluster's binary log may then be read, so
// writers must mark their changes for it.
func (c *Cluster) HasGTIDs() bool {
	members := *c.members.Load()
	return len(members) > 0 && members[homeNode].set.HasGTIDs() && c.Dialect().Features().ReadableBinlog
}

// HasGTIDs is [Cluster.HasGTIDs].
func (c *Conns) HasGTIDs() bool { return c.cluster.HasGTIDs() }

// Segments returns the numbering of the open transaction, or nil if its changes need no marks.
func (c *Conns) Segments() *segment.Numbering {
	if c.transaction == nil {
		return nil
	}
	return c.transaction.Segments()
}

// OrderAfter makes the transaction follow, in the cluster's binary log, all that a node has committed so far. A lock
// leaves no trace in a node's log, so the node takes part in the commit as if it had been written.
func (c *Conns) OrderAfter(on Target) {
	if c.Segments() != nil {
		c.MarkWritten(on)
	}
}

// enterSegment adds the mark to a session's prelude, if its next request begins another segment.
func (c *Conns) enterSegment(n *nodeSession, s segment.Segment) {
	if segments := c.Segments(); segments != nil {
		if marks := segments.Enter(n.node, s); n.wrote {
			n.prelude = append(n.prelude, marks...)
		}
	}
}

// runInSegments is [nodeSession.run] with the marks between the statements. The first one's segment is open.
func (c *Conns) runInSegments(ctx context.Context, n *nodeSession, statements []Statement, replies []Reply) error {
	segments := c.Segments()
	if segments == nil || len(statements) == 1 {
		return n.run(ctx, c.settings.Load(), statements, replies)
	}
	var marked []Statement
	var places []int
	for _, s := range statements {
		for _, sql := range segments.Enter(n.node, s.Segment) {
			marked = append(marked, Statement{SQL: sql})
		}
		marked, places = append(marked, s), append(places, len(marked))
	}
	all := make([]Reply, len(marked))
	if err := n.run(ctx, c.settings.Load(), marked, all); err != nil {
		return err
	}
	// The caller undoes a statement that has failed, but would not know that a mark is missing.
	failed := slices.IndexFunc(all, func(r Reply) bool { return r.Err != nil })
	if failed >= 0 && !slices.Contains(places, failed) && n.aborted == nil {
		cause := fmt.Errorf("it could not take part in the transaction: %s", all[failed].Err.Error())
		return n.discardConn(ctx, cause, false)
	}
	for i, place := range places {
		replies[i] = all[place]
	}
	return nil
}

// ExecAsCopy runs a statement of Shoal's own whose rows are left out of the cluster's binary log. The connection must
// be in no transaction.
func (c *Conns) ExecAsCopy(ctx context.Context, to Target, sql string) (*Result, error) {
	if !c.HasGTIDs() {
		return c.Fetch(ctx, to, sql)
	}
	if _, err := c.Fetch(ctx, to, "BEGIN"); err != nil {
		return nil, err
	}
	result, err := c.Fetch(ctx, to, sql)
	return result, c.EndAsCopy(ctx, to, err)
}

// EndAsCopy commits a transaction that Shoal has begun on a node for its own work, and leaves its rows out of the
// cluster's binary log. If failure is not nil, it rolls back instead and returns that.
func (c *Conns) EndAsCopy(ctx context.Context, to Target, failure error) error {
	ctx = context.WithoutCancel(ctx)
	if failure == nil {
		_, failure = c.Fetch(ctx, to, segment.Mark{Segment: segment.Copies}.SQL())
	}
	ending := "COMMIT"
	if failure != nil {
		ending = "ROLLBACK"
	}
	if _, err := c.Fetch(ctx, to, ending); err != nil {
		return err
	}
	return failure
}
