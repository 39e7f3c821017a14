package backup

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// logOf runs statements on the reference only, and returns what mysqlbinlog prints of them.
func logOf(t *testing.T, w *harness.Twin, statements ...string) string {
	start := w.MySQL.Rows("SHOW BINARY LOG STATUS")[0]
	w.MySQL.Exec(statements...)
	return shell(t, fmt.Sprintf("mysqlbinlog $FROM --read-from-remote-server --start-position=%s %s", start[1], start[0]),
		map[string]string{"FROM": options(harness.Reference())})
}

// replay runs statements on the reference, and feeds its log to Shoal.
func replay(t *testing.T, w *harness.Twin, statements ...string) {
	t.Helper()
	require.Empty(t, harness.RunCLI(t, harness.SharedProxy().Address, logOf(t, w, statements...)))
}

// valuesByType has a column type and then values for it.
var valuesByType = [][]string{
	{"TINYINT", "-128", "127"}, {"TINYINT UNSIGNED", "255"}, {"SMALLINT", "-32768"}, {"MEDIUMINT", "-8388608", "-1"},
	{"MEDIUMINT UNSIGNED ZEROFILL", "16777215"}, {"INT UNSIGNED", "4294967295"},
	{"BIGINT", "-9223372036854775808"}, {"BIGINT UNSIGNED", "18446744073709551615"},
	{"DECIMAL(65,30)", "-99999999999999999999999999999999999.999999999999999999999999999999", "1e-30", "0"},
	{"DECIMAL(4,4)", "-0.0001"}, {"DECIMAL(9,0)", "-1", "999999999"}, {"DECIMAL(19,9)", "1000000000.000000001"},
	{"FLOAT", "1.2345678", "3.402823466e38", "1e-45", "-0e0"}, {"FLOAT(7,2)", "12345.67"},
	{"DOUBLE", "0.1e0 + 0.2e0", "1.7976931348623157e308", "5e-324"},
	{"BIT(1)", "1", "0"}, {"BIT(9)", "257"}, {"BIT(64)", "18446744073709551615"}, {"YEAR", "0", "1901", "2155"},
	{"DATE", "'0000-00-00'", "'2020-02-31'", "'9999-12-31'"},
	{"TIME", "'-838:59:59'", "'00:00:00'"}, {"TIME(1)", "'-00:00:00.1'", "'-1:02:03.9'"},
	{"TIME(4)", "'-00:00:01.0001'", "'12:00:00.5'"}, {"TIME(6)", "'-838:59:58.999999'", "'-00:00:00.000001'"},
	{"DATETIME", "'0000-00-00 00:00:00'", "'9999-12-31 23:59:59'"}, {"DATETIME(3)", "'2001-00-03 04:05:06.007'"},
	{"DATETIME(6)", "'9999-12-31 23:59:59.999999'"}, {"TIMESTAMP NULL", "0", "'2038-01-19 03:14:07+00:00'"},
	{"TIMESTAMP(5) NULL", "'1970-01-01 00:00:01.00001+00:00'"},
	{"CHAR(5) CHARSET latin1", "X'E981'", "''", "' a '"}, {"CHAR(100) CHARSET utf8mb4", "'😀'"},
	{"CHAR(3) CHARSET utf32", "'a'"}, {"VARCHAR(9) CHARSET utf16", "'ü😀 '"}, {"VARCHAR(9) CHARSET sjis", "X'815F5C'"},
	{"VARCHAR(300) CHARSET utf8mb4", `'\\''\0'`}, {"BINARY(4)", "X'FF00'", "''"}, {"VARBINARY(9)", "X'00FF00'"},
	{"TINYTEXT CHARSET gbk", "X'D6D0'"}, {"MEDIUMBLOB", "REPEAT(X'FF27', 40000)"},
	{"ENUM('2', '1', 'é') CHARSET latin1", "1", "'é'", "0"}, {"ENUM('', 'ü') CHARSET utf16", "1", "2"},
	{"SET('a', '1', 'c')", "''", "7", "2"},
	{"GEOMETRY", "ST_GeomFromText('LINESTRING(0.1 0.2, 3 4)', 4326)"},
	{
		"JSON", `'null'`, `'"text"'`, `'"1"'`, `'{}'`, `'[true, false, null, -1, 70000, -5000000000, 0.1, 1e300, "ü\\u0000"]'`,
		"CAST(1.50 AS JSON)", "CAST(CAST(5 AS UNSIGNED) AS JSON)", "JSON_ARRAY(18446744073709551615, 0.1e0 + 0.2e0, 1e0)",
		"JSON_OBJECT('', DATE'2001-02-03', 'a.b', TIME'-1:02:03.4', 'ü', JSON_ARRAY(TIMESTAMP'2001-02-03 04:05:06.7'))",
		"JSON_ARRAY(REPEAT('x', 70000), 70000, JSON_OBJECT('d', -0.000, 'b', CAST(X'00FF' AS BINARY)))",
	},
}

func TestReplayStoresEveryValueExactly(t *testing.T) {
	w := harness.NewTwin(t)
	var definitions, readings, rows []string
	for i, column := range valuesByType {
		name := fmt.Sprint("c", i)
		definitions, readings = append(definitions, name+" "+column[0]), append(readings, name)
		switch kind, _, _ := strings.Cut(column[0], "("); kind {
		case "FLOAT", "ENUM", "SET":
			readings = append(readings, "CAST("+name+" AS DOUBLE)")
		case "CHAR", "VARCHAR":
			readings = append(readings, "HEX("+name+")")
		case "JSON":
			for _, path := range []string{"$", "$[0]", "$[2]", `$."a.b"`, `$."ü"[0]`, "$[2].d", "$[2].b"} {
				readings = append(readings, fmt.Sprintf("JSON_TYPE(%s->'%s')", name, path))
			}
		}
	}
	for id := 1; id < len(valuesByType[len(valuesByType)-1])+1; id++ {
		row := fmt.Sprint(id)
		for _, column := range valuesByType {
			row += ", " + append(column, "NULL")[min(id, len(column))]
		}
		rows = append(rows, row)
	}
	columns := strings.Join(definitions, ", ")
	for i, column := range valuesByType {
		columns += fmt.Sprintf(", g%d %s AS (c%[1]d) STORED INVISIBLE", i, strings.TrimSuffix(column[0], " NULL"))
	}
	w.Check("CREATE TABLE keyed (id INT PRIMARY KEY, "+columns+") PARTITION BY KEY(id)",
		"CREATE TABLE keyless (id INT, "+columns+") PARTITION BY KEY(id)")
	for _, table := range []string{"keyed", "keyless"} {
		query := "SELECT " + strings.Join(readings, ", ") + " FROM " + table + " ORDER BY id"
		replay(t, w, "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+05:45'",
			"INSERT INTO "+table+" VALUES ("+strings.Join(rows, "), (")+")", "SET time_zone = DEFAULT")
		assert.Equal(t, w.MySQL.Rows(query), w.Shoal.Rows(query))
		replay(t, w, "UPDATE "+table+" SET id = id + 100", "DELETE FROM "+table+" WHERE id % 4 = 0")
		assert.Equal(t, w.MySQL.Rows(query), w.Shoal.Rows(query))
	}
}

func TestReplayKeepsIndexesKeysAndCountersAndFiresNoTrigger(t *testing.T) {
	for _, images := range []string{"FULL", "MINIMAL"} {
		w := harness.NewTwin(t)
		w.Check("CREATE TABLE kind (id INT PRIMARY KEY, name TEXT) BROADCAST",
			`CREATE TABLE item (id INT AUTO_INCREMENT PRIMARY KEY, owner INT, kind INT, code VARCHAR(9), above INT,
				lower_code VARCHAR(9) AS (LOWER(code)) UNIQUE, twice INT AS (2 * owner) STORED, UNIQUE ((owner * 3)),
				changed TIMESTAMP(6) NOT NULL DEFAULT NOW(6) ON UPDATE NOW(6), given INT NOT NULL DEFAULT 7,
				FOREIGN KEY (kind) REFERENCES kind (id) ON UPDATE CASCADE,
				FOREIGN KEY (above) REFERENCES item (id) ON DELETE CASCADE) PARTITION BY KEY(owner)`,
			"CREATE TABLE audit (n INT AUTO_INCREMENT PRIMARY KEY, what TEXT)", "CREATE TABLE note (v INT)",
			"CREATE TRIGGER interpreted AFTER INSERT ON item FOR EACH ROW INSERT INTO audit (what) VALUES (NEW.code)",
			"CREATE TRIGGER on_node BEFORE INSERT ON audit FOR EACH ROW INSERT INTO note VALUES (1)")
		replay(t, w, "SET binlog_row_image = "+images+", binlog_rows_query_log_events = ON",
			"INSERT INTO kind VALUES (1, 'a'), (2, 'b')",
			"INSERT INTO item (owner, kind, code, above) VALUES (10, 1, 'A', NULL), (20, 1, 'B', 1), (30, 2, 'C', 2), "+
				"(40, 2, 'D', NULL), (50, 1, 'E', 4), (60, 1, 'F', NULL)",
			"BEGIN", "UPDATE kind SET id = id + 1 ORDER BY id DESC", "SAVEPOINT s", "UPDATE item SET owner = owner + 100",
			"DELETE FROM item WHERE id = 1", "COMMIT",
			"INSERT INTO item (id, code) VALUES (6, 'x'), (6, 'y') ON DUPLICATE KEY UPDATE code = VALUES(code)",
			"SET foreign_key_checks = 0", "DELETE FROM item WHERE id = 4",
			"INSERT INTO item (id, owner, kind, code) VALUES (5000, 1, 99, 'G')", "SET foreign_key_checks = 1",
			"INSERT INTO note VALUES (2), (2), (2)", "DELETE FROM note WHERE v = 2 LIMIT 2",
			"CREATE TABLE copied AS SELECT id, code FROM item", "ALTER TABLE kind ADD extra INT DEFAULT 3",
			"UPDATE kind SET extra = 4 WHERE id = 2")
		for _, table := range []string{"kind", "item", "audit", "note", "copied"} {
			w.Check("SELECT * FROM " + table)
		}
		w.Check("INSERT INTO item (owner, code) VALUES (2, 'Y')", "INSERT INTO item (owner, code) VALUES (3, 'b')",
			"SELECT LAST_INSERT_ID() > 5000", "SELECT id FROM item WHERE lower_code = 'g'")
		assert.Equal(t, w.MySQL.Rows("SELECT * FROM kind"), w.Node(harness.NodeCount-1).Rows("SELECT * FROM kind"))
		assert.Equal(t, "OK", w.Shoal.Rows("CHECK TABLE item")[0][3])
	}
}

var binlogStatement = regexp.MustCompile(`BINLOG '[^']*'`)

func TestReplayFailsAsMySQLDoes(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE p (id INT PRIMARY KEY) PARTITION BY KEY(id)",
		"CREATE TABLE t (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES p (id)) PARTITION BY KEY(id)",
		"INSERT INTO p VALUES (1)")
	events := binlogStatement.FindAllString(
		logOf(t, w, "INSERT INTO t VALUES (1, 1), (2, 1), (3, 1)", "UPDATE t SET p = NULL", "DELETE FROM t"), -1)
	format, insert, update, remove := events[0], events[1], events[2], events[3]
	w.Check(insert, "BINLOG 1", "BINLOG 'a'", "BINLOG ''", "BINLOG 'AAAA'", format, update, remove,
		"INSERT INTO t VALUES (3, 1)", "BEGIN", "INSERT INTO p VALUES (2)", insert, "COMMIT", "SELECT * FROM p",
		"SELECT * FROM t", "DELETE FROM t", "DELETE FROM p", insert, "INSERT INTO p VALUES (1)",
		"SET gtid_next = 'x'", "SET gtid_next = 1", "SET pseudo_thread_id = 'a'", "SET GLOBAL gtid_purged = 'x'")
	w.Shoal.Fails(mysql.ER_SYNTAX_ERROR, insert[:len(insert)-20]+"AAAA"+insert[len(insert)-16:])

	user := w.NewUser()
	w.Check("GRANT SELECT ON " + w.Database + ".* TO " + user)
	w.As(user).Check(format, "SET gtid_next = 'AUTOMATIC'", "CHANGE REPLICATION SOURCE TO SOURCE_LOG_POS = 4")
	w.Check("GRANT REPLICATION_APPLIER ON *.* TO " + user)
	applier := w.As(user)
	applier.Check(format, "SET gtid_next = 'AUTOMATIC'", "SET pseudo_thread_id = 1")
	applier.Shoal.Fails(mysql.ER_TABLEACCESS_DENIED_ERROR, insert)
	w.Check("GRANT BINLOG_ADMIN ON *.* TO " + user)
	w.As(user).Check(format, insert, "SELECT * FROM t")

	w.Check("ALTER TABLE t ADD c INT")
	w.Refused(update, "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1'")
	w.Check("DROP TABLE t", update, "CREATE TABLE t (id BIGINT PRIMARY KEY, p INT) PARTITION BY KEY(id)")
	w.Refused(insert)
}

func TestReplayGivesOmittedColumnsTheirImplicitDefaults(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE t (id INT, owner VARCHAR(9) NOT NULL, state ENUM('new', 'done') NOT NULL, " +
		"code INT NOT NULL UNIQUE) PARTITION BY KEY(owner)")
	replay(t, w, "SET binlog_row_image = MINIMAL, sql_mode = ''", "INSERT INTO t (id) VALUES (1)",
		"INSERT INTO t (id, code) VALUES (2, 2), (3, 3)", "SET sql_mode = DEFAULT")
	w.Check("SELECT * FROM t WHERE owner = ''", "INSERT INTO t VALUES (4, 'other', 'done', 0)")
	assert.Equal(t, "OK", w.Shoal.Rows("CHECK TABLE t")[0][3])
}

func TestReplayChecksAGeneratedColumnThatDependsOnTheSession(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE t (at TIMESTAMP, local DATETIME AS (at) STORED) BROADCAST", "SET time_zone = '+02:00'")
	events := binlogStatement.FindAllString(logOf(t, w, "INSERT INTO t (at) VALUES ('2020-01-01 01:00')"), -1)
	w.Shoal.Exec(append(events, "SET time_zone = '+03:00'")...)
	w.Refused(events[1])
	w.Check("SET time_zone = '+00:00'", "SELECT * FROM t",
		"CREATE TABLE u (n INT, third DECIMAL(30,20) AS (n / 3) STORED) BROADCAST")
	events = binlogStatement.FindAllString(
		logOf(t, w, "SET div_precision_increment = 20", "INSERT INTO u (n) VALUES (1)"), -1)
	w.Refused(events[1])
}
