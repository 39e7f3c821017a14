package gtid

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSetsComputeAsTheirMembersDo(t *testing.T) {
	origins := []Origin{{UUID: [16]byte{1}}, {UUID: [16]byte{2}}}
	r := rand.New(rand.NewPCG(1, 2))
	random := func() (Set, map[ID]bool) {
		s, members := Set{}, map[ID]bool{}
		for range r.IntN(30) {
			id := ID{origins[r.IntN(2)], 1 + r.Int64N(16)}
			s.Add(id)
			members[id] = true
		}
		return s, members
	}
	for range 500 {
		a, inA := random()
		b, inB := random()
		contains, shortened := true, a.Shortened(1, func(next ID) bool { return next.Origin == origins[0] && !inA[next] })
		for n := range int64(2 * 18) {
			id := ID{origins[n%2], n / 2}
			require.Equal(t, inA[id] || inB[id], Union(a, b).Has(id))
			require.Equal(t, inA[id] && !inB[id], a.Without(b).Has(id))
			require.Equal(t, inA[id] && inB[id], a.Within(b).Has(id))
			require.Equal(t, inA[id] && (n%2 == 1 || inA[ID{id.Origin, id.Number + 1}]), shortened.Has(id))
			contains = contains && (inA[id] || !inB[id])
		}
		require.Equal(t, contains, a.Contains(b))
		require.Len(t, inA, int(a.Count()))
		parsed, err := Parse(a.String())
		require.NoError(t, err)
		require.Equal(t, a, parsed)
	}
}
