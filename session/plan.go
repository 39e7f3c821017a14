package session

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/cbo"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/rbo"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/bind"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// plan is what is known of how to run the statements of one shape. Sessions share it.
type plan struct {
	snapshot *schema.Snapshot
	traits   sqlparse.Traits
	// bound is nil if the home node has all that the statement needs, whatever its literals are.
	bound *bind.Bound
	// tables lists the tables and views that the statement names, and written those that it changes.
	tables, written []schema.Name
	// targets say where the rows of each table that it reads may be.
	targets []physical.Target
	// singleUse keeps the plan out of the cache.
	singleUse bool
	// lock, if set before binding, gives the locking clause of each scan that has none of its own.
	lock func(*schema.Table) string
	// inReadingOrder, likewise, gives rows that have no ORDER BY the order in which MySQL reads them.
	inReadingOrder bool

	// The rest is for statements that turn out to need several nodes, and is made when one does.
	mu       sync.Mutex
	rules    *rbo.Planner
	logical  rel.Query
	physical *physical.Plan
	columns  []wire.Column
	// noticed says that the home node has warnings about the statement's text.
	noticed bool
	// smallRuns counts the latest runs that pulled few rows and were soon over, up to frequentRuns.
	smallRuns atomic.Int32
}

// Tuning varies how statements are planned and run without changing any answer. Tests use it to run
// the plans and batch shapes that would otherwise never be chosen.
type Tuning struct {
	BatchSize int
	// Memory takes the place of shoal_query_memory.
	Memory int64
	// Small treats every run as if many before it had been small.
	Small    bool
	SkipRule func(rule string) bool
	Perturb  func(cost float64) float64
}

// planFor returns the statement's plan, from the cache if it can.
func (s *Session) planFor(ctx context.Context, text *lex.Text) (*plan, error) {
	if len(text.SQL) > maxCachedText || s.namesTemporary(text) {
		return s.newPlan(ctx, text, nil)
	}
	key := s.planKey(text, s.engine.Catalog.Snapshot().Version)
	if p := s.engine.plans.get(key, text); p != nil {
		if p.bound == nil {
			return p, nil
		}
		return p, text.CheckLiterals()
	}
	p, err := s.newPlan(ctx, text, nil)
	if err == nil && !p.singleUse {
		var pinned []int
		if p.bound != nil {
			pinned = p.bound.Pinned
		}
		s.engine.plans.put(key, text, pinned, p)
	}
	return p, err
}

func (s *Session) newPlan(ctx context.Context, text *lex.Text, trace func(rbo.Firing)) (*plan, error) {
	p := &plan{traits: sqlparse.TraitsOf(text)}
	// A variable's type is part of the plan, and differs from client to client.
	p.singleUse = len(p.traits.Variables) > 0
	stmt, err := sqlparse.Parse(text, s.state.charsets, s.state.functions.Mode)
	spread, refusal := s.findTables(ctx, p, text, stmt)
	if refusal != nil {
		return nil, refusal
	} else if !spread && (!p.traits.UsesSessionState || p.traits.Writes) {
		return p, nil
	}
	if err == nil {
		err = s.bind(ctx, p, stmt, trace)
	}
	if err == nil {
		return p, nil
	}
	// What is wrong with the statement is for MySQL to say, before what Shoal cannot do.
	if _, invalid := s.describe(ctx, text, p.traits); invalid != nil {
		return nil, invalid
	} else if !spread && sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET) && text.Find(0, "SQL_CALC_FOUND_ROWS") < 0 {
		p.bound = nil
		return p, nil
	}
	return nil, err
}

// enginePlan plans a query of Shoal's own making, which is neither relayed nor cached, and holds its
// tables. adjust sees the plan before it is bound.
func (s *Session) enginePlan(ctx context.Context, text *lex.Text, adjust func(*plan)) (*plan, error) {
	for {
		p := &plan{traits: sqlparse.TraitsOf(text)}
		adjust(p)
		stmt, err := sqlparse.Parse(text, s.state.charsets, s.state.functions.Mode)
		if err == nil {
			_, err = s.findTables(ctx, p, text, stmt)
		}
		if err == nil {
			err = s.bind(ctx, p, stmt, nil)
		}
		if err != nil {
			_, invalid := s.describe(ctx, text, p.traits)
			return nil, cmp.Or(invalid, err)
		}
		if current, err := s.holdTables(ctx, p); err != nil || current {
			return p, err
		}
	}
}

func (s *Session) bind(ctx context.Context, p *plan, stmt *sqlparse.Statement, trace func(rbo.Firing)) (err error) {
	settings := s.state.functions
	p.rules = &rbo.Planner{
		Builder: &rel.Builder{Settings: &settings, Typer: s.typer(ctx)}, Trace: trace, Skip: s.engine.Tuning.SkipRule,
	}
	defer func() { p.rules.Typer = nil }() // the plan must not hold on to this session
	env := bind.Env{
		Schema: p.snapshot, Database: s.database, Client: s, Unset: s.unsetVariables(p.traits),
		InReadingOrder: p.inReadingOrder,
		RepeatsHours:   func() bool { return s.repeatsHours(ctx, p.rules.Builder) },
		IsStored: func(database, name string) bool {
			return s.isStoredFunction(ctx, p.rules.Builder, database, name)
		},
	}
	p.bound, err = bind.Bind(stmt, env, p.rules.Builder)
	if err != nil {
		return err
	}
	if p.lock != nil {
		rel.Walk(p.bound.Query.Plan, func(n rel.Node) {
			if scan, ok := n.(*rel.Scan); ok && scan.Lock == "" {
				scan.Lock = p.lock(scan.Table)
			}
		})
	}
	p.logical, err = p.rules.Run(rbo.Standard, p.bound.Query)
	p.targets = physical.Targets(p.logical.Plan)
	return err
}

// complete returns the physical plan and the result's columns, which the first caller makes.
func (s *Session) complete(
	ctx context.Context, p *plan, text *lex.Text, trace func([]string),
) (*physical.Plan, []wire.Column, error) {
	p.mu.Lock()
	planned, columns, noticed := p.physical, p.columns, p.noticed
	p.mu.Unlock()
	var err error
	if planned == nil || len(p.bound.Named) > 0 || noticed {
		columns, err = s.describe(ctx, text, p.traits)
		if err != nil {
			return nil, nil, err
		} else if noticed, err = s.passOnNotices(ctx); err != nil {
			return nil, nil, err
		}
	}
	if planned != nil {
		return planned, columns, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.physical == nil {
		builder := *p.rules.Builder // a failed search must leave no trace in the shared plan
		builder.Typer = s.typer(ctx)
		optimizer := cbo.Optimizer{
			Rules: &rbo.Planner{Builder: &builder}, Schema: p.snapshot, Perturb: s.engine.Tuning.Perturb, Trace: trace,
		}
		planned, err = optimizer.Optimize(p.logical)
		if err != nil {
			return nil, nil, err
		}
		p.physical, p.columns, p.noticed = planned, columns, noticed
	}
	return p.physical, columns, nil
}

// parameters returns what gives a plan's parameters the values of this statement's literals.
func (s *Session) parameters(text *lex.Text) func(*rel.Param) types.Value {
	return func(param *rel.Param) types.Value {
		value, _ := text.Value(int(text.Literals[param.Index]), s.state.charsets) // checked by planFor
		value.Type = param.Type()                                                 // only the length can differ
		return value
	}
}

// onlyNode returns the node that can answer the statement as it stands, if there is one.
func (s *Session) onlyNode(p *plan, param func(*rel.Param) types.Value) (int, bool) {
	if p.bound != nil && p.traits.UsesSessionState && !p.traits.Writes {
		return 0, false
	}
	node, only := physical.OnlyNode(p.targets, p.snapshot, s.evaluator(param))
	return node, only && (node == schema.SingleOwner || p.bound == nil || !p.bound.CallsStored)
}

func (s *Session) evaluator(param func(*rel.Param) types.Value) physical.Evaluator {
	return func(e rel.Expr) (types.Value, bool) { return rel.Evaluate(e, param, &s.state.functions) }
}
