package reshard

import (
	"context"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

// AddNode prepares the move that makes a server a node with the schema and the broadcast tables, but no buckets yet.
func AddNode(ctx context.Context, j *jobs.Job, node shards.Node) error {
	if err := j.RequireAllFree(); err != nil {
		return err
	}
	id, err := j.Change.CheckCandidate(ctx, node)
	if err != nil {
		return err
	}
	j.Plan.AddNode = &jobs.AddNodePlan{Node: j.Change.SealNode(node), ID: id}
	return handOver(ctx, j, broadcastTransfers(j.Snapshot))
}

// broadcastTransfers returns the transfers to the server that will be the next node.
func broadcastTransfers(snapshot *schema.Snapshot) (transfers []*rowcopy.Transfer) {
	for _, table := range tablesWith(snapshot, schema.Broadcast) {
		transfers = append(transfers, rowcopy.Broadcast(table, len(snapshot.Nodes)))
	}
	return transfers
}

// addNode is the move of the broadcast tables to a new server.
type addNode struct{ *jobs.AddNodePlan }

func (p addNode) begin(ctx context.Context, m *mover) ([]*rowcopy.Transfer, error) {
	if err := m.reloadTables(ctx, schema.Broadcast); err != nil {
		return nil, err
	}
	transfers := broadcastTransfers(m.services.Catalog.Snapshot())
	return transfers, m.services.Catalog.Provision(ctx, m.job.Nodes.Conns, m.outsider(), p.ID)
}

// cutOver also ends the job, because the originals stay in use.
func (p addNode) cutOver(ctx context.Context, j *jobs.Job, c *cutOverAttempts) error {
	if err := c.pauseAndComplete(ctx, j); err != nil {
		return err
	}
	beginLog, err := catalog.BeginLog(ctx, j.Nodes.Conns, j.Nodes.Count, p.ID)
	if err != nil {
		return err
	}
	return j.End(context.WithoutCancel(ctx), jobs.Done, catalog.AddNode(p.ID, p.Node), beginLog)
}

func (p addNode) cleanUp(ctx context.Context, m *mover) error {
	return m.deprovisionAndEnd(ctx, m.outsider(), p.ID)
}
