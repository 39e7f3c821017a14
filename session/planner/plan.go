package planner

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/rbo"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/bind"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Plan is what is known of how to run the statements of one fingerprint. Sessions share it, and must not change it.
type Plan struct {
	Snapshot *schema.Snapshot
	Traits   sqlparse.Traits
	// Bound is nil if the node of the single tables has all that the statement needs, whatever its literals are.
	Bound   *bind.Bound
	Logical rel.Query
	// Change is set in the plan that [Planner.ForWrite] makes of an UPDATE or DELETE.
	Change *dml.ChangePlan
	// Tables lists the tables and views that the statement names, and Written those that it changes or locks.
	Tables, Written []schema.Name
	// Targets say where the rows of each table that it reads may be.
	Targets []physical.Target
	// SmallRuns counts the latest consecutive runs that pulled few rows and ended quickly. Package query updates it.
	SmallRuns atomic.Int32

	// singleUse keeps the plan out of the cache.
	singleUse bool
	// source is set in a plan of [Planner.ForWrite].
	source *Source
	rules  *rbo.Planner

	// mu guards the rest, which [Planner.Complete] makes.
	mu       sync.Mutex
	physical *physical.Plan
	columns  []wire.Column
	// latency is that to the nodes when the physical plan was chosen.
	latency time.Duration
	// hasNotices says that the validator has warnings about the statement's text.
	hasNotices bool
}

// Unbound returns the plan of a statement that the node of the single tables is to run unparsed.
func Unbound(c *stmt.Context, traits sqlparse.Traits) *Plan {
	p := &Plan{Traits: traits, Snapshot: c.Snapshot()}
	p.noteTables(c.WordsAsNames(c.Text), nil, c.Database())
	return p
}

// findTables gives a plan a snapshot that has the statement's tables. distributed says that one node alone might give a
// wrong answer or miss a copy of a row. parsed is nil if the statement could not be parsed.
func (p *Plan) findTables(c *stmt.Context, parsed *sqlparse.Statement) (distributed bool, err error) {
	p.Snapshot = c.Catalog.Snapshot()
	var names []schema.Name
	if parsed != nil {
		names = parsed.Tables(c.Database())
	} else {
		names = c.WordsAsNames(c.Text)
	}
	for _, name := range names {
		switch {
		case p.Snapshot.IsSystem(name.Database) && p.Traits.Writes &&
			(parsed == nil || slices.Contains(parsed.Written(c.Database(), p.Snapshot), name)):
			return false, p.Snapshot.CheckWritable(name.Database)
		case p.Snapshot.IsSystem(name.Database), p.Snapshot.Knows(name):
		case parsed == nil, name.Database == "", parsed.Defines(name.Table), c.IsTemporary(name):
		default:
			// The table may be newer than the snapshot. If it does not exist, there is no plan worth keeping.
			if err := c.Catalog.Discover(c.Ctx, name); err != nil {
				return false, err
			}
			p.Snapshot, p.singleUse = c.Catalog.Snapshot(), true
		}
	}
	if c.MayUseTemporary() {
		p.Snapshot, p.singleUse = c.Pinned.Overlay(p.Snapshot), true
	}
	p.noteTables(names, parsed, c.Database())
	return slices.ContainsFunc(p.Tables, func(name schema.Name) bool {
		t := p.Snapshot.Table(name)
		return t.View != "" || t.Placement == schema.Sharded ||
			p.Traits.Writes && (t.Placement == schema.Broadcast || t.GuardedTriggers || p.Snapshot.HasSpanningKeys(t))
	}), nil
}

// noteTables keeps those of a statement's names that are tables.
func (p *Plan) noteTables(names []schema.Name, parsed *sqlparse.Statement, database string) {
	for _, name := range names {
		if p.Snapshot.Table(name) != nil && !slices.Contains(p.Tables, name) {
			p.Tables = append(p.Tables, name)
		}
	}
	if p.Traits.ForUpdate || p.Traits.Writes && parsed == nil {
		p.Written = p.Tables
	} else if p.Traits.Writes {
		p.Written = parsed.Written(database, p.Snapshot)
	}
}

// isCurrent reports whether the plan holds under a snapshot: at most the statistics of other tables have changed.
func (p *Plan) isCurrent(snapshot *schema.Snapshot) bool {
	if snapshot.Version == p.Snapshot.Version {
		return true
	}
	changed := func(name schema.Name) bool { return snapshot.Table(name) != p.Snapshot.Table(name) }
	return snapshot.SchemaVersion == p.Snapshot.SchemaVersion && !slices.ContainsFunc(p.Tables, changed) &&
		!slices.ContainsFunc(p.Targets, func(target physical.Target) bool { return changed(target.Table.Name) })
}

// Lock takes the metadata locks for all that the plan uses, and reports whether the plan still holds under them.
func (p *Plan) Lock(c *stmt.Context) (current bool, err error) {
	if len(p.Tables) == 0 {
		if c.Txn.Open() {
			_, err = c.Lock(mdl.Read)
		}
		return true, err
	}
	if len(p.Written) > 0 {
		if _, err := c.Lock(mdl.Write, p.Written...); err != nil {
			return false, err
		}
	}
	snapshot, err := c.Lock(mdl.Read, p.Tables...)
	// Views name further tables.
	for i := 0; i < len(p.Targets) && err == nil; i++ {
		if name := p.Targets[i].Table.Name; !slices.Contains(p.Tables, name) && !name.IsSystem() {
			snapshot, err = c.Lock(mdl.Read, name)
		}
	}
	return err == nil && p.isCurrent(snapshot), err
}

// IsCurrent reports whether the plan still holds after further locks were taken.
func (p *Plan) IsCurrent(c *stmt.Context) bool { return p.isCurrent(c.Snapshot()) }

// OnlyNode returns the node that can answer the statement as it stands, if there is one.
func (p *Plan) OnlyNode(c *stmt.Context) (int, bool) {
	if p.Bound != nil && (p.Bound.NeedsEngine || c.EngineOnly || p.Traits.UsesSessionState && !p.Traits.Writes) {
		return 0, false
	}
	node, only := physical.OnlyNode(p.Targets, p.Snapshot, Evaluator(c))
	return node, only && (node == schema.SingleOwner || p.Bound == nil || !p.Bound.CallsStored)
}

// Parameters returns the function that gives a plan's parameters the values of the statement's literals.
func Parameters(c *stmt.Context) func(*rel.Param) types.Value {
	return func(param *rel.Param) types.Value { return parameter(c, param) }
}

func parameter(c *stmt.Context, param *rel.Param) types.Value {
	// The literals were checked when the plan was looked up. Only a type's length can differ from the planned one.
	token, _ := c.Text.InSlot(param.Index)
	value, _ := c.Text.Value(token, c.Settings.Charsets)
	value.Type = param.Type()
	return value
}

// Evaluator returns the function that computes a plan's routing expressions for the statement.
func Evaluator(c *stmt.Context) physical.Evaluator {
	return func(e rel.Expr) (types.Value, bool) {
		return rel.Evaluate(e, func(param *rel.Param) types.Value { return parameter(c, param) }, &c.Settings.Functions)
	}
}

// bytes estimates the memory that the plan holds once it is complete. The figures are upper bounds of measured ones.
func (p *Plan) bytes(text *lex.Text) int {
	const perPlan, perToken, perColumn, perViewByte = 2 << 10, 300, 400, 64
	if p.Bound == nil {
		return perPlan
	}
	bytes := perPlan + len(text.SQL) + perToken*(len(text.Tokens)+2*(text.Slots()-len(text.Literals)))
	for _, target := range p.Targets {
		bytes += perPlan + perColumn*len(target.Table.Columns)
	}
	for _, name := range p.Tables {
		bytes += perViewByte * len(p.Snapshot.Table(name).View)
	}
	return bytes
}
