package protocol

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestCharacterSetsThatHideABackslash(t *testing.T) {
	// In each, the first character ends in the byte of a backslash and the second in that of a backtick.
	for charset, letters := range map[string][3]string{
		"gbk":     {"\x81\x5c", "\x81\x60", "\xd6\xd0"},
		"gb18030": {"\x81\x5c", "\x81\x60", "\x81\x30\x8a\x31\x95\x32\x82\x36"},
		"big5":    {"\xb3\x5c", "\xa4\x60", "\xa4\xa4"},
		"sjis":    {"\x95\x5c", "\x83\x60", "\xb1"},
		"cp932":   {"\x95\x5c", "\x83\x60", "\x87\x90"}, // the last has a second code
		"tis620":  {"\xa1", "\xa2", "\xa3"},
	} {
		t.Run(charset, func(t *testing.T) {
			w := harness.NewTwin(t)
			pairs := []string{
				"{s}", letters[0], "{t}", letters[1], "{c}", letters[2], "{name}", charset, "{lead}", letters[0][:1],
			}
			if charset == "tis620" { // MySQL takes its letters only in quotes
				pairs = append(pairs, "t{t}", "t", "n{s}", "n", "g{s}", "g")
			}
			spell := strings.NewReplacer(pairs...).Replace
			for _, sql := range []string{
				"SET NAMES {name}", "SET time_zone = '+00:00'", "SET SESSION TRANSACTION READ WRITE",
				"SELECT @@character_set_client, @@collation_connection", "SHOW VARIABLES LIKE 'character_set_client'",
				"CREATE TABLE `t{t}` (k VARCHAR(20) PRIMARY KEY, n{s} INT, own VARCHAR(20) CHARACTER SET {name} " +
					"COMMENT '{s}', b BLOB) PARTITION BY KEY (k)",
				`INSERT INTO t{t} VALUES ('{s}', 1, '{s}', '{s}'), ('{t}''', 2, '{c}', _binary'{c}'), ("a{s}\\", 3, 'a\\', '')`,
				`INSERT INTO t{t} VALUES ('b', 4, '{t}', '\{lead}\', 5) -- '), ('c', 5, 'B', NULL) /* {s} */`,
				"SELECT *, HEX(k), HEX(own), HEX(b) FROM t{t} ORDER BY n{s}",
				"SELECT n{s} FROM t{t} WHERE k = '{s}'", "SELECT n{s} FROM t{t} WHERE own IN ('{s}', 'b') ORDER BY 1",
				"SELECT GROUP_CONCAT(k, '{s}' ORDER BY n{s}), GROUP_CONCAT(own ORDER BY n{s}), " +
					"GROUP_CONCAT(n{s} ORDER BY n{s}) FROM t{t}",
				"SELECT CONCAT(MAX(k), '{s}'), LENGTH(CONCAT(COUNT(*), '{s}')), MAX(k) = '{s}' FROM t{t}",
				"SELECT k FROM t{t} UNION ALL SELECT '{t}' ORDER BY 1",
				"SET @`{s}` = '{s}'", "SELECT @`{s}` v, HEX(@`{s}`) h, n{s} FROM t{t} WHERE k = @`{s}`",
				"SELECT own FROM t{t} ORDER BY own COLLATE {name}_bin LIMIT 4", "SELECT own FROM t{t}",
				"SET @w = (SELECT '{s}' FROM information_schema.SCHEMATA LIMIT 1)", "SELECT @w, HEX(@w)",
				"UPDATE t{t} SET k = CONCAT(k, '{s}') WHERE n{s} < 3", "SELECT HEX(k) FROM t{t} ORDER BY n{s}",
				"SET @q = 'SELECT n{s}, HEX(''{s}'') h FROM t{t} WHERE k <> ''{s}{s}'' ORDER BY 1'",
				"PREPARE p FROM @q", "EXECUTE p", "SET @u = CONVERT(@q USING utf8mb4)", "PREPARE p FROM @u", "EXECUTE p",
				"SET @b = CAST(@q AS BINARY)", "PREPARE p FROM @b", "EXECUTE p",
				"PREPARE p FROM 'SELECT HEX(''{s} '') h'", "EXECUTE p",
				"SELECT missing{s} FROM t{t}", "SHOW TABLES", "SHOW FULL COLUMNS FROM t{t} LIKE 'own'",
			} {
				w.Check(spell(sql))
			}
			shown := w.Shoal.Rows(spell("SHOW CREATE TABLE t{t}"))[0][1]
			require.True(t, strings.HasPrefix(shown, w.MySQL.Rows(spell("SHOW CREATE TABLE t{t}"))[0][1]), shown)

			for _, sql := range []string{
				"SELECT n{s}, k FROM t{t} WHERE k = ?", "SELECT k FROM t{t} WHERE k <> ? ORDER BY n{s}",
				"SELECT HEX(?)",
			} {
				argument := spell("{s}{s}")
				require.Equal(t, w.MySQL.Prepare(spell(sql)).Execute(argument).Rows,
					w.Shoal.Prepare(spell(sql)).Execute(argument).Rows, sql)
			}

			// Every character goes through Shoal's tables in both directions.
			var all strings.Builder
			for r := rune(1); r < 0x10000 || r < 0x10100 && charset == "gb18030"; r++ {
				all.WriteRune(r)
			}
			w.Check(spell(fmt.Sprintf("SELECT CONCAT(_utf8mb4 X'%X', MAX(k)) text FROM t{t}", all.String())))
			encoded := w.MySQL.Value(fmt.Sprintf("SELECT _utf8mb4 X'%X'", all.String()[0x7f:]))
			w.Check(fmt.Sprintf("SELECT MD5(CONVERT('%s' USING utf8mb4)) text", encoded))

			w.Check("SET NAMES utf8mb4", "SELECT @@character_set_client, HEX('é')")
		})
	}
}

func TestLoginInGBK(t *testing.T) {
	const script = "SELECT HEX('\x81\x5c'), @@character_set_client;"
	require.Equal(t, harness.RunCLI(t, harness.Reference(), script, "--default-character-set=gbk"),
		harness.RunCLI(t, harness.SharedProxy().Address, script, "--default-character-set=gbk"))
}
