package jobs

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// The files spell plans as released versions store them. A job that one of those began must resume, so never edit one.
func TestStoredPlansKeepTheirFormat(t *testing.T) {
	for _, kind := range []string{"statement", "repartition", "rebalance", "drain", "add_node"} {
		t.Run(kind, func(t *testing.T) {
			stored, err := os.ReadFile(filepath.Join("testdata", kind+".json"))
			require.NoError(t, err)
			var p Plan
			require.NoError(t, json.Unmarshal(stored, &p))
			encoded, err := json.Marshal(p)
			require.NoError(t, err)
			require.JSONEq(t, string(stored), string(encoded))
		})
	}
}

func TestStoredDigestsKeepTheirValue(t *testing.T) {
	const digest = "1cf0e133cb2d808dec6c0e1f"
	for _, definition := range []string{
		"CREATE TABLE `t` (\n  `id` int\n) ENGINE=InnoDB",
		"CREATE TABLE `t` (\n  `id` int\n) ENGINE=InnoDB AUTO_INCREMENT=7",
		"CREATE TABLE `shop`.`t` (\n  `id` int\n) ENGINE=InnoDB",
	} {
		require.Equal(t, digest, digestOf([]byte(definition), "shop"))
	}
	require.NotEqual(t, digest, digestOf([]byte("CREATE TABLE `t` (\n  `id` bigint\n) ENGINE=InnoDB"), "shop"))
}
