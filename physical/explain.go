package physical

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
)

// Explainer spells a plan for EXPLAIN.
type Explainer struct {
	Plan     *Plan
	Snapshot *schema.Snapshot
	// Evaluate gives the values of the statement's parameters.
	Evaluate Evaluator
	// IsPadding, which may be nil, is passed to [SQL.WithoutPadding].
	IsPadding func(slot int) bool
	// Estimates shows rows and cost.
	Estimates bool
	// Actual, if set, returns what was measured of a node or a repeated call.
	Actual func(subject any) string

	// Scanned, if set, is told of each scan in the order of the lines.
	Scanned func(*NodeScan)

	// shown has the shared plans that stand under an earlier reader.
	shown map[*Subplan]bool
}

// Lines returns the plan, a line for each operator, with inputs and subplans indented.
func (x Explainer) Lines() []string {
	x.shown = map[*Subplan]bool{}
	return x.node(x.Plan.Root)
}

func (x Explainer) node(n *Node) []string {
	head := n.Op.Describe()
	if x.Estimates {
		head += fmt.Sprintf("  (rows=%.0f cost=%.0f)", n.Rows, n.Cost)
	}
	if x.Actual != nil {
		head += "  (" + x.Actual(n) + ")"
	}
	var details []string
	if scan, ok := n.Op.(*NodeScan); ok {
		if x.Scanned != nil {
			x.Scanned(scan)
		}
		sql := scan.SQL.WithoutPadding(x.IsPadding).Describe(x.Evaluate)
		details = []string{"on: " + x.target(scan.Target), "sql: " + sql}
	}
	exprs := Exprs(n.Op)
	details = append(details, x.repeats(exprs)...)
	var shown []*rel.Subquery
	for _, s := range rel.Subqueries(exprs...) {
		if !slices.Contains(shown, s) {
			shown = append(shown, s)
			details = append(details, x.subplan(s.Label(), x.Plan.Subplans[s])...)
		}
	}
	for _, input := range n.Inputs {
		details = append(details, x.node(input)...)
	}
	if apply, ok := n.Op.(*Apply); ok {
		details = append(details, x.subplan("right side", apply.Right)...)
	}
	if spool, ok := n.Op.(*Spool); ok && !x.shown[spool.Rows] {
		x.shown[spool.Rows] = true
		details = append(details, x.subplan("shared", spool.Rows)...)
	}
	return append([]string{head}, rel.Indent(details)...)
}

// repeats reports on each call that evaluates an argument many times.
func (x Explainer) repeats(exprs []rel.Expr) []string {
	var lines []string
	for _, e := range exprs {
		if call, ok := e.(*rel.Call); ok && call.Fn.Repeats && x.Actual != nil {
			repeated := rel.Format(call.Args[len(call.Args)-1])
			lines = append(lines, fmt.Sprintf("repeated: %s  (%s)", repeated, x.Actual(call)))
		}
		lines = append(lines, x.repeats(rel.Operands(e))...)
	}
	return lines
}

func (x Explainer) subplan(label string, s *Subplan) []string {
	when := "once"
	switch {
	case !s.Cached:
		when = "each time"
	case len(s.Outer) > 0:
		when = "for each distinct " + rel.List(s.Outer)
	}
	if s.Bundled {
		when += ", sent in bundles"
	}
	lines := append([]string{label + ", " + when + ":"}, rel.Indent(x.node(s.PerRow))...)
	if s.Batched != nil {
		lines = append(lines, fmt.Sprintf("or for %d or more at once:", s.BatchFrom))
		lines = append(lines, rel.Indent(x.node(s.Batched))...)
	}
	return lines
}

func (x Explainer) target(t Target) string {
	nodes, pinned := t.Nodes(nil, x.Snapshot, x.Evaluate)
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = x.Snapshot.Nodes[node]
	}
	switch list := strings.Join(names, ", "); {
	case t.ByLookup:
		return "the owner of each key, among " + list
	case !pinned && t.Via != nil:
		return "found via global index " + t.Via.Index.Name + ", among " + list
	case !pinned && t.Route != nil:
		return "the owners of " + t.Route.String() + ", among " + list
	default:
		return list
	}
}
