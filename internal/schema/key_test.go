package schema

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/internal/types"
)

func stringLiteral(text string) types.Value {
	return types.Value{Type: types.StringType(len(text), types.Utf8mb4Default, types.Coercible), Bytes: []byte(text)}
}

const unsure = "unsure"

func TestLookupKey(t *testing.T) {
	hexLiteral := types.Value{Type: types.StringType(1, types.Binary, types.Coercible), Bytes: []byte("a")}
	hexLiteral.Type.Traits = types.BinaryLiteral
	collated := stringLiteral("a")
	collated.Type.Coercibility = types.Explicit
	for _, c := range []struct {
		column string
		v      types.Value
		want   string
	}{
		{"int", stringLiteral("02"), "2"},
		{"int", stringLiteral("3.0"), "3"},
		{"int", valueOf(t, "decimal", "3.00"), "3"},
		{"int", valueOf(t, "double", "3"), "3"},
		{"int", hexLiteral, "97"},
		{"int", types.NullValue(types.NullType), "NULL"},
		{"int", stringLiteral("2x"), unsure},
		{"int", valueOf(t, "decimal", "2.50"), unsure},
		{"int", stringLiteral("9007199254740993"), unsure}, // its neighbours are the same DOUBLE
		{"decimal", stringLiteral("2.5"), "2.50"},
		{"decimal", types.IntValue(100), "100.00"},
		{"year", types.IntValue(2019), "2019"},
		{"year", types.IntValue(19), unsure},
		{"date", stringLiteral("2020-05-01 00:00:00"), "2020-05-01"},
		{"date", stringLiteral("2020-5-1"), unsure},
		{"datetime", valueOf(t, "date", "2020-05-01"), "2020-05-01 00:00:00.000"},
		{"timestamp", stringLiteral("2020-05-01 00:00:00"), unsure},
		{"time", stringLiteral("-01:02:03"), "-01:02:03.000"},
		{"utf8mb4_general_ci", stringLiteral("ÉLAN "), "elan"},
		{"utf8mb4_general_ci", hexLiteral, "A"},
		{"utf8mb4_general_ci", types.IntValue(42), unsure}, // matches '042' and '42nd'
		{"utf8mb4_bin", collated, unsure},
		{"latin1_swedish_ci", stringLiteral("é"), "É"},
		{"latin1_swedish_ci", stringLiteral("😀"), unsure},
		{"latin1_swedish_ci", valueOf(t, "utf8mb4_0900_ai_ci", "a"), unsure},
	} {
		table := keyedBy(c.column)
		got, ok := LookupKey(table.Columns[0].Type, c.v)
		if assert.Equal(t, c.want != unsure, ok, "%s = %s", c.column, c.v.AppendSQL(nil)) && ok {
			assert.Equal(t, table.Bucket([]types.Value{valueOf(t, c.column, c.want)}), table.Bucket([]types.Value{got}),
				"%s = %s", c.column, c.v.AppendSQL(nil))
		}
	}
}

func TestStoredKeyIsSureOnlyOfWhatFits(t *testing.T) {
	tiny := &Column{Type: types.IntType, Bits: 8, NotNull: true}
	big := &Column{Type: types.UintType, Bits: 64, Unsigned: true}
	price := &Column{Type: types.DecimalType(4, 2), Unsigned: true}
	name := &Column{Type: types.StringType(2, types.Utf8mb4Default, types.Implicit)}
	for column, texts := range map[*Column][2][]string{
		tiny:  {{"127", "-128", "1.0"}, {"128", "-129", "1.5", "", "1x"}},
		big:   {{"18446744073709551615", "0"}, {"18446744073709551616", "-1"}},
		price: {{"99.99", "0.5", "1.500"}, {"100", "0.001", "-1"}},
		name:  {{"éé", ""}, {"abc", "\xff"}},
	} {
		for i, want := range []bool{true, false} {
			for _, text := range texts[i] {
				_, ok := StoredKey(column, stringLiteral(text))
				assert.Equal(t, want, ok, "%q in %s", text, column.Type)
			}
		}
		_, ok := StoredKey(column, types.NullValue(types.NullType))
		assert.Equal(t, !column.NotNull, ok)
	}
}
