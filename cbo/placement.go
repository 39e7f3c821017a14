package cbo

import (
	"math"
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/physical"
)

// placement says how the rows of a result that stays on the nodes are spread, and how to get at them.
type placement struct {
	// target names a table that the rows lie with, and which of its shard keys they can have.
	target physical.Target
	// key has, for each part of the shard key, the columns that hold it.
	key []rel.ColSet
	// indexed has the columns by which a node can find rows without reading all.
	indexed rel.ColSet
	// sortedBy is a column in whose order a node gets the rows anyway.
	sortedBy *rel.Column
	// joins counts the joins that a row goes through.
	joins float64
	// grouped says that the rows come straight from an aggregate, and partial that some come from a partial one.
	grouped, partial bool
}

// joinable returns the columns by which a join can find rows. Groups are all computed before it.
func (p placement) joinable() rel.ColSet {
	if p.grouped {
		return rel.ColSet{}
	}
	return p.indexed
}

// detour returns what reading all rows through the index on a column costs more than a scan does.
func (p placement) detour(c *rel.Column) float64 {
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
	p := placement{target: physical.TargetOf(s)}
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
	case r == schema.Broadcast, l == schema.Single && r == schema.Single:
	case l == schema.Broadcast && (r == schema.Single || j.Kind == rel.Inner):
		// Were the right side sharded, each node would think its own unmatched left rows the only ones.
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
	p.joins, p.partial = left.joins+right.joins+1, left.partial || right.partial && j.Kind.KeepsRight()
	p.indexed, p.sortedBy, p.grouped = left.joinable(), nil, false
	if j.Kind == rel.Inner {
		p.indexed = p.indexed.Union(right.joinable())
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
