package sql

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestExplainForms(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.CreateBuyers()
	s.Check("ANALYZE TABLE buyer, sale")
	const join = "SELECT town, SUM(total) FROM buyer b, sale s WHERE s.buyer_id = b.id AND total < 25 GROUP BY town"
	owner, everyNode := harness.Nodes()[s.Owners("buyer", "id = 3")[0]], strings.Join(harness.Nodes(), ", ")
	for explain, patterns := range map[string][]string{
		"EXPLAIN " + join: {
			`HashAggregate.* by town#\d+  \(rows=5 cost=\d+\)`, `Join inner`, `NodeScan  \(rows=40 `,
			"on: " + everyNode, "sql: SELECT .*`sale`.* WHERE .*`total` < ",
		},
		"EXPLAIN OPTIMIZER " + join: {
			`(?s)^Logical plan:.*Scan buyer.*Rules fired:.*Rewritten plan:.*Memo:.*Physical plan:`,
			`push down: FilterIntoJoin on Filter`,
			`G\d+ rows=120`, `wanted on the nodes:`, `Join <- G\d+ G\d+: not co-located`,
			`Join <- G\d+ G\d+: cost \d+, best`, `(?m)Join <- G\d+ G\d+: cost \d+$`,
		},
		"EXPLAIN PIPELINE " + join: {
			`Pipeline 1\n  NodeScan x 4`, `Pipeline \d, after 1`, `FanIn 4 to 1`, `HashAggregate`,
		},
		"EXPLAIN ANALYZE " + join: {
			`HashAggregate.*actual rows=5 work=\d`,
			`NodeScan.*actual rows=40 work=\d\S+ wait=\d\S+ runs=1 statements=4 bytes=[1-9]\d\d`, `Total: \d`,
		},
		"EXPLAIN PIPELINE SELECT id FROM buyer ORDER BY id": {`OrderedMerge of 4 NodeScan`},
		"EXPLAIN SELECT name FROM buyer WHERE id = 3": {"^Relay\n  on: " + owner +
			"\n  sql: SELECT name FROM buyer WHERE id = 3\n"},
		"EXPLAIN ANALYZE SELECT name FROM buyer WHERE id = 3":       {"^Relay\n", `actual time=.* rows=1`},
		"EXPLAIN OPTIMIZER SELECT name FROM buyer WHERE id = 3":     {`PruneShards`, `route \{\?1\}`},
		"EXPLAIN DELETE FROM buyer WHERE town = 1":                  {"^Write\n  on: " + everyNode},
		"EXPLAIN ANALYZE SELECT BENCHMARK(7, MD5(name)) FROM buyer": {`repeated: MD5\(name#\d+\)  \(ran 280 times, \d\S+ each\)`},
		"EXPLAIN ANALYZE SELECT BENCHMARK(7, (SELECT MAX(total) FROM sale))": {
			`repeated: subquery.*\(ran 7 times, \d\S+ each\)`, `each time:`, `runs=7 statements=28`,
		},
	} {
		text := s.Shoal.Plan(explain)
		for _, pattern := range patterns {
			assert.Regexp(t, pattern, text, explain)
		}
	}
	s.Check("SELECT COUNT(*) FROM buyer", "EXPLAIN SELECT missing FROM buyer", "EXPLAIN SELECT id FROM missing",
		"EXPLAIN SELECT id FROM buyer WHERE")
}
