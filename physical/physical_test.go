package physical_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/plantest"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/rbo"
)

// simplified returns a query's plan after the standard rules, and an evaluator of its parameters.
func simplified(t *testing.T, snapshot *schema.Snapshot, sql string) (rel.Query, physical.Evaluator) {
	t.Helper()
	query, builder := plantest.Bind(t, snapshot, sql)
	query, err := (&rbo.Planner{Builder: builder}).Run(rbo.Standard, query)
	require.NoError(t, err)
	return query, func(e rel.Expr) (types.Value, bool) { return rel.Evaluate(e, rel.Sample, builder.Settings) }
}

// TestFragments prints each query as one fragment. A case may say that buckets are moving, or that a join
// looks up the first column.
func TestFragments(t *testing.T) {
	plantest.Golden(t, "testdata/fragments.txt", func(t *testing.T, c plantest.Case) []string {
		snapshot := plantest.Shop()
		snapshot.Moving = c.Args["moving"] != nil
		query, evaluate := simplified(t, snapshot, c.SQL)
		fragment := physical.Fragment{Query: query}
		if c.Args["lookup"] != nil {
			fragment.Lookup = query.Cols[0]
		}
		sql := fragment.Print(snapshot, types.Utf8mb4Default)
		return []string{sql.Describe(evaluate), fmt.Sprint("preparable: ", fragment.Preparable(sql))}
	})
}

func TestFillingHoles(t *testing.T) {
	hole := physical.Piece{Value: &rel.Param{}}
	sql := physical.SQL{{Text: "a = "}, hole, {Text: " AND b = "}, hole, {Text: " AND c"}, {Keys: true}}
	values := []types.Value{types.IntValue(1), types.IntValue(2)}
	for want, filling := range map[string]physical.Filling{
		"a = 1 AND b = 2 AND c IN (1,2)":    {Values: values, Keys: values},
		"a = ? AND b = ? AND c IS NOT NULL": {Marked: true},

		"a = (SELECT NULL UNION ALL SELECT NULL) AND b = 2 AND c IS NOT NULL": {Values: values, Ambiguous: []int{0}},
	} {
		assert.Equal(t, want, string(sql.Append(nil, filling)))
	}
}

func TestEncodingARowToShip(t *testing.T) {
	text := func(s string, c types.Collation) types.Value {
		return types.Value{Type: types.StringType(9, c, types.Implicit), Bytes: []byte(s)}
	}
	var vectors []*types.Vector
	for _, v := range []types.Value{
		types.IntValue(-1), types.UintValue(1 << 63), types.NullValue(types.IntType),
		text("é\"\n", types.Utf8mb4Default), text("\xff", types.Binary),
	} {
		vectors = append(vectors, types.ConstVector(v))
	}
	assert.Equal(t, `[-1,9223372036854775808,null,"é\u0022\u000a","ff"]`, string(physical.AppendRow(nil, vectors, 0)))
}

// placed returns a cluster in which the keys 1, 2 and 3 belong to the nodes of those numbers, and all others
// to node 0.
func placed() *schema.Snapshot {
	snapshot := plantest.Shop()
	clear(snapshot.Owners[:])
	customer := snapshot.Table(schema.Name{Database: "shop", Table: "customer"})
	for key := 1; key <= 3; key++ {
		snapshot.Owners[customer.Bucket([]types.Value{types.IntValue(int64(key))})] = key
	}
	return snapshot
}

func TestRouting(t *testing.T) {
	for _, c := range []struct {
		from   string
		nodes  []int
		pinned bool
	}{
		{"customer WHERE id = 2", []int{2}, true},
		{"customer WHERE id = 1 + 2", []int{3}, true},
		{"customer WHERE id IN (3, 1, 3)", []int{1, 3}, true},
		{"orders WHERE customer_id = 2", []int{2}, true},
		{"orders WHERE id = 2", []int{0, 1, 2, 3}, false},
		{"customer WHERE id > 2", []int{0, 1, 2, 3}, false},
		{"country", []int{schema.BroadcastReader}, true},
		{"tier", []int{schema.SingleOwner}, true},
	} {
		snapshot := placed()
		query, evaluate := simplified(t, snapshot, "SELECT * FROM "+c.from)
		nodes, pinned := physical.Targets(query.Plan)[0].Nodes(nil, snapshot, evaluate)
		assert.Equal(t, c.nodes, nodes, c.from)
		assert.Equal(t, c.pinned, pinned, c.from)
	}
}

func TestAKeyThatCannotBeEvaluatedGoesToAllNodes(t *testing.T) {
	snapshot := placed()
	query, _ := simplified(t, snapshot, "SELECT * FROM customer WHERE id = 2")
	unknown := func(rel.Expr) (types.Value, bool) { return types.Value{}, false }
	nodes, pinned := physical.Targets(query.Plan)[0].Nodes(nil, snapshot, unknown)
	assert.Equal(t, []int{0, 1, 2, 3}, nodes)
	assert.False(t, pinned)
}

func TestOnlyNode(t *testing.T) {
	const several = -1
	for from, want := range map[string]int{
		"customer c JOIN orders o ON o.customer_id = c.id WHERE c.id = 2": 2,

		"customer c, country WHERE c.id = 2":                 2,
		"customer c, country WHERE c.id = 2 FOR UPDATE":      several, // the lock is on the first copy
		"customer c, tier WHERE c.id = 2":                    several,
		"customer a, customer b WHERE a.id = 1 AND b.id = 2": several,
		"customer":      several,
		"country, tier": schema.SingleOwner,
	} {
		snapshot := placed()
		query, evaluate := simplified(t, snapshot, "SELECT * FROM "+from)
		node, ok := physical.OnlyNode(physical.Targets(query.Plan), snapshot, evaluate)
		if !ok {
			node = several
		}
		assert.Equal(t, want, node, from)
	}
}

func TestExplain(t *testing.T) {
	snapshot := placed()
	query, evaluate := simplified(t, snapshot, "SELECT name FROM customer WHERE id IN (1, 3)")
	target := physical.Targets(query.Plan)[0]
	scan := &physical.NodeScan{SQL: physical.SQL{{Text: "rows"}}, Target: target, Merge: rel.Ascending(query.Cols)}
	target.ByLookup = true
	lookup := &physical.NodeScan{SQL: physical.SQL{{Text: "id"}, {Keys: true}}, Target: target}
	right := &physical.Subplan{Outer: query.Cols, Cached: true, PerRow: &physical.Node{Op: lookup, Rows: 1, Cost: 5}}
	root := &physical.Node{
		Op: &physical.Apply{Kind: rel.Semi, Right: right}, Rows: 2, Cost: 30,
		Inputs: []*physical.Node{{Op: scan, Rows: 2, Cost: 20}},
	}
	x := physical.Explainer{Plan: &physical.Plan{Root: root}, Snapshot: snapshot, Evaluate: evaluate, Estimates: true}
	assert.Equal(t, []string{
		"Apply semi  (rows=2 cost=30)",
		"  NodeScan merged by name#2  (rows=2 cost=20)",
		"    on: n1, n3",
		"    sql: rows",
		"  right side, for each distinct name#2:",
		"    NodeScan  (rows=1 cost=5)",
		"      on: the owner of each key, among n1, n3",
		"      sql: id IN ({keys})",
	}, x.Lines())

	x.Estimates, x.Actual = false, func(any) string { return "actual rows=7" }
	assert.Equal(t, "Apply semi  (actual rows=7)", x.Lines()[0])
}
