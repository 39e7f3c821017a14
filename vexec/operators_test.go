package vexec_test

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/vexec"
)

var shop = tables{
	// id, name, price
	"product": {"1 pen 10", "2 Ink 30", "3 PEN NULL", "4 NULL 10", "5 cap 20", "6 ink 5"},
	// id, order_id, product_id
	"item": {"1 7 1", "2 7 2", "3 8 1", "4 8 NULL", "5 9 99"},
}

func TestOperators(t *testing.T) {
	for _, c := range []struct{ name, sql, want string }{
		{"filter", "SELECT id FROM product WHERE price >= 10 AND name <> 'cap' ORDER BY id", "1, 2"},
		{"project", "SELECT price * 2, IFNULL(name, '-') FROM product WHERE id IN (3, 4) ORDER BY id", "NULL PEN, 20 -"},
		{"values", "SELECT 1 + 1, NULL", "2 NULL"},
		{"sort", "SELECT id FROM product ORDER BY price, id DESC", "3, 6, 4, 1, 5, 2"},
		{"sort by collation", "SELECT id FROM product ORDER BY name DESC, id", "1, 3, 2, 6, 5, 4"},
		{"top n", "SELECT id FROM product ORDER BY price DESC, id LIMIT 1, 3", "5, 1, 4"},
		{"limit", "SELECT COUNT(*) FROM (SELECT id FROM product LIMIT 2, 3) d", "3"},
		{"limit past the end", "SELECT COUNT(*) FROM (SELECT id FROM product LIMIT 5, 3) d", "1"},
		{"limit 0", "SELECT id FROM product LIMIT 0", ""},

		{"aggregate", "SELECT COUNT(*), COUNT(price), SUM(price), AVG(price), MIN(name) FROM product", "6 5 75 15.0000 cap"},
		{"aggregate of nothing", "SELECT COUNT(*), SUM(price) FROM product WHERE id > 9", "0 NULL"},
		{"groups of nothing", "SELECT COUNT(*) FROM product WHERE id > 9 GROUP BY name", ""},
		{"groups", "SELECT MIN(id), SUM(price) FROM product GROUP BY name ORDER BY 1", "1 10, 2 35, 4 10, 5 20"},
		{"distinct calls", "SELECT COUNT(DISTINCT name), SUM(DISTINCT price) FROM product", "3 65"},
		{"ordered call", "SELECT GROUP_CONCAT(price ORDER BY id DESC) FROM product", "5,20,10,30,10"},

		{"ranks", "SELECT RANK() OVER (ORDER BY price) FROM product ORDER BY id", "3, 6, 1, 3, 5, 2"},
		{"running sum", "SELECT SUM(price) OVER (PARTITION BY name ORDER BY id) FROM product ORDER BY id", "10, 30, 10, 10, 20, 35"},
		{"frame", "SELECT SUM(price) OVER (ORDER BY id ROWS 1 PRECEDING) FROM product ORDER BY id", "10, 40, 30, 10, 30, 25"},

		{"union all", "SELECT order_id FROM item WHERE id < 3 UNION ALL SELECT NULL ORDER BY 1", "NULL, 7, 7"},
		{"union", "SELECT price FROM product UNION SELECT product_id FROM item ORDER BY 1", "NULL, 1, 2, 5, 10, 20, 30, 99"},
		{"recursion", "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n * 2 FROM r WHERE n < 8) TABLE r", "1, 2, 4, 8"},
		{"distinct recursion", "WITH RECURSIVE r (n) AS (SELECT 1 UNION SELECT n % 3 + 1 FROM r) TABLE r", "1, 2, 3"},

		{"null-safe join", "SELECT a.id, b.id FROM item a JOIN item b ON a.product_id <=> b.product_id WHERE a.id > 2 ORDER BY 1, 2", "3 1, 3 3, 4 4, 5 5"},
		{"scalar subquery", "SELECT (SELECT COUNT(*) FROM item WHERE product_id = p.id) FROM product p ORDER BY id", "2, 1, 0, 0, 0, 0"},
		{"exists", "SELECT id FROM item i WHERE NOT EXISTS (SELECT 1 FROM product WHERE id = i.product_id) ORDER BY id", "4, 5"},
		{"in", "SELECT product_id IN (SELECT id FROM product) FROM item ORDER BY id", "1, 1, 1, NULL, 0"},
		{"in with a null", "SELECT id IN (SELECT product_id FROM item) FROM product WHERE id < 4 ORDER BY id", "1, 1, NULL"},
		{"any", "SELECT id > ANY (SELECT price FROM product) FROM product WHERE id > 4 ORDER BY id", "NULL, 1"},
		{"lazy subquery", "SELECT IF(id = 1, 0, (SELECT id FROM item)) FROM product WHERE id = 1", "0"},
		{
			"apply",
			"SELECT p.id, l.id FROM product p LEFT JOIN LATERAL (SELECT id FROM item WHERE product_id = p.id ORDER BY id DESC LIMIT 1) l ON TRUE " +
				"WHERE p.id < 4 ORDER BY 1",
			"1 3, 2 2, 3 NULL",
		},
	} {
		t.Run(c.name, func(t *testing.T) { plan(t, c.sql, hashJoin).check(t, shop, c.want) })
	}
}

func TestJoins(t *testing.T) {
	const on = " product p ON p.id = i.product_id"
	for _, method := range []joinMethod{hashJoin, nestedLoop, lookupJoin, filteringJoin} {
		t.Run(string(method), func(t *testing.T) {
			inner := "SELECT i.id, p.name FROM item i JOIN" + on + " ORDER BY 1"
			plan(t, inner, method).check(t, shop, "1 pen, 2 Ink, 3 pen")
			plan(t, inner, method).check(t, tables{"item": shop["item"]}, "")
			as := func(kind rel.JoinKind) query {
				q := plan(t, "SELECT i.id FROM item i JOIN"+on+" ORDER BY 1", method)
				n, join := find[*physical.Join](q)
				join.Kind, n.Cols = kind, n.Inputs[0].Cols
				return q
			}
			as(rel.Semi).check(t, shop, "1, 2, 3")
			if method == filteringJoin { // it drops the unmatched rows
				return
			}
			as(rel.Anti).check(t, shop, "4, 5")
			plan(t, "SELECT i.id, p.name FROM item i LEFT JOIN"+on+" AND p.price > i.order_id + 2 ORDER BY 1", method).
				check(t, shop, "1 pen, 2 Ink, 3 NULL, 4 NULL, 5 NULL")
		})
	}
}

func TestANullAwareAntiJoinIsNotIn(t *testing.T) {
	q := plan(t, "SELECT i.id FROM item i JOIN product p ON i.product_id = p.price ORDER BY 1", hashJoin)
	n, join := find[*physical.Join](q)
	join.Kind, join.NullAware, n.Cols = rel.Anti, true, n.Inputs[0].Cols
	q.check(t, shop, "")
	q.check(t, tables{"item": shop["item"], "product": {"1 pen 1"}}, "2, 5")
	q.check(t, tables{"item": shop["item"]}, "1, 2, 3, 4, 5")
}

func TestALookupAsksForEachKeyOnce(t *testing.T) {
	nodes := &fakeNodes{tables: shop}
	q := plan(t, "SELECT p.price FROM item i JOIN product p ON p.id = i.product_id", lookupJoin)
	_, err := q.run(t, nodes, vexec.Env{Small: true})
	require.NoError(t, err)
	assert.Len(t, nodes.sent, 2*nodeCount)
	assert.True(t, strings.HasSuffix(nodes.sent[nodeCount], " IN (1,99,2)"), nodes.sent)
}

func TestAMergeKeepsTheNodesOrder(t *testing.T) {
	q := plan(t, "SELECT id, price FROM product", hashJoin)
	_, scan := find[*physical.NodeScan](q)
	scan.Merge = rel.Ascending(q.Cols[:1])
	q.check(t, shop, "1 10, 2 30, 3 NULL, 4 10, 5 20, 6 5")
}

func TestAPartialAggregateGroupsEachLane(t *testing.T) {
	q := plan(t, "SELECT price FROM product GROUP BY price", hashJoin)
	_, aggregate := find[*physical.HashAggregate](q)
	aggregate.Partial = true
	rows, err := q.run(t, &fakeNodes{tables: tables{"product": slices.Repeat([]string{"1 pen 10"}, 20)}}, vexec.Env{})
	require.NoError(t, err)
	assert.Equal(t, slices.Repeat([]string{"10"}, nodeCount), rows)
}

func TestASpoolRunsItsPlanOnce(t *testing.T) {
	source := plan(t, "SELECT price FROM product WHERE id < 4 ORDER BY id", hashJoin)
	shared := &physical.Subplan{Cols: source.Cols, PerRow: source.Root}
	var readers []*physical.Node
	var branches []rel.Branch
	for range 2 {
		columns := source.builder.Copies(source.Cols)
		spool := &physical.Spool{Spool: &rel.Spool{Cols: columns}, Rows: shared}
		readers = append(readers, &physical.Node{Op: spool, Cols: columns})
		branches = append(branches, rel.Branch{Cols: columns})
	}
	union := &physical.Union{Union: &rel.Union{Cols: source.Cols, Branches: branches}}
	source.Root = &physical.Node{Op: union, Inputs: readers, Cols: source.Cols}
	nodes := &fakeNodes{tables: shop}
	rows, err := source.run(t, nodes, vexec.Env{BatchSize: 2})
	require.NoError(t, err)
	assert.Equal(t, []string{"10", "30", "NULL", "10", "30", "NULL"}, rows)
	assert.Len(t, nodes.sent, nodeCount)
}

func TestABundleSendsOneStatementForManyOuterRows(t *testing.T) {
	q := plan(t, "SELECT i.id, l.price FROM item i, LATERAL (SELECT price FROM product WHERE price > i.id) l ORDER BY 1", hashJoin)
	_, apply := find[*physical.Apply](q)
	_, scan := find[*physical.NodeScan](query{Plan: &physical.Plan{Root: apply.Right.PerRow}})
	scan.SQL = physical.SQL{{Text: "for "}, {Value: apply.Right.Outer[0]}}
	apply.Right.PerRow, apply.Right.Bundled = &physical.Node{Op: scan, Cols: apply.Right.Cols}, true

	nodes := new(fakeNodes)
	nodes.answer = func(node int, sql string) []string {
		if strings.HasPrefix(sql, "item") {
			return map[int][]string{0: {"1 0 0", "2 0 0", "1 0 0"}}[node]
		}
		assert.Equal(t, "SELECT 0, arm.* FROM (for 1) arm UNION ALL SELECT 1, arm.* FROM (for 2) arm", sql)
		return map[int][]string{2: {"1 5 cap 20"}, 3: {"0 3 pen NULL"}}[node]
	}
	rows, err := q.run(t, nodes, vexec.Env{})
	require.NoError(t, err)
	assert.Equal(t, []string{"1 NULL", "1 NULL", "2 20"}, rows)
	assert.Len(t, nodes.sent, 2*nodeCount)
}

func TestUnnest(t *testing.T) {
	q := plan(t, "SELECT name, price FROM product", hashJoin)
	packed := &rel.Param{Sample: types.Value{Type: physical.ShippedType, Bytes: []byte(`[["a","1"],[null,"2"],["c",null]]`)}}
	q.Root = &physical.Node{Op: &physical.Unnest{Unnest: rel.NewUnnest(q.Cols, packed)}, Cols: q.Cols}
	q.check(t, nil, "a 1, NULL 2, c NULL")
}

func TestShippedRowsReachEveryNode(t *testing.T) {
	q := plan(t, "SELECT 5, NULL UNION ALL SELECT 6, 'a'", hashJoin)
	items, _ := find[*physical.NodeScan](plan(t, "SELECT id FROM item", hashJoin))
	feed := rel.NewFeed(q.builder.NewColumn("shipped", physical.ShippedType), q.Cols, 2)
	scan := &physical.NodeScan{SQL: physical.SQL{{Value: feed.Source}}, Target: items.Op.(*physical.NodeScan).Target, Shipped: feed}
	q.Cols = []*rel.Column{q.builder.NewColumn("answer", types.IntType)}
	q.Root = &physical.Node{Op: scan, Inputs: []*physical.Node{q.Root}, Cols: q.Cols}
	rows, err := q.run(t, &fakeNodes{answer: func(node int, sql string) []string {
		assert.Contains(t, sql, hex.EncodeToString([]byte(`[[5,null],[6,"a"]]`)))
		return []string{"0123"[node : node+1]}
	}}, vexec.Env{})
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"0", "1", "2", "3"}, rows)
}

func TestANodeEvaluatesAFunctionWithoutAKernel(t *testing.T) {
	q := plan(t, "SELECT 'a' UNION ALL SELECT NULL ORDER BY 1", hashJoin)
	q.builder.Typer = func(*rel.Call) (types.Type, error) { return types.IntType, nil }
	def := q.builder.Define("length", q.builder.Call("UNCOMPRESSED_LENGTH", q.Cols[0]))
	require.NoError(t, q.builder.Err())
	q.Root = over(q.Root, &physical.Project{Project: &rel.Project{Defs: []rel.Def{def}}})
	q.Cols = append(slices.Clone(q.Cols), def.Col)
	q.Root.Cols = q.Cols

	answer := []string{"NULL", "7"}
	nodes := &fakeNodes{answer: func(_ int, sql string) []string {
		assert.Contains(t, sql, hex.EncodeToString([]byte(`[null],["a"]`)))
		return answer
	}}
	rows, err := q.run(t, nodes, vexec.Env{})
	require.NoError(t, err)
	assert.Equal(t, []string{"NULL NULL", "a 7"}, rows)

	answer = answer[:1]
	_, err = q.run(t, nodes, vexec.Env{})
	assert.ErrorContains(t, err, "answered 1 rows of 2")
}
