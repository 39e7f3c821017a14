// Package planner turns a statement into a plan, which it keeps in the cache under the statement's fingerprint.
//
// A [Plan] is made in two steps. The first binds and rewrites the statement, which is enough to see whether one node
// can answer it. Only if none can does [Planner.Complete] run the cost-based search.
package planner

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/cbo"
	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/rbo"
	"github.com/shoal-sql/shoal/session/cache"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/bind"
)

// maxCachedText keeps the plans of bulky statements, which are seldom repeated, from filling memory.
const maxCachedText = 32 << 10

// Planner is safe for concurrent use.
type Planner struct {
	// Tuning may be changed while no statement runs.
	Tuning Tuning

	// builtIn has the names that are known to be MySQL's own functions.
	builtIn sync.Map
	// systemZone is the validator's system_time_zone, once a plan has needed it.
	systemZone atomic.Value
}

// Tuning varies how statements are planned and run without changing any answer. Tests use it to run
// the plans and batch sizes that would otherwise never be chosen.
type Tuning struct {
	BatchSize int
	// Memory takes the place of shoal_query_memory.
	Memory int64
	// Small treats every run as if many before it had been small.
	Small    bool
	SkipRule func(rule string) bool
	Perturb  func(cost float64) float64
}

// cached is what a cache entry holds. If the plan depends on the values of some literals, the fingerprint's entry only
// lists them, and the plan is in the variant for their values.
type cached struct {
	plan   *Plan
	pinned []int
	bytes  int
}

// Locked returns the statement's plan, with metadata locks on its tables.
func (pl *Planner) Locked(c *stmt.Context) (*Plan, error) {
	for {
		p, err := pl.For(c)
		if err != nil {
			return nil, err
		}
		if current, err := p.Lock(c); err != nil || current {
			return p, err
		}
	}
}

// For returns the statement's plan, from the cache if it can.
func (pl *Planner) For(c *stmt.Context) (*Plan, error) {
	reader := copyReader(c)
	plan := func() (*Plan, error) {
		p, err := pl.New(c, nil)
		if err == nil {
			p.readCopiesOn(c, reader)
		}
		return p, err
	}
	if !isCacheable(c) {
		return plan()
	}
	entry := entryOf(c)
	if reader != schema.BroadcastReader {
		entry = c.Cache.Variant(entry, func(key []byte) []byte { return fmt.Append(key, "copies on ", reader) })
	}
	return cachedIn(c, entry, plan)
}

// entryOf returns the statement's entry in the cache. Which functions are interpreted depends on more than its text.
func entryOf(c *stmt.Context) *cache.Entry {
	if !c.NeedsEngine() {
		return c.CacheEntry()
	}
	return c.Cache.Variant(c.CacheEntry(), func(key []byte) []byte {
		if c.Programs.Interprets() {
			key = fmt.Append(key, c.Programs.Routines, c.Programs.HasEffects())
		}
		return append(key, 0)
	})
}

func isCacheable(c *stmt.Context) bool {
	return len(c.Text.SQL) <= maxCachedText && !c.MayUseTemporary()
}

// cachedIn returns the plan in a cache entry, which it makes if there is none that holds.
func cachedIn(c *stmt.Context, entry *cache.Entry, plan func() (*Plan, error)) (*Plan, error) {
	found, _ := entry.Plan.Load().(cached)
	if len(found.pinned) > 0 {
		found, _ = variant(c, entry, found.pinned).Plan.Load().(cached)
	}
	if p := found.plan; p != nil && p.isCurrent(c.Catalog.Snapshot()) {
		if p.Bound == nil {
			return p, nil
		}
		return p, c.Text.CheckLiterals()
	}
	p, err := plan()
	if err != nil || p.singleUse {
		return p, err
	}
	if p.Bound != nil && len(p.Bound.Pinned) > 0 {
		store(c, entry, cached{pinned: p.Bound.Pinned, bytes: 8 * cap(p.Bound.Pinned)})
		entry = variant(c, entry, p.Bound.Pinned)
	}
	store(c, entry, cached{plan: p, bytes: p.bytes(c.Text)})
	return p, nil
}

func store(c *stmt.Context, entry *cache.Entry, content cached) {
	replaced, _ := entry.Plan.Swap(content).(cached)
	c.Cache.Charge(entry, content.bytes-replaced.bytes)
}

// variant returns the entry for the values of some of the statement's slots.
func variant(c *stmt.Context, entry *cache.Entry, slots []int) *cache.Entry {
	return c.Cache.Variant(entry, func(key []byte) []byte {
		for _, i := range slots {
			token, isPadding := c.Text.InSlot(i)
			if isPadding {
				continue
			}
			raw := c.Text.Raw(token)
			key = binary.AppendUvarint(key, uint64(i))
			key = append(binary.AppendUvarint(key, uint64(len(raw))), raw...)
		}
		return key
	})
}

// New plans a statement without the cache. trace, which may be nil, is told of each rule that fires.
func (pl *Planner) New(c *stmt.Context, trace func(rbo.Firing)) (*Plan, error) {
	p := &Plan{Traits: sqlparse.TraitsOf(c.Text)}
	// A variable's type is part of the plan, and differs from client to client.
	p.singleUse = len(p.Traits.Variables) > 0
	parsed, err := parse(c)
	distributed, refusal := p.findTables(c, parsed)
	distributed = distributed || c.NeedsEngine()
	if refusal != nil {
		return nil, refusal
	}
	if !distributed && (!p.Traits.UsesSessionState || p.Traits.Writes) {
		return p, nil
	}
	if err == nil {
		err = pl.bind(c, p, parsed, trace)
	}
	if err == nil {
		return p, nil
	}
	// MySQL's own complaint about the statement comes before what Shoal cannot do.
	if _, invalid := Describe(c, p.Traits); invalid != nil {
		return nil, invalid
	}
	if !distributed && sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET) && c.Text.Find(0, "SQL_CALC_FOUND_ROWS") < 0 {
		p.Bound = nil // the node can run what the binder cannot
		return p, nil
	}
	return nil, err
}

// Internal plans a query of Shoal's own making, which is neither relayed nor cached, and locks its tables.
func (pl *Planner) Internal(c *stmt.Context) (*Plan, error) {
	for {
		p, err := pl.newInternal(c, nil, nil)
		if err != nil {
			return nil, err
		}
		p.readCopiesOn(c, copyReader(c))
		if current, err := p.Lock(c); err != nil || current {
			return p, err
		}
	}
}

// newInternal is like [Planner.New] for a statement that the engine will run whatever its tables are. source is nil
// unless it is part of a write.
func (pl *Planner) newInternal(c *stmt.Context, source *Source, trace func(rbo.Firing)) (*Plan, error) {
	p := &Plan{Traits: sqlparse.TraitsOf(c.Text), source: source}
	p.Traits.Locks, p.singleUse = p.Traits.Locks || source.locks(), len(p.Traits.Variables) > 0
	parsed, err := parse(c)
	if err == nil {
		_, err = p.findTables(c, parsed)
	}
	if err == nil {
		err = pl.bind(c, p, parsed, trace)
	}
	if err != nil {
		_, invalid := Describe(c, p.Traits)
		return nil, cmp.Or(invalid, err)
	}
	return p, nil
}

func parse(c *stmt.Context) (*sqlparse.Statement, error) {
	return sqlparse.Parse(c.Text, c.Settings.Charsets, c.Settings.Functions.Mode, c.Programs.FunctionNames()...)
}

// bind gives a plan its logical form.
func (pl *Planner) bind(c *stmt.Context, p *Plan, parsed *sqlparse.Statement, trace func(rbo.Firing)) (err error) {
	builder := &rel.Builder{Settings: new(c.Settings.Functions), Typer: pl.typer(c)}
	defer func() { builder.Typer = nil }() // a cached plan must not hold on to this session
	p.rules = &rbo.Planner{Builder: builder, Trace: trace, Skip: pl.Tuning.SkipRule}
	hasEffects := c.Programs != nil && c.Programs.HasEffects() &&
		(c.Programs.Interprets() || len(p.Traits.Variables) > 0)
	hasEffects = hasEffects || stmt.ChangesLocks(c.Text)
	p.Traits.Assigns = p.Traits.Assigns || hasEffects
	p.Bound, err = bind.Bind(parsed, bind.Env{
		Schema:         p.Snapshot,
		Database:       c.Database(),
		Client:         c,
		Unset:          untypedVariables(c, p.Traits),
		InReadingOrder: p.source != nil,
		Mutates:        p.source != nil && p.Traits.Writes,
		AccessPlan:     func() ([]bind.TableAccess, error) { return dml.AccessPlan(c.Ctx, c.AsClient(), c.Text.SQL) },
		RepeatsHours:   func() bool { return pl.repeatsHours(c, builder) },
		Interprets:     func(f *functions.Stored) bool { return c.Programs.Describe(p.Snapshot, f) },
		HasEffects:     hasEffects,
		SeesChanges:    p.source != nil && p.source.SeesChanges,
		OnlyValues:     p.source != nil && p.source.ForVariables,
		SystemTable:    func(name schema.Name) (*schema.Table, error) { return systemTable(c, name) },
		AccountOf:      c.AccountOfDefiner,
		IsStored:       func(database, name string) bool { return pl.isStoredFunction(c, builder, database, name) },
	}, builder)
	if err != nil {
		return err
	}
	// Finishing a plan that stores documents changes its expressions, which must not happen twice.
	p.singleUse = p.singleUse || p.Bound.SingleUse || p.source != nil && slices.ContainsFunc(p.Bound.Query.Cols,
		func(c *rel.Column) bool { return c.Type().Kind == types.JSON })
	if p.Bound.Mutation != nil {
		p.Change = dml.PlanChange(p.Bound.Mutation)
	}
	if p.source != nil {
		rel.Walk(p.Bound.Query.Plan, func(n rel.Node) {
			if scan, ok := n.(*rel.Scan); ok && scan.Lock == "" && !scan.Table.IsSystem() {
				scan.Lock = p.source.lockingClause(p.Bound.Mutation, scan.Table)
			}
		})
	}
	p.Logical, err = p.rules.Run(rbo.Standard, p.Bound.Query)
	p.Targets = physical.Targets(p.Logical.Plan)
	return err
}

// Builder returns a builder that can add expressions to a bound plan. Its errors leave no trace in the plan.
func (pl *Planner) Builder(c *stmt.Context, p *Plan) *rel.Builder {
	builder := *p.rules.Builder
	builder.Typer = pl.typer(c)
	return &builder
}

// Complete returns the physical plan and the result's columns, which the first caller makes. trace, which may be nil,
// gets the memo of the search.
func (pl *Planner) Complete(c *stmt.Context, p *Plan, trace func([]string)) (*physical.Plan, []wire.Column, error) {
	latency := c.Nodes.Latency()
	p.mu.Lock()
	if isFarFrom(latency, p.latency) {
		p.physical = nil
	}
	planned, columns, hasNotices := p.physical, p.columns, p.hasNotices
	p.mu.Unlock()
	// Column names and warnings about the text can depend on the literals, so those are asked for each time. A write
	// validates its own text.
	isUnchecked := planned == nil && p.source != nil && p.source.ForVariables && len(p.Targets) > 0
	if isUnchecked || p.source == nil && (planned == nil || len(p.Bound.Named) > 0 || hasNotices) {
		var notices []sqlerr.Warning
		var err error
		columns, notices, err = DescribeWithNotices(c, p.Traits)
		if err != nil {
			return nil, nil, err
		}
		c.Diagnostics.AddAll(notices, 0)
		hasNotices = len(notices) > 0
	}
	if planned != nil {
		return planned, columns, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.physical == nil {
		optimizer := cbo.Optimizer{
			Rules: &rbo.Planner{Builder: pl.Builder(c, p)}, Schema: p.Snapshot, Perturb: pl.Tuning.Perturb,
			Trace: trace, Latency: float64(latency.Microseconds()),
		}
		planned, err := optimizer.Optimize(p.Logical)
		if err == nil {
			err = loadCollations(c, optimizer.Rules.Collations())
		}
		if err == nil && p.source != nil {
			err = p.source.Finish(pl.Builder(c, p), planned, p.asText())
		}
		if err != nil {
			return nil, nil, err
		}
		p.physical, p.columns, p.hasNotices, p.latency = planned, columns, hasNotices, latency
	}
	return p.physical, columns, nil
}

// isFarFrom reports whether the latency to the nodes has changed enough to search for another plan.
func isFarFrom(a, b time.Duration) bool {
	const factor, least = 4, 500 * time.Microsecond
	return max(a, b) > factor*min(a, b)+least
}
