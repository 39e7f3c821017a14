package vexec_test

import (
	"context"
	"errors"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/vexec"
)

func TestQueriesThatFail(t *testing.T) {
	const recursionTooDeep = 3636
	for sql, code := range map[string]uint16{
		"SELECT id + 9223372036854775807 FROM product": mysql.ER_DATA_OUT_OF_RANGE,
		"SELECT (SELECT id FROM item) FROM product":    mysql.ER_SUBQUERY_NO_1_ROW,

		"WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) TABLE r": recursionTooDeep,
	} {
		for _, size := range batchSizes {
			_, err := plan(t, sql, hashJoin).run(t, &fakeNodes{tables: shop}, vexec.Env{BatchSize: size})
			assert.True(t, sqlerr.Is(err, code), "%s: %v", sql, err)
		}
	}
}

func TestANodeThatFailsGivesNoPartialAnswer(t *testing.T) {
	lost := errors.New("lost")
	for _, sql := range []string{
		"SELECT COUNT(*) FROM product",
		"SELECT id FROM product ORDER BY id LIMIT 1",
		"SELECT i.id FROM item i LEFT JOIN product p ON p.id = i.product_id",
		"SELECT 1 IN (SELECT price FROM product)",
	} {
		for _, small := range []bool{false, true} {
			nodes := &fakeNodes{tables: shop, failures: map[int]error{2: lost}}
			rows, err := plan(t, sql, hashJoin).run(t, nodes, vexec.Env{Small: small})
			assert.ErrorIs(t, err, lost, sql)
			assert.Empty(t, rows, sql)
		}
	}
}

func TestAShortRowIsAnError(t *testing.T) {
	nodes := &fakeNodes{answer: func(int, string) []string { return []string{"1"} }}
	_, err := plan(t, "SELECT id, price FROM product", hashJoin).run(t, nodes, vexec.Env{})
	assert.EqualError(t, err, "a node sent a malformed row")
}

func TestARunStopsWhenItsReaderDoes(t *testing.T) {
	q, refused := plan(t, "SELECT id FROM product", hashJoin), errors.New("refused")
	for reply, want := range map[error]error{vexec.ErrEnough: nil, refused: refused} {
		batches := 0
		err := q.stream(t.Context(), t, &fakeNodes{tables: manyProducts(100)}, vexec.Env{BatchSize: 1}, func(*vexec.Batch) error {
			batches++
			return reply
		})
		assert.Equal(t, want, err)
		assert.Equal(t, 1, batches)
	}
}

func TestCancellation(t *testing.T) {
	killed := errors.New("killed")
	for _, sql := range []string{
		"SELECT id + 1 FROM product",
		"SELECT a.id FROM product a JOIN product b ON a.id <> b.id",
		"SELECT id FROM product ORDER BY id", // while it merges its runs
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		env, batches := vexec.Env{BatchSize: 1, Budget: vexec.Budget{Limit: 1}}, 0
		err := plan(t, sql, hashJoin).stream(ctx, t, &fakeNodes{tables: manyProducts(100)}, env, func(*vexec.Batch) error {
			batches++
			cancel(killed)
			return nil
		})
		cancel(nil)
		require.ErrorIs(t, err, killed, sql)
		assert.LessOrEqual(t, batches, nodeCount, sql)
	}
}
