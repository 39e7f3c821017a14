package txn

import "context"

// Peers are the other proxies. Without them each polls the nodes for itself.
type Peers interface {
	// LeaderWaitGraph returns what [Coordinator.PollWaits] gives on the proxy that polls for all, unless that
	// is this one or cannot be reached.
	LeaderWaitGraph(ctx context.Context) (WaitGraph, bool)
	// Branches returns what [Coordinator.Branches] gives on each that answers soon.
	Branches(ctx context.Context) []Branches
}

// UsePeers makes the coordinator work together with other proxies.
func (c *Coordinator) UsePeers(others Peers) { c.peers.Store(&others) }
