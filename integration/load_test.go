package integration

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// loadSQL saves a file and returns the statement that loads it. rest starts at REPLACE or INTO.
func loadSQL(t testing.TB, content, rest string) string {
	name := filepath.Join(t.TempDir(), "rows.txt")
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	return "LOAD DATA LOCAL INFILE '" + name + "' " + rest
}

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
		"excel":                  {"\"1\";\"a\\\";\"x\"\n\"2\";\"b\"\"\";\"y\"\n 3 ;c ;z\n4,0;d;w\n", `FIELDS TERMINATED BY ';' ENCLOSED BY '"' ESCAPED BY ''`},
		"quote as escape":        {rows, csv + ` ESCAPED BY '"'`},
		"unclosed quote":         {"1,a,x\n2,\"b,y\n3,c,z\n", csv},
		"long terminators":       {"x>1||a|b||x<>2||b||y<junk>3||c||z<", "FIELDS TERMINATED BY '||' LINES STARTING BY '>' TERMINATED BY '<'"},
		"latin1":                 {"1¦\xe9¦x\n", "CHARACTER SET latin1 FIELDS TERMINATED BY X'C2A6'"},
		"column list":            {"x,a,1\ny,b,2\nz,c,3\nw,d,4\n", csv + " (@skipped, name, id)"},
		"omitted key":            {"x\ny\n", csv + " (note)"},
		"computed key":           {"1,a\n2,b\n3,c\n4,d\n", csv + " (@n, @s) SET id = @n * 7, name = UPPER(@s), note = 'k'"},
		"coerced keys":           {"1.5,abcdefghijklm,x\n0x2,b  ,y\n1e1,c,z\n99999999999,d,w\n", csv},
		"unknown column":         {rows, csv + " (id, nope)"},
	}
	s := newStored(t)
	for table, placement := range map[string]string{
		"by_id": "PARTITION BY KEY(id)", "by_name": "PARTITION BY KEY(name)", "copied": "BROADCAST", "single": "",
	} {
		s.check("CREATE TABLE " + table + " (id INT NOT NULL DEFAULT 42, name VARCHAR(10), note VARCHAR(20)) " + placement)
		for name, file := range files {
			t.Log(table, name)
			s.checkExactly(loadSQL(t, file[0], "INTO TABLE "+table+" "+file[1]))
		}
		s.checkRows(table)
	}
}

// Files made of nothing but the characters that matter find the corners of MySQL's reader.
func TestRandomFilesLoadAsOnOneMySQL(t *testing.T) {
	pieces := []string{",", ",", ",", "\n", "\n", "\n", "\r\n", `"`, `"`, `\`, "N", "NULL", "a", "b", "c", "é", "1", ">", " "}
	formats := []string{
		`FIELDS TERMINATED BY ','`, `FIELDS TERMINATED BY ',' ENCLOSED BY '"'`, `FIELDS TERMINATED BY ',' ENCLOSED BY '"' ESCAPED BY '"'`,
		`FIELDS TERMINATED BY ',,' ENCLOSED BY '"' ESCAPED BY '' LINES TERMINATED BY '\r\n'`,
		`FIELDS TERMINATED BY ',' ENCLOSED BY '"' LINES STARTING BY '>' IGNORE 2 LINES`, `FIELDS TERMINATED BY '' ENCLOSED BY '"'`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	s := newStored(t)
	s.check("CREATE TABLE t (a VARCHAR(300), b VARCHAR(300)) PARTITION BY KEY(b)")
	for round := range 120 {
		var file strings.Builder
		for range random.IntN(120) {
			file.WriteString(pieces[random.IntN(len(pieces))])
		}
		format := formats[round%len(formats)]
		s.check(loadSQL(t, file.String(), "INTO TABLE t "+format))
		require.False(t, t.Failed(), "%q %s", file.String(), format)
	}
	s.checkRows("t")
}

func TestLoadOfManyBatchesIsOneWrite(t *testing.T) {
	const rows = 6000
	var file strings.Builder
	for id := 1; id <= rows; id++ {
		fmt.Fprintf(&file, "%d\t%s\n", id, strings.Repeat("x", 1000))
	}
	s := newStored(t)
	s.check("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, pad TEXT) PARTITION BY KEY(id)")
	s.shoal.fails(mysql.ER_NOT_SUPPORTED_YET, loadSQL(t, file.String()+"\\N\tneeds an id\n", "INTO TABLE t"))
	assert.Empty(t, s.gather("SELECT id FROM t"))

	s.checkExactly(loadSQL(t, file.String()+"7000x\tlate warning\n", "INTO TABLE t"),
		loadSQL(t, "1\tskipped\n2\tskipped\n8000\tnew\n", "INTO TABLE t"),
		loadSQL(t, "3\treplaced\n4\treplaced\n8001\tnew\n", "REPLACE INTO TABLE t"))
	assert.Len(t, s.gather("SELECT id FROM t"), rows+3)
	s.checkOwners(s.table("t"))
}

func TestLoadsThatAreRefused(t *testing.T) {
	s := newStored(t)
	s.check("CREATE TABLE t (id INT, n INT) PARTITION BY KEY(id)", "CREATE TABLE copied (id INT, token CHAR(36) DEFAULT (UUID())) BROADCAST")
	for _, rest := range []string{
		"t (n) SET id = RAND() * 100", "t (id) SET n = @unfilled", "t (id) SET n = (SELECT MAX(n) FROM t)", "t CHARACTER SET sjis",
		"t FIELDS TERMINATED BY ''", "copied (id)", "copied", "copied (id) SET token = UUID()",
	} {
		s.refused(loadSQL(t, "1\n", "INTO TABLE "+rest))
	}
	s.refused("LOAD DATA INFILE 'rows.txt' INTO TABLE t")
	s.shoal.fails(mysql.ER_DBACCESS_DENIED_ERROR, loadSQL(t, "x\n", "INTO TABLE shoal.catalog_nodes"))
	assert.Empty(t, s.gather("SELECT id FROM t UNION ALL SELECT id FROM copied"))
}
