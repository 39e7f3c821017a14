package query

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/vexec"
)

// A run within these bounds gains nothing from a goroutine for each node.
const (
	smallRows = 1024
	smallTime = 50 * time.Millisecond
)

// frequentRuns is the number of small runs in a row that repays preparing a fragment on each connection.
const frequentRuns = 16

// NewExecution builds the pipelines of a plan for one run. It fills in the rest of env.
func (r *Runner) NewExecution(
	c *stmt.Context, p *planner.Plan, planned *physical.Plan, env vexec.Env,
) (*vexec.Execution, error) {
	tuning := &r.Planner.Tuning
	env.Source, env.Snapshot = rowSource{c.AsEngine()}, p.Snapshot
	env.Settings, env.Client, env.Warn = &c.Settings.Functions, c, c.Diagnostics.Add
	env.Param, env.IsPadding, env.BatchSize = planner.Parameters(c), c.Text.IsPadding, tuning.BatchSize
	if p.Traits.Assigns {
		env.BatchSize = 1 // a row may read what the row before it has assigned
	}
	env.Repeatable, env.LocksAtOnce = isRepeatable(c, p), c.LocksAtOnce
	runs := p.SmallRuns.Load()
	env.Small, env.Frequent = env.Small || runs > 0 || tuning.Small, runs >= frequentRuns || tuning.Small
	if c.Programs.Interprets() || p.Bound.UsesNamedLocks {
		// These functions use the client's connections, so no other lane may run meanwhile. One row at a time keeps a
		// function from running for rows beyond a LIMIT.
		env.Small, env.BatchSize = true, 1
	}
	limit, _ := strconv.ParseInt(c.Vars.Own(vars.QueryMemory), 10, 64) // it was accepted as a number
	env.Budget = vexec.Budget{Limit: cmp.Or(tuning.Memory, limit), Shared: c.Nodes.Memory()}
	return vexec.New(planned, env)
}

// isRepeatable reports whether a query sees one state from its start to its end, and does not change that state itself.
func isRepeatable(c *stmt.Context, p *planner.Plan) bool {
	options := c.AutocommitOptions()
	if c.Txn.Open() {
		options = c.Txn.Options()
	}
	return !p.Traits.Writes && !p.Traits.Locks && !p.Bound.CallsStored &&
		options.Isolation != txn.ReadUncommitted && c.SnapshotMode() != txn.NoSnapshots
}

// Emit takes a batch of the rows of an execution.
type Emit func(*vexec.Execution, *vexec.Batch) error

// Each runs a plan through the engine, and passes each batch of its rows to emit.
func (r *Runner) Each(c *stmt.Context, p *planner.Plan, planned *physical.Plan, emit func(*vexec.Batch) error) error {
	_, err := r.Execute(c, p, planned, vexec.Env{}, func(_ *vexec.Execution, b *vexec.Batch) error { return emit(b) })
	return err
}

// Execute gives a plan the view that its transaction calls for, and runs it. It returns the execution that did.
func (r *Runner) Execute(
	c *stmt.Context, p *planner.Plan, planned *physical.Plan, env vexec.Env, emit Emit,
) (x *vexec.Execution, err error) {
	readsSystem := func(target physical.Target) bool { return target.Table.IsSystem() }
	if !slices.ContainsFunc(p.Targets, readsSystem) {
		return r.executeInView(c, p, planned, env, emit)
	}
	err = c.AsShadow(func(shadow *stmt.Context) (err error) {
		env.SystemSource = rowSource{shadow.AsEngine()}
		x, err = r.executeInView(c, p, planned, env, emit)
		return err
	})
	return x, err
}

func (r *Runner) executeInView(
	c *stmt.Context, p *planner.Plan, planned *physical.Plan, env vexec.Env, emit Emit,
) (*vexec.Execution, error) {
	if needsStatementView(c, p) {
		return r.executeCommitted(c, p, planned, env, emit)
	}
	return r.executeOnce(c, p, planned, env, emit)
}

func (r *Runner) executeOnce(
	c *stmt.Context, p *planner.Plan, planned *physical.Plan, env vexec.Env, emit Emit,
) (*vexec.Execution, error) {
	x, err := r.NewExecution(c, p, planned, env)
	if err != nil {
		return nil, err
	}
	notices := slices.Clone(c.Diagnostics.List())
	if callsWriter(c, p) && (!c.InTransaction() || c.Programs.Interprets()) {
		// The functions' changes must be committed before the result ends, and undone if it fails.
		err = c.Atomically(func() error { return run(c, p, x, emit) })
	} else {
		err = run(c, p, x, emit)
	}
	if err != nil {
		return nil, err
	}
	mergeWarnings(c, p, notices)
	return x, nil
}

// callsWriter reports whether a plan calls a stored function that may change rows, or that needs a transaction for its
// sub-statements.
func callsWriter(c *stmt.Context, p *planner.Plan) bool {
	return p.Bound.CallsStored && c.Programs != nil && (c.Programs.OnNode.Writes || c.Programs.Interprets())
}

func run(c *stmt.Context, p *planner.Plan, x *vexec.Execution, emit Emit) (err error) {
	if p.Bound.CallsStored { // a stored function may write
		if _, err := c.Lock(mdl.Write); err != nil {
			return err
		}
		if c.Programs == nil || c.Programs.CallsOnNode {
			defer c.Conns.MarkWritten(shards.SingleTables)
		}
	}
	c.AsEngine()
	x.Located, err = beforeEngine(c, p, x.Guard == nil)
	if err != nil {
		return err
	}
	// A killed statement without tables still answers, as MySQL's SELECT BENCHMARK(...) does.
	killed := func() error {
		if len(p.Targets) > 0 && c.Ctx.Err() != nil {
			return context.Cause(c.Ctx)
		}
		return nil
	}
	begun := time.Now()
	err = x.Run(c.Ctx, func(b *vexec.Batch) error {
		if err := killed(); err != nil {
			return err
		}
		return emit(x, b)
	})
	if x.Pulled() > smallRows || time.Since(begun) > smallTime {
		p.SmallRuns.Store(0)
	} else if p.SmallRuns.Load() < frequentRuns {
		p.SmallRuns.Add(1)
	}
	return cmp.Or(err, killed())
}
