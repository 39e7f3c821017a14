package services

import (
	"context"

	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/shards/txn"
)

// detectorTimeout keeps a silent proxy from delaying the deadlock detector for long.
const detectorTimeout = cluster.AnswerTimeout / 4

// transactionPeers implements [txn.Peers] over gossip.
type transactionPeers struct {
	waits    cluster.Topic[struct{}, txn.WaitGraph]
	branches cluster.Topic[struct{}, txn.Branches]
}

func newTransactionPeers(peers *cluster.Peers, coordinator *txn.Coordinator) transactionPeers {
	return transactionPeers{
		waits: cluster.NewTopic(peers, "waits", func(ctx context.Context, _ struct{}) txn.WaitGraph {
			return coordinator.PollWaits(ctx)
		}),
		branches: cluster.NewTopic(peers, "branches", func(context.Context, struct{}) txn.Branches {
			return coordinator.Branches()
		}),
	}
}

func (p transactionPeers) LeaderWaitGraph(ctx context.Context) (txn.WaitGraph, bool) {
	ctx, cancel := context.WithTimeout(ctx, detectorTimeout)
	defer cancel()
	return p.waits.AskLeader(ctx, struct{}{})
}

func (p transactionPeers) Branches(ctx context.Context) (all []txn.Branches) {
	ctx, cancel := context.WithTimeout(ctx, detectorTimeout)
	defer cancel()
	for _, reply := range p.branches.AskOthers(ctx, struct{}{}) {
		all = append(all, reply.Answer)
	}
	return all
}
