package functions

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// The integration tests compare single calls with MySQL. These cover what only shows between calls.

// counted counts how often each row of an expression is evaluated.
func counted(e expression, n int) (expression, []int) {
	counts, evaluate := make([]int, n), e.evaluate
	e.evaluate = func(rows types.Sel) (*types.Vector, error) {
		for _, i := range rows {
			counts[i]++
		}
		return evaluate(rows)
	}
	return e, counts
}

func TestLazyArgumentsSeeOnlyTheirRows(t *testing.T) {
	b := newBuilder(t)
	x := b.column(types.IntType, 1, 0, nil, 3)
	for name, c := range map[string]struct {
		before, after []expression
		want          []int
	}{
		"IF":        {[]expression{x}, []expression{x}, []int{1, 0, 0, 1}},
		"CASE":      {[]expression{x, x}, []expression{x, x}, []int{0, 1, 1, 0}},
		"CASE OF":   {[]expression{x, b.int(3)}, []expression{x}, []int{0, 0, 0, 1}},
		"AND":       {[]expression{x}, nil, []int{1, 0, 1, 1}},
		"OR":        {[]expression{x}, nil, []int{0, 1, 1, 0}},
		"COALESCE":  {[]expression{x}, nil, []int{0, 0, 1, 0}},
		"NULLIF":    {[]expression{x}, nil, []int{1, 1, 0, 1}},
		"BENCHMARK": {[]expression{x}, nil, []int{1, 0, 0, 3}},
	} {
		watched, counts := counted(b.int(1), 4)
		b.results(b.call(name, append(append(c.before, watched), c.after...)...), 4)
		assert.Equal(t, c.want, counts, name)
	}
}

func TestKilledBenchmarkReturnsZero(t *testing.T) {
	b := newBuilder(t)
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	b.ctx.Context = ctx
	runs, one := 0, b.int(1)
	killer := expression{one.Argument, func(rows types.Sel) (*types.Vector, error) {
		runs++
		if runs == 5 {
			kill()
		}
		return one.evaluate(rows)
	}}
	assert.Equal(t, "0", b.results(b.call("BENCHMARK", b.int(1<<60), killer), 1))
	assert.Equal(t, 5, runs)
}

func TestQuotientsKeepHiddenDigits(t *testing.T) {
	b := newBuilder(t)
	third := b.call("/", b.int(1), b.int(3))
	assert.Equal(t, "0.3333", b.results(third, 1))
	for _, e := range []expression{
		third, b.call("IF", b.int(1), third, b.int(0)), b.call("ABS", third), b.call("+", third, b.int(0)),
	} {
		assert.Equal(t, "333333333.0000", b.results(b.call("*", e, b.int(1e9)), 1))
	}
	stored, err := Convert(third.Type, types.DecimalType(10, 4), testSettings)
	require.NoError(t, err)
	rounded := expression{Argument{Type: stored.Type}, b.run(stored, false, third.evaluate)}
	assert.Equal(t, "333300000.0000", b.results(b.call("*", rounded, b.int(1e9)), 1))
}

func TestConstantsMayChangeBetweenCalls(t *testing.T) {
	b := newBuilder(t)
	x, number, pattern := b.column(types.IntType, 5, 7, 99_999, -1), b.int(7), b.text("7%")
	list := []expression{x, number}
	for n := 8; n < 100_000; n++ {
		list = append(list, b.int(n))
	}
	in, sum, like := b.call("IN", list...), b.call("+", x, number), b.call("LIKE", x, pattern)
	assert.Equal(t, []string{"0 1 1 0", "12 14 100006 6", "0 1 0 0"}, []string{
		b.results(in, 4), b.results(sum, 4), b.results(like, 4),
	})

	v, _ := number.evaluate(nil)
	v.Ints[0] = 5
	v, _ = pattern.evaluate(nil)
	v.Bytes[0][0] = '9'
	assert.Equal(t, []string{"1 0 1 0", "10 12 100004 4", "0 0 1 0"}, []string{
		b.results(in, 4), b.results(sum, 4), b.results(like, 4),
	})
}

func TestAggregatesThatPlansAdd(t *testing.T) {
	b := newBuilder(t)
	values := b.vector(types.IntType, 4, func(i int) any { return []any{nil, 2, 3, 4}[i] })
	for name, want := range map[string]string{"ANY_VALUE": "NULL 3 NULL", "SUM OF COUNTS": "2 7 0"} {
		aggregate, err := ResolveAggregate(Request{
			Name: name, Args: []Argument{{Type: values.Type}}, Settings: testSettings,
		})
		require.NoError(t, err)
		accumulator := aggregate.New()
		for range 2 {
			out := types.NewVector(aggregate.Type, 3)
			accumulator.Reset()
			accumulator.Grow(3)
			require.NoError(t, accumulator.Add(b.ctx, []*types.Vector{values}, []int32{0, 0, 1, 1}, types.All(4)))
			require.NoError(t, accumulator.Result(b.ctx, out, 0))
			assert.Equal(t, want, textOf(out), name)
		}
	}
}

func TestResolveErrors(t *testing.T) {
	_, err := Resolve(Request{Name: "MD5", Settings: testSettings})
	assert.True(t, sqlerr.Is(err, 1582), err)
	_, err = Resolve(Request{Name: "CONVERT_TZ", Settings: testSettings})
	assert.ErrorIs(t, err, ErrNoKernel)
	assert.Equal(t, []Volatility{Stable, Immutable, Volatile}, []Volatility{
		VolatilityOf("UNIX_TIMESTAMP", 0), VolatilityOf("UNIX_TIMESTAMP", 1), VolatilityOf("RAND", 1),
	})
}

func TestWhatCannotBeExactIsRefused(t *testing.T) {
	b := newBuilder(t)
	for _, e := range []expression{b.call("DATE", b.text("2020-01-01 00:00:00+05:00")), b.call("UPPER", b.text("ɐ"))} {
		_, err := e.evaluate(types.All(1))
		assert.True(t, sqlerr.Is(err, 1235), err)
	}
}

func TestKernelsAllocateNothingPerRow(t *testing.T) {
	for _, w := range workloads(newBuilder(t)) {
		run := func() {
			_, err := w.evaluate(types.All(w.rows))
			require.NoError(t, err)
		}
		for range 20 { // scratch space grows to its size
			run()
		}
		// The race detector empties pools at random, so a pooled workspace is now and then made anew.
		if !w.pooled {
			assert.Zero(t, testing.AllocsPerRun(5, run), w.name)
		}
	}
}
