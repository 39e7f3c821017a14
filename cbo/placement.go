package cbo

import (
	"math"
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/physical"
)

// placement describes a result that stays on the nodes: how its rows are distributed, and which indexes reach them.
type placement struct {
	// target names a table that the rows are co-located with, and the shard keys that they can have.
	target physical.Target
	// key has, for each part of the shard key, the columns that hold it.
	key []rel.ColSet
	// indexed has the columns by which a node can find rows without reading all.
	indexed rel.ColSet
	// sortedBy is a column in whose order a node gets the rows anyway.
	sortedBy *rel.Column
	// joins counts the joins that a row goes through.
	joins float64
	// grouped says that the rows are the direct output of an aggregate. partial says that some come from a partial
	// aggregate.
	grouped, partial bool

	// orders has the indexes in whose order a node can give the rows, and fixed the columns that have one value.
	orders []indexOrder
	fixed  rel.ColSet
	// groupKeys has the keys of the aggregate that gives the rows.
	groupKeys []*rel.Column
	// blocking says that a node reads all its input before it gives a row.
	blocking bool
	// unrepeatable says that a second run might give other rows, even in the same snapshot, or that it takes locks.
	unrepeatable bool
}

// joinable returns the columns by which a join can look up rows. There are none for an aggregate, which MySQL
// materializes before the join.
func (p placement) joinable() rel.ColSet {
	if p.grouped {
		return rel.ColSet{}
	}
	return p.indexed
}

// indexOverhead returns the extra cost of reading all rows through the index on a column, compared with a scan.
func (p placement) indexOverhead(c *rel.Column) float64 {
	perRow := p.joins * nodeSeek
	if c.Table.Indexes[0].Columns[0] != c.Ordinal {
		perRow += nodeIndexRow
	}
	return tableRows(c.Table) * perRow
}

func (p placement) kind() schema.Placement { return p.target.Placement() }

func (p placement) isShardKey(c *rel.Column) bool { return len(p.key) == 1 && p.key[0].Has(c) }

// routedKeys returns the number of shard keys that the rows can have.
func (p placement) routedKeys() float64 {
	switch {
	case p.target.Route != nil:
		return p.target.Route.Size()
	case p.target.Via != nil:
		return p.target.Via.Keys.Size()
	}
	return math.Inf(1)
}

func placeScan(s *rel.Scan) placement {
	p := placement{
		target: physical.TargetOf(s), orders: indexOrders(s), unrepeatable: s.Lock != "" || s.Table.Unversioned,
	}
	for _, ordinal := range s.Table.ShardKey {
		columns, _ := s.Columns([]int{ordinal})
		p.key = append(p.key, rel.SetOf(columns...))
	}
	for i, index := range s.Table.Indexes {
		if columns, ok := s.Columns(index.Columns[:min(1, len(index.Columns))]); ok {
			p.indexed = p.indexed.With(columns[0])
			if i == 0 {
				p.sortedBy = columns[0]
			}
		}
	}
	return p
}

// placeJoin returns the placement of a join, if each node has all the matches of its own rows.
func placeJoin(j *rel.Join, left, right placement) (placement, bool) {
	p := left
	switch l, r := left.kind(), right.kind(); {
	case left.target.Table.IsSystem() != right.target.Table.IsSystem():
		return placement{}, false // they may be read on different connections
	case r == schema.Broadcast, l == schema.Single && r == schema.Single:
	case l == schema.Broadcast && (r == schema.Single || j.Kind == rel.Inner):
		// With a sharded right side only an inner join works: one node cannot tell whether a left row has a match on
		// another.
		p = right
	case l == schema.Sharded && r == schema.Sharded && coLocated(j, left, right):
		if j.Kind == rel.Inner && right.routedKeys() < left.routedKeys() {
			p.target = right.target
		}
		p.key = slices.Clone(left.key)
		for part := 0; j.Kind == rel.Inner && part < len(p.key); part++ {
			p.key[part] = p.key[part].Union(right.key[part])
		}
	default:
		return placement{}, false
	}
	p.joins = left.joins + right.joins + 1
	p.partial = left.partial || right.partial && j.Kind.KeepsRight()
	p.sortedBy, p.grouped = nil, false
	p.blocking = left.blocking || right.blocking || left.grouped || right.grouped
	// Which value stands for a group may change.
	p.unrepeatable = left.unrepeatable || right.unrepeatable || left.grouped || right.grouped
	p.indexed, p.orders, p.fixed, p.groupKeys = left.joinable(), left.orders, left.fixed, nil
	if j.Kind == rel.Inner {
		p.indexed = p.indexed.Union(right.joinable())
		p.orders, p.fixed = slices.Concat(left.orders, right.orders), left.fixed.Union(right.fixed)
	}
	return p, true
}

// coLocated reports whether the join equates the shard keys of its sides, and they hash alike.
func coLocated(j *rel.Join, left, right placement) bool {
	if len(left.key) != len(right.key) || left.target.Table.KeyKinds() != right.target.Table.KeyKinds() {
		return false
	}
	for part := range left.key {
		if !slices.ContainsFunc(j.On, func(cond rel.Expr) bool {
			eq, _ := rel.AsEquality(cond, left.key[part])
			l, r, ok := eq.Columns()
			return ok && left.key[part].Has(l) && right.key[part].Has(r)
		}) {
			return false
		}
	}
	return true
}

// groupsWhole reports whether all rows that agree on the columns are on one node.
func (p placement) groupsWhole(keys rel.ColSet) bool {
	return !slices.ContainsFunc(p.key, func(part rel.ColSet) bool { return !part.Overlaps(keys) })
}
