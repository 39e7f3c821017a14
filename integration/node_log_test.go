package integration

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// watched is a twin whose nodes keep their general logs, to show what Shoal asks of them.
type watched struct{ *stored }

// request is one statement that a node was sent.
type request struct {
	node                 int
	thread, command, sql string
}

func newWatched(t *testing.T) watched {
	w := watched{newStored(t)}
	for _, node := range w.nodes {
		node.exec("SET GLOBAL log_output = 'TABLE'")
		t.Cleanup(func() {
			node.exec("SET GLOBAL general_log = OFF, GLOBAL log_output = DEFAULT", "TRUNCATE mysql.general_log")
		})
	}
	return w
}

// requests returns the queries and prepares that name a table while the action runs.
func (w watched) requests(table string, action func()) (list []request) {
	w.t.Helper()
	for _, node := range w.nodes {
		node.exec("TRUNCATE mysql.general_log", "SET GLOBAL general_log = ON")
	}
	action()
	names := regexp.MustCompile(`\b(` + table + `)\b`)
	for i, node := range w.nodes {
		log := node.exec("SET GLOBAL general_log = OFF",
			"SELECT thread_id, command_type, LEFT(argument, 2000) FROM mysql.general_log")
		for _, row := range log.rows {
			if names.MatchString(row[2]) {
				list = append(list, request{i, row[0], row[1], row[2]})
			}
		}
	}
	return list
}

// queries checks a statement against MySQL, and returns the queries on a table that it took.
func (w watched) queries(table, sql string) []request {
	w.t.Helper()
	all := w.requests(table, func() { require.Nil(w.t, w.check(sql).err, sql) })
	return slices.DeleteFunc(all, func(r request) bool { return r.command != "Query" })
}

// owners returns the nodes that hold the rows of a table that meet a condition.
func (s *stored) owners(table, condition string) (nodes []int) {
	s.t.Helper()
	for i, node := range s.nodes {
		if node.value("SELECT COUNT(*) FROM "+table+" WHERE "+condition) != "0" {
			nodes = append(nodes, i)
		}
	}
	return nodes
}

// counter sums a global status variable over the nodes.
func (s *stored) counter(name string) (sum int) {
	s.t.Helper()
	for _, row := range s.gather("SHOW GLOBAL STATUS LIKE '" + name + "'") {
		n, err := strconv.Atoi(row[1])
		require.NoError(s.t, err)
		sum += n
	}
	return sum
}

func nodesOf(requests []request) (nodes []int) {
	for _, r := range requests {
		nodes = append(nodes, r.node)
	}
	return nodes
}

// insertRows returns an INSERT of the rows that a function spells for 1 to count.
func insertRows(table string, count int, row func(i int) string) string {
	rows := make([]string, count)
	for i := range rows {
		rows[i] = "(" + row(i+1) + ")"
	}
	return "INSERT INTO " + table + " VALUES " + strings.Join(rows, ",")
}

// createBuyers makes 40 buyers and 120 sales, sharded so that they do not join in place.
func (w *twin) createBuyers() {
	w.t.Helper()
	w.check("CREATE TABLE buyer (id INT PRIMARY KEY, name VARCHAR(20), town INT) PARTITION BY KEY(id)",
		"CREATE TABLE sale (id INT PRIMARY KEY, buyer_id INT, total INT, KEY (buyer_id)) PARTITION BY KEY(id)",
		insertRows("buyer", 40, func(i int) string { return fmt.Sprintf("%d, 'b%d', %d", i, i, i%5) }),
		insertRows("sale", 120, func(i int) string { return fmt.Sprintf("%d, %d, %d", i, 1+i*7%33, i*13%50) }))
}

// plan returns the text of an EXPLAIN.
func (c *connection) plan(explain string) string {
	c.t.Helper()
	return strings.Join(slices.Concat(c.rows(explain)...), "\n")
}
