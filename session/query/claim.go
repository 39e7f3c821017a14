package query

import (
	"maps"
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/vexec"
)

// A query with LIMIT n and SKIP LOCKED takes the next n free rows, as a worker takes jobs from a queue. Sent to every
// node as it is, it would lock n rows on each, which the other workers would then skip. So its rows are claimed first:
//
//  1. The candidates are read in the query's order, aside and without locks. That read sees uncommitted rows, so it has
//     the transaction's own changes. A row that others are changing is locked anyway.
//  2. As many candidates as are still needed are locked by their primary keys, until there are enough.
//  3. The query is run for the keys that were locked.

// spareCandidates is how many more candidates than needed are read at first.
const spareCandidates = 32

// ClaimRows returns the statement and its locked plan, with each such query limited to the rows that it has claimed.
func (r *Runner) ClaimRows(c *stmt.Context, p *planner.Plan) (*stmt.Context, *planner.Plan, error) {
	if !needsClaim(c, p) {
		return c, p, nil
	}
	var edits []rewrite.Edit
	for _, block := range c.Input().SkippingBlocks() {
		q, ok := newQueueQuery(c, p.Snapshot, block)
		if !ok {
			continue
		}
		keys, ok, err := r.claim(c, q)
		if err != nil {
			return c, p, err
		}
		if ok {
			edits = append(edits, stmt.Replacement(q.From, q.Order, q.restrictedTo(keys)))
		}
	}
	restricted, err := c.WithEdits(edits)
	if err != nil || restricted == c {
		return c, p, err
	}
	if inSelectList := edits[0].From < c.Input().FindClause(0, "FROM"); inSelectList && stmt.IsSelect(c.Text) {
		restricted.Headings, err = planner.Describe(c, p.Traits) // a column may be named after a subquery's text
		if err != nil {
			return c, p, err
		}
	}
	p, err = r.Planner.Locked(restricted)
	return restricted, p, err
}

func needsClaim(c *stmt.Context, p *planner.Plan) bool {
	// Outside a transaction the locks end at once, and on one node the query stops by itself.
	if !p.Traits.Locks || !c.InTransaction() {
		return false
	}
	_, relayed := p.OnlyNode(c)
	canReadAside := !p.Traits.Assigns && c.Programs == nil && !c.MayUseTemporary()
	return !relayed && canReadAside
}

// claim locks the query's rows and returns their keys. ok is false if its rows are not those of the locked table.
func (r *Runner) claim(c *stmt.Context, q queueQuery) (claimed []string, ok bool, err error) {
	locked := map[string]bool{}
	for page := q.Wanted + spareCandidates; ; page *= 4 {
		candidates, ok, err := r.candidates(c, q, page)
		if err != nil || !ok {
			return nil, false, err
		}
		found := uint64(0)
		for rest := candidates; len(rest) > 0 && found < q.Wanted; {
			next := rest[:min(uint64(len(rest)), q.Wanted-found)]
			rest = rest[len(next):]
			if err := r.lockNew(c, q, next, locked); err != nil {
				return nil, false, err
			}
			for _, key := range next {
				if locked[key] {
					found++
				}
			}
		}
		if found == q.Wanted || uint64(len(candidates)) < page {
			maps.DeleteFunc(locked, func(_ string, got bool) bool { return !got })
			return slices.Sorted(maps.Keys(locked)), true, nil
		}
	}
}

func (r *Runner) candidates(c *stmt.Context, q queueQuery, limit uint64) (keys []string, ok bool, err error) {
	err = c.ReadAside(txn.ReadUncommitted, func(c *stmt.Context) error {
		c, err := c.WithSQL(q.candidatesSQL(limit))
		if err != nil {
			return err
		}
		// The block may not be valid by itself, if it refers to an outer query.
		if p, err := r.Planner.Locked(c); err == nil && hasPlainRows(p.Logical.Plan) {
			ok = true
			keys, err = r.lastColumns(c, p, len(q.key))
			return err
		}
		return nil
	})
	return keys, ok, err
}

// hasPlainRows reports whether each row of a plan stands for a row of its tables.
func hasPlainRows(n rel.Node) bool {
	switch n.(type) {
	case *rel.Aggregate, *rel.Window:
		return false
	case *rel.Limit, *rel.Project, *rel.Filter:
		return hasPlainRows(n.Inputs()[0])
	}
	return true
}

// lockNew tries to lock those of some keys that have not been tried, and notes the outcome of each.
func (r *Runner) lockNew(c *stmt.Context, q queueQuery, keys []string, locked map[string]bool) error {
	var untried []string
	for _, key := range keys {
		if _, tried := locked[key]; !tried {
			untried, locked[key] = append(untried, key), false
		}
	}
	if untried == nil {
		return nil
	}
	c, err := c.WithSQL(q.lockingSQL(untried))
	if err != nil {
		return err
	}
	p, err := r.Planner.Locked(c)
	if err != nil {
		return err
	}
	got, err := r.lastColumns(c, p, len(q.key))
	for _, key := range got {
		locked[key] = true
	}
	return err
}

// lastColumns runs a query, and returns the last columns of each row as a list of literals. The warnings are
// dropped, since the client's own query raises them again.
func (r *Runner) lastColumns(c *stmt.Context, p *planner.Plan, width int) (keys []string, err error) {
	c = c.Copy()
	c.Diagnostics = new(vars.Diagnostics)
	planned, _, err := r.Planner.Complete(c, p, nil)
	if err != nil {
		return nil, err
	}
	err = r.Each(c, p, planned, func(b *vexec.Batch) error {
		for _, row := range b.Rows {
			var key []byte
			for _, column := range b.Cols[len(b.Cols)-width:] {
				key = append(column.Value(row).AppendSQLIn(key, c.Settings.Charsets.Connection), ',')
			}
			keys = append(keys, "("+string(key[:len(key)-1])+")")
		}
		return nil
	})
	return keys, err
}
