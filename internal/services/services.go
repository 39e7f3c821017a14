// Package services opens and connects the parts that all clients of one proxy share.
package services

import (
	"context"
	"fmt"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/secrets"
	"github.com/shoal-sql/shoal/internal/sequence"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/shards/window"
)

// Options say how [Open] creates or opens a cluster.
type Options struct {
	// RootPassword and AllowEmptyPassword apply only to a new cluster.
	RootPassword       string
	AllowEmptyPassword bool
	// OldNodePassword may open the cluster's key where the nodes' present passwords do not.
	OldNodePassword string
	// Volatile says that the nodes are meant not to sync their commits.
	Volatile bool
}

// Services is one proxy's shared parts. Each is safe for concurrent use.
type Services struct {
	Nodes        *shards.Cluster
	Catalog      *catalog.Catalog
	Member       *cluster.Member
	Peers        *cluster.Peers
	Locks        *mdl.Manager
	Accounts     *accounts.Store
	Sequences    *sequence.Registry
	Transactions *txn.Coordinator
}

// Open reads or creates the catalog and joins the cluster. The services work until ctx is done. Gossip is left to
// [cluster.Peers.Start], so that the caller can first add its topics.
func Open(ctx context.Context, nodes *shards.Cluster, options Options) (*Services, error) {
	c, err := catalog.Open(ctx, nodes, catalog.Options{
		Volatile:    options.Volatile,
		OldPassword: options.OldNodePassword,
		FirstAccount: func(key secrets.Key) ([]string, error) {
			if options.RootPassword != "" {
				if err := accounts.CheckPolicy(ctx, nodes, options.RootPassword, "root"); err != nil {
					return nil, fmt.Errorf("SHOAL_ROOT_PASSWORD: %w", err)
				}
			}
			return accounts.CreateAdministrator(key, options.RootPassword, options.AllowEmptyPassword)
		},
	})
	if err != nil {
		return nil, err
	}
	windows := window.NewTable()
	s := &Services{
		Nodes:        nodes,
		Catalog:      c,
		Member:       cluster.NewMember(c, nodes, windows),
		Accounts:     accounts.NewStore(c),
		Sequences:    sequence.NewRegistry(c),
		Transactions: txn.NewCoordinator(nodes, windows),
	}
	s.Locks = mdl.NewManager(c, s.Member)
	if err := s.Member.Join(ctx, s.Locks); err != nil {
		return nil, err
	}
	s.Peers = cluster.NewPeers(ctx, s.Member)
	s.Peers.OnLoss = s.Transactions.Recover
	s.Transactions.UsePeers(newTransactionPeers(s.Peers, s.Transactions))
	go s.Transactions.Run(ctx)
	return s, nil
}
