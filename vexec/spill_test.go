package vexec_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/spill"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/vexec"
)

func generate(n int, row func(i int) string) []string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = row(i)
	}
	return rows
}

// manyProducts returns products with ids from 0 and the price id / 3. Every seventh has no name.
func manyProducts(n int) tables {
	return tables{"product": generate(n, func(i int) string { return fmt.Sprint(i, " ", nameOf(i), " ", i/3) })}
}

func nameOf(id int) string {
	if id%7 == 0 {
		return "NULL"
	}
	return fmt.Sprint("p", id)
}

func TestOperatorsSpill(t *testing.T) {
	const n = 300 // at a batch size of 1, enough runs to need a merge of merges
	data := manyProducts(n)
	for _, c := range []struct {
		name, sql string
		ordered   bool
		want      []string
	}{
		{
			"sort", "SELECT id, name, id * 1.0, id * 1e0 FROM product ORDER BY id DESC", true,
			generate(n, func(i int) string { return fmt.Sprintf("%d %s %[1]d.0 %[1]d", n-1-i, nameOf(n-1-i)) }),
		},
		{
			"aggregate", "SELECT price, SUM(id) FROM product GROUP BY price", false,
			generate(n/3, func(i int) string { return fmt.Sprint(i, 9*i+3) }),
		},
		{"distinct call", "SELECT COUNT(DISTINCT price), COUNT(DISTINCT name) FROM product", true, []string{"100 257"}},
		{
			"join", "SELECT a.id, b.name FROM product a LEFT JOIN product b ON b.id = a.price", false,
			generate(n, func(i int) string { return fmt.Sprint(i, " ", nameOf(i/3)) }),
		},
		{
			"window", "SELECT id, ROW_NUMBER() OVER (PARTITION BY price ORDER BY id) FROM product", false,
			generate(n, func(i int) string { return fmt.Sprint(i, i%3+1) }),
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			q := plan(t, c.sql, hashJoin)
			env := vexec.Env{Budget: vexec.Budget{Limit: 1}}
			for _, env.BatchSize = range []int{1, 7, 64} {
				rows, err := q.run(t, &fakeNodes{tables: data}, env)
				require.NoError(t, err)
				if c.ordered {
					assert.Equal(t, c.want, rows)
				} else {
					assert.ElementsMatch(t, c.want, rows)
				}
			}

			// Without a directory for its files the query fails, which shows that it did spill.
			t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
			_, err := q.run(t, &fakeNodes{tables: data}, env)
			require.True(t, sqlerr.Is(err, mysql.ER_ERROR_ON_WRITE), err)
			assert.Equal(t, "Error using a temporary file for rows that exceed shoal_query_memory: no such file or directory",
				sqlerr.From(err).Message)
			_, err = q.run(t, &fakeNodes{tables: data}, vexec.Env{})
			assert.NoError(t, err)
		})
	}
}

func TestSharedMemory(t *testing.T) {
	const n = 30_000
	data := manyProducts(n)
	sorting := plan(t, "SELECT id FROM product ORDER BY id", hashJoin)
	budget := vexec.Budget{Shared: &spill.Memory{Limit: 1 << 20}}
	rows, err := sorting.run(t, &fakeNodes{tables: data}, vexec.Env{Budget: budget})
	require.NoError(t, err)
	assert.Equal(t, generate(n, func(i int) string { return fmt.Sprint(i) }), rows)

	assert.Zero(t, budget.Shared.Used())

	// A nested loop cannot spill.
	looping := plan(t, "SELECT a.id FROM item a JOIN product b ON a.id < b.id", nestedLoop)
	_, err = looping.run(t, &fakeNodes{tables: data}, vexec.Env{Budget: budget})
	assert.True(t, sqlerr.Is(err, mysql.ER_OUT_OF_RESOURCES), err)
	assert.Zero(t, budget.Shared.Used())
}
