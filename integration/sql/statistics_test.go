package sql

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

	"github.com/shoal-sql/shoal/integration/harness"
)

var estimatedRows = regexp.MustCompile(`\(rows=(\d+) `)

func estimate(c *harness.Conn, sql string) float64 {
	rows, _ := strconv.ParseFloat(estimatedRows.FindStringSubmatch(c.Rows("EXPLAIN " + sql)[0][0])[1], 64)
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
	set := harness.StartNodes(t, 2) // where no other proxy leads
	w := harness.NewTwinAt(t, harness.StartProxy(t, harness.Addresses(set), "--statistics-interval", "50ms").Address)
	comesTo := func(want float64, where string) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.InDelta(c, want, estimate(w.Shoal, "SELECT id FROM t WHERE "+where), 0.1*want+20, where)
		}, 2*time.Minute, 50*time.Millisecond)
	}
	w.Shoal.Exec(skewedTable, "INSERT INTO t VALUES "+skewedRows(0, 2000))
	comesTo(2000, "id >= 0")
	comesTo(1800, "state = 'ÖPEN'")
	comesTo(4, "state IN ('s10', 's20')")
	comesTo(200, "state <> 'öpen'")
	comesTo(1000, "amount < 10")
	comesTo(200, "amount = 3")
	comesTo(500, "kind IS NULL")
	comesTo(1000, "kind >= 2")

	w.Shoal.Exec("INSERT INTO t VALUES " + skewedRows(2000, 2000))
	comesTo(3600, "state = 'öpen'")
	w.Shoal.Exec("UPDATE t SET state = 'done' WHERE id >= 400")
	comesTo(360, "state = 'öpen'")
}

func TestASampleTakenBeforeALoadCommitsDoesNotMissIt(t *testing.T) {
	set := harness.StartNodes(t, 2)
	proxy := harness.StartProxy(t, harness.Addresses(set), "--statistics-interval", "50ms")
	w := harness.NewTwinAt(t, proxy.Address)
	w.Shoal.Exec(skewedTable, "BEGIN", "INSERT INTO t VALUES "+skewedRows(0, 2000))

	// A round that has sampled a newer table has seen the counts of the uncommitted rows too.
	other := harness.Connect(t, proxy.Address, w.Database)
	other.Exec("CREATE TABLE newer (id INT PRIMARY KEY) PARTITION BY KEY(id)")
	harness.WaitUntil(t, "a round of sampling", func() bool {
		return other.Value("SELECT COUNT(*) FROM shoal.catalog_table_statistics WHERE table_name = 'newer'") == "1"
	})
	w.Shoal.Exec("COMMIT")
	harness.WaitUntil(t, "the loaded rows in the statistics", func() bool {
		return estimate(other, "SELECT id FROM t") == 2000
	})
}

func TestNewStatisticsReplaceACachedPlan(t *testing.T) {
	w := harness.NewLoggedTwin(t)
	w.Check(skewedTable, "CREATE TABLE u (id INT PRIMARY KEY) PARTITION BY KEY(id)", "INSERT INTO u VALUES (1), (2)",
		"INSERT INTO t VALUES "+skewedRows(0, 4000))
	asksForKeys := func() bool {
		return slices.ContainsFunc(w.Queries("t", "SELECT t.amount FROM t JOIN u ON u.id + 1 = t.id"),
			func(r harness.Request) bool {
				return strings.Contains(r.SQL, " IN (")
			})
	}
	assert.False(t, asksForKeys())
	w.Check("ANALYZE TABLE t, u")
	assert.True(t, asksForKeys())
}

func listOf(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}
