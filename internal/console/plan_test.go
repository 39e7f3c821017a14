package console

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPlanTree(t *testing.T) {
	got, err := json.Marshal(planTree([]string{
		"HashJoin on f(a)  (rows=5 cost=9)  (actual rows=4 work=250µs)",
		"  NodeScan  (rows=10 cost=1)  (actual rows=0 work=1ms wait=2ms runs=1)",
		"    on: a:1",
		"    sql: SELECT '(rows=1)'",
		"  -> Table scan on t  (cost=0.35 rows=1) (actual time=0.01..0.5 rows=2 loops=3)",
		"Total: 4ms",
	}))
	require.NoError(t, err)
	require.JSONEq(t, `{"elapsed": 4, "operators": [
		{"label": "HashJoin on f(a)", "estimated": 5, "rows": 4, "work": 0.25, "inputs": [
			{"label": "NodeScan", "estimated": 10, "rows": 0, "work": 1, "wait": 2, "loops": 1,
				"details": ["on: a:1", "sql: SELECT '(rows=1)'"]},
			{"label": "Table scan on t", "estimated": 1, "rows": 6, "elapsed": 1.5, "loops": 3}]}]}`, string(got))
}

func TestAPastedExplainIsNotDoubled(t *testing.T) {
	for pasted, want := range map[string]string{
		"SELECT 'explain'":                      "EXPLAIN SELECT 'explain'",
		"/* slow */ explain SELECT 1;\n":        "EXPLAIN SELECT 1",
		`EXPLAIN FORMAT=JSON SELECT 1\G`:        "EXPLAIN SELECT 1",
		"DESC ANALYZE FORMAT = TREE (SELECT 1)": "EXPLAIN ANALYZE (SELECT 1)",
		"EXPLAIN FORMAT=":                       "EXPLAIN",
	} {
		require.Equal(t, strings.Fields(want), strings.Fields(explainSQL(pasted, false)))
	}
	require.Equal(t, "EXPLAIN ANALYZE  SELECT 1", explainSQL("EXPLAIN PIPELINE SELECT 1", true))
}
