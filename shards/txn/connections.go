package txn

import (
	"context"
	"fmt"
)

// transactionsByConnection maps the id of each connection to a node to the transaction of Shoal's that it is in.
func (c *Coordinator) transactionsByConnection(ctx context.Context, node int) (map[uint64]xid, error) {
	query := c.cluster.Dialect().Queries().XAConnections
	if query == "" {
		return c.askProxiesForTransactions(ctx, node), nil
	}
	rows, err := c.query(ctx, node, fmt.Sprintf(query, xidFormat))
	transactions := make(map[uint64]xid, len(rows))
	for _, row := range rows {
		var connection uint64
		if err := row.Scan(&connection); err != nil {
			return nil, err
		}
		if id, ok := parseXID(row[1]); ok {
			transactions[connection] = id
		}
	}
	return transactions, err
}

// askProxiesForTransactions finds the branches that a node does not list. It misses the proxies that gossip cannot
// reach, which [Coordinator.orphans] tolerates.
func (c *Coordinator) askProxiesForTransactions(ctx context.Context, node int) map[uint64]xid {
	all := []Branches{c.Branches()}
	if peers := c.peers.Load(); peers != nil {
		all = append(all, (*peers).Branches(ctx)...)
	}
	transactions := map[uint64]xid{}
	for _, branches := range all {
		for id, connections := range branches {
			if node < len(connections) && connections[node] != 0 {
				transactions[uint64(connections[node])] = id
			}
		}
	}
	return transactions
}

// Branches holds, for each transaction, the id of its connection to each node, or 0.
type Branches map[xid][]uint32

// Branches returns those of this proxy's transactions.
func (c *Coordinator) Branches() Branches {
	c.mu.Lock()
	defer c.mu.Unlock()
	branches := Branches{}
	for id, t := range c.active {
		branches[id] = t.conns.JoinedIDs()
	}
	return branches
}
