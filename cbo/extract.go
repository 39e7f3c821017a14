package cbo

import (
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/physical"
)

// extract builds the plan of a winning candidate, of which the given columns are wanted.
func (m *memo) extract(c *candidate, needs rel.ColSet) *physical.Node {
	needs = needs.Union(c.goal.order.Cols())
	n := &physical.Node{Op: c.op, Cols: m.Columns(needs), Rows: m.wanted(c.goal), Cost: c.cost}
	m.inspect(c.goal.order.Columns()...)
	if c.op == nil {
		n.Op, n.Inputs = m.nodeScan(c, n.Cols)
		m.noteInspected(n.Op)
	} else {
		if apply, ok := c.node.(*rel.Apply); ok {
			m.inspect(m.Columns(apply.Right.Props().Outer)...)
		}
		m.noteInspected(c.op)
		for i, input := range c.inputs {
			n.Inputs = append(n.Inputs, m.extract(input.best, inputNeeds(c, i, needs)))
		}
	}
	if apply, ok := c.node.(*rel.Apply); ok {
		enough := uint64(rel.Unlimited)
		if !apply.Kind.KeepsRight() && len(apply.On) == 0 {
			enough = 1
		}
		right := rel.Query{Plan: apply.Right, Cols: m.Columns(rel.InputNeeds(apply, 1, needs))}
		n.Op = &physical.Apply{Kind: apply.Kind, On: apply.On, Right: m.subplan(right, enough, false)}
	}
	m.planSubqueries(physical.Exprs(n.Op))
	return n
}

func inputNeeds(c *candidate, i int, needs rel.ColSet) rel.ColSet {
	if c.node == nil {
		return needs
	}
	if j, ok := c.node.(*rel.Join); ok { // its inputs may have changed sides
		return needs.Union(rel.FactsOf(j.On...).Cols).Intersect(c.inputs[i].group.props().Cols)
	}
	return rel.InputNeeds(c.node, i, needs)
}

// nodeScan returns the operator for a Gather, and the plan of what it ships.
func (m *memo) nodeScan(gather *candidate, columns []*rel.Column) (*physical.NodeScan, []*physical.Node) {
	g := gather.goal
	scan := &physical.NodeScan{Target: gather.placement.target, Merge: g.order, Lookup: g.lookup}
	var inputs []*physical.Node
	plan := pushed(gather.inputs[0].best, func(side *candidate) rel.Node {
		inputs = append(inputs, m.extract(side, side.goal.group.needs))
		source := m.NewColumn("shipped", physical.ShippedType)
		scan.Shipped = rel.NewFeed(source, m.Columns(side.goal.group.needs), side.goal.group.rows)
		return scan.Shipped
	})
	fragment := physical.Fragment{
		Query: rel.Query{Plan: plan, Cols: columns, Order: g.order}, Lookup: g.lookup, Inspected: m.inspected,
	}
	scan.SQL = fragment.Print(m.Schema, m.Settings.Collation)
	scan.Locks = rel.Locks(plan)
	scan.Preparable = fragment.Preparable(scan.SQL)
	if g.lookup != nil {
		scan.Target.ByLookup = gather.placement.isShardKey(g.lookup)
		scan.Seeks = gather.placement.indexed.Has(g.lookup)
	}
	return scan, inputs
}

// pushed returns the logical plan that a candidate on the nodes stands for.
func pushed(c *candidate, ship func(*candidate) rel.Node) rel.Node {
	if c.goal.site == inShoal {
		return ship(c)
	}
	inputs := make([]rel.Node, len(c.inputs))
	for i, input := range c.inputs {
		inputs[i] = pushed(input.best, ship)
	}
	return rel.WithInputs(c.node, inputs...)
}
