package integration

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/localnodes"
	"github.com/shoal-sql/shoal/internal/stats"
	"github.com/shoal-sql/shoal/shards"
)

var estimatedRows = regexp.MustCompile(`\(rows=(\d+) `)

func estimate(c *connection, sql string) float64 {
	rows, _ := strconv.ParseFloat(estimatedRows.FindStringSubmatch(c.rows("EXPLAIN " + sql)[0][0])[1], 64)
	return rows
}

// skewedRows has nine rows in ten open, and half of the amounts below 10.
func skewedRows(first, count int) string {
	return listOf(count, func(i int) string {
		id := first + i
		state, amount := "'öpen'", id%10
		if id%10 == 0 {
			state = fmt.Sprintf("'s%d'", id%1000)
		}
		if id%2 == 0 {
			amount = 1000 + id%5000
		}
		return fmt.Sprintf("(%d, %s, %d, NULLIF(%[1]d %% 4, 0))", id, state, amount)
	})
}

const skewedTable = "CREATE TABLE t (id INT PRIMARY KEY, state VARCHAR(9) CHARACTER SET latin1, amount DECIMAL(9,2), kind INT) PARTITION BY KEY(id)"

func TestStatisticsComeUnaskedAndFollowTheData(t *testing.T) {
	set, err := localnodes.Start(t.Context(), t.TempDir(), 2) // where no other proxy leads
	require.NoError(t, err)
	t.Cleanup(set.Kill)
	w := newTwinAt(t, startProxy(t, addresses(set), "--statistics-interval", "50ms").address)
	comesTo := func(want float64, where string) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.InDelta(c, want, estimate(w.shoal, "SELECT id FROM t WHERE "+where), 0.1*want+20, where)
		}, 2*time.Minute, 50*time.Millisecond)
	}
	w.shoal.exec(skewedTable, "INSERT INTO t VALUES "+skewedRows(0, 2000))
	comesTo(2000, "id >= 0")
	comesTo(1800, "state = 'ÖPEN'")
	comesTo(4, "state IN ('s10', 's20')")
	comesTo(200, "state <> 'öpen'")
	comesTo(1000, "amount < 10")
	comesTo(200, "amount = 3")
	comesTo(500, "kind IS NULL")
	comesTo(1000, "kind >= 2")

	w.shoal.exec("INSERT INTO t VALUES " + skewedRows(2000, 2000))
	comesTo(3600, "state = 'öpen'")
	w.shoal.exec("UPDATE t SET state = 'done' WHERE id >= 400")
	comesTo(360, "state = 'öpen'")
}

func TestNewStatisticsReplaceACachedPlan(t *testing.T) {
	w := newWatched(t)
	w.check(skewedTable, "CREATE TABLE u (id INT PRIMARY KEY) PARTITION BY KEY(id)", "INSERT INTO u VALUES (1), (2)",
		"INSERT INTO t VALUES "+skewedRows(0, 4000))
	asksForKeys := func() bool {
		return slices.ContainsFunc(w.queries("t", "SELECT t.amount FROM t JOIN u ON u.id + 1 = t.id"),
			func(r request) bool {
				return strings.Contains(r.sql, " IN (")
			})
	}
	assert.False(t, asksForKeys())
	w.check("ANALYZE TABLE t, u")
	assert.True(t, asksForKeys())
}

// A node reads only stretches of a table that is said to be large.
func TestASampleOfALargeTableCoversItsKeys(t *testing.T) {
	const rows, said = 40_000, 2_000_000
	s := newStored(t)
	s.check(skewedTable, "INSERT INTO t VALUES "+skewedRows(0, rows))
	table, conns := s.table("t"), newCluster(t, rig.nodes).NewConns()
	defer conns.Finish()
	conns.Use(shards.ServiceSettings)
	measured, err := stats.Sample(t.Context(), conns, s.snapshot, table, said)
	require.NoError(t, err)
	assert.EqualValues(t, said, measured.Rows)
	middle, _ := measured.Columns[0].Stats.Below(rows/2, false)
	assert.InDelta(t, 0.5, middle, 0.1)
}

func listOf(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}
