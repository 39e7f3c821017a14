package types

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTextStaysData(t *testing.T) {
	assert.Equal(t, "_utf8mb4 X'27C3A9'", TextSQL("'é"))
	assert.Equal(t, "_utf8mb4 X''", TextSQL(""))
	assert.Equal(t, "_utf8mb4 'a b'", StringSQL("utf8mb3", []byte("a b")))
	for text, want := range map[string]string{"'": "27", `\`: "5C", "\n": "0A", "\xe9": "E9"} {
		assert.Equal(t, "_latin1 X'"+want+"'", StringSQL("latin1", []byte(text)))
	}
}

func TestExactFields(t *testing.T) {
	char := Type{Kind: String, Collation: Latin1SwedishCI, Traits: FixedLength}
	for _, c := range []struct {
		Type
		read, field, literal string
	}{
		{Type{Kind: Int}, "c + 0", "-1", "-1"},
		{Type{Kind: Float}, "CAST(c AS DOUBLE)", "0.5", "0.5e0"},
		{Type{Kind: Double}, "CAST(c AS DOUBLE)", "1e300", "1e300"},
		{Type{Kind: Date}, "c", "2020-05-01", "'2020-05-01'"},
		{Type{Kind: Timestamp}, "UNIX_TIMESTAMP(c)", "10.5", "FROM_UNIXTIME(10.5)"},
		{Type{Kind: Timestamp}, "UNIX_TIMESTAMP(c)", "0.000", "'0000-00-00 00:00:00'"},
		{char, "RTRIM(c)", "a", "_latin1 'a'"},
		{Type{Kind: String, Collation: Binary, Traits: FixedLength}, "c", "a\x00", "_binary X'6100'"},
	} {
		assert.Equal(t, "CAST("+c.read+" AS BINARY)", c.ExactSQL("c"))
		assert.Equal(t, c.literal, c.FieldSQL([]byte(c.field)))
		assert.Equal(t, "NULL", c.CollatedFieldSQL(nil))
	}
	assert.Equal(t, "(CONVERT(_latin1 'a' USING latin1) COLLATE latin1_swedish_ci)", char.CollatedFieldSQL([]byte("a")))
}

func TestCopiedFields(t *testing.T) {
	for _, c := range []struct {
		Type
		read, field, literal, key string
	}{
		{Type{Kind: Uint}, "c", "7", "7", "7"},
		{Type{Kind: Enum}, "CAST(c AS UNSIGNED)", "2", "2", "2"},
		{Type{Kind: Year}, "CAST(c AS UNSIGNED)", "0", "0", "0"},
		{Type{Kind: Float}, "CAST(c AS DOUBLE)", "0.5", "'0.5'", "CAST('0.5' AS DOUBLE)"},
		{Type{Kind: Numeric}, "c", "1.50", "'1.50'", "1.50"},
		{Type{Kind: Timestamp}, "UNIX_TIMESTAMP(c)", "10.5", "FROM_UNIXTIME(10.5)", "FROM_UNIXTIME(10.5)"},
		{Type{Kind: Time}, "c", "-01:00:00", "'-01:00:00'", "'-01:00:00'"},
		{Type{Kind: String, Collation: Latin1SwedishCI}, "c", `',\`, `_binary'\',\\'`, "_latin1 X'272C5C'"},
	} {
		assert.Equal(t, c.read, c.CopySQL("c"))
		literal, err := c.AppendCopied(nil, []byte(c.field))
		require.NoError(t, err)
		assert.Equal(t, c.literal, string(literal))
		assert.Equal(t, c.key, string(c.AppendCopiedKey(nil, []byte(c.field))))
	}
}

func TestADocumentThatWasTooLongToReadIsNotStored(t *testing.T) {
	document := Type{Kind: JSON}
	assert.Equal(t, "CAST(_utf8mb4'[1]' AS JSON)", document.FieldSQL([]byte("[1]")))
	assert.Equal(t, "CAST('' AS JSON)", document.FieldSQL([]byte{}))
	_, err := document.AppendCopied(nil, []byte{})
	assert.Error(t, err)
}

func TestAnInstantNamesItsOffset(t *testing.T) {
	assert.Equal(t, "'2024-10-27 01:30:00+00:00'", InstantSQL([]byte("1729992600")))
	assert.Equal(t, "'1970-01-01 00:00:01.050+00:00'", InstantSQL([]byte("1.050")))
	assert.Equal(t, "'0000-00-00 00:00:00'", InstantSQL([]byte("0.00")))
	assert.Equal(t, "NULL", InstantSQL(nil))
}
