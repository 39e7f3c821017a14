package cbo

import (
	"math"
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/physical"
)

// joins proposes a hash join or nested loop, and for each key a lookup join and a hash join that
// filters its first input on the nodes. An inner join is tried both ways round.
func (m *memo) joins(g *goal, j *rel.Join, left, right *group) []*candidate {
	candidates := m.joinMethods(g, j, left, right)
	if j.Kind == rel.Inner {
		candidates = append(candidates, m.joinMethods(g, j, right, left)...)
	}
	return candidates
}

func (m *memo) joinMethods(g *goal, j *rel.Join, probe, build *group) []*candidate {
	// What is required of the join is required of the input that streams through it.
	cols := probe.props().Cols
	if !g.order.Cols().SubsetOf(cols) || g.lookup != nil && !cols.Has(g.lookup) ||
		!g.metBy(nil) && j.Props().Volatile() {
		return nil
	}
	op := physical.Join{Kind: j.Kind}
	op.Keys, op.Residual = equalities(j.On, cols, build.props().Cols)
	if j.Kind == rel.Anti && len(j.On) == 1 && len(op.Keys) == 0 {
		if keys, _ := equalities(notFalse(j.On[0]), cols, build.props().Cols); len(keys) == 1 {
			op.Keys, op.Residual, op.NullAware = keys, nil, true
		}
	}
	s := joinSides{m, g, j, op, probe.goal(g.required), build}
	var candidates []*candidate
	if len(g.order) == 0 {
		candidates = append(candidates, s.hashed(op, s.streamed))
	}
	for i := 0; i < len(op.Keys) && !op.NullAware; i++ {
		s.op.Keys = slices.Clone(op.Keys)
		s.op.Keys[0], s.op.Keys[i] = op.Keys[i], op.Keys[0]
		candidates = append(candidates, s.lookedUp(), s.filtered())
	}
	return slices.DeleteFunc(candidates, func(c *candidate) bool { return c == nil })
}

// joinSides is a join whose streamed and build inputs have been chosen.
type joinSides struct {
	*memo
	goal     *goal
	node     *rel.Join
	op       physical.Join
	streamed *goal
	build    *group
}

// probed returns the number of rows that stream through the join.
func (s joinSides) probed(streamed *goal) float64 {
	rows := s.wanted(streamed)
	if s.goal.early > 0 {
		rows = min(rows, max(rows*s.goal.early, firstChunk))
	}
	return rows
}

func (s joinSides) matching(streamed *goal) float64 {
	rows := s.probed(streamed)
	pairs := rows * s.build.rows
	if len(s.op.Keys) > 0 {
		pairs = s.wanted(s.goal) * rows / s.wanted(streamed)
	}
	return rows*shoalProbe + pairs*shoalPair
}

func (s joinSides) hashed(op physical.Join, streamed *goal) *candidate {
	whole := s.build.goal(required{})
	c := &candidate{
		node: s.node, op: &op, inputs: []*goal{streamed, whole}, cost: s.matching(streamed) + s.build.rows*shoalBuild,
	}
	if again := s.goal.runs - 1; again > 0 {
		c.finish = func(c *candidate) bool {
			c.cost += again * (whole.best.cost + s.build.rows*shoalBuild)
			return true
		}
	}
	return c
}

// lookedUp fetches the matches of each chunk of the first input.
func (s joinSides) lookedUp() *candidate {
	op, key := s.op, s.op.Keys[0]
	column, exact := key.Flip().Column()
	if !exact || s.build.props().Volatile() {
		return nil
	}
	// Order is lost if unmatched rows are emitted late, or if a chunk's matches are unbounded and may spill.
	op.Lookup = column
	op.InOrder = len(s.goal.order) > 0
	if op.InOrder && (op.Kind == rel.Left || !s.build.props().UniqueOn(rel.SetOf(column))) {
		return nil
	}
	rows := s.probed(s.streamed)
	runs := math.Ceil(rows / lookupChunk)
	keys := rounded(min(rows, min(s.valuesIn(s.streamed.group, key.Left), lookupChunk)*runs))
	fetched := s.build.goal(required{lookup: column, keys: keys, runs: max(rounded(runs), s.goal.runs)})
	return &candidate{
		node: s.node, op: &op, inputs: []*goal{s.streamed, fetched},
		cost: s.matching(s.streamed) + (rows+s.wanted(fetched))*shoalBuild,
	}
}

// filtered reads the second input first, and asks only for the rows of the first that have its keys.
func (s joinSides) filtered() *candidate {
	op, key := s.op, s.op.Keys[0]
	column, exact := key.Column()
	keys := rounded(s.valuesIn(s.build, key.Right))
	if !exact || op.Kind.KeepsUnmatched() || !s.goal.metBy(nil) || keys > physical.MaxKeys ||
		s.node.Props().Volatile() {
		return nil
	}
	op.Filter = column
	return s.hashed(op, s.streamed.group.goal(required{lookup: column, keys: keys, runs: 1}))
}

// rounded rounds an estimate up to a power of the square root of 2, so that similar requirements share a goal.
func rounded(x float64) float64 { return math.Exp2(math.Ceil(2*math.Log2(x)) / 2) }

// equalities picks out the conditions that equate something of one side with something of the other.
func equalities(conds []rel.Expr, left, right rel.ColSet) (keys []rel.Equality, rest []rel.Expr) {
	for _, cond := range conds {
		eq, ok := rel.AsEquality(cond, left)
		if ok && !eq.Left.Facts().Cols.Overlaps(right) && eq.Right.Facts().Cols.Overlaps(right) &&
			!cond.Facts().HasSubquery {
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
