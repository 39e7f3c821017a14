package sql

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// syntaxPieces open or close a string, name or comment under some sql_mode or character set.
var syntaxPieces = []string{
	"'", "''", `"`, "`", `\`, `\\`, `\'`, "?", ";", "-- ", "#", "/*", "*/", "/*!", "%", "_", "{keys}", "%s", "@a",
	") OR 1 OR (", "x", "\n", "\x1a",
}

func hostileText(random *rand.Rand, more ...string) string {
	pieces := slices.Concat(more, syntaxPieces)
	var text strings.Builder
	for range 1 + random.IntN(4) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

// Whatever Shoal writes into a node's SQL (parameters, variables, keys that it has read, names) must
// stay data. If any became syntax, the answer would not be the one that MySQL gives.
func TestValuesAndNamesStayData(t *testing.T) {
	letters := map[string]string{
		"utf8mb4": "é", "utf8mb3": "é", "latin1": "\xe9", "cp1251": "\xe9", "euckr": "\xb0\xa1", "ujis": "\xa4\xa2",
		"binary": "x",
	}
	modes := []string{"", "NO_BACKSLASH_ESCAPES", "ANSI", "ANSI,NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE,TRADITIONAL"}
	for charset, letter := range letters {
		t.Run(charset, func(t *testing.T) {
			random, w := rand.New(rand.NewPCG(uint64(len(charset)), uint64(charset[0]))), harness.NewTwin(t)
			name := func(prefix string) string { return lex.QuoteName(prefix + hostileText(random, letter) + "z") }
			table, key, text, data, variable := name("t"), name("k"), name("s"), name("b"), "@"+name("v")
			spell := strings.NewReplacer("$t", table, "$k", key, "$s", text, "$b", data, "$v", variable).Replace
			w.Check("SET NAMES " + charset)
			create := spell(
				"CREATE TABLE $t ($k INT PRIMARY KEY, $s VARCHAR(60) COLLATE utf8mb4_bin, $b VARBINARY(60), KEY ($s))")
			w.Shoal.Exec(create + spell(" PARTITION BY KEY($k)"))
			w.MySQL.Exec(create)
			for id := 0; id < 8*len(modes); id += 2 {
				// A lead byte that nothing completes must not swallow the quote after it.
				value := hostileText(random, letter, "\x00")
				bytes := hostileText(random, "\xbf", "\xe2\x82",
					"\x81", "\x00")
				w.Check(fmt.Sprintf("SET sql_mode = '%s'", modes[id/8]))
				w.CheckPrepared(spell("INSERT INTO $t VALUES (?, ?, ?), (? + 100, ?, ?)"), []any{id, value, bytes, id,
					value, harness.TypedValue{Type: mysql.MYSQL_TYPE_BLOB, Data: bytes}})
				w.CheckPrepared(spell("SELECT $k, HEX(CONCAT($s, ?)) h FROM $t WHERE $s = ? AND $b = ?"),
					[]any{value, value, bytes})
				w.CheckPrepared(spell("SET $v = ?"), []any{value})
				w.Check(spell(fmt.Sprintf("INSERT INTO $t VALUES (%d, $v, $v)", id+1)),
					spell("SELECT $k FROM $t WHERE $s = $v"),
					spell(fmt.Sprintf("SELECT b.$k FROM $t a JOIN $t b ON a.$s = b.$s WHERE a.$k = %d", id)),
					spell(fmt.Sprintf("SELECT $k FROM $t WHERE $b = (SELECT MAX($b) FROM $t WHERE $k >= %d)", id)),
					spell(fmt.Sprintf("UPDATE $t SET $k = $k + 200, $s = CONCAT($s, $v) WHERE $k = %d", id+100)),
					spell("SELECT HEX($v) h FROM information_schema.engines LIMIT 1"),
					spell("SELECT HEX(QUOTE($s)) h FROM (SELECT $s FROM $t ORDER BY $k DESC LIMIT 3) top"))
			}
			require.Len(t, w.Check(spell("SELECT * FROM $t")).Rows, 12*len(modes))
			w.Check(spell("CHECKSUM TABLE $t"), spell("ALTER TABLE $t ADD extra INT"), spell("SELECT * FROM $t"))
			require.Len(t, w.Shoal.Rows("SHOW TABLE STATUS WHERE `Rows` > 24"), 1)
		})
	}
}
