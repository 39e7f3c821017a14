package ddl

import (
	"context"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/shards"
)

// joining is the move of the broadcast tables to a server, which becomes a node at the cut-over.
type joining struct {
	Node shards.Node
	ID   int
}

// AddNode makes a server a node that has the schema and the broadcast tables, but no buckets yet.
func AddNode(ctx context.Context, c *services.Services, request Request, node shards.Node) (Result, error) {
	return runJob(ctx, c, request, func(ctx context.Context, j *job) error {
		if err := j.requireFree(schema.Name{}); err != nil {
			return err
		}
		id, err := j.change.CheckCandidate(ctx, node)
		if err != nil {
			return err
		}
		_, _, reasons, err := j.sortFlows(ctx, broadcastFlows(j.snapshot))
		if err != nil {
			return err
		}
		j.warnOfWaiting(reasons)
		j.plan.Joining = &joining{node, id}
		return j.handOver(ctx)
	})
}

// outsiders returns the servers that a move works on and that are not nodes.
func (p *plan) outsiders() []shards.Node {
	if p.Joining != nil {
		return []shards.Node{p.Joining.Node}
	} else if p.Rebalancing != nil && p.Rebalancing.Left != nil {
		return []shards.Node{*p.Rebalancing.Left}
	}
	return nil
}

func broadcastFlows(snapshot *schema.Snapshot) (flows []*rowcopy.Flow) {
	for _, table := range placedTables(snapshot, schema.Broadcast) {
		flows = append(flows, rowcopy.Broadcast(table, len(snapshot.Nodes)))
	}
	return flows
}

func (n *joining) begin(ctx context.Context, m *mover) ([]*rowcopy.Flow, error) {
	if err := m.rereadSpread(ctx, schema.Broadcast); err != nil {
		return nil, err
	}
	return broadcastFlows(m.services.Catalog.Snapshot()), m.services.Catalog.Provision(ctx, m.Conns,
		len(m.snapshot.Nodes), n.ID)
}

func (n *joining) cutOver(ctx context.Context, j *job, pause func() error) error {
	if err := pause(); err != nil {
		return err
	}
	return j.end(context.WithoutCancel(ctx), done, []catalog.Edit{catalog.AddNode(n.ID, n.Node)})
}

func (n *joining) tidy(ctx context.Context, m *mover) error {
	return m.stripAndEnd(ctx, len(m.snapshot.Nodes), n.ID)
}
