package sql

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

var keyCollations = []string{
	"utf8mb4_0900_ai_ci", "utf8mb4_0900_as_ci", "utf8mb4_0900_as_cs", "utf8mb4_0900_bin", "utf8mb4_bin",
	"utf8mb4_general_ci",
	"utf8mb4_unicode_ci", "utf8mb4_unicode_520_ci", "utf8mb3_bin", "utf8mb3_general_ci", "utf8mb3_unicode_ci",
	"latin1_bin", "latin1_swedish_ci", "ascii_bin", "ascii_general_ci",
}

// awkwardKeys are stored in, and compared with, a key of every type.
var awkwardKeys = []string{
	"NULL", "0", "1", "2", "-1", "97", "70", "127", "128", "-128", "-129", "255", "256", "2019", "16777215",
	"4294967296",
	"9007199254740993", "9223372036854775807", "-9223372036854775808", "18446744073709551615", "18446744073709551616",
	"3.0", "2.5", "2.50", "0.125", "-0.5", "99999.999", "3e0", "2.5e0", "0.1e0", "1e30", "0x61", "X'6162'", "b'11'",
	"X''", "X'FF'",
	"''", "' '", "'02'", "'2'", "'+2'", "' 2'", "'2 '", "'-0'", "'3.0'", "'2.5'", "'-0.50'", "'1e2'", "'42nd'",
	"'9007199254740993'",
	"'a'", "'A'", "'a '", "'a\\0'", "'a\\t'", "'á'", "'a\u00a0'", "'ab'", "'ß'", "'ss'", "'😀'", "'\uffff'", "'?'",
	"'too long for it'",
	"_latin1 X'E1'", "_binary 'a'", "_utf8mb4 X'C3A1'", "20200501", "'20200501'", "'2020-05-01'", "'2020-5-1'",
	"'2020-05-01 00:00:00'",
	"'2020-05-01 12:30:45'", "'2020-05-01 12:30:45.5'", "'2020-05-01 12:30:45.500'", "'2020-05-01 23:59:59.9999'",
	"'0001-01-01'",
	"'2020-05-01 12:30:45+02:00'", "'2020-02-30'", "'0000-00-00'", "'12:30:45'", "'-00:00:00.5'", "'-00:00:00'",
	"'799:59:59'", "'900:00:00'",
}

// However a key is spelled, its row must be stored on the owner of the bucket that SQL computes from the stored value.
// A lookup that the proxy routes by its own hash must find every row that MySQL finds.
func TestKeysOfEveryTypeAreFoundWhereTheyAreStored(t *testing.T) {
	keyTypes := []string{
		"TINYINT", "TINYINT UNSIGNED", "MEDIUMINT UNSIGNED", "INT(6) ZEROFILL", "BIGINT", "BIGINT UNSIGNED",
		"DECIMAL(7,2)",
		"DECIMAL(7,2) ZEROFILL", "DECIMAL(30,0)", "YEAR", "BIT(8)", "BIT(64)", "DATE", "DATETIME", "DATETIME(3)",
		"TIMESTAMP",
		"TIMESTAMP(3)", "TIME", "TIME(2)", "BINARY(4)", "VARBINARY(4)", "CHAR(4)", "CHAR(4) COLLATE utf8mb4_0900_bin",
		"ENUM('2','a','ab','')",
	}
	for _, collation := range keyCollations {
		keyTypes = append(keyTypes, "VARCHAR(6) COLLATE "+collation)
	}
	s := harness.NewStorageTwin(t)
	for _, c := range append([]*harness.Conn{s.Shoal, s.MySQL}, s.Nodes...) {
		c.Exec("SET time_zone = '+05:30'")
	}
	for n, keyType := range keyTypes {
		name := fmt.Sprint("t", n)
		s.Check(fmt.Sprintf("CREATE TABLE %s (spelling INT, k %s) PARTITION BY KEY(k)", name, keyType))
		table := s.Table(name)
		// Keys that the proxy can hash itself get a statement of their own, or a node would evaluate them with the
		// others.
		var plain, others []string
		for i, key := range awkwardKeys {
			row := fmt.Sprintf("(%d, %s)", i, key)
			if v, ok := literalValue(t, key); !ok {
				others = append(others, row)
			} else if _, ok := schema.StoredKey(&table.Columns[1], v); ok {
				plain = append(plain, row)
			} else {
				others = append(others, row)
			}
		}
		s.Check("INSERT INTO "+name+" VALUES "+strings.Join(plain, ","), "INSERT IGNORE INTO "+name+" VALUES "+
			strings.Join(others, ","))
		assert.ElementsMatch(t, s.MySQL.Rows("SELECT * FROM "+name), s.Gather("SELECT * FROM "+name), keyType)
		s.CheckOwners(table)
		s.MySQL.Exec("CREATE INDEX k ON " + name + " (k)")
		checkLookups(t, s.MySQL, table, keyType)
	}
}

func literalValue(t *testing.T, sql string) (types.Value, bool) {
	text, err := syntax.Scan(sql, "", lex.Mode{})
	require.NoError(t, err)
	return text.Literal(text.From(0))
}

func checkLookups(t *testing.T, mysql *harness.Conn, table *schema.Table, keyType string) {
	for _, key := range awkwardKeys {
		v, ok := literalValue(t, key)
		if ok {
			v, ok = schema.LookupKey(table.Columns[1].Type, v)
		}
		if !ok {
			continue
		}
		for _, index := range []string{"USE INDEX ()", "FORCE INDEX (k)"} {
			found := mysql.Ask(fmt.Sprintf("SELECT %s, HEX(k) FROM %s %s WHERE k <=> %s",
				table.BucketSQL([]string{"k"}), table.Table, index, key))
			for _, row := range found.Rows {
				assert.Equal(t, row[0], strconv.Itoa(table.Bucket([]types.Value{v})), "%s = %s finds X'%s' with %s",
					keyType, key, row[1], index)
			}
		}
	}
}

// The proxy and a node must hash every character of the assigned Unicode planes alike.
func TestStringsHashAlikeInGoAndSQL(t *testing.T) {
	const run, lastRune = 16, 0x1FFFF
	mysql := harness.Connect(t, harness.Reference(), "")
	for _, name := range keyCollations {
		collation, _ := types.CollationByName(name)
		column := schema.Column{Type: types.StringType(run, collation, types.Implicit)}
		table := &schema.Table{Columns: []schema.Column{column}, ShardKey: []int{0}}
		var rows []string
		for first := rune(0); first < lastRune; first += run {
			var text []byte
			for r := first; r < first+run; r++ {
				if utf8.ValidRune(r) && r != 0xFFFF {
					text = utf8.AppendRune(text, r)
				}
			}
			v := types.Value{Type: types.StringType(run, types.Utf8mb4Default, types.Coercible), Bytes: text}
			if key, ok := schema.StoredKey(&column, v); ok && len(text) > 0 {
				rows = append(rows, fmt.Sprintf("ROW(%d, _%s X'%X' COLLATE %s)", table.Bucket([]types.Value{key}),
					collation.Charset(), key.Bytes, name))
			}
		}
		require.NotEmpty(t, rows)
		assert.Empty(t,
			mysql.Rows(fmt.Sprintf("SELECT HEX(k) FROM (VALUES %s) v (bucket, k) WHERE NOT bucket <=> %s LIMIT 5",
				strings.Join(rows, ","), table.BucketSQL([]string{"k"}))), name)
	}
}

func TestCompositeKeysAreStoredWhereSQLSays(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Check("CREATE TABLE t (a INT, b VARCHAR(9), c DATE, d DECIMAL(5,2)) PARTITION BY KEY(b, a, d, c)")
	var rows []string
	for i := range 60 {
		rows = append(rows, fmt.Sprintf("(%d, 'É%d', '2020-01-%02d', %d.%d0)", i-30, i%7, 1+i%28, i, i%3))
	}
	s.Check("INSERT INTO t VALUES "+strings.Join(rows, ",")+", (NULL, NULL, NULL, NULL), (1, NULL, '2020-01-01', NULL)",
		"INSERT INTO t (a, b) VALUES (1, 'x'), (2, 'y'), (3, CONCAT('z', a)), (4, 'w')")
	s.CheckRows("t")
	for _, node := range s.Nodes {
		assert.NotEqual(t, "0", node.Value("SELECT COUNT(*) FROM t"))
	}
}
