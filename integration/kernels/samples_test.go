package kernels

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/types"
)

// A sample is an argument that kernels are tried with: a column of edge values, or one constant.
type sample struct {
	// sql is the column's definition or the constant's literal.
	sql    string
	table  string // empty for a constant
	values *types.Vector
}

func sampleText(kind types.Kind, length int, collation string) types.Type {
	c, _ := types.CollationByName(collation)
	return types.Type{Kind: kind, Length: uint32(length), Collation: c, Coercibility: types.Implicit}
}

func sampleMembers(kind types.Kind, members ...string) types.Type {
	t := sampleText(kind, 20, "utf8mb4_0900_ai_ci")
	t.Members = &members
	return t
}

const sampleWords = `'' | ' ' | 'a' | 'A' | 'a ' | 'a\t' | 'ab' | 'aab b' | 'é' | 'E' | 'ß' | 'ss' | '%b' | '_' | 'a\\%' | 'It''s' | '12'`

// sampleColumns each get a NULL too. Their values are SQL, between bars.
var sampleColumns = []struct {
	name, definition string
	t                types.Type
	values           string
}{
	{"tiny", "TINYINT", types.Type{Kind: types.Int, Length: 3}, "0 | 1 | -1 | 2 | 3 | -2 | 12 | 70"},
	{
		"int", "INT", types.Type{Kind: types.Int, Length: 10},
		"0 | 1 | -7 | 15 | 2020 | 991231 | 20200229 | 2147483647 | -2147483648",
	},
	{
		"big", "BIGINT", types.IntType,
		"0 | -1 | 5 | 64 | 3037000500 | 20200131235959 | 9007199254740993 | 9223372036854775807 | -9223372036854775808",
	},
	{
		"unsigned", "BIGINT UNSIGNED", types.UintType,
		"0 | 1 | 25 | 9223372036854775807 | 9223372036854775808 | 18446744073709551615",
	},
	{
		"zerofill", "MEDIUMINT(5) ZEROFILL", types.Type{Kind: types.Uint, Length: 5, Traits: types.ZeroFill},
		"0 | 42 | 123456",
	},
	{"year", "YEAR", types.Type{Kind: types.Year, Length: 4}, "0 | 1970 | 2012 | 2020"},
	{"bit", "BIT(12)", types.Type{Kind: types.Bit, Length: 12}, "0 | 1 | 97 | 4095"},
	{
		"float", "FLOAT", types.Type{Kind: types.Float, Length: 12, Scale: types.FloatingScale},
		"0 | 1.1 | -2.5 | 16777216 | 1.5e-20 | 3e18",
	},
	{"fixed", "DOUBLE(9,2)", types.Type{Kind: types.Double, Length: 9, Scale: 2}, "0 | 1.1 | -2.5 | 1234567.89"},
	{
		"double", "DOUBLE", types.DoubleType,
		"0 | 1 | 0.5 | -1.5 | 2.5 | 0.1 | 1e15 | 123456.789e0 | 1e-7 | 1e19 | -1e30 | 1.7976931348623157e308",
	},
	{
		"money", "DECIMAL(10,2)", types.DecimalType(10, 2),
		"0 | 1 | -0.01 | 0.5 | 2.5 | -1.5 | 1.1 | 7 | 103015.25 | 99999999.99",
	},
	{
		"wide", "DECIMAL(45,12)", types.DecimalType(45, 12),
		"0 | 3 | -0.000000000001 | 9223372.036854775808 | 20200131235959.9999996 | 18446744073709551615.5 | -999999999999999999999999999999999.999999999999",
	},
	{"huge", "DECIMAL(65,0)", types.DecimalType(65, 0), "0 | 7 | -9223372036854775808 | " + strings.Repeat("9", 65)},
	{
		"date", "DATE", types.Type{Kind: types.Date},
		"'0000-00-00' | '2020-00-10' | '0001-01-01' | '1999-12-31' | '2020-01-31' | '2020-02-29' | '9999-12-31'",
	},
	{
		"datetime", "DATETIME(3)", types.Type{Kind: types.DateTime, Scale: 3},
		"'0000-00-00' | '2020-01-31' | '2020-02-29 12:34:56.789' | '1999-12-31 23:59:59.5' | '9999-12-31 23:59:59.4'",
	},
	{"timestamp", "TIMESTAMP NULL", types.Type{Kind: types.Timestamp}, "'2020-01-31' | '2001-09-09 01:46:40'"},
	{
		"time", "TIME(2)", types.Type{Kind: types.Time, Scale: 2},
		"'00:00:00' | '10:30:15.25' | '-00:00:01.5' | '23:59:59.99' | '838:59:59' | '-100:00:00'",
	},
	{
		"text", "VARCHAR(20) COLLATE utf8mb4_0900_ai_ci", sampleText(types.String, 20, "utf8mb4_0900_ai_ci"),
		sampleWords + " | '日本語😀' | 'ǅ é\\0'",
	},
	{
		"general", "VARCHAR(20) COLLATE utf8mb4_general_ci", sampleText(types.String, 20, "utf8mb4_general_ci"),
		sampleWords + " | '😀'",
	},
	{
		"exact", "VARCHAR(20) COLLATE utf8mb4_bin", sampleText(types.String, 20, "utf8mb4_bin"),
		sampleWords + " | 'a  b' | 'a \\tb'",
	},
	{
		"unicode", "VARCHAR(20) COLLATE utf8mb3_unicode_ci", sampleText(types.String, 20, "utf8mb3_unicode_ci"),
		sampleWords,
	},
	{"latin", "VARCHAR(20) COLLATE latin1_swedish_ci", sampleText(types.String, 20, "latin1_swedish_ci"), sampleWords},
	{
		"utf16", "VARCHAR(20) COLLATE utf16_general_ci", sampleText(types.String, 20, "utf16_general_ci"),
		"'' | 'a' | 'A ' | 'é' | '12'",
	},
	{
		"bytes", "VARBINARY(20)", sampleText(types.String, 20, "binary"),
		"'' | 'a' | 'A' | 'a ' | x'6100' | x'ff' | 'é' | '12' | '0123456789abcdef' | AES_ENCRYPT('hello', 'goodbye')",
	},
	{"numeral", "VARCHAR(30) COLLATE utf8mb4_0900_ai_ci", sampleText(types.String, 30, "utf8mb4_0900_ai_ci"),
		"'' | '0' | '1' | ' 2' | '3 ' | '-1' | '+5' | '1.1' | '.5' | '2.5x' | '1e2' | '1e' | '-' | '1e400' | '18446744073709551615' | '-99999999999999999999' | '1-2' | '1 2:3.4'"},
	{"when", "VARCHAR(30) COLLATE utf8mb4_0900_ai_ci", sampleText(types.String, 30, "utf8mb4_0900_ai_ci"),
		`'' | 'x' | '2020-01-31' | '2020-2-9' | '20-02-29' | '2021-02-29' | '2020-13-01' | '20200229' | '200229123456' | '0000-00-00' | '2020-00-10' |
		'2020-02-29 12:34:56.789' | '1999-12-31T23:59:59.9999996' | '2020-01-31 10' | '2020-01-31x' | '2020/01/31' | ' 2020-01-31  1:2:3' |
		'10:30:15.25' | '-1:2' | '2 03:04:05' | '103015' | '900:00:00' | '10:61:00' | '12'`},
	{
		"enum", "ENUM('b','a','12') COLLATE utf8mb4_0900_ai_ci", sampleMembers(types.Enum, "b", "a", "12"),
		"'b' | 'a' | '12'",
	},
	{"set", "SET('b','a') COLLATE utf8mb4_0900_ai_ci", sampleMembers(types.Set, "b", "a"), "'' | 'a' | 'b' | 'b,a'"},
	{
		"json", "JSON", sampleText(types.JSON, 0, "utf8mb4_bin"),
		`'null' | 'true' | 'false' | '0' | '1' | '1.0' | '-2.5' | '1e30' | '"a"' | '"12"' |
		'"a\\n\\u0001\\"é"' | '[]' | '[1, "a"]' | '[1.0, "a", 2]' | '[2]' | '{}' | '{"a": 1, "bb": [1]}' | '{"a": 2}' | '{"b": 1}'`,
	},
}

// sampleConstants are spelled as MySQL prints them, under the kind of their literal.
var sampleConstants = map[types.Kind][]string{
	types.Int:      {"0", "1", "-1", "2", "3", "20", "20200131", "9223372036854775807"},
	types.Uint:     {"18446744073709551615"},
	types.Numeric:  {"0.00", "1.1", "-2.50", "0.000000000000000000007"},
	types.Double:   {"2.5", "1e300"},
	types.Date:     {"2020-01-31"},
	types.DateTime: {"2020-02-29 12:34:56"},
	types.Time:     {"10:30:15"},
	types.String: {
		"", "a", "b", "A ", "é", "😀", "%a%", "a_", "%ab%b", "1", "1.1", "9007199254740993", "2020-01-31", "2020-02-30",
		"2020-02-29 12:34:56", "10:30:15",
	},
}

// oracle is the reference MySQL with the samples stored in it.
type oracle struct {
	*harness.Conn
	settings  *functions.Settings
	columns   []*sample
	constants []*sample
}

func newOracle(t *testing.T) *oracle {
	o := &oracle{Conn: harness.Connect(t, harness.Reference(), "")}
	database := "kernels_" + strings.ToLower(t.Name())
	o.Exec("DROP DATABASE IF EXISTS "+database, "CREATE DATABASE "+database, "USE "+database,
		"SET NAMES utf8mb4 COLLATE utf8mb4_0900_ai_ci",
		"SET character_set_results = NULL, sql_mode = '', time_zone = '+00:00', max_error_count = 65535")
	t.Cleanup(func() { o.Exec("DROP DATABASE " + database) })

	for _, column := range sampleColumns {
		s := &sample{sql: column.definition, table: "s_" + column.name}
		var rows []string
		for id, value := range append(strings.Split(column.values, "|"), "NULL") {
			rows = append(rows, fmt.Sprintf("(%d, %s)", id, value))
		}
		read := "v"
		if column.t.Kind == types.Float {
			read = "CAST(v AS DOUBLE)"
		}
		o.Exec(fmt.Sprintf("CREATE TABLE %s (id INT PRIMARY KEY, v %s)", s.table, s.sql),
			fmt.Sprintf("INSERT INTO %s VALUES %s", s.table, strings.Join(rows, ", ")))
		s.values = types.NewVector(column.t, len(rows))
		for i, row := range o.Rows(fmt.Sprintf("SELECT %s FROM %s ORDER BY id", read, s.table)) {
			if row[0] == harness.Null {
				s.values.SetNull(int32(i))
			} else {
				require.NoError(t, s.values.ParseText(int32(i), []byte(row[0])))
			}
		}
		o.columns = append(o.columns, s)
	}

	o.constants = []*sample{{sql: "NULL", values: types.ConstVector(types.NullValue(types.NullType))}}
	for kind := range types.JSON {
		for _, text := range sampleConstants[kind] {
			o.constants = append(o.constants, sampleConstant(t, kind, text))
		}
	}
	hex := sampleConstant(t, types.String, "a")
	hex.sql, hex.values.Type.Collation, hex.values.Type.Traits = "X'61'", types.Binary, types.BinaryLiteral
	o.constants = append(o.constants, hex)

	o.setMode("STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO", "aes-128-ecb", 4)
	return o
}

func sampleConstant(t *testing.T, kind types.Kind, text string) *sample {
	literal := types.Type{Kind: kind, Length: uint32(len(strings.NewReplacer("-", "", ".", "").Replace(text)))}
	switch _, fraction, _ := strings.Cut(text, "."); kind {
	case types.Numeric:
		literal.Scale = uint8(len(fraction))
	case types.Double:
		literal = types.DoubleType
	case types.String:
		literal = types.StringType(len([]rune(text)), types.Utf8mb4Default, types.Coercible)
	}
	v := types.NewVector(literal, 1)
	require.NoError(t, v.ParseText(0, []byte(text)))
	v.Const = true
	return &sample{sql: string(v.Value(0).AppendSQLIn(nil, types.Utf8mb4Default)), values: v}
}

func (o *oracle) setMode(mode, encryption string, increment int) {
	const groupConcatMaxLen = 41
	o.Exec(fmt.Sprintf(
		"SET sql_mode = '%s', block_encryption_mode = '%s', div_precision_increment = %d, group_concat_max_len = %d",
		mode, encryption, increment, groupConcatMaxLen))
	o.settings = &functions.Settings{
		Mode: functions.ParseSQLMode(mode), Collation: types.Utf8mb4Default, DivPrecisionIncrement: increment,
		GroupConcatMaxLen: groupConcatMaxLen, BlockEncryptionMode: encryption, MaxAllowedPacket: math.MaxUint32,
	}
	_, err := fmt.Sscan(o.Value("SELECT @@max_allowed_packet"), &o.settings.MaxAllowedPacket)
	require.NoError(o.T, err)
}

// samples reads a list of names: of columns, * for all of them, # for all constants, or =SQL for one.
func (o *oracle) samples(names string) (list []*sample) {
	for name := range strings.FieldsSeq(names) {
		before := len(list)
		for _, s := range o.columns {
			if name == "*" || s.table == "s_"+name {
				list = append(list, s)
			}
		}
		for _, s := range o.constants {
			if name == "#" || name == "="+s.sql {
				list = append(list, s)
			}
		}
		if text, ok := strings.CutPrefix(name, "='"); ok && len(list) == before {
			list = append(list, sampleConstant(o.T.(*testing.T), types.String, strings.TrimSuffix(text, "'")))
		} else if digits, ok := strings.CutPrefix(name, "="); ok && len(list) == before {
			list = append(list, sampleConstant(o.T.(*testing.T), types.Int, digits))
		}
		require.Greater(o.T, len(list), before, "no sample is called %s", name)
	}
	return list
}
