package write

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/query"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// Update runs an UPDATE or a DELETE whose plan is locked.
func (r *Runner) Update(c *stmt.Context, p *planner.Plan) error {
	c, p, err := r.beginUpdate(c, p)
	if err != nil {
		return err
	}
	method, nodes := r.methodOf(c, p)
	if method == Relayed && nodes[0] != schema.SingleOwner {
		if err := relayWrite(c, shards.On(nodes[0])); !dml.LacksStoredFunction(err) {
			return err
		}
		method = Computed
	}
	w := r.newWriter(c, p.Snapshot)
	if method == Relayed {
		return w.relayToSingleTables()
	}
	return w.reply(p.Bound.Write.Tables, func() (dml.Result, error) { return w.update(p, method, nodes) })
}

// beginUpdate returns the statement as the nodes can run it, and a plan that holds under all the locks that it needs.
func (r *Runner) beginUpdate(c *stmt.Context, p *planner.Plan) (_ *stmt.Context, _ *planner.Plan, err error) {
	if defaults := clientDefaults(c, p.Snapshot, p.Written...); defaults != nil {
		edits := rewrite.New(c.Text)
		spellAssignedDefaults(c.Input(), edits, defaults)
		c, err = withEdits(c, edits)
		if err == nil && edits.Changed() {
			p, err = r.Planner.Locked(c)
		}
	}
	if err == nil && p.Traits.UsesSessionState {
		c, err = inlineValues(c)
	}
	if err != nil {
		return c, p, err
	}
	// Inlining the session's values has changed the text that was planned.
	for stale := p.Traits.UsesSessionState && p.Bound != nil; ; stale = true {
		if stale {
			p, err = r.Planner.Locked(c)
			if err != nil {
				return nil, nil, err
			}
		}
		if _, err := lockWritten(c, p.Written...); err != nil || p.IsCurrent(c) {
			return c, p, err
		}
	}
}

// update carries out a write that is not relayed.
func (w *writer) update(p *planner.Plan, method Method, nodes []int) (dml.Result, error) {
	if method != Computed {
		if result, err := w.repeat(p, nodes); !dml.LacksStoredFunction(err) {
			return result, err
		}
	}
	var result dml.Result
	err := w.c.Atomically(func() error {
		s, err := w.planChange(p)
		if err == nil {
			err = w.CheckSafe(w.c.Ctx, p.Bound.Write)
		}
		if err == nil {
			result, err = w.change(s)
		}
		return err
	})
	return result, err
}

// repeat has each of some nodes do its part. A row that a global index finds is best locked alone, rather than its gap
// on every other node.
func (w *writer) repeat(p *planner.Plan, nodes []int) (dml.Result, error) {
	var expected dml.Locator
	if at := slices.IndexFunc(p.Targets, hasIndexRoute); at >= 0 && len(nodes) > 1 {
		located, found, err := query.Locate(&w.c, p.Snapshot, p.Targets[at])
		if err != nil {
			return dml.Result{}, err
		}
		if found {
			expected = located
		}
	}
	return w.Repeat(w.c.Ctx, p.Bound.Write, nodes, expected)
}

func hasIndexRoute(target physical.Target) bool { return target.Via != nil }

func (r *Runner) explainUpdate(c *stmt.Context, report *Report) error {
	p, err := r.Planner.Locked(c)
	if err == nil {
		c, p, err = r.beginUpdate(c, p)
	}
	if err != nil {
		return err
	}
	w := r.newWriter(c, p.Snapshot)
	w.report = report
	report.Method, report.Nodes = r.methodOf(c, p)
	if report.Method == Computed {
		planning := *w
		planning.report = &Report{Rules: report.Rules, Memo: report.Memo}
		s, err := planning.planChange(p)
		if err == nil {
			err = planning.describeSource(s)
		}
		if err != nil {
			return err
		}
		report.Operators, report.Queries = s.plan.Change.Operators(p.Snapshot), planning.report.Queries
	}
	if !report.Runs {
		return nil
	}
	tables := []*schema.Table{{Placement: schema.Single}}
	if p.Bound != nil {
		tables = p.Bound.Write.Tables
	}
	return w.measure(tables, func() (dml.Result, error) { return w.update(p, report.Method, report.Nodes) })
}

// methodOf collapses the plan of an UPDATE or DELETE to the simplest method that gives MySQL's outcome. It also returns
// the nodes that the statement reads.
func (r *Runner) methodOf(c *stmt.Context, p *planner.Plan) (Method, []int) {
	if p.Bound == nil {
		return Relayed, []int{schema.SingleOwner}
	}
	w, input := p.Bound.Write, c.Input()
	broadcast := slices.ContainsFunc(w.Tables, func(t *schema.Table) bool { return t.Placement == schema.Broadcast })
	scans := 0
	for _, target := range p.Targets {
		if target.Table.Placement != schema.Broadcast {
			scans++
		}
	}
	needsEngine := c.NeedsEngine() || p.Bound.NeedsEngine ||
		slices.ContainsFunc(w.Tables, func(t *schema.Table) bool { return firesInShoal(c, t) })
	local := !needsEngine && !affectsOtherNodes(p) && scans >= w.Scans && len(w.Tables) > 0
	callsFunction := c.Programs != nil && c.Programs.CallsOnNode
	node, single := p.OnlyNode(c)
	if single && local && !broadcast && (node == schema.SingleOwner || !callsFunction) {
		// Any node reports the LAST_INSERT_ID(expr) of an UPDATE, but nothing else that is assigned.
		if node == schema.SingleOwner || !p.Traits.UsesSessionState ||
			!p.Traits.Assigns && (w.Assigned != nil || !input.Assigns(input.From(0))) {
			return Relayed, []int{node}
		}
	}
	nodes := nodesOf(c, p, broadcast)
	if !local || !w.OneTable {
		return Computed, nodes
	}
	readsOnlyItself := broadcast && scans == 0 || w.Tables[0].Placement == schema.Sharded && scans == 1
	if readsOnlyItself && r.newWriter(c, p.Snapshot).CanRepeat(w) {
		return Repeated, nodes
	}
	return Computed, nodes
}

// firesInShoal reports whether the statement may fire a guarded trigger of a table.
func firesInShoal(c *stmt.Context, table *schema.Table) bool {
	if !table.GuardedTriggers {
		return false
	}
	triggers, err := c.Interpreter.Triggers(c, table) // the write reports a failure
	if c.Input().FindClause(0, "DELETE") < len(c.Text.Tokens) {
		return err != nil || triggers.Has(dml.BeforeDelete) || triggers.Has(dml.AfterDelete)
	}
	return err != nil || triggers.Has(dml.BeforeUpdate) || triggers.Has(dml.AfterUpdate)
}

// affectsOtherNodes reports whether changing a row may move it, change a global index, or concern rows elsewhere
// through a foreign key.
func affectsOtherNodes(p *planner.Plan) bool {
	const wholeRow = -1
	w := p.Bound.Write
	if w.Assigned == nil {
		return slices.ContainsFunc(w.Tables, func(t *schema.Table) bool {
			return dml.Disturbs(p.Snapshot, t, wholeRow)
		})
	}
	return slices.ContainsFunc(w.Assigned, func(c *rel.Column) bool {
		return dml.Disturbs(p.Snapshot, c.Table, c.Ordinal)
	})
}

// nodesOf returns the nodes that may have rows for a plan, or all of them.
func nodesOf(c *stmt.Context, p *planner.Plan, all bool) (nodes []int) {
	for node := range p.Snapshot.Nodes {
		if all || slices.ContainsFunc(p.Targets, func(target physical.Target) bool {
			routed, _ := target.Nodes(nil, p.Snapshot, planner.Evaluator(c))
			return target.Table.Placement != schema.Broadcast && slices.Contains(routed, node)
		}) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
