package console

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPlanTree(t *testing.T) {
	got, err := json.Marshal(planTree([]string{
		"HashJoin on f(a)  (rows=5 cost=9)  (actual rows=4 work=250µs)",
		"  NodeScan  (rows=10 cost=1)  (actual rows=0 work=1ms wait=2ms runs=1)",
		"    on: a:1",
		"    sql: SELECT '(rows=1)'",
		"  -> Table scan on t  (cost=0.35 rows=1) (actual time=0.01..0.5 rows=2 loops=1)",
		"Total: 4ms",
	}))
	require.NoError(t, err)
	require.JSONEq(t, `[{"label": "HashJoin on f(a)", "estimated": 5, "rows": 4, "ms": 0.25, "inputs": [
		{"label": "NodeScan", "estimated": 10, "rows": 0, "ms": 3, "details": ["on: a:1", "sql: SELECT '(rows=1)'"]},
		{"label": "Table scan on t", "estimated": 1, "rows": 2, "ms": 0.5}]}, {"label": "Total: 4ms"}]`, string(got))
}
