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
