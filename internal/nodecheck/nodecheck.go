// Package nodecheck verifies that a server's settings and privileges make it suitable as a node.
//
// It changes nothing. Its errors say what to set, and it logs what is only unwise.
package nodecheck

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"golang.org/x/sync/errgroup"

	"github.com/shoal-sql/shoal/internal/lease"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// Checker checks servers against the home node of a cluster.
type Checker struct {
	Cluster *shards.Cluster
	// Volatile says that the nodes are meant not to sync their commits.
	Volatile bool
}

// CheckFounders checks the nodes of a cluster that is being created.
func (c Checker) CheckFounders(ctx context.Context) error {
	return c.check(ctx, c.Cluster.Nodes(), 0, true)
}

// CheckMembers checks the nodes of an existing cluster. It skips those that are down, so that a proxy can start without
// them.
func (c Checker) CheckMembers(ctx context.Context) error {
	return c.check(ctx, c.Cluster.Nodes(), 0, false)
}

// CheckCandidate checks a server that is to be added.
func (c Checker) CheckCandidate(ctx context.Context, candidate shards.Node) error {
	nodes := c.Cluster.Nodes()
	return c.check(ctx, append(nodes, candidate), len(nodes), true)
}

// CheckAltered checks another way to reach a node. If the present one works, both must lead to the same server.
func (c Checker) CheckAltered(ctx context.Context, node int, altered shards.Node) error {
	nodes := c.Cluster.Nodes()
	cluster := c.Cluster.Standalone([]shards.Node{altered, nodes[node]})
	defer cluster.Close()
	conns, present := cluster.NewConns(), cluster.NewConns().FailFast()
	defer conns.Finish()
	defer present.Finish()
	name := "shoal.check." + rand.Text()
	if err := lease.Named(conns, name).On(shards.On(0)).Acquire(ctx); err != nil {
		return err
	}
	if free, _ := lease.Named(present, name).On(shards.On(1)).IsFree(ctx); free { // a failure may be why it is altered
		return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "%s does not lead to the server that is now the primary of %s",
			altered.Address, nodes[node].Address)
	}
	if node == shards.MetadataStore.Node() {
		return c.check(ctx, []shards.Node{altered}, 0, true)
	}
	return c.check(ctx, []shards.Node{nodes[shards.MetadataStore.Node()], altered}, 1, true)
}

// check checks the nodes from the index first on. The earlier ones are only compared with.
func (c Checker) check(ctx context.Context, nodes []shards.Node, first int, joining bool) error {
	cluster := c.Cluster.Standalone(nodes)
	defer cluster.Close()
	conns := cluster.NewConns()
	defer conns.Finish()
	home := shards.MetadataStore.Node()
	inspections := make([]*inspection, len(nodes))
	var group errgroup.Group
	for i, node := range nodes {
		group.Go(func() error {
			n := &inspection{Node: node, conns: conns, target: shards.On(i), joining: joining}
			err := n.read(ctx)
			mayBeDown := i != home && (!joining || i < first)
			if mayBeDown && sqlerr.Is(err, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE) {
				slog.Warn("a node could not be checked", "node", node.Address, "error", err)
				return nil
			}
			inspections[i] = n
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var faults []string
	for i, n := range inspections {
		if n == nil || i < first {
			continue
		}
		earlier := slices.DeleteFunc(slices.Clone(inspections[:i]), func(n *inspection) bool { return n == nil })
		if err := n.check(ctx, earlier, inspections[home]); err != nil {
			return err
		}
		c.logAdvice(n)
		if len(n.faults) > 0 {
			faults = append(faults, fmt.Sprintf("%s cannot be a node: %s", n.Address, strings.Join(n.faults, "; ")))
		}
	}
	if len(faults) > 0 {
		return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "%s", strings.Join(faults, ". "))
	}
	return nil
}

func (c Checker) logAdvice(n *inspection) {
	for _, advice := range n.advice {
		slog.Warn("a node's setup is unwise", "node", n.Address, "advice", advice)
	}
	if n.durability != "" && !c.Volatile {
		slog.Warn("a node may lose commits if its machine fails", "node", n.Address, "advice", n.durability)
	}
}
