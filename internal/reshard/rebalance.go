package reshard

import (
	"context"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// Rebalance prepares the move that gives all nodes equal shares of the buckets, unless they have them.
func Rebalance(ctx context.Context, j *jobs.Job) error {
	if err := j.RequireAllFree(); err != nil {
		return err
	}
	plan := &jobs.RebalancePlan{Before: j.Snapshot.Owners, After: balance(j.Snapshot.Owners, j.Nodes.All())}
	if plan.Before == plan.After {
		return nil
	}
	j.Plan.Rebalance = plan
	return handOver(ctx, j, bucketTransfers(j.Snapshot, &plan.Before, &plan.After))
}

// DrainNode prepares the move that gives a node's buckets to the others, and then takes it out of the cluster.
func DrainNode(ctx context.Context, j *jobs.Job, address string) error {
	drained, err := j.Change.FindNode(ctx, address)
	switch {
	case err != nil:
		return err
	case drained < 0:
		return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "There is no such node: give the host:port of one of %s",
			strings.Join(j.Snapshot.Nodes, ", "))
	case drained == shards.MetadataStore.Node():
		return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "%s is the home node, which cannot be drained", address)
	}
	if err := j.RequireAllFree(); err != nil {
		return err
	}
	staying := slices.Delete(j.Nodes.All(), drained, drained+1)
	plan := &jobs.RebalancePlan{
		Before:    j.Snapshot.Owners,
		After:     balance(j.Snapshot.Owners, staying),
		Drained:   drained,
		DrainedID: j.Change.NodeID(drained),
	}
	j.Plan.Rebalance = plan
	return handOver(ctx, j, bucketTransfers(j.Snapshot, &plan.Before, &plan.After))
}

func bucketTransfers(snapshot *schema.Snapshot, before, after *[schema.Buckets]int) (transfers []*rowcopy.Transfer) {
	if *before == *after {
		return nil
	}
	for _, table := range tablesWith(snapshot, schema.Sharded) {
		transfers = append(transfers, rowcopy.Buckets(table, before, after))
	}
	return transfers
}

// rebalance is the move of buckets. Their copies go into the very tables that clients use. So from before the
// first copy until after the last original is gone, the catalog says that it is Moving, and every scan then skips the
// rows that its node does not own.
type rebalance struct{ *jobs.RebalancePlan }

func (p rebalance) begin(ctx context.Context, m *mover) ([]*rowcopy.Transfer, error) {
	if err := m.reloadTables(ctx, schema.Sharded); err != nil {
		return nil, err
	}
	if !m.services.Catalog.Snapshot().Moving {
		// The pause ends every statement that was planned without that filter.
		err := m.whilePaused(ctx, func(j *jobs.Job) error {
			return j.Change.Apply(ctx, []catalog.Edit{catalog.SetMoving(true)})
		})
		if err != nil {
			return nil, err
		}
	}
	return bucketTransfers(m.services.Catalog.Snapshot(), &p.Before, &p.After), nil
}

func (p rebalance) cutOver(ctx context.Context, j *jobs.Job, c *cutOverAttempts) error {
	if err := c.pauseAndComplete(ctx, j); err != nil {
		return err
	}
	if err := j.Log(ctx); err != nil {
		return err
	}
	return j.Advance(ctx, jobs.Cleaning, j.Change.SetOwners(&p.After))
}

func (p rebalance) cleanUp(ctx context.Context, m *mover) error {
	if p.Removed != nil {
		return m.deprovisionAndEnd(ctx, m.outsider(), p.DrainedID)
	}
	if err := p.deleteUnowned(ctx, m); err != nil {
		return err
	}
	// Moving ends in a pause, because an open transaction's snapshot may still have the deleted rows.
	if p.Drains() && m.job.Phase() == jobs.Cleaning {
		node := m.cluster.Nodes()[p.Drained]
		if err := m.whilePaused(ctx, func(j *jobs.Job) error { return p.removeNode(ctx, j, node) }); err != nil {
			return err
		}
		return m.deprovisionAndEnd(ctx, p.Drained, p.DrainedID) // this mover still has the old list of nodes
	}
	if !m.services.Catalog.Snapshot().Moving {
		return m.end(ctx)
	}
	return m.whilePaused(ctx, func(j *jobs.Job) error { return j.End(ctx, outcome(j), catalog.SetMoving(false)) })
}

// deleteUnowned deletes the rows that nodes have and do not own. After the cut-over those are the originals, which are
// deleted as the copies of a transfer in the opposite direction.
func (p rebalance) deleteUnowned(ctx context.Context, m *mover) error {
	if err := m.stopPredecessors(ctx, m.job.Nodes.All()); err != nil {
		return err
	}
	owners, others := &p.Before, &p.After
	if m.job.Phase() == jobs.Cleaning {
		owners, others = others, owners
	}
	transfers := bucketTransfers(m.job.Snapshot, owners, others)
	if err := m.progress.start(ctx, string(m.job.Phase()), transfers); err != nil {
		return err
	}
	for _, t := range transfers {
		if err := m.applier.DeleteCopies(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

// removeNode takes the drained node out of the catalog. All clients must be paused.
func (p rebalance) removeNode(ctx context.Context, j *jobs.Job, node shards.Node) error {
	// The node may hold the commit decision of a transaction that is still prepared elsewhere.
	if err := rowcopy.AwaitPrepared(ctx, j.Nodes.Conns, j.Nodes.All()); err != nil {
		return err
	}
	j.Plan.Rebalance.Removed = new(j.Change.SealNode(node))
	endLog, err := catalog.EndLog(ctx, j.Nodes.Conns, p.Drained, p.DrainedID, *j.Plan.Rebalance.Removed)
	if err != nil {
		return err
	}
	return j.Advance(ctx, jobs.Cleaning, append(catalog.RemoveNode(p.DrainedID), endLog, catalog.SetMoving(false))...)
}
