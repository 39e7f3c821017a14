package shards

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScanConvertsFields(t *testing.T) {
	row := Row{[]byte("a"), []byte("skipped"), []byte("18446744073709551615"), []byte("1"), nil, []byte("-1.5e3")}
	var (
		text     string
		unsigned uint64
		flag     bool
		null     = 7
		float    float64
	)
	require.NoError(t, row.Scan(&text, nil, &unsigned, &flag, &null, &float))
	assert.Equal(t, []any{"a", uint64(math.MaxUint64), true, 0, -1500.0}, []any{text, unsigned, flag, null, float})
}

func TestScanReportsWhatDoesNotFit(t *testing.T) {
	assert.ErrorContains(t, Row{[]byte("1"), []byte("x")}.Scan(new(int), new(int)), "field 2")
	assert.ErrorContains(t, Row{[]byte("70000")}.Scan(new(uint16)), "out of range")
	assert.ErrorContains(t, Row{nil}.Scan(new(int), new(int)), "1 fields where 2")
}
