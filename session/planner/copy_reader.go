package planner

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/session/stmt"
)

// copyReader returns the node on which a plain query should read broadcast tables now, or run if it has no tables.
func copyReader(c *stmt.Context) int {
	if c.Nodes.Answers(schema.BroadcastReader) || c.Programs != nil || c.IsShadow() {
		return schema.BroadcastReader
	}
	snapshot := c.Catalog.Snapshot()
	for node := range snapshot.Nodes {
		// A node without buckets may not have been given its copies yet.
		if c.Nodes.Answers(node) && !snapshot.OwnsNothing(node) {
			return node
		}
	}
	return schema.BroadcastReader
}

// readCopiesOn has a new plan read broadcast tables on a node, if any node would give the same answer.
func (p *Plan) readCopiesOn(c *stmt.Context, node int) {
	if node == schema.BroadcastReader || p.Traits.Writes || p.Traits.Locks || mayNeedHomeNode(c) {
		return
	}
	if p.Bound != nil && (p.Bound.CallsStored || rel.Locks(p.Logical.Plan)) {
		return
	}
	isSingle := func(name schema.Name) bool { return p.Snapshot.Table(name).Placement == schema.Single }
	if p.Bound == nil && slices.ContainsFunc(p.Tables, isSingle) {
		return
	}
	snapshot := *p.Snapshot
	snapshot.CopyReader = node
	p.Snapshot = &snapshot
}

// mayNeedHomeNode reports whether a statement may use system tables, temporary tables, named locks or files.
func mayNeedHomeNode(c *stmt.Context) bool {
	text, snapshot := c.Text, c.Catalog.Snapshot()
	for i := range text.Tokens {
		if stmt.IsLockFunction(text, i) || text.IsAny(i, "LOAD_FILE", "OUTFILE", "DUMPFILE") {
			return true
		}
	}
	isSystem := func(name schema.Name) bool { return snapshot.IsSystem(name.Database) }
	return c.MayUseTemporary() || slices.ContainsFunc(c.WordsAsNames(text), isSystem)
}
