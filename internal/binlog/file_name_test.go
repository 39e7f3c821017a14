package binlog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/gtid"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

func TestAFileNameGivesItsPlaceBack(t *testing.T) {
	before, err := gtid.Parse("01000000-0000-0000-0000-000000000000:1-7:9:1000001-99999999999," +
		"02000000-0000-0000-0000-000000000000:tag:5")
	require.NoError(t, err)
	first := gtid.ID{Origin: origin(0), Number: 8}
	name, after := fileName{before, first, 300}.String(), gtid.Union(before)
	after.Add(first)
	assert.Less(t, name, fileName{before: after}.String())

	for position, want := range map[uint64]gtid.Set{4: nil, 256: before, 556: after, 9000: after} {
		got, err := locate(name, position, after)
		require.NoError(t, err)
		assert.Equal(t, want, got, position)
	}
	for _, bad := range []string{"binlog.000001", plainName(1), name[:30] + ".000001", "shoal-1-7777.000001"} {
		_, err := locate(bad, 256, after)
		assert.True(t, sqlerr.Is(err, unreadable), bad)
	}
	_, err = locate(name, 555, after)
	assert.ErrorContains(t, err, "within a transaction")
	_, err = locate(name, 256, gtid.Set{})
	assert.ErrorIs(t, err, errNoSuchFile, "the name is another cluster's")
}
