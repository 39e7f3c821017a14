package sql

import (
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestBenchmarkAsksTheNodesEachTime(t *testing.T) {
	w := harness.NewLoggedTwin(t)
	w.CreateBuyers()
	const nodes = harness.NodeCount
	const scatter, point = "(SELECT MAX(total) FROM sale)", "(SELECT total FROM sale WHERE id = b.town)"
	for sql, want := range map[string]int{
		"SELECT BENCHMARK(5, " + scatter + ")":                                                        5 * nodes,
		"DO BENCHMARK(5, 1 + " + scatter + ")":                                                        5 * nodes,
		"SET @done = BENCHMARK(5, " + scatter + ")":                                                   5 * nodes,
		"SELECT BENCHMARK(0, " + scatter + ")":                                                        0,
		"SELECT BENCHMARK(2, BENCHMARK(3, " + scatter + "))":                                          6 * nodes,
		"SELECT BENCHMARK(2, " + scatter + "), BENCHMARK(2, " + scatter + ")":                         4 * nodes,
		"SELECT BENCHMARK(3, EXISTS (SELECT 1 FROM sale WHERE total < 0))":                            3 * nodes,
		"SELECT BENCHMARK(3, -1 IN (SELECT total FROM sale))":                                         3 * nodes,
		"SELECT BENCHMARK(3, (SELECT " + scatter + "))":                                               3 * nodes,
		"SELECT BENCHMARK(2, " + scatter + ") FROM buyer WHERE id <= 3":                               6 * nodes,
		"SELECT BENCHMARK(id, " + scatter + ") FROM buyer WHERE id <= 3":                              6 * nodes,
		"SELECT BENCHMARK(COUNT(*), " + scatter + ") FROM buyer WHERE id <= 3":                        3 * nodes,
		"SELECT id FROM (SELECT id, BENCHMARK(2, " + scatter + ") FROM buyer LIMIT 1) d WHERE id < 0": 2 * nodes,
		"SELECT BENCHMARK(3, " + point + ") FROM buyer b WHERE town = 2":                              3 * 8,
		"SELECT id FROM buyer b WHERE town = 2 AND BENCHMARK(3, " + point + ") = 0":                   3 * 8,
		"SELECT IF(town = 2, BENCHMARK(3, " + point + "), 1) FROM buyer b":                            3 * 8,
	} {
		sent := w.Queries("sale", sql)
		assert.Len(t, harness.NodesOf(sent), want, sql)
		assert.False(t, slices.ContainsFunc(sent, func(r harness.Request) bool {
			return regexp.MustCompile(`BENCHMARK\(`).MatchString(r.SQL)
		}), sql)
	}
	for _, r := range w.Queries("buyer", "SELECT BENCHMARK(3, MD5(name)) FROM buyer WHERE BENCHMARK(2, town + 1) = 0") {
		assert.NotRegexp(t, `BENCHMARK|MD5|\+`, r.SQL, "the argument stays in Shoal")
	}
}

func TestBenchmarkHasOnePlanForAnyCount(t *testing.T) {
	w := harness.NewTwin(t)
	w.CreateBuyers()
	for _, form := range []string{"EXPLAIN", "EXPLAIN PIPELINE"} {
		plan := func(count string) string {
			text := w.Shoal.Plan(form + " SELECT BENCHMARK(" + count +
				", 1 + 2 + (SELECT SUM(total) FROM sale WHERE buyer_id = b.id)) FROM buyer b")
			return regexp.MustCompile(`BENCHMARK\(\d+`).ReplaceAllString(text, "BENCHMARK(n")
		}
		assert.Equal(t, plan("2"), plan("2000000000000"))
	}
	assert.Contains(t, w.Shoal.Plan("EXPLAIN ANALYZE SELECT BENCHMARK(5000, 1 + 2)"),
		"repeated: 1 + 2  (ran 5000 times")
}

func TestBenchmarkCanBeStopped(t *testing.T) {
	const timedOut, forever = 3024, "1000000000000"
	s := harness.NewStorageTwin(t)
	s.CreateBuyers()
	killer := harness.Client(t, "")
	const onNodes = "SELECT BENCHMARK(" + forever +
		", (SELECT MAX(total) FROM sale WHERE buyer_id > b.id)) FROM buyer b"
	for _, sql := range []string{
		onNodes, "SELECT BENCHMARK(" + forever + ", BENCHMARK(" + forever + ", MD5(name))) FROM buyer",
	} {
		// start returns once the statement has reached the nodes.
		start := func() *harness.Conn {
			c, before := s.Client(), s.Counter("Com_select")
			c.Send(mysql.COM_QUERY, sql)
			harness.WaitUntil(t, "the statement runs", func() bool {
				return s.Counter("Com_select") >= before+harness.NodeCount
			})
			return c
		}
		killed := start()
		killer.Exec(fmt.Sprint("KILL QUERY ", killed.ID))
		require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, killed.Receive().Code(), sql)

		killed.Exec("SET max_execution_time = 50")
		killed.Fails(timedOut, sql)
		killed.Exec("SET max_execution_time = 0")
		require.Equal(t, "40", killed.Value("SELECT COUNT(*) FROM buyer"))

		// The proxy closes its end when the session is over, which a client that only stops writing can see.
		gone := start()
		require.NoError(t, gone.Socket.(*net.TCPConn).CloseWrite())
		_, err := io.ReadAll(gone.Socket)
		require.NoError(t, err, sql)
	}
	s.Check("SELECT /*+ MAX_EXECUTION_TIME(50) */ BENCHMARK(" + forever + ", MD5('a'))")
}
