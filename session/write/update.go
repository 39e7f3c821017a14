package write

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/relay"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// Update runs an UPDATE or a DELETE whose plan is locked.
func (r *Runner) Update(c *stmt.Context, p *planner.Plan) (err error) {
	if defaults := clientDefaults(c, p.Snapshot, p.Written...); defaults != nil {
		edits := rewrite.New(c.Text)
		spellAssignedDefaults(c.Input(), edits, defaults)
		c, err = withEdits(c, edits)
		if err == nil && edits.Changed() {
			p, err = r.Planner.Locked(c)
		}
		if err != nil {
			return err
		}
	}
	if p.Traits.UsesSessionState {
		c, err = inlineValues(c)
		if err != nil {
			return err
		}
	}
	if p.Bound == nil {
		return r.newWriter(c, p.Snapshot).relayToSingleTables()
	}
	p, err = r.lockForUpdate(c, p)
	if err != nil {
		return err
	}
	method, nodes := r.MethodOf(c, p)
	if method == Relayed && nodes[0] != schema.SingleOwner {
		if err := relay.To(c, shards.On(nodes[0])); !dml.LacksStoredFunction(err) {
			return err
		}
		method = Computed
	}
	w := r.newWriter(c, p.Snapshot)
	if method == Relayed {
		return w.relayToSingleTables()
	}
	return w.reply(func() (dml.Result, error) {
		if method == Repeated {
			if result, err := w.Repeat(c.Ctx, w.input, p.Bound.Write.Tables[0], nodes); !dml.LacksStoredFunction(err) {
				return result, err
			}
		}
		return w.Change(c.Ctx, w.input)
	})
}

// lockForUpdate also locks the tables that the write cascades to, and returns a plan that holds under all the locks.
func (r *Runner) lockForUpdate(c *stmt.Context, p *planner.Plan) (_ *planner.Plan, err error) {
	// Inlining the session's values has changed the text that was planned.
	for stale := p.Traits.UsesSessionState; ; stale = true {
		if stale {
			p, err = r.Planner.Locked(c)
			if err != nil {
				return nil, err
			}
		}
		if _, err := lockWritten(c, p.Written...); err != nil || p.IsCurrent(c) {
			return p, err
		}
	}
}

// MethodOf returns the simplest method that gives an UPDATE or DELETE MySQL's outcome, and the nodes that it reads.
func (r *Runner) MethodOf(c *stmt.Context, p *planner.Plan) (Method, []int) {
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
	local := !affectsOtherNodes(p) && scans >= w.Scans && len(w.Tables) > 0
	callsFunction := c.Programs != nil && c.Programs.CallsFunction
	node, single := p.OnlyNode(c)
	if single && local && !broadcast && (node == schema.SingleOwner || !callsFunction) {
		// Any node reports the LAST_INSERT_ID(expr) of an UPDATE, but nothing else that is assigned.
		if node == schema.SingleOwner || !p.Traits.UsesSessionState ||
			!p.Traits.Assigns && (w.Assigned != nil || !input.Assigns(input.From(0))) {
			return Relayed, []int{node}
		}
	}
	nodes := nodesOf(c, p, broadcast)
	// A row that a global index finds is best locked alone, rather than its gap on every other node.
	indexed := slices.ContainsFunc(p.Targets, func(target physical.Target) bool { return target.Via != nil })
	if !local || indexed || !w.OneTable {
		return Computed, nodes
	}
	readsOnlyItself := broadcast && scans == 0 || w.Tables[0].Placement == schema.Sharded && scans == 1
	if readsOnlyItself && r.newWriter(c, p.Snapshot).CanRepeat(input, w.Tables[0]) {
		return Repeated, nodes
	}
	return Computed, nodes
}

// affectsOtherNodes reports whether changing a row may move it, or change a global index or a cascading child.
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
