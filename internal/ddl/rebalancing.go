package ddl

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// rebalancing is the move of some buckets of all sharded tables, and perhaps then the removal of a node.
type rebalancing struct {
	Before, After [schema.Buckets]int
	// Drained is the index of the node that leaves, and DrainedID its number. Both are 0 if none does.
	Drained, DrainedID int
	// Left is that node, once it is no longer in the catalog.
	Left *shards.Node `json:",omitempty"`
}

// Rebalance gives all nodes equal shares of the buckets.
func Rebalance(ctx context.Context, c *services.Services, request Request) (Result, error) {
	return runJob(ctx, c, request, func(ctx context.Context, j *job) error {
		return j.rebalance(ctx, shards.MetadataStore.Node())
	})
}

// DrainNode gives a node's buckets to the others, and takes it out of the cluster.
func DrainNode(ctx context.Context, c *services.Services, request Request, address string) (Result, error) {
	return runJob(ctx, c, request, func(ctx context.Context, j *job) error {
		switch node, err := j.change.FindNode(ctx, address); {
		case err != nil:
			return err
		case node < 0:
			return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "There is no such node: give the host:port of one of %s",
				strings.Join(j.snapshot.Nodes, ", "))
		case node == shards.MetadataStore.Node():
			return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "%s is the home node, which cannot be drained", address)
		default:
			return j.rebalance(ctx, node)
		}
	})
}

func (j *job) rebalance(ctx context.Context, drained int) error {
	if err := j.requireFree(schema.Name{}); err != nil {
		return err
	}
	staying := slices.DeleteFunc(j.all(), func(node int) bool {
		return node == drained && drained != shards.MetadataStore.Node()
	})
	r := &rebalancing{
		Before: j.snapshot.Owners, After: rowcopy.Balance(j.snapshot.Owners, staying), Drained: drained,
		DrainedID: j.change.NodeID(drained),
	}
	if r.Before == r.After && drained == shards.MetadataStore.Node() {
		return nil
	}
	_, _, reasons, err := j.sortFlows(ctx, bucketFlows(j.snapshot, &r.Before, &r.After))
	if err != nil {
		return err
	}
	j.warnOfWaiting(reasons)
	j.plan.Rebalancing = r
	return j.handOver(ctx)
}

// placedTables returns the tables and entries that have a placement, in a steady order.
func placedTables(snapshot *schema.Snapshot, placement schema.Placement) []*schema.Table {
	tables := slices.Collect(maps.Values(snapshot.Tables))
	for _, table := range snapshot.Tables {
		for _, index := range table.GlobalIndexes {
			tables = append(tables, index.Entries)
		}
	}
	slices.SortFunc(tables, func(a, b *schema.Table) int { return strings.Compare(a.String(), b.String()) })
	return slices.DeleteFunc(tables, func(table *schema.Table) bool { return table.Placement != placement })
}

func bucketFlows(snapshot *schema.Snapshot, before, after *[schema.Buckets]int) (flows []*rowcopy.Flow) {
	if *before == *after {
		return nil
	}
	for _, table := range placedTables(snapshot, schema.Sharded) {
		flows = append(flows, rowcopy.Buckets(table, before, after))
	}
	return flows
}

// rereadSpread has all proxies learn of columns that were added directly on the nodes, which a copy would lack.
func (m *mover) rereadSpread(ctx context.Context, placement schema.Placement) error {
	return m.asChange(ctx, func(j *job) error {
		for _, table := range j.snapshot.Tables {
			if table.Placement == placement {
				j.change.Touch(schema.Name{Database: table.Database})
			}
		}
		return nil
	})
}

func (r *rebalancing) begin(ctx context.Context, m *mover) ([]*rowcopy.Flow, error) {
	err := m.rereadSpread(ctx, schema.Sharded)
	if err == nil && !m.services.Catalog.Snapshot().Moving {
		// A statement that was planned before would not pass over the copies.
		err = m.inPause(ctx, func(j *job) error { return j.change.Apply(ctx, []catalog.Edit{catalog.SetMoving(true)}) })
	}
	return bucketFlows(m.services.Catalog.Snapshot(), &r.Before, &r.After), err
}

func (r *rebalancing) cutOver(ctx context.Context, j *job, pause func() error) error {
	if err := pause(); err != nil {
		return err
	}
	return j.advance(ctx, cleaning, []catalog.Edit{j.change.SetOwners(&r.After)})
}

func (r *rebalancing) tidy(ctx context.Context, m *mover) error {
	if r.Left == nil {
		if err := r.sweep(ctx, m); err != nil {
			return err
		}
		leaves := r.Drained != shards.MetadataStore.Node() && m.stored.Phase == cleaning
		if !m.services.Catalog.Snapshot().Moving && !leaves {
			return m.asChange(ctx, func(j *job) error { return j.end(ctx, j.outcome(), nil) })
		}
		// A snapshot from before the sweep has the rows still.
		err := m.inPause(ctx, func(j *job) error {
			if leaves {
				return r.remove(ctx, j, m.cluster.Nodes()[r.Drained])
			}
			return j.end(ctx, j.outcome(), []catalog.Edit{catalog.SetMoving(false)})
		})
		if err != nil || !leaves {
			return err
		}
		return m.stripAndEnd(ctx, r.Drained, r.DrainedID)
	}
	return m.stripAndEnd(ctx, m.cluster.Size()-1, r.DrainedID)
}

// sweep deletes the rows that nodes have and do not own.
func (r *rebalancing) sweep(ctx context.Context, m *mover) error {
	if err := m.takeNodes(ctx, m.all()); err != nil {
		return err
	}
	flows := bucketFlows(m.snapshot, &r.Before, &r.After)
	if m.stored.Phase == cleaning {
		flows = bucketFlows(m.snapshot, &r.After, &r.Before) // the originals are the copies now
	}
	err := m.start(ctx, m.stored.Phase, flows)
	for i := 0; i < len(flows) && err == nil; i++ {
		err = m.mirror.Sweep(ctx, flows[i])
	}
	return err
}

// remove takes the drained node out of the catalog, while all clients wait.
func (r *rebalancing) remove(ctx context.Context, j *job, node shards.Node) error {
	// It may have the decision of a transaction that is in doubt.
	if err := rowcopy.RequireDecided(ctx, j.Conns, j.all()); err != nil {
		return err
	}
	// The gate knows nodes by their indexes, which are about to change.
	if err := j.exec(ctx, j.all(), "DELETE FROM shoal.commit_gate"); err != nil {
		return err
	}
	j.plan.Rebalancing.Left = &node
	return j.advance(ctx, cleaning, append(catalog.RemoveNode(r.DrainedID), catalog.SetMoving(false)))
}

// leaverPatience outlasts a server's restart. Schema changes wait meanwhile, and it may be gone for good.
const leaverPatience = 30 * time.Second

// stripAndEnd empties a server that is not in the cluster, or else warns that it could not.
func (m *mover) stripAndEnd(ctx context.Context, node, id int) error {
	failure := m.takeNodes(ctx, []int{node})
	if failure == nil {
		failure = catalog.Deprovision(ctx, m.Conns, node, id)
	}
	return m.asChange(ctx, func(j *job) error {
		if failure == nil {
			return j.end(ctx, j.outcome(), nil)
		} else if !isFinal(failure) && time.Since(j.plan.Advanced) < leaverPatience {
			return failure
		}
		address := m.cluster.Nodes()[node].Address
		slog.Warn("a server that is not in the cluster keeps some of its tables", "server", address, "error", failure)
		if j.outcome() == undone {
			return j.end(ctx, undone, nil) // its error says why
		}
		warning := address +
			" has left the cluster, but keeps the database shoal and perhaps tables, to be dropped by hand: " +
			sqlerr.From(failure).Message
		return j.end(ctx, done, []catalog.Edit{jobs.LeaveWarning(j.stored, warning)})
	})
}
