package cache

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func find(t *testing.T, c *Cache, sql string, settings *vars.Settings, version uint64) *Entry {
	t.Helper()
	var text lex.Text
	require.NoError(t, text.Scan([]byte(sql), settings.Mode))
	return c.Find(&text, settings, version)
}

func defaults() *vars.Settings {
	return vars.New(dialect.Server{Dialect: dialect.MySQL}).WithDatabase("shop")
}

func TestStatementsThatDifferOnlyInLiteralsShareAnEntry(t *testing.T) {
	c, settings := New(), defaults()
	for _, padding := range []string{"", strings.Repeat(" OR a = b", maxFingerprint)} {
		entry := find(t, c, "SELECT a FROM t WHERE id = 1"+padding, settings, 1)
		assert.Same(t, entry, find(t, c, "SELECT a FROM t WHERE id = 2"+padding, defaults(), 1))
		assert.NotSame(t, entry, find(t, c, "SELECT a FROM t WHERE id = '1'"+padding, settings, 1))
		assert.NotSame(t, entry, find(t, c, "SELECT b FROM t WHERE id = 1"+padding, settings, 1))
	}
}

func TestAnEntryDependsOnTheSchemaAndTheSettings(t *testing.T) {
	const sql = "SELECT a FROM t"
	c, settings := New(), defaults()
	entry := find(t, c, sql, settings, 1)
	assert.NotSame(t, entry, find(t, c, sql, settings, 2))
	assert.NotSame(t, entry, find(t, c, sql, settings.WithDatabase("other"), 1))
	for name, value := range map[string]string{
		"sql_mode": "PIPES_AS_CONCAT", "time_zone": "+01:00", "div_precision_increment": "9",
		"collation_connection": "latin1_bin", "character_set_results": "latin1",
	} {
		changed, err := settings.With(map[string]vars.Value{name: vars.Text(value)})
		require.NoError(t, err)
		assert.NotSame(t, entry, find(t, c, sql, changed, 1), name)
	}
}

func TestTheLeastRecentlyUsedEntryIsDropped(t *testing.T) {
	c, parent := New(), new(Entry)
	variant := func(n int) *Entry {
		return c.Variant(parent, func(key []byte) []byte { return strconv.AppendInt(key, int64(n), 10) })
	}
	used, unused := variant(-1), variant(-2)
	for n := range capacity / entryBytes {
		variant(n)
		require.Same(t, used, variant(-1))
	}
	assert.NotSame(t, unused, variant(-2))
}

func TestLargeEntriesPushOthersOut(t *testing.T) {
	c, settings := New(), defaults()
	statement := func(n int) string { return "SELECT c" + strconv.Itoa(n) }
	var entries []*Entry
	for n := range 10 {
		entries = append(entries, find(t, c, statement(n), settings, 1))
		c.Charge(entries[n], capacity/4-2*entryBytes)
	}
	assert.Equal(t, 4, c.entries.Len())
	c.Charge(entries[0], capacity)
	assert.Same(t, entries[6], find(t, c, statement(6), settings, 1), "a dropped entry no longer counts")
	find(t, c, statement(0), settings, 2)
	assert.Less(t, c.bytes, 2*entryBytes)
}
