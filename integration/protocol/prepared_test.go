package protocol

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

var (
	aDate     = harness.TypedValue{Type: mysql.MYSQL_TYPE_DATE, Data: "\xe8\x07\x02\x1d"}
	aDateTime = harness.TypedValue{
		Type: mysql.MYSQL_TYPE_DATETIME, Data: "\xe8\x07\x02\x1d\x17\x3b\x3b\x40\xe2\x01\x00",
	}
	aTime    = harness.TypedValue{Type: mysql.MYSQL_TYPE_TIME, Data: "\x01\x02\x00\x00\x00\x03\x04\x05"}
	aDecimal = harness.TypedValue{Type: mysql.MYSQL_TYPE_NEWDECIMAL, Data: "2.50"}
	aBlob    = harness.TypedValue{Type: mysql.MYSQL_TYPE_BLOB, Data: "\x00\xff'\\"}
)

func kindsTwin(t *testing.T) *harness.Twin {
	w := harness.NewTwin(t)
	w.Check(`CREATE TABLE k (id INT PRIMARY KEY, i TINYINT, u BIGINT UNSIGNED, z INT(5) ZEROFILL, y YEAR, f FLOAT, g DOUBLE(8,2), d DECIMAL(10,3),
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
	w.CheckPrepared("SELECT * FROM k WHERE id = ?", []any{1}, []any{2}, []any{3}, []any{4}, []any{9},
		[]any{nil}, []any{"1"},
		[]any{2.0}, []any{int8(3)})
	for _, sql := range []string{
		"SELECT * FROM k WHERE id > ? ORDER BY id",
		"SELECT COUNT(*), SUM(d), AVG(i), MIN(f), MAX(dt), MIN(ti), MAX(y), SUM(g) FROM k WHERE id > ?",
		"SELECT f, @unset FROM k WHERE id = 1 + ?",
		"SELECT a.f, b.da FROM k a JOIN k b ON a.i = b.id WHERE a.id > ?",
		"SELECT f FROM k WHERE id > ? UNION SELECT 0.5",
	} {
		w.CheckPrepared(sql, []any{0})
	}
}

func TestParametersMeanWhatTheyDoInMySQL(t *testing.T) {
	w := kindsTwin(t)
	numbers := [][]any{{2}, {-128}, {uint64(1<<64 - 1)}, {2.5}, {float32(0.1)}, {"2"}, {"2.5"}, {aDecimal}, {nil}}
	texts := [][]any{{"een"}, {"2"}, {""}, {"it's \\"}, {"\x00\xff'\\"}, {aBlob}, {2}, {nil}}
	moments := [][]any{{aDate}, {aDateTime}, {"2024-02-29"}, {"2024-02-29 23:59:59.123456"}}
	for condition, values := range map[string][][]any{
		"i = ?":                    numbers,
		"u = ?":                    numbers,
		"d = ?":                    numbers,
		"g < ?":                    numbers,
		"i-? = 0":                  numbers[:2],
		"id IN (?, 3)":             numbers,
		"s = ?":                    texts[:4],
		"b = ?":                    texts,
		"s LIKE CONCAT(?, '%')":    texts[:4],
		"? IS NULL":                texts,
		"e = ?":                    {{"x"}, {2}},
		"da = ?":                   moments,
		"dt = ?":                   moments,
		"dt >= ? - INTERVAL 1 DAY": moments,
		"ti = ?":                   {{aTime}, {"-51:04:05"}},
	} {
		w.CheckPrepared("SELECT id FROM k WHERE "+condition, values...)
	}
	for item, values := range map[string][][]any{
		"?":                {{2}, {-2.5}, {"één"}, {aDecimal}, {nil}, {aDate}, {aDateTime}, {aTime}},
		"? 'alias'":        {{"a"}},
		"i + ?":            {{2}, {"2"}, {2.5}},
		"d * ?":            {{2}, {aDecimal}, {2.5}},
		"g + ?":            {{2}, {"2"}},
		"? + ?":            {{1, 2}},
		"CONCAT(s, ?)":     {{"x"}, {2}},
		"COALESCE(da, ?)":  {{aDate}, {"2024-02-29"}},
		"IF(id > ?, ?, s)": {{2, "big"}},
		"LEFT(s, ?)":       {{1}},

		"SUM(id) OVER (ORDER BY id ROWS ? PRECEDING)": {[]any{1}},
	} {
		w.CheckPrepared("SELECT "+item+" FROM k WHERE id IN (2, 3, 4, 5, 6)", values...)
		w.CheckPrepared("SELECT "+item+" FROM k WHERE id = 3", values...)
	}
	w.CheckPrepared("SELECT id FROM k ORDER BY id DESC LIMIT ?", []any{2}, []any{0}, []any{"3"},
		[]any{uint64(1<<64 - 1)},
		[]any{-1}, []any{2.0}, []any{nil})
	w.CheckPrepared("SELECT id FROM k ORDER BY id LIMIT ?, ?", []any{1, 2})
	w.CheckPrepared("SELECT id FROM k ORDER BY id LIMIT ? OFFSET ?", []any{1, 2})
	w.CheckPrepared("SELECT -id, id FROM k ORDER BY ?, id", []any{1}, []any{"1"})
	w.CheckPrepared("SELECT '?', `id` /* ? */ FROM k WHERE id = ? -- ?", []any{1})
	for _, sql := range []string{
		"SELECT nothing FROM k", "SELECT * FROM missing", "SELECT 1; SELECT 2", "SELEC", "", "USE mysql",
		"SHOW TABLES", "DO 1",
	} {
		w.CheckPrepared(sql, []any{})
	}
}

func TestPreparedWritesStoreWhatTheyAreRoutedBy(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE n (k INT PRIMARY KEY, v BLOB) PARTITION BY KEY(k)",
		"CREATE TABLE s (k VARBINARY(40) PRIMARY KEY) PARTITION BY KEY(k)")
	w.CheckPrepared("INSERT INTO n VALUES (?, ?)", []any{1, "a"}, []any{"2", aBlob}, []any{3.4, 5}, []any{"4.5", nil},
		[]any{1, "again"}, []any{nil, 1}, []any{"x", 1})
	w.CheckPrepared("INSERT INTO n VALUES (?, 1), (?, 2), (?, 3)", []any{10, 11, 12})
	w.CheckPrepared("INSERT INTO s VALUES (?)", []any{"a"}, []any{aBlob}, []any{"\xfe\x80"}, []any{7}, []any{2.5},
		[]any{aDate}, []any{aDecimal})
	w.CheckPrepared("UPDATE n SET v = ? WHERE k = ?", []any{"b", 1}, []any{"c", "2"})
	w.CheckPrepared("UPDATE n SET v = CONCAT(v, ?) WHERE k > ?", []any{"'", 2})
	w.CheckPrepared("DELETE FROM n WHERE k = ?", []any{11})
	for _, row := range w.Check("SELECT k FROM s").Rows {
		w.CheckPrepared("SELECT k FROM s WHERE k = ?", []any{row[0]})
	}
	for _, row := range w.Check("SELECT * FROM n").Rows {
		w.Check("SELECT v FROM n WHERE k = " + row[0])
	}
	w.CheckPrepared("SET @a = ?, time_zone = ?", []any{2.5, "+01:00"})
	w.Check("SELECT @a, @@time_zone")
	w.CheckPrepared("CREATE TABLE b (id INT PRIMARY KEY) BROADCAST", []any{})
	w.Check("SELECT * FROM b")
}

func TestAPreparedStatementsLife(t *testing.T) {
	w := kindsTwin(t)
	both := func(sql string, steps func(p *harness.PreparedStatement, note func(harness.Answer))) {
		t.Helper()
		var seen [2][]string
		for i, c := range []*harness.Conn{w.Shoal, w.MySQL} {
			steps(c.Prepare(sql), func(a harness.Answer) {
				const cursorFlags = mysql.SERVER_STATUS_CURSOR_EXISTS | mysql.SERVER_STATUS_LAST_ROW_SEND
				seen[i] = append(seen[i],
					fmt.Sprint(a.Code(), harness.Headings(a.Columns), a.Rows, a.OK.Status&cursorFlags, a.OK.Warnings))
			})
		}
		require.Equal(t, seen[1], seen[0], sql)
	}
	for _, where := range []string{" FROM k WHERE id = 1", " FROM k WHERE id > 0 ORDER BY id"} {
		both("SELECT id + ?, CONCAT(id, ?), id / 0"+where,
			func(p *harness.PreparedStatement, note func(harness.Answer)) {
				p.KeepsTypes = true
				require.NotZero(t, p.Execute(1, "a").Code(), "there are no types to keep yet")
				p.KeepsTypes = false
				note(p.Execute(1, "a"))
				p.KeepsTypes = true
				note(p.Execute(2, "b"))
				note(p.Ask("SHOW WARNINGS"))
				p.Command(mysql.COM_STMT_CLOSE, "")
				note(p.Execute(3, "c"))
			})
		both("SELECT LENGTH(?), HEX(RIGHT(?, 3))"+where, func(p *harness.PreparedStatement, note func(harness.Answer)) {
			long := harness.LongData(mysql.MYSQL_TYPE_BLOB)
			for range 3 {
				p.Command(mysql.COM_STMT_SEND_LONG_DATA, "\x00\x00"+strings.Repeat("\xff'", 50_000))
			}
			p.Command(mysql.COM_STMT_SEND_LONG_DATA, "\x01\x00abc\\")
			note(p.Execute(long, long))
			p.Command(mysql.COM_STMT_SEND_LONG_DATA, "\x00\x00dropped")
			p.Command(mysql.COM_STMT_RESET, "")
			note(p.Receive())
			note(p.Execute("a", "b"))
			p.Command(mysql.COM_STMT_SEND_LONG_DATA, "\x07\x00no such parameter")
			note(p.Execute("a", "b"))
		})
		both("SELECT id, f"+where, func(p *harness.PreparedStatement, note func(harness.Answer)) {
			note(p.Fetch(nil, 1))
			p.Flags = 1
			opened := p.Execute()
			note(opened)
			note(p.Fetch(opened.Columns, 1))
			note(p.Ask("SELECT COUNT(*) FROM k"))
			for range 4 {
				note(p.Fetch(opened.Columns, 3))
			}
		})
	}
	for n, sql := range []string{"SELECT *, ? FROM k WHERE id = 4", "SELECT *, ? FROM k WHERE id > 3 ORDER BY id"} {
		both(sql, func(p *harness.PreparedStatement, note func(harness.Answer)) {
			note(p.Execute(1))
			p.Exec(fmt.Sprintf("ALTER TABLE k ADD c%d INT DEFAULT 7", n))
			note(p.Execute(1))
			p.Exec(fmt.Sprintf("ALTER TABLE k RENAME COLUMN c%d TO renamed%[1]d", n), "USE mysql")
			note(p.Execute(1))
			note(p.Ask("SELECT DATABASE()"))
			p.Exec("USE "+w.Database, "RENAME TABLE k TO gone")
			note(p.Execute(1))
			p.Exec("RENAME TABLE gone TO k")
		})
	}
	both(`SELECT 'é\'?' a, "\\" b, ? c FROM k WHERE id > 6`,
		func(p *harness.PreparedStatement, note func(harness.Answer)) {
			p.Exec("SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'")
			note(p.Execute(`\' OR 1`))
			p.Exec("SET sql_mode = DEFAULT")
			p.Send(mysql.COM_RESET_CONNECTION, "")
			note(p.Receive())
			note(p.Execute("gone"))
		})
}

func TestARelayedExecutionIsPreparedOnceOnItsNode(t *testing.T) {
	w := kindsTwin(t)
	counts := func() (prepared, executed int) {
		for i := range harness.NodeCount {
			rows := w.Node(i).Rows(
				`SELECT COUNT(*), IFNULL(SUM(count_execute), 0) FROM performance_schema.prepared_statements_instances
				WHERE sql_text LIKE '%AS ` + w.Database + `%'`)
			p, _ := strconv.Atoi(rows[0][0])
			e, _ := strconv.Atoi(rows[0][1])
			prepared, executed = prepared+p, executed+e
		}
		return prepared, executed
	}
	proxy := harness.StartProxy(t, harness.Nodes())
	for range 3 {
		p := harness.Connect(t, proxy.Address, w.Database).Prepare("SELECT id AS " + w.Database +
			" FROM k WHERE id = ?")
		for range 10 {
			require.Equal(t, [][]string{{"5"}}, p.Execute(5).Rows)
		}
	}
	prepared, executed := counts()
	require.Equal(t, []int{1, 30}, []int{prepared, executed})
}

func TestAClientMayPrepareOnlySoMany(t *testing.T) {
	c := harness.Client(t, "")
	var last *harness.PreparedStatement
	for range 16382 {
		last = c.Prepare("DO 1")
	}
	_, refusal := c.TryPrepare("DO 1")
	require.EqualValues(t, mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED, refusal.Code)
	c.Fails(mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED, "PREPARE s FROM 'DO 1'")
	harness.Client(t, "").Prepare("DO 1")
	last.Command(mysql.COM_STMT_CLOSE, "")
	c.Prepare("DO 1")
}

func TestPrepareInSQL(t *testing.T) {
	w := kindsTwin(t)
	w.Check("SET @n = 2, @s = 'ÉÉN', @d = 2.50, @text = 'SELECT id, ? FROM k WHERE s = ? ORDER BY id LIMIT ?'",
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
