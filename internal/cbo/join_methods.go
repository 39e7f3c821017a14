package cbo

import (
	"math"
	"slices"

	"github.com/shoal-sql/shoal/internal/physical"
	"github.com/shoal-sql/shoal/internal/rel"
)

// joins proposes a hash join or nested loop, and a lookup join on each key. An inner join is tried
// both ways round.
func (m *memo) joins(g *goal, j *rel.Join, left, right *group) []*candidate {
	candidates := m.joinMethods(g, j, left, right)
	if j.Kind == rel.Inner {
		candidates = append(candidates, m.joinMethods(g, j, right, left)...)
	}
	return candidates
}

func (m *memo) joinMethods(g *goal, j *rel.Join, probe, build *group) []*candidate {
	op := physical.Join{Kind: j.Kind}
	op.Keys, op.Residual = equalities(j.On, probe.props().Cols, build.props().Cols)
	if j.Kind == rel.Anti && len(j.On) == 1 && len(op.Keys) == 0 {
		if keys, _ := equalities(notFalse(j.On[0]), probe.props().Cols, build.props().Cols); len(keys) == 1 {
			op.Keys, op.Residual, op.NullAware = keys, nil, true
		}
	}
	pairs := probe.rows * build.rows
	if len(op.Keys) > 0 {
		pairs = g.group.rows
	}
	matching := probe.rows*shoalProbe + pairs*shoalPair
	streamed := probe.goal(required{})
	candidates := []*candidate{{node: j, op: &op, inputs: []*goal{streamed, build.goal(required{})}, cost: matching + build.rows*shoalBuild}}

	for i, key := range op.Keys {
		column, exact := key.Flip().Column()
		if !exact || op.NullAware || build.props().Volatile() {
			continue
		}
		lookup := op
		lookup.Lookup, lookup.Keys = column, slices.Clone(op.Keys)
		lookup.Keys[0], lookup.Keys[i] = op.Keys[i], op.Keys[0]
		fetched := build.goal(required{lookup: column, keys: m.keysSent(probe, key.Left)})
		candidates = append(candidates, &candidate{
			node: j, op: &lookup, inputs: []*goal{streamed, fetched}, cost: matching + (probe.rows+m.wanted(fetched))*shoalBuild,
		})
	}
	return candidates
}

// keysSent estimates a lookup's keys, as a power of two so that goals are shared.
func (m *memo) keysSent(probe *group, key rel.Expr) float64 {
	perChunk := min(m.distinct(key), lookupChunk)
	return math.Exp2(math.Round(math.Log2(min(probe.rows, perChunk*math.Ceil(probe.rows/lookupChunk)))))
}

// equalities picks out the conditions that equate something of one side with something of the other.
func equalities(conds []rel.Expr, left, right rel.ColSet) (keys []rel.Equality, rest []rel.Expr) {
	for _, cond := range conds {
		eq, ok := rel.AsEquality(cond, left)
		if ok && !eq.Left.Facts().Cols.Overlaps(right) && eq.Right.Facts().Cols.Overlaps(right) && !cond.Facts().HasSubquery {
			keys = append(keys, eq)
		} else {
			rest = append(rest, cond)
		}
	}
	return keys, rest
}

// notFalse returns x if the condition is x IS NOT FALSE.
func notFalse(cond rel.Expr) []rel.Expr {
	if not := rel.AsCall(cond, "NOT"); not != nil {
		if isFalse := rel.AsCall(not.Args[0], "IS FALSE"); isFalse != nil && rel.AsCall(isFalse.Args[0], "=") != nil {
			return isFalse.Args
		}
	}
	return nil
}
