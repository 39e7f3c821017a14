package harness

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/localnodes"
)

// StartNodes starts servers for a test that would disturb the shared ones.
func StartNodes(t testing.TB, count int) *localnodes.Set {
	set, err := localnodes.Start(t.Context(), t.TempDir(), count)
	require.NoError(t, err)
	t.Cleanup(set.Kill)
	return set
}

func Addresses(set *localnodes.Set) []string {
	var list []string
	for _, node := range set.Nodes {
		list = append(list, node.Address())
	}
	return list
}
