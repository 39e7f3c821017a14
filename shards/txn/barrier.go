package txn

import (
	"context"

	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/window"
)

// Barrier commits a transaction on all nodes. In the cluster's binary log it follows all that they have committed
// before, and precedes all that they commit afterwards. sql, unless it is empty, is part of it on the metadata store.
func (c *Coordinator) Barrier(ctx context.Context, sql string) error {
	conns := c.barriers.NewConns()
	defer conns.Close()
	t := c.NewTx(conns, func(error) {})
	return t.Atomically(Options{Isolation: ReadCommitted}, func() error {
		t.MayLock()
		if sql != "" {
			if _, err := conns.Fetch(ctx, shards.MetadataStore, sql); err != nil {
				return err
			}
		}
		return shards.InOrder(c.barriers.All(), func(node int) error {
			err := conns.Send(ctx, shards.On(node), "DO 0").Wait()
			conns.MarkWritten(shards.On(node))
			return err
		})
	})
}

// BetweenCommits runs f while no commit is under way on any node. f may use only the given connections.
func (c *Coordinator) BetweenCommits(ctx context.Context, conns *shards.Conns, f func() error) error {
	nodes := c.cluster.All()
	for _, err := range conns.PinAll(ctx, nodes) {
		return err
	}
	w, err := c.windows.Open(ctx, window.Spec{Kind: window.Read, Nodes: nodes})
	if err != nil {
		return err
	}
	defer w.Close()
	return f()
}
