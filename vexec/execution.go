// Package vexec runs physical plans over batches of column vectors.
//
// A plan is cut into pipelines at the operators that need all of their input. A pipeline is a source, stages and a
// sink. A source has a lane for each node that it reads. Each lane is a goroutine that pushes its batches through the
// stages by plain calls. So nothing is queued or copied on the way, and a slow client slows the nodes. Stages that must
// see the rows of all lanes run under a lock.
package vexec

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
)

// DefaultBatchSize is the most rows in a batch, unless Env says otherwise.
const DefaultBatchSize = 1024

// ErrEnough is returned by a reader of rows to end the run early and without an error.
var ErrEnough = errors.New("no more rows are wanted")

// Env is what one run of a plan works with.
type Env struct {
	Source RowSource
	// SystemSource reads the system tables, whose rows may depend on who reads them.
	SystemSource RowSource
	Snapshot     *schema.Snapshot
	Settings     *functions.Settings
	Client       functions.Client
	Warn         func(sqlerr.Warning)
	// Param gives the value of a parameter in this run.
	Param func(*rel.Param) types.Value
	// IsPadding, which may be nil, reports whether a parameter only repeats the one before it in this run.
	IsPadding func(slot int) bool
	// Located has the nodes of the targets for which those are known. It may be set until the run starts.
	Located physical.Located
	// BatchSize is 1 to evaluate row by row, as assignments need.
	BatchSize int
	Budget    Budget
	// Small says that the query is expected to return few rows quickly. They are read on the caller's goroutine.
	Small bool
	// Frequent says that the plan has had many small runs, so that its fragments are worth preparing.
	Frequent bool
	// Repeatable says that a fragment gives the same rows each time it is sent in this run. Without that, a paged scan
	// asks for all rows at once.
	Repeatable bool
	// LocksAtOnce says that a fragment that locks may go to all its nodes at once.
	LocksAtOnce bool
	// Verbatim asks for batches of one column, which holds whole text rows in utf8mb4. [New] clears it
	// if the rows must be decoded.
	Verbatim bool
	// Guard, if set, must call run, which reads the nodes and buffers the whole result. No row is emitted unless Guard
	// succeeds. It excludes Verbatim.
	Guard func(run func() error) error
	// Measure turns on the counting and timing that EXPLAIN ANALYZE shows.
	Measure bool
	// Describe prepares for [Execution.Pipelines].
	Describe bool
}

// Execution is one run of a plan.
type Execution struct {
	Env
	// instance is nil once it has been handed on to a later run.
	instance *instance
	skipped  uint64
	pulled   int64
}

// instance is the pipelines of a plan. It serves one run at a time.
type instance struct {
	Env
	resources resources
	plan      *physical.Plan
	root      *pipeline
	output    *forward
	// call is the context that function kernels get.
	call functions.Context
	// subplans are shared by all mentions of a subquery. They run on one goroutine at a time.
	subplans map[*physical.Subplan]*subplan
	spools   map[*physical.Subplan]*spool
	// skipped is set if the statement's own limit has an offset.
	skipped             func() uint64
	pulled, pulledBytes atomic.Int64

	// These decide whether another run can use the pipelines. See reuse.go.
	variant variant
	padding []paddingAnswer
	// singleUse is set if it is measured, or if a kernel may keep state from row to row, as RAND does.
	singleUse bool

	mu           sync.Mutex
	meters       map[any]*meter
	preparations []func()
	timestamp    string
}

// New builds the pipelines of a plan, unless an earlier run has left some that fit.
func New(plan *physical.Plan, env Env) (*Execution, error) {
	env.BatchSize = cmp.Or(env.BatchSize, DefaultBatchSize)
	env.Verbatim = env.Verbatim && env.Guard == nil && onlyGathers(plan, env.Frequent)
	if x := reused(plan, &env); x != nil {
		return &Execution{Env: env, instance: x}, nil
	}
	x := &instance{
		plan: plan, variant: variantOf(plan, &env), output: &forward{}, subplans: map[*physical.Subplan]*subplan{},
		meters: map[any]*meter{}, singleUse: env.Measure || env.Describe,
	}
	x.begin(&env)
	b := newBuilder(x)
	x.root = b.into(plan.Root, plan.Cols, "Result", x.output)
	if x.Verbatim {
		x.output.positions = x.output.positions[:1]
	}
	return &Execution{Env: env, instance: x}, b.err
}

// begin gives the instance to a run.
func (x *instance) begin(env *Env) {
	x.Env, x.resources.Budget = *env, env.Budget
	x.Settings = &x.variant.settings // kernels keep this pointer
	x.call = functions.Context{Warn: env.Warn, Client: env.Client}
	x.timestamp = ""
	x.pulled.Store(0)
	x.pulledBytes.Store(0)
}

// now returns the statement's time, in the form of @@timestamp.
func (x *instance) now() (_ string, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.timestamp == "" {
		x.timestamp, err = x.Source.Variable(x.call.Context, "timestamp")
	}
	return x.timestamp, err
}

// Run passes the result to emit, one batch at a time. A batch is valid only during the call. Run may be called once.
func (e *Execution) Run(ctx context.Context, emit func(*Batch) error) error {
	x := e.instance
	x.Located = e.Located
	err := x.run(ctx, emit)
	e.pulled = x.pulled.Load()
	if x.skipped != nil {
		e.skipped = x.skipped()
	}
	if err == nil && x.isWorthKeeping() {
		e.instance = nil
		x.keep()
	}
	return err
}

func (x *instance) run(ctx context.Context, emit emit) error {
	x.call.Context, x.output.emit = ctx, emit
	defer x.resources.close()
	if x.Guard != nil {
		return x.runGuarded(ctx, emit)
	}
	return x.root.run(ctx)
}

// Skipped returns the number of rows that the statement's own OFFSET has skipped in the run.
func (e *Execution) Skipped() uint64 { return e.skipped }

// Pulled returns the number of rows that the nodes have sent in the run.
func (e *Execution) Pulled() int64 { return e.pulled }

// Known returns the value of an expression that depends only on this run's parameters.
func (x *Env) Known(e rel.Expr) (types.Value, bool) {
	return rel.Evaluate(e, x.Param, x.Settings)
}
