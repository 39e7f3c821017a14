package sql

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestFilesLoadAsOnOneMySQL(t *testing.T) {
	const csv = `FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"'`
	const rows = "1,ana,x\n2,\"b,o\",y\n3,\"two\nlines\",z\n4,\"say \"\"hi\"\"\",w\n5,é,v\n6,NULL,\\N\n7,\"NULL\",\"\"\n8,a\\,b,\\\n\n"
	files := map[string][2]string{
		"tabs":                   {"1\ta\tx\n2\tb\\tc\ty\n3\t\\N\tz\n4\td\tw\n5\te\tv", ""},
		"csv":                    {rows, csv},
		"crlf":                   {strings.ReplaceAll(rows, "\n", "\r\n"), csv + ` LINES TERMINATED BY '\r\n'`},
		"crlf read as lf":        {strings.ReplaceAll(rows, "\n", "\r\n"), csv},
		"lf read as crlf":        {rows, csv + ` LINES TERMINATED BY '\r\n'`},
		"byte order mark":        {"\ufeff" + rows, csv},
		"title and header":       {"Sales \"2024\n\nid,name,note\n" + rows, csv + " IGNORE 3 LINES"},
		"more skipped than kept": {rows, csv + " IGNORE 99 ROWS"},
		"empty lines":            {"\n1,a,x\n\n2,b,y\n,,\n\n", csv},
		"empty":                  {"", csv},
		"short and long rows":    {"1\n2,b\n3,c,z,extra,\"quoted\n4,d,w\n5,e,v,\n6,", csv},
		"excel": {
			"\"1\";\"a\\\";\"x\"\n\"2\";\"b\"\"\";\"y\"\n 3 ;c ;z\n4,0;d;w\n",
			`FIELDS TERMINATED BY ';' ENCLOSED BY '"' ESCAPED BY ''`,
		},
		"quote as escape": {rows, csv + ` ESCAPED BY '"'`},
		"unclosed quote":  {"1,a,x\n2,\"b,y\n3,c,z\n", csv},
		"long terminators": {
			"x>1||a|b||x<>2||b||y<junk>3||c||z<", "FIELDS TERMINATED BY '||' LINES STARTING BY '>' TERMINATED BY '<'",
		},
		"latin1":      {"1¦\xe9¦x\n", "CHARACTER SET latin1 FIELDS TERMINATED BY X'C2A6'"},
		"column list": {"x,a,1\ny,b,2\nz,c,3\nw,d,4\n", csv + " (@skipped, name, id)"},
		"omitted key": {"x\ny\n", csv + " (note)"},
		"computed key": {
			"1,a\n2,b\n3,c\n4,d\n", csv + " (@n, @s) SET id = @n * 7, name = UPPER(@s), note = 'k'",
		},
		"coerced keys": {"1.5,abcdefghijklm,x\n0x2,b  ,y\n1e1,c,z\n99999999999,d,w\n", csv},
		"fixed width": {
			"1          ana       x\n22         bo\n3          c         z                   extra\n",
			"FIELDS TERMINATED BY '' ENCLOSED BY ''",
		},
		"no lines":         {"1,a,x,2,b,y,3,c,z", "FIELDS TERMINATED BY ',' LINES TERMINATED BY ''"},
		"shift jis":        {"1\t\x95\x5c\tx\n2\t\x83\x5c\ty\n", "CHARACTER SET sjis"},
		"outside variable": {"1\n2\n3\n", "(id) SET name = @outside, note = CONCAT(@outside, id)"},
		"unknown column":   {rows, csv + " (id, nope)"},
	}
	s := harness.NewStorageTwin(t)
	s.Check("SET @outside = 'o'")
	for table, placement := range map[string]string{
		"by_id": "PARTITION BY KEY(id)", "by_name": "PARTITION BY KEY(name)", "copied": "BROADCAST", "single": "",
	} {
		const columns = " (id INT NOT NULL DEFAULT 42, name VARCHAR(10), note VARCHAR(20)) "
		s.Check("CREATE TABLE " + table + columns + placement)
		for name, file := range files {
			t.Log(table, name)
			s.CheckExactly(harness.LoadSQL(t, file[0], "INTO TABLE "+table+" "+file[1]))
		}
		s.CheckRows(table)
	}
}

// Random files of only separators, quotes and escapes reach the edge cases of MySQL's reader.
func TestRandomFilesLoadAsOnOneMySQL(t *testing.T) {
	pieces := []string{
		",", ",", ",", "\n", "\n", "\n", "\r\n", `"`, `"`, `\`, "N", "NULL", "a", "b", "c", "é", "1", ">", " ",
	}
	formats := []string{
		`FIELDS TERMINATED BY ','`, `FIELDS TERMINATED BY ',' ENCLOSED BY '"'`,
		`FIELDS TERMINATED BY ',' ENCLOSED BY '"' ESCAPED BY '"'`,
		`FIELDS TERMINATED BY ',,' ENCLOSED BY '"' ESCAPED BY '' LINES TERMINATED BY '\r\n'`,
		`FIELDS TERMINATED BY ',' ENCLOSED BY '"' LINES STARTING BY '>' IGNORE 2 LINES`,
		`FIELDS TERMINATED BY '' ENCLOSED BY '"'`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	s := harness.NewStorageTwin(t)
	s.Check("CREATE TABLE t (a VARCHAR(300), b VARCHAR(300)) PARTITION BY KEY(b)")
	for round := range 120 {
		var file strings.Builder
		for range random.IntN(120) {
			file.WriteString(pieces[random.IntN(len(pieces))])
		}
		format := formats[round%len(formats)]
		s.Check(harness.LoadSQL(t, file.String(), "INTO TABLE t "+format))
		require.False(t, t.Failed(), "%q %s", file.String(), format)
	}
	s.CheckRows("t")
}

func TestLoadOfManyBatchesIsOneWrite(t *testing.T) {
	const rows = 6000
	var file strings.Builder
	for id := 1; id <= rows; id++ {
		fmt.Fprintf(&file, "%d\t%s\n", id, strings.Repeat("x", 1000))
	}
	s := harness.NewStorageTwin(t)
	s.Check("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, pad TEXT) PARTITION BY KEY(id)")
	s.Shoal.Fails(mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD,
		harness.LoadSQL(t, file.String()+"x\tbad id\n", "REPLACE INTO TABLE t"))
	assert.Empty(t, s.Gather("SELECT id FROM t"))

	s.CheckExactly(harness.LoadSQL(t, file.String()+"7000x\tlate warning\n", "INTO TABLE t"),
		harness.LoadSQL(t, "1\tskipped\n2\tskipped\n8000\tnew\n", "INTO TABLE t"),
		harness.LoadSQL(t, "3\treplaced\n4\treplaced\n8001\tnew\n", "REPLACE INTO TABLE t"))
	assert.Len(t, s.Gather("SELECT id FROM t"), rows+3)
	s.CheckOwners(s.Table("t"))
}

func TestLoadsGenerateIDsAndKeepUniqueKeys(t *testing.T) {
	for _, placement := range []string{"PARTITION BY KEY(id)", "PARTITION BY KEY(team)", "BROADCAST", ""} {
		s := harness.NewStorageTwin(t)
		s.Check("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, email VARCHAR(9) UNIQUE, team INT) " + placement)
		for _, load := range []string{
			harness.LoadSQL(t, "a\t1\nb\t2\nA\t3\nc\t4\n\\N\t5\n", "INTO TABLE t (email, team)"),
			harness.LoadSQL(t, "\\N\td\t1\n50\te\t2\n0\tf\t3\n1\tg\t4\n", "IGNORE INTO TABLE t"),
			harness.LoadSQL(t, "2\tc\t9\n60\th\t2\n\\N\th\t3\n", "REPLACE INTO TABLE t"),
			strings.Replace(harness.LoadSQL(t, `<r><row email="x" team="7"/><row email="d" team="8"/></r>`,
				"INTO TABLE t"),
				"DATA", "XML", 1),
		} {
			s.CheckExactly(load)
			s.Check("SELECT LAST_INSERT_ID()", "INSERT INTO t VALUES ()")
		}
		s.CheckRows("t")
	}
}

func TestALoadDoesNotCountTheIDsOfSkippedRows(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Check("CREATE TABLE t (id INT AUTO_INCREMENT, k INT UNIQUE, KEY (id)) PARTITION BY KEY(k)")
	s.CheckExactly(harness.LoadSQL(t, "1\t1\n50\t1\n2\t2\n", "INTO TABLE t"), "INSERT INTO t (k) VALUES (3)")
	s.CheckRows("t")
}

func TestVolatileValuesOfALoadAreComputedOnce(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Shoal.Exec("CREATE TABLE t (id INT, n INT) PARTITION BY KEY(id)",
		"CREATE TABLE copied (id INT, token CHAR(36) DEFAULT (UUID())) BROADCAST")
	for _, rest := range []string{
		"t (n) SET id = RAND() * 100", "copied (id)", "copied", "copied (id) SET token = UUID()",
	} {
		s.Shoal.Exec(harness.LoadSQL(t, "1\n2\n3\n4\n", "INTO TABLE "+rest))
	}
	assert.Len(t, s.Gather("SELECT * FROM t"), 4)
	s.CheckOwners(s.Table("t"))
	assert.Len(t, s.SameOnAll("SELECT * FROM copied"), 12)
}

func TestLoadsThatAreRefused(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Check("CREATE TABLE t (id INT, n INT) PARTITION BY KEY(id)", "CREATE VIEW v AS SELECT * FROM t")
	s.Refused(harness.LoadSQL(t, "1\n", "INTO TABLE t (id) SET n = (SELECT MAX(n) FROM v)"),
		strings.Replace(harness.LoadSQL(t, "<row id='1'/>", "INTO TABLE v"), "DATA", "XML", 1),
		"LOAD DATA INFILE 'rows.txt' INTO TABLE t")
	s.Shoal.Fails(mysql.ER_DBACCESS_DENIED_ERROR, harness.LoadSQL(t, "x\n", "INTO TABLE shoal.catalog_nodes"))
	assert.Empty(t, s.Gather("SELECT id FROM t"))
}
