package integration

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"
)

func args(arguments ...any) []any { return arguments }

var (
	aDate     = typed{mysql.MYSQL_TYPE_DATE, "\xe8\x07\x02\x1d"}
	aDateTime = typed{mysql.MYSQL_TYPE_DATETIME, "\xe8\x07\x02\x1d\x17\x3b\x3b\x40\xe2\x01\x00"}
	aTime     = typed{mysql.MYSQL_TYPE_TIME, "\x01\x02\x00\x00\x00\x03\x04\x05"}
	aDecimal  = typed{mysql.MYSQL_TYPE_NEWDECIMAL, "2.50"}
	aBlob     = typed{mysql.MYSQL_TYPE_BLOB, "\x00\xff'\\"}
)

func kindsTwin(t *testing.T) *twin {
	w := newTwin(t)
	w.check(`CREATE TABLE k (id INT PRIMARY KEY, i TINYINT, u BIGINT UNSIGNED, z INT(5) ZEROFILL, y YEAR, f FLOAT, g DOUBLE(8,2), d DECIMAL(10,3),
		s VARCHAR(20), b VARBINARY(20), da DATE, dt DATETIME(6), ts TIMESTAMP NULL, ti TIME(3), j JSON, e ENUM('x','y'), bits BIT(9)) PARTITION BY KEY(id)`,
		"SET sql_mode = ''",
		`INSERT INTO k VALUES (1, -128, 18446744073709551615, 7, 2024, 16777217, 1.1, -2.5, 'één', x'00ff275c', '2024-02-29', '2024-02-29 23:59:59.123456',
			'2001-01-01 00:00:00', '-51:04:05', '{"a": [1]}', 'y', 257),
		(2, 2, 0, 123456, 0, 0.1, 0, 2.5, '2', '', '0000-00-00', '0000-00-00', '2001-01-01 00:00:01', '00:00:00', '2', 'x', 0),
		(3, 3, 3, 3, 1999, 1.2345678, 3, 3, 'ÉÉN', 'abc', '1000-01-01', '2024-02-29', NULL, '838:59:58.5', NULL, NULL, NULL)`,
		"INSERT INTO k (id) VALUES (4), (5), (6), (7), (8)", "SET sql_mode = DEFAULT")
	return w
}

func TestPreparedRowsAreExactOnBothPaths(t *testing.T) {
	w := kindsTwin(t)
	w.checkPrepared("SELECT * FROM k WHERE id = ?", args(1), args(2), args(3), args(4), args(9), args(nil), args("1"),
		args(2.0), args(int8(3)))
	for _, sql := range []string{
		"SELECT * FROM k WHERE id > ? ORDER BY id",
		"SELECT COUNT(*), SUM(d), AVG(i), MIN(f), MAX(dt), MIN(ti), MAX(y), SUM(g) FROM k WHERE id > ?",
		"SELECT f, @unset FROM k WHERE id = 1 + ?",
		"SELECT a.f, b.da FROM k a JOIN k b ON a.i = b.id WHERE a.id > ?",
		"SELECT f FROM k WHERE id > ? UNION SELECT 0.5",
	} {
		w.checkPrepared(sql, args(0))
	}
}

func TestParametersMeanWhatTheyDoInMySQL(t *testing.T) {
	w := kindsTwin(t)
	numbers := [][]any{
		args(2), args(-128), args(uint64(1<<64 - 1)), args(2.5), args(float32(0.1)), args("2"), args("2.5"),
		args(aDecimal), args(nil),
	}
	texts := [][]any{
		args("een"), args("2"), args(""), args("it's \\"), args("\x00\xff'\\"), args(aBlob), args(2), args(nil),
	}
	moments := [][]any{args(aDate), args(aDateTime), args("2024-02-29"), args("2024-02-29 23:59:59.123456")}
	for condition, values := range map[string][][]any{
		"i = ?": numbers, "u = ?": numbers, "d = ?": numbers, "g < ?": numbers, "i-? = 0": numbers[:2],
		"id IN (?, 3)": numbers,
		"s = ?":        texts[:4], "b = ?": texts, "s LIKE CONCAT(?, '%')": texts[:4], "? IS NULL": texts, "e = ?": {
			args("x"), args(2),
		},
		"da = ?": moments, "dt = ?": moments, "dt >= ? - INTERVAL 1 DAY": moments, "ti = ?": {
			args(aTime), args("-51:04:05"),
		},
	} {
		w.checkPrepared("SELECT id FROM k WHERE "+condition, values...)
	}
	for item, values := range map[string][][]any{
		"?": {
			args(2), args(-2.5), args("één"), args(aDecimal), args(nil), args(aDate), args(aDateTime), args(aTime),
		},
		"? 'alias'": {args("a")},
		"i + ?":     {args(2), args("2"), args(2.5)}, "d * ?": {args(2), args(aDecimal), args(2.5)}, "g + ?": {
			args(2), args("2"),
		},
		"? + ?": {args(1, 2)}, "CONCAT(s, ?)": {args("x"), args(2)}, "COALESCE(da, ?)": {
			args(aDate), args("2024-02-29"),
		},
		"IF(id > ?, ?, s)": {args(2, "big")}, "LEFT(s, ?)": {args(1)},
		"SUM(id) OVER (ORDER BY id ROWS ? PRECEDING)": {args(1)},
	} {
		w.checkPrepared("SELECT "+item+" FROM k WHERE id IN (2, 3, 4, 5, 6)", values...)
		w.checkPrepared("SELECT "+item+" FROM k WHERE id = 3", values...)
	}
	w.checkPrepared("SELECT id FROM k ORDER BY id DESC LIMIT ?", args(2), args(0), args("3"), args(uint64(1<<64-1)),
		args(-1), args(2.0), args(nil))
	w.checkPrepared("SELECT id FROM k ORDER BY id LIMIT ?, ?", args(1, 2))
	w.checkPrepared("SELECT id FROM k ORDER BY id LIMIT ? OFFSET ?", args(1, 2))
	w.checkPrepared("SELECT -id, id FROM k ORDER BY ?, id", args(1), args("1"))
	w.checkPrepared("SELECT '?', `id` /* ? */ FROM k WHERE id = ? -- ?", args(1))
	for _, sql := range []string{
		"SELECT nothing FROM k", "SELECT * FROM missing", "SELECT 1; SELECT 2", "SELEC", "", "USE mysql",
		"SHOW TABLES", "DO 1",
	} {
		w.checkPrepared(sql, args())
	}
}

func TestPreparedWritesStoreWhatTheyAreRoutedBy(t *testing.T) {
	w := newTwin(t)
	w.check("CREATE TABLE n (k INT PRIMARY KEY, v BLOB) PARTITION BY KEY(k)",
		"CREATE TABLE s (k VARBINARY(40) PRIMARY KEY) PARTITION BY KEY(k)")
	w.checkPrepared("INSERT INTO n VALUES (?, ?)", args(1, "a"), args("2", aBlob), args(3.4, 5), args("4.5", nil),
		args(1, "again"), args(nil, 1), args("x", 1))
	w.checkPrepared("INSERT INTO n VALUES (?, 1), (?, 2), (?, 3)", args(10, 11, 12))
	w.checkPrepared("INSERT INTO s VALUES (?)", args("a"), args(aBlob), args("\xfe\x80"), args(7), args(2.5),
		args(aDate), args(aDecimal))
	w.checkPrepared("UPDATE n SET v = ? WHERE k = ?", args("b", 1), args("c", "2"))
	w.checkPrepared("UPDATE n SET v = CONCAT(v, ?) WHERE k > ?", args("'", 2))
	w.checkPrepared("DELETE FROM n WHERE k = ?", args(11))
	for _, row := range w.check("SELECT k FROM s").rows {
		w.checkPrepared("SELECT k FROM s WHERE k = ?", args(row[0]))
	}
	for _, row := range w.check("SELECT * FROM n").rows {
		w.check("SELECT v FROM n WHERE k = " + row[0])
	}
	w.checkPrepared("SET @a = ?, time_zone = ?", args(2.5, "+01:00"))
	w.check("SELECT @a, @@time_zone")
	w.checkPrepared("CREATE TABLE b (id INT PRIMARY KEY) BROADCAST", args())
	w.check("SELECT * FROM b")
}

func TestAPreparedStatementsLife(t *testing.T) {
	w := kindsTwin(t)
	both := func(sql string, steps func(p *preparedStatement, note func(answer))) {
		t.Helper()
		var seen [2][]string
		for i, c := range []*connection{w.shoal, w.mysql} {
			steps(c.prepare(sql), func(a answer) {
				const cursorFlags = mysql.SERVER_STATUS_CURSOR_EXISTS | mysql.SERVER_STATUS_LAST_ROW_SEND
				seen[i] = append(seen[i], fmt.Sprint(a.code(), headings(a.columns), a.rows, a.ok.Status&cursorFlags,
					a.ok.Warnings))
			})
		}
		require.Equal(t, seen[1], seen[0], sql)
	}
	for _, where := range []string{" FROM k WHERE id = 1", " FROM k WHERE id > 0 ORDER BY id"} {
		both("SELECT id + ?, CONCAT(id, ?), id / 0"+where, func(p *preparedStatement, note func(answer)) {
			p.keepsTypes = true
			require.NotZero(t, p.execute(1, "a").code(), "there are no types to keep yet")
			p.keepsTypes = false
			note(p.execute(1, "a"))
			p.keepsTypes = true
			note(p.execute(2, "b"))
			note(p.ask("SHOW WARNINGS"))
			p.command(mysql.COM_STMT_CLOSE, "")
			note(p.execute(3, "c"))
		})
		both("SELECT LENGTH(?), HEX(RIGHT(?, 3))"+where, func(p *preparedStatement, note func(answer)) {
			long := longData(mysql.MYSQL_TYPE_BLOB)
			for range 3 {
				p.command(mysql.COM_STMT_SEND_LONG_DATA, "\x00\x00"+strings.Repeat("\xff'", 50_000))
			}
			p.command(mysql.COM_STMT_SEND_LONG_DATA, "\x01\x00abc\\")
			note(p.execute(long, long))
			p.command(mysql.COM_STMT_SEND_LONG_DATA, "\x00\x00dropped")
			p.command(mysql.COM_STMT_RESET, "")
			note(p.receive())
			note(p.execute("a", "b"))
			p.command(mysql.COM_STMT_SEND_LONG_DATA, "\x07\x00no such parameter")
			note(p.execute("a", "b"))
		})
		both("SELECT id, f"+where, func(p *preparedStatement, note func(answer)) {
			note(p.fetch(nil, 1))
			p.flags = 1
			opened := p.execute()
			note(opened)
			note(p.fetch(opened.columns, 1))
			note(p.ask("SELECT COUNT(*) FROM k"))
			for range 4 {
				note(p.fetch(opened.columns, 3))
			}
		})
	}
	for n, sql := range []string{"SELECT *, ? FROM k WHERE id = 4", "SELECT *, ? FROM k WHERE id > 3 ORDER BY id"} {
		both(sql, func(p *preparedStatement, note func(answer)) {
			note(p.execute(1))
			p.exec(fmt.Sprintf("ALTER TABLE k ADD c%d INT DEFAULT 7", n))
			note(p.execute(1))
			p.exec(fmt.Sprintf("ALTER TABLE k RENAME COLUMN c%d TO renamed%[1]d", n), "USE mysql")
			note(p.execute(1))
			note(p.ask("SELECT DATABASE()"))
			p.exec("USE "+w.database, "RENAME TABLE k TO gone")
			note(p.execute(1))
			p.exec("RENAME TABLE gone TO k")
		})
	}
	both(`SELECT 'é\'?' a, "\\" b, ? c FROM k WHERE id > 6`, func(p *preparedStatement, note func(answer)) {
		p.exec("SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'")
		note(p.execute(`\' OR 1`))
		p.exec("SET sql_mode = DEFAULT")
		p.send(mysql.COM_RESET_CONNECTION, "")
		note(p.receive())
		note(p.execute("gone"))
	})
}

func TestARelayedExecutionIsPreparedOnceOnItsNode(t *testing.T) {
	w := kindsTwin(t)
	counts := func() (prepared, executed int) {
		for i := range shardCount {
			rows := w.node(i).rows(
				`SELECT COUNT(*), IFNULL(SUM(count_execute), 0) FROM performance_schema.prepared_statements_instances
				WHERE sql_text LIKE '%AS ` + w.database + `%'`)
			p, _ := strconv.Atoi(rows[0][0])
			e, _ := strconv.Atoi(rows[0][1])
			prepared, executed = prepared+p, executed+e
		}
		return prepared, executed
	}
	proxy := startProxy(t, rig.nodes)
	for range 3 {
		p := connect(t, proxy.address, w.database).prepare("SELECT id AS " + w.database + " FROM k WHERE id = ?")
		for range 10 {
			require.Equal(t, [][]string{{"5"}}, p.execute(5).rows)
		}
	}
	prepared, executed := counts()
	require.Equal(t, []int{1, 30}, []int{prepared, executed})
}

func TestAClientMayPrepareOnlySoMany(t *testing.T) {
	c := connect(t, rig.proxy.address, "")
	var last *preparedStatement
	for range 16382 {
		last = c.prepare("DO 1")
	}
	_, refusal := c.tryPrepare("DO 1")
	require.EqualValues(t, mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED, refusal.Code)
	c.fails(mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED, "PREPARE s FROM 'DO 1'")
	connect(t, rig.proxy.address, "").prepare("DO 1")
	last.command(mysql.COM_STMT_CLOSE, "")
	c.prepare("DO 1")
}

func TestPrepareInSQL(t *testing.T) {
	w := kindsTwin(t)
	w.check("SET @n = 2, @s = 'ÉÉN', @d = 2.50, @text = 'SELECT id, ? FROM k WHERE s = ? ORDER BY id LIMIT ?'",
		"PREPARE q FROM @text", "EXECUTE Q USING @d, @s, @n", "EXECUTE q USING @n", "EXECUTE q USING 1, 2, 3",
		"PREPARE w FROM 'INSERT INTO k (id, s) VALUES (? + 20, ?), (30, ?)'", "EXECUTE w USING @n, @s, @unset",
		"SELECT ROW_COUNT()",
		"SELECT id, s FROM k WHERE id > 20", "DEALLOCATE PREPARE w", "EXECUTE w", "DROP PREPARE w",
		"PREPARE q FROM 'SELECT nothing'", "EXECUTE q USING @d, @s, @n", "PREPARE q FROM @unset",
		"PREPARE q FROM 'EXECUTE q'",
		// Migrations add a column this way if it is missing.
		`SET @ddl = IF((SELECT COUNT(*) FROM information_schema.columns WHERE table_schema = DATABASE() AND column_name = 'extra') = 0,
			'ALTER TABLE k ADD extra INT', 'DO 0')`, "PREPARE m FROM @ddl", "EXECUTE m", "SELECT extra FROM k")
}
