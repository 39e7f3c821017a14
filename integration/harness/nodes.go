package harness

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/localnodes"
)

// smallServer halves a server's memory and shortens its start, by leaving out statistics that nothing here reads.
var smallServer = []string{
	"--innodb-log-buffer-size=8M",
	"--loose-performance-schema-digests-size=200",
	"--loose-performance-schema-accounts-size=0",
	"--loose-performance-schema-hosts-size=0",
	"--loose-performance-schema-users-size=0",
	"--loose-performance-schema-events-stages-history-long-size=0",
	"--loose-performance-schema-events-statements-history-long-size=0",
	"--loose-performance-schema-events-transactions-history-long-size=0",
	"--loose-performance-schema-events-waits-history-long-size=0",
}

func startSet(ctx context.Context, dir string, count int) (*localnodes.Set, error) {
	set, err := startSetWith(ctx, dir, count, randomZone)
	if err != nil {
		return nil, err
	}
	return set, setRandomDefaults(set)
}

func startSetWith(ctx context.Context, dir string, count int, environment func(int) []string) (*localnodes.Set, error) {
	flags := smallServer
	if isFollowed {
		flags = slices.Concat(flags, localnodes.ReplicationFlags)
	}
	return localnodes.StartWith(ctx, dir, count,
		localnodes.Options{Templates: templates(), Flags: flags, Environment: environment})
}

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
	set, err := startSet(t.Context(), DataDir(t), count)
	require.NoError(t, err)
	t.Cleanup(set.Kill)
	return set
}

// StartNodesInZones is like [StartNodes], with a server for each value of TZ. Their defaults are never random.
func StartNodesInZones(t testing.TB, zones ...string) *localnodes.Set {
	environment := func(i int) []string { return []string{"TZ=" + zones[i]} }
	set, err := startSetWith(t.Context(), DataDir(t), len(zones), environment)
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
