package cbo

import (
	"math"
	"slices"
)

// search runs tasks from a stack, so the task pushed last finishes, with all it pushes, first.
type search struct {
	*memo
	stack []task
}

type task interface{ perform(*search) }

func (s *search) run(root *goal) {
	s.push(optimizeGroup{root, math.Inf(1)})
	for len(s.stack) > 0 {
		next := s.stack[len(s.stack)-1]
		s.stack = s.stack[:len(s.stack)-1]
		s.spent++
		next.perform(s)
	}
}

func (s *search) push(t task) { s.stack = append(s.stack, t) }

func (s *search) try(g *goal, candidates []*candidate) {
	for _, c := range slices.Backward(candidates) {
		c.goal, c.cost = g, s.perturbed(c.cost)
		s.push(optimizeInputs{c, 0})
	}
}

func (s *search) perturbed(cost float64) float64 {
	if s.Perturb != nil {
		cost = s.Perturb(cost)
	}
	return min(cost, maxCost)
}

// optimizeGroup finds the best plan for a goal that costs less than the bound. It costs what the
// group has before it explores, so that there is a plan to beat, and one to fall back on.
type optimizeGroup struct {
	goal  *goal
	bound float64
}

func (t optimizeGroup) perform(s *search) {
	g := t.goal
	if g.bound > 0 {
		t.bound = math.Inf(1) // a goal is searched at most twice
	}
	g.bound, g.tried = t.bound, nil
	s.push(exploreGroup{g})
	for _, e := range slices.Backward(g.group.exprs) {
		s.push(implement{g, e})
	}
	s.try(g, s.enforcers(g))
}

// exploreGroup applies each exploration rule to a group, once.
type exploreGroup struct{ goal *goal }

func (t exploreGroup) perform(s *search) {
	g := t.goal.group
	if g.explored {
		return
	}
	g.explored = true
	for _, rule := range explorations {
		s.push(applyRule{t.goal, rule})
	}
}

// applyRule adds a rule's expressions to a group, and has them tried for the goal at hand.
type applyRule struct {
	goal *goal
	rule exploration
}

func (t applyRule) perform(s *search) {
	g := t.goal.group
	for _, e := range t.rule(s.memo, g) {
		g.exprs = append(g.exprs, e)
		s.push(implement{t.goal, e})
	}
}

// implement proposes the physical operators for an expression.
type implement struct {
	goal *goal
	expr *expr
}

func (t implement) perform(s *search) {
	// Past the budget, other join orders are not even costed.
	if g := t.goal.group; s.exhausted() && g.graph != nil && t.expr != g.exprs[0] {
		return
	}
	if t.goal.site == onNodes {
		s.try(t.goal, s.onNodes(t.expr))
	} else {
		s.try(t.goal, s.inShoal(t.goal, t.expr))
	}
}

// optimizeInputs costs a candidate one input at a time, and gives up when it cannot win.
type optimizeInputs struct {
	candidate *candidate
	next      int
}

func (t optimizeInputs) perform(s *search) {
	c := t.candidate
	for ; t.next < len(c.inputs); t.next++ {
		// The cost of a plan on the nodes is not the sum of its inputs': an index may spare most of one.
		input, room := c.inputs[t.next], math.Inf(1)
		if c.finish == nil {
			room = c.goal.limit() - c.cost
		}
		switch {
		case input.best != nil:
			c.cost += input.best.cost
		case room > input.bound:
			s.push(t)
			s.push(optimizeGroup{input, room})
			return
		case math.IsInf(input.bound, 1):
			c.reject("not possible")
			return
		default:
			c.reject("pruned")
			return
		}
	}
	if c.finish != nil {
		if !c.finish(c) {
			c.reject("not co-located")
			return
		}
		c.cost = s.perturbed(c.cost)
	}
	if c.goal.tried = append(c.goal.tried, c); c.cost < c.goal.limit() {
		c.goal.best = c
	}
}

func (c *candidate) reject(why string) {
	c.rejected = why
	c.goal.tried = append(c.goal.tried, c)
}
