package rbo

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// BatchRows is the number of outer rows that a batched plan is costed for.
const BatchRows = 1000

// Batch is a correlated plan rewritten to answer for many outer rows in one run.
type Batch struct {
	// Plan reads the feed whose Source is Ordinal. A row of the feed holds an ordinal and then the Outer columns. For
	// each such row, Plan returns the rows of the correlated plan, tagged with the ordinal.
	Plan    rel.Node
	Ordinal *rel.Column
	Outer   []*rel.Column
}

// Batch pushes the outer values down into a correlated query as a table, so that the correlation
// becomes a join. If existence is set, one row for each outer row is enough. It returns nil for a
// query that must run once for each outer row.
func (p *Planner) Batch(q rel.Query, existence bool) (*Batch, error) {
	props := q.Plan.Props()
	if props.Outer.Empty() || props.Volatile() {
		return nil, nil
	}
	// The feed has the outer columns under their own ids, so no expression needs to change.
	b := &Batch{Ordinal: p.NewColumn("ordinal", types.IntType), Outer: p.Columns(props.Outer)}
	feed := rel.NewFeed(b.Ordinal, append([]*rel.Column{b.Ordinal}, b.Outer...), BatchRows)
	plan := unrouted(q.Plan)
	if right, conds, ok := p.lift(plan, props.Outer); ok && existence {
		plan = rel.NewJoin(rel.Semi, feed, right, conds...)
	} else {
		plan = p.forEach(feed, plan)
	}
	if plan == nil {
		return nil, nil
	}
	query := rel.Query{Plan: plan, Cols: append(slices.Clip(q.Cols), b.Ordinal)}
	batched, err := p.Run(slices.Concat(Program{decorrelate}, finish), query)
	b.Plan = batched.Plan
	return b, err
}

// forEach returns a plan that pairs each row of the feed with the rows that n gives for it, or nil if it cannot.
func (p *Planner) forEach(feed *rel.Feed, n rel.Node) rel.Node {
	ordinal, outer := feed.Cols[0], feed.Props().Cols
	if right, conds, ok := p.lift(n, outer); ok {
		return rel.NewJoin(rel.Inner, feed, right, conds...)
	}
	// below falls back on an Apply, so that what is above it still runs for the whole batch.
	below := func(input rel.Node) rel.Node {
		if plan := p.forEach(feed, input); plan != nil {
			return plan
		}
		return rel.NewApply(rel.Inner, feed, input)
	}
	switch n := n.(type) {
	case *rel.Filter, *rel.Project:
		return rel.WithInputs(n, below(n.Inputs()[0]))
	case *rel.Join, *rel.Apply:
		j := asJoin(n)
		return rel.NewApply(j.Kind, below(j.Left), j.Right, j.On...)
	case *rel.Limit:
		if n.Per == nil {
			return rel.NewLimit(rel.Limit{
				Input: below(n.Input), Order: n.Order, Offset: n.Offset, Count: n.Count, Per: ordinal,
			})
		}
	case *rel.Window:
		partition := append([]*rel.Column{ordinal}, n.Partition...)
		return rel.NewWindow(rel.Window{Input: below(n.Input), Partition: partition, Order: n.Order, Calls: n.Calls})
	case *rel.Aggregate:
		if len(n.Keys) == 0 {
			return p.scalarForEach(feed, n)
		}
		aggs := slices.Concat(n.Aggs, p.Carry(rel.SetOf(feed.Cols[1:]...)))
		return rel.NewAggregate(below(n.Input), append([]*rel.Column{ordinal}, n.Keys...), aggs, false)
	case *rel.Union:
		return p.unionForEach(feed, n)
	}
	return nil
}

// scalarForEach batches an aggregate without keys. An outer row with no input rows still needs a group, so it is padded
// with a row of NULLs. Aggregates skip NULLs, and COUNT(*) is rewritten to count a column that only real rows have.
func (p *Planner) scalarForEach(feed *rel.Feed, a *rel.Aggregate) rel.Node {
	ordinal, carried := feed.Cols[:1], p.Carry(rel.SetOf(feed.Cols[1:]...))
	if joined := applyOverScalarAggregate.rewrite(p, rel.NewApply(rel.Inner, feed, a)); joined != nil {
		return joined
	}
	present := p.Define("present", rel.True)
	aggs := slices.Clone(a.Aggs)
	for i, agg := range aggs {
		if agg.Fn.KeepsNulls && agg.Fn.Name != rel.AnyValue {
			return nil
		}
		if len(agg.Args) == 0 {
			aggs[i] = p.Agg("COUNT", present.Col)
			aggs[i].Col = agg.Col
		}
	}
	input := rel.NewProject(a.Input, present)
	var padded rel.Node = rel.NewApply(rel.Left, feed, input)
	if right, conds, ok := p.lift(input, feed.Props().Cols); ok {
		padded = rel.NewJoin(rel.Left, feed, right, conds...)
	}
	return rel.NewAggregate(padded, ordinal, append(aggs, carried...), false)
}

// unionForEach gives each branch its own copy of the feed.
func (p *Planner) unionForEach(feed *rel.Feed, u *rel.Union) rel.Node {
	branches := make([]rel.Branch, len(u.Branches))
	for i, branch := range u.Branches {
		own := rel.NewFeed(feed.Source, p.Copies(feed.Cols), feed.Expected)
		plan := p.forEach(own, renaming(feed.Cols, own.Cols).Node(branch.Plan))
		if plan == nil {
			return nil
		}
		branches[i] = rel.Branch{Plan: plan, Cols: slices.Concat(branch.Cols, own.Cols)}
	}
	return rel.NewUnion(slices.Concat(u.Cols, feed.Cols), branches)
}

// unrouted removes the routes from a plan's scans, because they may depend on conditions that are about to move.
func unrouted(n rel.Node) rel.Node {
	if scan, ok := n.(*rel.Scan); ok && scan.Route != nil {
		return scan.Routed(nil)
	}
	return rel.MapNode(n, unrouted, func(e rel.Expr) rel.Expr {
		return rel.MapSubplans(e, func(s *rel.Subquery) rel.Node { return unrouted(s.Plan) })
	})
}
