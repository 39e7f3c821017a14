package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/secrets"
	"github.com/shoal-sql/shoal/shards"
)

func TestNoCopyOfTheKeyStaysOpenOnceTheHomeNodeHasAPassword(t *testing.T) {
	key := secrets.NewKey()
	copies := []keyCopy{{0, "root", secrets.KeyFromPassword("", "id").Seal(keyPurpose, string(key[:]))}}
	ring := newKeyring("id", map[int]shards.Node{0: {User: "shoal", Password: "hush"}, 1: {User: "root"}}, "")
	opened, ok := ring.open(copies)
	require.True(t, ok)
	assert.Equal(t, key, opened)

	statements := ring.updateCopies(key, copies)
	require.Len(t, statements, 2)
	assert.Contains(t, statements[0], "DELETE FROM shoal.catalog_keys WHERE node_id = 0")
	assert.Contains(t, statements[1], "REPLACE INTO shoal.catalog_keys VALUES (0, ")
}
