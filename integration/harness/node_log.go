package harness

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// LoggedTwin is a twin whose nodes keep their general logs, to show what Shoal asks of them.
type LoggedTwin struct{ *StorageTwin }

// Request is one statement that a node was sent.
type Request struct {
	Node                 int
	Thread, Command, SQL string
}

// NewLoggedTwin sends the nodes' general logs to a table for the length of a test.
func NewLoggedTwin(t *testing.T) LoggedTwin {
	w := LoggedTwin{NewStorageTwin(t)}
	for _, node := range w.Nodes {
		node.Exec("SET GLOBAL log_output = 'TABLE'")
		t.Cleanup(func() {
			node.Exec("SET GLOBAL general_log = OFF, GLOBAL log_output = DEFAULT", "TRUNCATE mysql.general_log")
		})
	}
	return w
}

// Requests returns the queries and prepares that name a table while the action runs.
func (w LoggedTwin) Requests(table string, action func()) (list []Request) {
	w.T.Helper()
	for _, node := range w.Nodes {
		node.Exec("TRUNCATE mysql.general_log", "SET GLOBAL general_log = ON")
	}
	action()
	names := regexp.MustCompile(`\b(` + table + `)\b`)
	for i, node := range w.Nodes {
		log := node.Exec("SET GLOBAL general_log = OFF",
			"SELECT thread_id, command_type, LEFT(argument, 2000) FROM mysql.general_log")
		for _, row := range log.Rows {
			if names.MatchString(row[2]) {
				list = append(list, Request{i, row[0], row[1], row[2]})
			}
		}
	}
	return list
}

// Queries checks a statement against MySQL, and returns the queries on a table that it took.
func (w LoggedTwin) Queries(table, sql string) []Request {
	w.T.Helper()
	all := w.Requests(table, func() { require.Nil(w.T, w.Check(sql).Err, sql) })
	return slices.DeleteFunc(all, func(r Request) bool { return r.Command != "Query" })
}

// NodesOf returns the node of each request.
func NodesOf(requests []Request) (nodes []int) {
	for _, r := range requests {
		nodes = append(nodes, r.Node)
	}
	return nodes
}
