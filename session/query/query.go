// Package query answers SELECT and DO: by a relay if one node has all that is needed, and otherwise through the engine.
package query

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/relay"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/vexec"
)

// Runner is safe for concurrent use.
type Runner struct {
	Planner *planner.Planner
}

// Run answers a query whose plan is locked.
func (r *Runner) Run(c *stmt.Context, p *planner.Plan) (err error) {
	if p.Traits.UsesSessionState && p.Bound == nil {
		c, err = c.InlineValues()
		if err != nil {
			return err
		}
	}
	switch {
	case c.WantsReplicas() && suitsReplicas(c, p):
		return r.answerFromReplicas(c, p)
	case !needsClaim(c, p) || len(c.Input().LockingBlocks()) == 0:
		return r.answer(c, p)
	case c.InTransaction():
		return r.answerClaimed(c, p)
	}
	return c.Atomically(func() error { return r.answerClaimed(c, p) })
}

func (r *Runner) answer(c *stmt.Context, p *planner.Plan) (err error) {
	if node, ok := p.OnlyNode(c); ok {
		return relayTo(c, p, node)
	}
	if hints := settingHints(c.Text); len(hints) > 0 {
		c, err = withHints(c, p, hints)
		if err == nil {
			p, err = r.Planner.For(c)
		}
		if err != nil {
			return err
		}
	}
	return r.compute(c, p)
}

// relayTo has a node answer, and counts the rows that the query's OFFSET skipped as found.
func relayTo(c *stmt.Context, p *planner.Plan, node int) error {
	err := optimistically(c, p, func() error {
		if err := BeforeRelay(c, p, node); err != nil {
			return err
		}
		return relay.To(c, shards.On(node))
	})
	if err != nil {
		return err
	}
	offset := sqlparse.FinalOffset(c.Text)
	switch {
	case offset == 0:
	case c.Vars.FoundRows > 0:
		c.Vars.FoundRows += offset
	default:
		// Only the node knows how many rows there were to skip. The client has had its reply, so a failure is left for
		// its next statement to meet.
		_ = c.Conns.FetchRow(c.Ctx, shards.On(node), "SELECT FOUND_ROWS() LIMIT 1", &c.Vars.FoundRows)
	}
	return nil
}

// RunUnplanned has the node of the single tables run a query with the client's user variables. The caller has seen that
// this node has all of its tables.
func (r *Runner) RunUnplanned(c *stmt.Context, traits sqlparse.Traits) error {
	p := planner.Unbound(c, traits)
	current, err := p.Lock(c)
	if err != nil {
		return err
	}
	if !current && c.MayReadShards(c.Text) {
		return c.Refuse("this statement on a table that has just been sharded")
	}
	if err := BeforeRelay(c, p, schema.SingleOwner); err != nil {
		return err
	}
	return relay.WithVariables(c)
}

// compute answers through the engine.
func (r *Runner) compute(c *stmt.Context, p *planner.Plan) error {
	planned, columns, err := r.Planner.Complete(c, p, nil)
	switch {
	case err != nil:
		return err
	case c.Text.Is(0, "DO"):
		if err := r.Each(c, p, planned, func(*vexec.Batch) error { return nil }); err != nil {
			return err
		}
		return c.ReplyOK(wire.OK{})
	case len(p.Traits.Into) > 0:
		return r.selectInto(c, p, planned)
	}
	result := newResult(c, columns, p.Bound)
	err = r.stream(c, p, planned, result)
	// A node has finished an index since the statement's snapshot was taken. A query without effects can start again.
	repeatable := !c.Txn.Open() && !p.Traits.Assigns && !p.Traits.Locks && !c.OnReplicas
	for repeatable && !result.started && sqlerr.Is(err, mysql.ER_TABLE_DEF_CHANGED) {
		err = r.stream(c, p, planned, result)
	}
	if err != nil {
		return err
	}
	return result.end()
}

func (r *Runner) stream(c *stmt.Context, p *planner.Plan, planned *physical.Plan, to *result) error {
	results := c.Settings.Results
	env := vexec.Env{Verbatim: to.binarySink == nil && results != 0 && results.Charset() == "utf8mb4"}
	query := func() error {
		x, err := r.Execute(c, p, planned, env, func(x *vexec.Execution, b *vexec.Batch) error {
			if err := c.Conns.Settle(); err != nil {
				return err
			}
			to.verbatim = x.Verbatim
			return to.write(b)
		})
		if err == nil {
			to.skipped = x.Skipped()
		}
		return err
	}
	if tables := lockedInFull(p); c.MayStartAgain(tables) {
		env.Guard = func(run func() error) error { return run() } // no row may leave before it has all its locks
		return c.LockAtOnce(tables[0].Name, query)
	}
	// A plan that has not been quick may compute for long before it reads, and would hold up commits meanwhile.
	if p.SmallRuns.Load() == 0 && !r.Planner.Tuning.Small {
		return query()
	}
	return optimistically(c, p, query)
}

// lockedInFull returns the tables of a locking query that reads all its rows, and otherwise nil. One that can stop
// early locks fewer rows if it takes the nodes in turn.
func lockedInFull(p *planner.Plan) (tables []*schema.Table) {
	if !p.Traits.Locks {
		return nil
	}
	stopsEarly := false
	rel.Walk(p.Logical.Plan, func(n rel.Node) {
		_, isLimit := n.(*rel.Limit)
		stopsEarly = stopsEarly || isLimit || len(rel.Subqueries(n.Exprs()...)) > 0
	})
	if stopsEarly {
		return nil
	}
	for _, target := range p.Targets {
		if target.Via != nil { // its global index names the few nodes that it needs
			return nil
		}
		tables = append(tables, target.Table)
	}
	return tables
}
