package planner

import (
	"cmp"
	"fmt"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/rbo"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Source says how the query of a write is planned. Its rows without an ORDER BY come in the order in which MySQL would
// read them.
type Source struct {
	// ForVariables says that the rows are stored in the variables of a program, and not in a table.
	ForVariables bool
	// LocksGaps says that the query takes shared locks, as that of a write does at REPEATABLE READ or more.
	LocksGaps bool
	// SeesChanges is [bind.Env.SeesChanges].
	SeesChanges bool
	// AsText is [dml.Query.AsText]. An UPDATE has its own.
	AsText []int
	// Finish may change the physical plan before it is cached. It is given the AsText that applies.
	Finish func(builder *rel.Builder, planned *physical.Plan, asText []int) error
}

// locks reports whether a query counts as a locking read. It accepts nil.
func (s *Source) locks() bool { return s != nil && (!s.ForVariables || s.LocksGaps) }

// lockingClause locks as MySQL does in a write: the changed tables always, and the others where the isolation level has
// gap locks, or in a DELETE or an UPDATE of several tables.
func (s *Source) lockingClause(m *rel.Mutation, table *schema.Table) string {
	switch {
	case m != nil && m.Changes(table):
		return "FOR UPDATE"
	case s.LocksGaps, m != nil && (m.Deletes || m.Joins):
		return "FOR SHARE"
	}
	return ""
}

func (p *Plan) asText() []int {
	if p.Change != nil {
		return p.Change.AsText
	}
	return p.source.AsText
}

// ForWrite returns the locked plan of an UPDATE or DELETE as a mutation above its query, or that of a query that is
// part of an INSERT. trace, which may be nil, is told of each rule that fires, and keeps the cache from being used.
func (pl *Planner) ForWrite(c *stmt.Context, s Source, trace func(rbo.Firing)) (*Plan, error) {
	for {
		var p *Plan
		var err error
		if trace != nil || !isCacheable(c) {
			p, err = pl.newInternal(c, &s, trace)
		} else {
			p, err = cachedIn(c, c.Cache.Variant(entryOf(c), s.appendKey), func() (*Plan, error) {
				return pl.newInternal(c, &s, nil)
			})
		}
		if err != nil {
			return nil, err
		}
		if current, err := p.Lock(c); err != nil || current {
			return p, err
		}
	}
}

// appendKey appends the key of the plan's variant in the cache. It ends in a byte that no literal ends in, so it is
// never the key of pinned literals.
func (s *Source) appendKey(key []byte) []byte {
	return append(fmt.Append(key, s.ForVariables, s.LocksGaps, s.SeesChanges, s.AsText), 0)
}

// ForInsert returns the plan of an INSERT or REPLACE whose tables are locked under a snapshot.
func ForInsert(c *stmt.Context, snapshot *schema.Snapshot, ins *syntax.Insert) (*dml.InsertPlan, error) {
	if !isCacheable(c) || c.Text.HasPaddedListBefore(len(c.Text.Tokens)) {
		return newInsertPlan(c, snapshot, ins)
	}
	entry := c.CacheEntry()
	if p := entry.Insert.Load(); p != nil && p.IsCurrent(snapshot) {
		return p, nil
	}
	p, err := newInsertPlan(c, snapshot, ins)
	if err == nil && entry.Insert.Swap(p) == nil {
		c.Cache.Charge(entry, p.Bytes())
	}
	return p, err
}

func newInsertPlan(c *stmt.Context, snapshot *schema.Snapshot, ins *syntax.Insert) (*dml.InsertPlan, error) {
	p, err := dml.PlanInsert(snapshot, ins)
	if err != nil {
		// MySQL's own complaint about the statement comes before what Shoal cannot do.
		return nil, cmp.Or(c.AsClient().Validate(c.Ctx, c.Text.SQL), err)
	}
	return p, nil
}
