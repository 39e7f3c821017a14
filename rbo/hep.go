// Package rbo simplifies logical plans with rewrites that need no statistics.
//
// It is a Hep planner: a [Program] is a list of phases, and each phase applies its rules in a given
// order until the plan settles. A rule is one file and a place in [Standard]. Plans are not modified,
// and goroutines may share a Program. Choices that depend on cost belong in cbo.
package rbo

import (
	"fmt"

	"github.com/shoal-sql/shoal/internal/rel"
)

// Rule rewrites one kind of node into an equivalent plan, which may have more columns.
type Rule struct {
	Name string
	// rewrite returns nil if the rule does not apply.
	rewrite func(*Planner, rel.Node) rel.Node
}

// on makes a rule for the nodes of type N.
func on[N rel.Node](name string, rewrite func(*Planner, N) rel.Node) Rule {
	return Rule{name, func(p *Planner, n rel.Node) rel.Node {
		if match, ok := n.(N); ok {
			return rewrite(p, match)
		}
		return nil
	}}
}

// MatchOrder says where a phase tries its rules.
type MatchOrder uint8

// The match orders.
const (
	TopDown MatchOrder = iota
	BottomUp
	// RootOnce tries each rule once, at the root. It is for rules that see the plan whole.
	RootOnce
)

// Phase is a group of rules that run together.
type Phase struct {
	Name  string
	Order MatchOrder
	Rules []Rule
}

// Program is a sequence of phases.
type Program []Phase

// matchLimit bounds the firings of one phase. Only rules that undo each other in a cycle reach it.
const matchLimit = 1_000_000

// Firing records one application of a rule.
type Firing struct {
	Phase, Rule   string
	Before, After rel.Node
}

// Planner holds the state of one statement's rewriting.
type Planner struct {
	*rel.Builder
	// Trace, if set, is called for each firing.
	Trace func(Firing)
	// Skip, if set, switches rules off. No rule is needed for a right answer.
	Skip func(rule string) bool

	// needs are the columns that the reader of the plan wants.
	needs   rel.ColSet
	program Program
	phase   Phase
	settled map[rel.Node]bool
	fired   int
	// shared maps each source query of spools to its rewritten form.
	shared map[*rel.Query]*rel.Query
}

// Run rewrites a query, the plans of its subqueries included.
func (p *Planner) Run(program Program, q rel.Query) (rel.Query, error) {
	p.needs = q.Needs()
	p.program = program
	for _, p.phase = range program {
		p.settled = map[rel.Node]bool{}
		p.fired = 0
		if p.phase.Order != RootOnce {
			q.Plan = p.settle(q.Plan)
			continue
		}
		for _, rule := range p.phase.Rules {
			q.Plan = p.fire(rule, q.Plan)
		}
	}
	return q, p.Err()
}

// settle rewrites a subtree until no rule of the phase applies anywhere in it.
func (p *Planner) settle(n rel.Node) rel.Node {
	for !p.settled[n] {
		before := n
		if p.phase.Order == BottomUp {
			n = p.settleInputs(n)
		}
		if rewritten := p.fireFirst(n); rewritten != n {
			n = rewritten
			continue
		}
		n = p.settleInputs(n)
		if n == before {
			p.settled[n] = true
		}
	}
	return n
}

func (p *Planner) settleInputs(n rel.Node) rel.Node {
	return rel.MapNode(n, p.settle, func(e rel.Expr) rel.Expr {
		return rel.MapSubplans(e, func(s *rel.Subquery) rel.Node { return p.settle(s.Plan) })
	})
}

func (p *Planner) fireFirst(n rel.Node) rel.Node {
	for _, rule := range p.phase.Rules {
		if rewritten := p.fire(rule, n); rewritten != n {
			return rewritten
		}
	}
	return n
}

func (p *Planner) fire(rule Rule, n rel.Node) rel.Node {
	if p.Err() != nil || p.Skip != nil && p.Skip(rule.Name) {
		return n
	}
	rewritten := rule.rewrite(p, n)
	if rewritten == nil || rewritten == n {
		return n
	}
	p.fired++
	if p.fired > matchLimit {
		p.Fail(fmt.Errorf("planning phase %q does not settle: rule %s keeps firing", p.phase.Name, rule.Name))
	}
	if p.Trace != nil {
		p.Trace(Firing{p.phase.Name, rule.Name, n, rewritten})
	}
	return rewritten
}
