package reshard

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
)

// balance returns a bucket map that spreads the buckets over some nodes, with shares that differ by one at most.
// It changes as few owners as that takes.
func balance(owners [schema.Buckets]int, nodes []int) [schema.Buckets]int {
	// surplus is how many buckets each node has above its share.
	surplus := map[int]int{}
	for _, owner := range owners {
		surplus[owner]++
	}
	richest := slices.Clone(nodes)
	slices.SortStableFunc(richest, func(a, b int) int { return surplus[b] - surplus[a] })
	for rank, node := range richest {
		surplus[node] -= len(owners) / len(nodes)
		if rank < len(owners)%len(nodes) {
			surplus[node]--
		}
	}
	for bucket := len(owners) - 1; bucket >= 0; bucket-- {
		if giver := owners[bucket]; surplus[giver] > 0 {
			taker := nodes[slices.IndexFunc(nodes, func(node int) bool { return surplus[node] < 0 })]
			owners[bucket] = taker
			surplus[giver]--
			surplus[taker]++
		}
	}
	return owners
}
