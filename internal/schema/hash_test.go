package schema

import (
	"encoding/hex"
	"hash/crc32"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/types"
)

// typeNamed returns one of a few types, or a string of the named collation.
func typeNamed(name string) types.Type {
	if collation, ok := types.CollationByName(name); ok {
		return types.StringType(10, collation, types.Implicit)
	}
	return map[string]types.Type{
		"int": types.IntType, "uint": types.UintType, "year": {Kind: types.Year, Length: 4},
		"decimal": types.DecimalType(7, 2),
		"double":  types.DoubleType, "date": {Kind: types.Date}, "datetime": {Kind: types.DateTime, Scale: 3},
		"timestamp": {Kind: types.Timestamp}, "time": {Kind: types.Time, Scale: 3},
	}[name]
}

func valueOf(t *testing.T, typeName, text string) types.Value {
	t.Helper()
	typ := typeNamed(typeName)
	if text == "NULL" {
		return types.NullValue(typ)
	}
	v, ok := parsed(typ, types.Transcode([]byte(text), types.Utf8mb4Default, typ.Collation))
	require.True(t, ok, text)
	return v
}

func keyedBy(typeNames ...string) *Table {
	table := &Table{Placement: Sharded}
	for i, name := range typeNames {
		table.Columns, table.ShardKey = append(table.Columns, Column{Type: typeNamed(name)}), append(table.ShardKey, i)
	}
	return table
}

func TestHashVectors(t *testing.T) {
	file, err := os.ReadFile("testdata/hash_v" + strconv.Itoa(HashVersion) + ".tsv")
	require.NoError(t, err)
	untested := map[string]bool{}
	for collation := range textHashes {
		untested[collation] = true
	}
	for line := range strings.Lines(string(file)) {
		if line[0] == '#' {
			continue
		}
		fields := strings.Split(line, "\t")
		typeNames := strings.Split(fields[2], "|")
		var key []types.Value
		for i, text := range strings.Split(strings.Trim(fields[3], "\"\n"), "|") {
			key = append(key, valueOf(t, typeNames[i], text))
		}
		hashed, err := hex.DecodeString(fields[1])
		require.NoError(t, err)
		assert.Equal(t, fields[0], strconv.Itoa(int(crc32.ChecksumIEEE(hashed)%Buckets)), line)
		assert.Equal(t, fields[0], strconv.Itoa(keyedBy(typeNames...).Bucket(key)), line)
		delete(untested, fields[2])
	}
	assert.Empty(t, untested)
}

func TestIntegerKeysAllocateNothing(t *testing.T) {
	table := keyedBy("int", "uint")
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		first, _ := LookupKey(types.IntType, types.IntValue(-1234567))
		table.Bucket([]types.Value{first, types.UintValue(1 << 63)})
	}))
}

func TestKeyKinds(t *testing.T) {
	assert.Equal(t, keyedBy("int", "date").KeyKinds(), keyedBy("decimal", "datetime").KeyKinds())
	assert.NotEqual(t, keyedBy("datetime").KeyKinds(), keyedBy("timestamp").KeyKinds())
	assert.NotEqual(t, keyedBy("utf8mb4_bin").KeyKinds(), keyedBy("utf8mb4_general_ci").KeyKinds())
	assert.Empty(t, KeyKind(types.DoubleType))
	assert.Empty(t, KeyKind(typeNamed("utf8mb4_hu_0900_ai_ci")))
}

func TestOwnedSQLListsTheEdgesOfANodesBuckets(t *testing.T) {
	var snapshot Snapshot
	snapshot.Owners[5], snapshot.Owners[6], snapshot.Owners[Buckets-1] = 1, 1, 1
	table, key := keyedBy("int"), []string{"k"}
	bucket := "(CRC32(CONCAT(IFNULL(CAST(k + 0 AS BINARY), X'30'))) % 1024)"
	assert.Equal(t, "(INTERVAL("+bucket+", 0, 5, 7, 1023) % 2 = 1)", snapshot.OwnedSQL(table, key, 0))
	assert.Equal(t, "(INTERVAL("+bucket+", 5, 7, 1023) % 2 = 1)", snapshot.OwnedSQL(table, key, 1))
	assert.Equal(t, "FALSE", snapshot.OwnedSQL(table, key, 2))
}
