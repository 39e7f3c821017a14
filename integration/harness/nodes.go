package harness

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/localnodes"
)

// templates returns the folder of the data directories that new nodes are copied from.
func templates() string {
	return filepath.Join(cmp.Or(os.Getenv("SHOAL_TEST_DATA"), shared.dir), "templates")
}

// DataDir returns an empty folder for the data of servers, which is removed after the test.
func DataDir(t testing.TB) string {
	dir, err := os.MkdirTemp(shared.dir, "nodes-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// StartNodes starts servers for a test that would disturb the shared ones.
func StartNodes(t testing.TB, count int) *localnodes.Set {
	set, err := localnodes.StartWithTemplates(t.Context(), DataDir(t), count, templates())
	require.NoError(t, err)
	t.Cleanup(set.Kill)
	return set
}

// Addresses returns the host:port of each server.
func Addresses(set *localnodes.Set) []string {
	var list []string
	for _, node := range set.Nodes {
		list = append(list, node.Address())
	}
	return list
}
