package sql

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/schema"
)

// TestWritesLeaveTheNodesInOrder plays the cases that move rows or have global indexes, and then looks
// at what each node holds.
func TestWritesLeaveTheNodesInOrder(t *testing.T) {
	for _, name := range []string{
		"global-indexes", "foreign-key-actions", "update-shard-key", "broadcast-affected-rows",
	} {
		t.Run(name, func(t *testing.T) {
			script, err := os.ReadFile(filepath.Join("testdata", "writes", name+".sql"))
			require.NoError(t, err)
			s := harness.NewStorageTwin(t)
			play(s.Twin, string(script))
			s.Table("")
			for _, table := range s.Snapshot.Tables {
				if table.Database == s.Database && table.Placement != schema.Single {
					s.CheckTable(table)
				}
			}
		})
	}
}
