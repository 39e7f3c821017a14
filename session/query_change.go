package session

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// change runs an UPDATE or DELETE.
func (s *Session) change(ctx context.Context, p *plan, text *lex.Text, out *wire.Client) (err error) {
	if p.traits.UsesSessionState {
		text, err = s.withValuesForWrite(text)
		if err != nil {
			return err
		}
	}
	if p.bound == nil {
		return s.writing(text, p.snapshot).relayHome(ctx, out)
	}
	for replan := p.traits.UsesSessionState; ; replan = true {
		if replan {
			p, err = s.heldPlan(ctx, text)
			if err != nil {
				return err
			}
		}
		if snapshot, err := s.holdWritten(ctx, p.written...); err != nil {
			return err
		} else if snapshot.Version == p.snapshot.Version {
			break
		}
	}
	way, nodes := s.wayOfChange(p, text)
	if way == relayed && nodes[0] != schema.SingleOwner {
		if err := s.relay(ctx, shards.On(nodes[0]), text.SQL, out); !dml.NeedsHome(err) {
			return err
		}
		way = computed
	}
	w := s.writing(text, p.snapshot)
	if way == relayed {
		return w.relayHome(ctx, out)
	}
	return w.reply(out, func() (dml.Result, error) {
		if way == repeated {
			if result, err := w.Repeat(ctx, w.text, p.bound.Write.Tables[0], nodes); !dml.NeedsHome(err) {
				return result, err
			}
		}
		return w.Change(ctx, w.text)
	})
}

// way is how an UPDATE or DELETE is carried out, as EXPLAIN calls it.
type way string

const (
	relayed  way = "Relay"          // one node can do it all
	repeated way = "Write"          // each of some nodes can do its part
	computed way = "Read and write" // Shoal reads the rows, and writes what becomes of them
)

// wayOfChange returns the simplest way that gives a statement MySQL's outcome, and the nodes that it reads.
func (s *Session) wayOfChange(p *plan, text *lex.Text) (way, []int) {
	if p.bound == nil {
		return relayed, []int{schema.SingleOwner}
	}
	w, st, param := p.bound.Write, s.statement(text), s.parameters(text)
	disturbs := slices.ContainsFunc(w.Assigned, func(c *rel.Column) bool {
		return dml.Disturbs(p.snapshot, c.Table, c.Ordinal)
	}) ||
		w.Assigned == nil && slices.ContainsFunc(w.Tables, func(t *schema.Table) bool {
			return dml.Disturbs(p.snapshot, t, -1)
		})
	copied := slices.ContainsFunc(w.Tables, func(t *schema.Table) bool { return t.Placement == schema.Broadcast })
	scans := 0
	for _, target := range p.targets {
		if target.Table.Placement != schema.Broadcast {
			scans++
		}
	}
	local := !disturbs && scans >= w.Scans && len(w.Tables) > 0
	if node, single := s.onlyNode(p, param); single && local && !copied {
		// A node reports the LAST_INSERT_ID(expr) of an UPDATE, but nothing else that is assigned.
		if node == schema.SingleOwner || !p.traits.UsesSessionState ||
			!p.traits.Assigns && (w.Assigned != nil || !st.Assigns(st.From(0))) {
			return relayed, []int{node}
		}
	}
	nodes := s.nodesOf(p, param, copied)
	// A row that a global index finds is best locked alone, rather than its gap on every other node.
	indexed := slices.ContainsFunc(p.targets, func(target physical.Target) bool { return target.Via != nil })
	if local && !indexed && w.OneTable &&
		(copied && scans == 0 || w.Tables[0].Placement == schema.Sharded && scans == 1) &&
		s.writing(text, p.snapshot).CanRepeat(st, w.Tables[0]) {
		return repeated, nodes
	}
	return computed, nodes
}

// nodesOf returns the nodes that may have rows for a plan, or all of them.
func (s *Session) nodesOf(p *plan, param func(*rel.Param) types.Value, all bool) (nodes []int) {
	for node := range p.snapshot.Nodes {
		if all || slices.ContainsFunc(p.targets, func(target physical.Target) bool {
			routed, _ := target.Nodes(nil, p.snapshot, s.evaluator(param))
			return target.Table.Placement != schema.Broadcast && slices.Contains(routed, node)
		}) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
