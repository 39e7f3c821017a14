package sql

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/stats"
	"github.com/shoal-sql/shoal/shards"
)

// A node reads only stretches of a table that is said to be large.
func TestASampleOfALargeTableCoversItsKeys(t *testing.T) {
	const rows, said = 40_000, 2_000_000
	s := harness.NewStorageTwin(t)
	s.Check(skewedTable, "INSERT INTO t VALUES "+skewedRows(0, rows))
	table, conns := s.Table("t"), harness.NewCluster(t, harness.Nodes()).NewConns()
	defer conns.Finish()
	conns.Use(shards.ServiceSettings)
	measured, err := stats.Sample(t.Context(), conns, s.Snapshot, table, said)
	require.NoError(t, err)
	assert.EqualValues(t, said, measured.Rows)
	middle, _ := measured.Columns[0].Stats.Below(rows/2, false)
	assert.InDelta(t, 0.5, middle, 0.1)
}
