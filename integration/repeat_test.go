package integration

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
)

func TestBenchmarkAsksTheNodesEachTime(t *testing.T) {
	w := newWatched(t)
	w.createBuyers()
	const scatter, point = "(SELECT MAX(total) FROM sale)", "(SELECT total FROM sale WHERE id = b.town)"
	for sql, want := range map[string]int{
		"SELECT BENCHMARK(5, " + scatter + ")":                                                        5 * shardCount,
		"DO BENCHMARK(5, 1 + " + scatter + ")":                                                        5 * shardCount,
		"SET @done = BENCHMARK(5, " + scatter + ")":                                                   5 * shardCount,
		"SELECT BENCHMARK(0, " + scatter + ")":                                                        0,
		"SELECT BENCHMARK(2, BENCHMARK(3, " + scatter + "))":                                          6 * shardCount,
		"SELECT BENCHMARK(2, " + scatter + "), BENCHMARK(2, " + scatter + ")":                         4 * shardCount,
		"SELECT BENCHMARK(3, EXISTS (SELECT 1 FROM sale WHERE total < 0))":                            3 * shardCount,
		"SELECT BENCHMARK(3, -1 IN (SELECT total FROM sale))":                                         3 * shardCount,
		"SELECT BENCHMARK(3, (SELECT " + scatter + "))":                                               3 * shardCount,
		"SELECT BENCHMARK(2, " + scatter + ") FROM buyer WHERE id <= 3":                               6 * shardCount,
		"SELECT BENCHMARK(id, " + scatter + ") FROM buyer WHERE id <= 3":                              6 * shardCount,
		"SELECT BENCHMARK(COUNT(*), " + scatter + ") FROM buyer WHERE id <= 3":                        3 * shardCount,
		"SELECT id FROM (SELECT id, BENCHMARK(2, " + scatter + ") FROM buyer LIMIT 1) d WHERE id < 0": 2 * shardCount,
		"SELECT BENCHMARK(3, " + point + ") FROM buyer b WHERE town = 2":                              3 * 8,
		"SELECT id FROM buyer b WHERE town = 2 AND BENCHMARK(3, " + point + ") = 0":                   3 * 8,
		"SELECT IF(town = 2, BENCHMARK(3, " + point + "), 1) FROM buyer b":                            3 * 8,
	} {
		sent := w.queries("sale", sql)
		assert.Len(t, nodesOf(sent), want, sql)
		assert.False(t, slices.ContainsFunc(sent, func(r request) bool {
			return regexp.MustCompile(`BENCHMARK\(`).MatchString(r.sql)
		}), sql)
	}
	for _, r := range w.queries("buyer", "SELECT BENCHMARK(3, MD5(name)) FROM buyer WHERE BENCHMARK(2, town + 1) = 0") {
		assert.NotRegexp(t, `BENCHMARK|MD5|\+`, r.sql, "the argument stays in Shoal")
	}
}

func TestBenchmarkHasOnePlanForAnyCount(t *testing.T) {
	w := newTwin(t)
	w.createBuyers()
	for _, form := range []string{"EXPLAIN", "EXPLAIN PIPELINE"} {
		plan := func(count string) string {
			text := w.shoal.plan(form + " SELECT BENCHMARK(" + count +
				", 1 + 2 + (SELECT SUM(total) FROM sale WHERE buyer_id = b.id)) FROM buyer b")
			return regexp.MustCompile(`BENCHMARK\(\d+`).ReplaceAllString(text, "BENCHMARK(n")
		}
		assert.Equal(t, plan("2"), plan("2000000000000"))
	}
	assert.Contains(t, w.shoal.plan("EXPLAIN ANALYZE SELECT BENCHMARK(5000, 1 + 2)"),
		"repeated: 1 + 2  (ran 5000 times")
}

func TestBenchmarkCanBeStopped(t *testing.T) {
	const timedOut, forever = 3024, "1000000000000"
	s := newStored(t)
	s.createBuyers()
	killer := connect(t, rig.proxy.address, "")
	const onNodes = "SELECT BENCHMARK(" + forever +
		", (SELECT MAX(total) FROM sale WHERE buyer_id > b.id)) FROM buyer b"
	for _, sql := range []string{
		onNodes, "SELECT BENCHMARK(" + forever + ", BENCHMARK(" + forever + ", MD5(name))) FROM buyer",
	} {
		// start returns once the statement has reached the nodes.
		start := func() *connection {
			c, before := connect(t, rig.proxy.address, s.database), s.counter("Com_select")
			c.send(mysql.COM_QUERY, sql)
			waitUntil(t, "the statement runs", func() bool { return s.counter("Com_select") >= before+shardCount })
			return c
		}
		killed := start()
		killer.exec(fmt.Sprint("KILL QUERY ", killed.id))
		require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, killed.receive().code(), sql)

		killed.exec("SET max_execution_time = 50")
		killed.fails(timedOut, sql)
		killed.exec("SET max_execution_time = 0")
		require.Equal(t, "40", killed.value("SELECT COUNT(*) FROM buyer"))

		// The proxy closes its end when the session is over, which a client that only stops writing can see.
		gone := start()
		require.NoError(t, gone.socket.(*net.TCPConn).CloseWrite())
		_, err := io.ReadAll(gone.socket)
		require.NoError(t, err, sql)
	}
	s.check("SELECT /*+ MAX_EXECUTION_TIME(50) */ BENCHMARK(" + forever + ", MD5('a'))")
}
