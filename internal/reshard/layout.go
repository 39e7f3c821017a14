package reshard

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// This file has what the moves that change the layout, which is the list of nodes and the bucket map, have in common.

// handOver warns of the transfers that will block writers, and stores the job as a move.
func handOver(ctx context.Context, j *jobs.Job, transfers []*rowcopy.Transfer) error {
	split, err := splitTransfers(ctx, j, transfers)
	if err != nil {
		return err
	}
	WarnOfBlocking(j, split.reasons)
	return j.HandOver(ctx)
}

// tablesWith returns the tables that have a placement, those of global indexes' entries included, sorted by name.
func tablesWith(snapshot *schema.Snapshot, placement schema.Placement) []*schema.Table {
	tables := slices.Collect(maps.Values(snapshot.Tables))
	for _, table := range snapshot.Tables {
		for _, index := range table.GlobalIndexes {
			tables = append(tables, index.Entries)
		}
	}
	slices.SortFunc(tables, func(a, b *schema.Table) int { return strings.Compare(a.String(), b.String()) })
	return slices.DeleteFunc(tables, func(table *schema.Table) bool { return table.Placement != placement })
}

// reloadTables makes all proxies load the tables that have a placement again. Otherwise the copies would lack a column
// that was added directly on the nodes.
func (m *mover) reloadTables(ctx context.Context, placement schema.Placement) error {
	return m.underDDLLock(ctx, func(j *jobs.Job) error {
		for _, table := range j.Snapshot.Tables {
			if table.Placement == placement {
				j.Change.Touch(schema.Name{Database: table.Database})
			}
		}
		return nil
	})
}

// outsider returns the index in the mover's cluster of the server that is joining or has left.
func (m *mover) outsider() int { return m.job.Nodes.Count }

// deprovisionTimeout is how long a server that is not in the cluster may stay unreachable before the job ends without
// emptying it. It outlasts a restart, and is no longer because schema changes wait meanwhile.
const deprovisionTimeout = 30 * time.Second

// deprovisionAndEnd empties a server that is not in the cluster, or else warns that it could not, and ends the job.
func (m *mover) deprovisionAndEnd(ctx context.Context, server, id int) error {
	failure := m.stopPredecessors(ctx, []int{server})
	if failure == nil {
		failure = catalog.Deprovision(ctx, m.job.Nodes.Conns, server, id)
	}
	if failure == nil {
		return m.end(ctx)
	}
	return m.underDDLLock(ctx, func(j *jobs.Job) error {
		if !isPermanent(failure) && time.Since(j.Plan.Advanced) < deprovisionTimeout {
			return failure
		}
		address := m.cluster.Nodes()[server].Address
		slog.Warn("a server that is not in the cluster keeps some of its tables", "server", address, "error", failure)
		if outcome(j) == jobs.Undone {
			return j.End(ctx, jobs.Undone) // a warning would replace the error that says why
		}
		warning := address + " has left the cluster, but keeps the database shoal and perhaps tables, " +
			"to be dropped by hand: " + sqlerr.From(failure).Message
		return j.End(ctx, jobs.Done, jobs.LeaveWarning(j.ID(), warning))
	})
}
