package query

import (
	"errors"
	"slices"
	"time"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/shards/window"
	"github.com/shoal-sql/shoal/vexec"
)

// At READ COMMITTED a branch takes a new view for each request, but a query must see one state. So a query that the
// engine runs inside such a transaction goes one of two ways:
//
//   - If it takes no locks and cannot see the transaction's own changes, it runs aside: on other connections, with a
//     snapshot of its own.
//   - Otherwise commits are held off its nodes while it runs, and its rows are buffered meanwhile.

// holdLimits bound how long each attempt holds commits off. A query that takes locks starts with short ones, because it
// may be waiting for a transaction whose commit it is holding off. It keeps the locks for its next attempt.
var holdLimits = []time.Duration{20 * time.Millisecond, 100 * time.Millisecond, time.Second, window.WaitLimit / 2}

var errDisturbed = errors.New("a commit has ended while the query ran")

// needsStatementView reports whether the plan has a plain read in a transaction at READ COMMITTED.
func needsStatementView(c *stmt.Context, p *planner.Plan) bool {
	inTransaction := c.Txn.Open() || p.Traits.Locks || callsWriter(c, p)
	return inTransaction && len(p.Targets) > 0 && c.ReadsCommitted() && readsPlainly(c, p)
}

func (r *Runner) executeCommitted(
	c *stmt.Context, p *planner.Plan, planned *physical.Plan, env vexec.Env, emit Emit,
) (x *vexec.Execution, err error) {
	takesLocks := rel.Locks(p.Logical.Plan)
	if !takesLocks && !mayReadOwnChanges(c, p) {
		err = c.ReadAside(txn.ReadCommitted, func(c *stmt.Context) (err error) {
			x, err = r.executeOnce(c, p, planned, env, emit)
			return err
		})
		return x, err
	}
	limits := holdLimits
	if !takesLocks || p.Traits.Assigns || p.Bound.CallsStored {
		limits = limits[len(limits)-1:]
	}
	c = c.Copy()
	c.HoldsCommits = true
	for _, limit := range limits {
		env.Guard = func(run func() error) error {
			consistent, err := c.Txn.HoldCommits(c.Ctx, txn.Hold{
				Nodes: nodesOf(c, p, nil), ReadsSingle: readsSingleTables(p), Limit: limit,
			}, run)
			if err == nil && !consistent {
				return errDisturbed
			}
			return err
		}
		x, err = r.executeOnce(c, p, planned, env, emit)
		if !errors.Is(err, errDisturbed) {
			return x, err
		}
		c.Conns.TakeWarnings() // the next attempt raises them again
	}
	return nil, txn.ErrSnapshotTooOld
}

// mayReadOwnChanges reports whether the plan may read what only the client's own connections can see.
func mayReadOwnChanges(c *stmt.Context, p *planner.Plan) bool {
	return p.Bound.CallsStored || slices.ContainsFunc(p.Targets, func(target physical.Target) bool {
		if target.Table.Placement == schema.Single { // a trigger may have changed it without a metadata lock
			return c.Conns.HasWritten(shards.SingleTables) || c.IsTemporary(target.Table.Name) ||
				c.Txn.Locks.Holds(target.Table.Name, mdl.Write)
		}
		return c.Txn.Locks.Holds(target.Table.Name, mdl.Write)
	})
}

func readsSingleTables(p *planner.Plan) bool {
	isSingle := func(target physical.Target) bool { return target.Table.Placement == schema.Single }
	return p.Bound.CallsStored || slices.ContainsFunc(p.Targets, isSingle)
}
