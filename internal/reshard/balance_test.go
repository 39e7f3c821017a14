package reshard

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
)

func TestBalanceEvensOutAndMovesNoMoreThanItMust(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var before [schema.Buckets]int
	for range 300 {
		nodes := random.Perm(12)[:1+random.IntN(12)]
		after := balance(before, nodes)
		had, has, moved := map[int]int{}, map[int]int{}, 0
		for bucket := range before {
			had[before[bucket]]++
			has[after[bucket]]++
			if before[bucket] != after[bucket] {
				moved++
			}
		}
		// Each node can keep its share, and as many as there are buckets left over can keep one more.
		share, kept, richer := schema.Buckets/len(nodes), 0, 0
		for _, node := range nodes {
			require.Contains(t, []int{share, share + 1}, has[node])
			kept += min(had[node], share)
			if had[node] > share {
				richer++
			}
		}
		require.False(t, slices.ContainsFunc(after[:], func(owner int) bool { return !slices.Contains(nodes, owner) }))
		require.Equal(t, schema.Buckets-kept-min(richer, schema.Buckets%len(nodes)), moved)
		require.Equal(t, after, balance(after, nodes))
		before = after
	}
}
