package sql

import (
	"fmt"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func homeTwin(t *testing.T) *harness.Twin {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(10), price DECIMAL(6,2)) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES (1, 'a', 1.5), (2, 'B', 2), (3, 'c', NULL), (4, 'é', 4), (5, 'e', 5), (6, 'f', 6)",
		"CREATE TABLE one (id INT AUTO_INCREMENT PRIMARY KEY, n INT)")
	return w
}

func TestTemporaryTables(t *testing.T) {
	w := homeTwin(t)
	w.Check("CREATE TEMPORARY TABLE tmp (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(10) COLLATE utf8mb4_bin, e ENUM('z','a'), at DATETIME(3), d DECIMAL(5,1))",
		"INSERT INTO tmp (name, e, at, d) VALUES ('b', 'a', '2024-01-01 00:00:00.5', 1), ('B', 'z', NULL, 2.5), ('e', 'a', NULL, NULL)", "SELECT LAST_INSERT_ID()",
		"SELECT * FROM tmp JOIN t USING (id) ORDER BY e, id",
		"SELECT t.id, d * price FROM t JOIN tmp ON tmp.name = t.name",
		"SELECT id FROM t WHERE id NOT IN (SELECT id FROM tmp)",
		"INSERT INTO tmp (name) SELECT name FROM t ORDER BY id",
		"INSERT INTO t SELECT id + 10, name, d FROM tmp", "UPDATE t JOIN tmp USING (id) SET price = 0 WHERE e = 'a'",
		"SELECT * FROM t",
		"SHOW CREATE TABLE tmp", "DESCRIBE tmp", "SHOW TABLES", "ALTER TABLE tmp ADD extra INT DEFAULT 3",
		"CREATE INDEX i ON tmp (name)",
		"ALTER TABLE tmp RENAME TO moved", "SELECT extra, t.name FROM moved JOIN t USING (id)", "SELECT * FROM tmp",
		"TRUNCATE moved", "SELECT * FROM moved",
		"CREATE TEMPORARY TABLE moved (id INT)", "DROP TEMPORARY TABLE t", "DROP TABLE moved, missing",
		"DROP TABLE moved, one", "SELECT * FROM moved",
		"SET @least = 2",
		"CREATE TEMPORARY TABLE sums (KEY (n)) AS SELECT price > @least AS dear, COUNT(*) n FROM t GROUP BY 1",
		"SELECT * FROM sums",
		"CREATE TEMPORARY TABLE bad (PRIMARY KEY (n)) SELECT 1 n FROM t", "SELECT * FROM bad",
		"BEGIN", "DELETE FROM t", "CREATE TEMPORARY TABLE inside LIKE t", "INSERT INTO inside VALUES (1, 'x', 1)",
		"DROP TEMPORARY TABLE sums", "ROLLBACK",
		"SELECT COUNT(*) FROM t", "SELECT * FROM inside")
	w.Client().Fails(mysql.ER_NO_SUCH_TABLE, "SELECT * FROM inside")
}

func TestATemporaryTableHidesItsNamesakeFromItsOwnerOnly(t *testing.T) {
	w := homeTwin(t)
	other := w.Client()
	queries := []string{"SELECT COUNT(*) FROM t", "SELECT * FROM t WHERE id = 2", "SELECT * FROM t WHERE id = 3"}
	w.Check("CREATE VIEW v AS SELECT id FROM t")
	w.Check(queries...)
	w.Check("CREATE TEMPORARY TABLE t (id INT, other INT)", "INSERT INTO t VALUES (2, 20), (3, 30), (3, 31)",
		"UPDATE t SET other = other + 1")
	w.Check(queries...)
	w.CheckPrepared("SELECT * FROM t WHERE id = ?", []any{2}, []any{3})
	w.Refused("SELECT * FROM v", "RENAME TABLE t TO u")
	require.Equal(t, "6", other.Value(queries[0]))
	w.Check("DELETE FROM t", "DROP TABLE t")
	w.Check(queries...)
}

func TestNamedLocks(t *testing.T) {
	w := homeTwin(t)
	// If the clients shared connections, each would lose its lock or hold another's.
	proxy := harness.StartProxy(t, harness.Nodes(), "--pool-size", "1")
	a, b := harness.Connect(t, proxy.Address, w.Database), harness.Connect(t, proxy.Address, w.Database)
	a.Exec("SET @got = GET_LOCK(DATABASE(), 0)", "SELECT GET_LOCK(DATABASE(), 0) INTO @again")
	require.Equal(t, [][]string{{"1", "1", "1"}},
		a.Rows("SELECT @got, @again, IS_USED_LOCK(DATABASE()) = CONNECTION_ID()"))
	got := b.Exec("SELECT GET_LOCK(DATABASE(), 0), RELEASE_LOCK(DATABASE()), IS_USED_LOCK(DATABASE())")
	require.Equal(t, [][]string{{"0", "0", fmt.Sprint(a.ID)}}, got.Rows)
	require.Equal(t, "IS_USED_LOCK(DATABASE())", got.Columns[2].Name)
	require.Equal(t, "0", w.Shoal.Value("SELECT GET_LOCK(DATABASE(), 0)"), "on another proxy")

	a.Exec("BEGIN", "UPDATE t SET price = 0", "COMMIT", "DO RELEASE_LOCK(DATABASE())")
	require.Equal(t, "0", b.Value("SELECT IS_FREE_LOCK(DATABASE())"), "it was taken twice")
	require.Equal(t, [][]string{{"1"}}, a.Prepare("SELECT RELEASE_LOCK(?)").Execute(w.Database).Rows)
	require.Equal(t, "1", b.Value("SELECT GET_LOCK(DATABASE(), 0)"))
	require.NoError(t, b.Socket.Close())
	require.Equal(t, "1", a.Value("SELECT GET_LOCK(DATABASE(), 60)"))
	require.Equal(t, fmt.Sprint(a.ID), w.Shoal.Value("SELECT IS_USED_LOCK(DATABASE()) FROM t LIMIT 1"))

	// A client must not go on in the belief that it has the lock.
	w.Node(0).Exec("KILL " + w.Node(0).Value("SELECT IS_USED_LOCK(DATABASE())"))
	a.Send(mysql.COM_QUERY, "SELECT 1 FROM one")
	_, err := a.Wire.ReadPacket()
	require.Error(t, err)
}

func TestStoredProgramsSeeTheirCallersState(t *testing.T) {
	w := homeTwin(t)
	w.Check("CREATE TRIGGER adds BEFORE INSERT ON one FOR EACH ROW BEGIN SET @sum = IFNULL(@sum, 0) + NEW.n; SET NEW.n = NEW.n * IFNULL(@factor, 1); END",
		"CREATE FUNCTION counted() RETURNS INT DETERMINISTIC RETURN @calls := IFNULL(@calls, 0) + 1",
		"INSERT INTO one (n) VALUES (1), (2)", "SET @factor = 10", "INSERT INTO one (n) VALUES (3)",
		"SELECT @sum, LAST_INSERT_ID()", "SELECT * FROM one",
		"SELECT counted()", "SET @x = counted()", "SELECT counted(), @x", "SELECT @calls",
		"CREATE FUNCTION scaled(n INT) RETURNS INT DETERMINISTIC RETURN n * @factor", "SELECT scaled(id), @x FROM t")
	w.Check("SELECT scaled(id), @factor FROM t")
	w.Check("SELECT counted(), @calls FROM t")
	require.Equal(t, "1", w.Client().Value("SELECT counted()"))
}

func TestCall(t *testing.T) {
	t.Run("on the home node", func(t *testing.T) { checkCalls(t, "DO 0") })
	t.Run("interpreted", func(t *testing.T) { checkCalls(t, "ALTER TABLE one PARTITION BY KEY(id)") })
}

func checkCalls(t *testing.T, placement string) {
	w := homeTwin(t)
	w.Check(placement)
	w.Shoal, w.MySQL = harness.Client(t, w.Database, mysql.CLIENT_MULTI_RESULTS,
		mysql.CLIENT_PS_MULTI_RESULTS),
		harness.Connect(t, harness.Reference(), w.Database, mysql.CLIENT_MULTI_RESULTS, mysql.CLIENT_PS_MULTI_RESULTS)
	w.Check(`CREATE PROCEDURE outs(IN a INT, OUT b DECIMAL(5,2), INOUT c VARCHAR(9) CHARSET latin1, OUT d DOUBLE) BEGIN
			INSERT INTO one (n) VALUES (a); SET b = a / 3, c = CONCAT(c, 'é'), d = 1e-7 / 3, @inside = x'ff'; END`,
		"CREATE PROCEDURE results(a INT, OUT b INT) BEGIN SELECT a; SELECT * FROM one ORDER BY id; SET b = 7; IF a < 0 THEN SIGNAL SQLSTATE '45000'; END IF; END",
		"CREATE PROCEDURE fills() BEGIN CREATE TEMPORARY TABLE filled (id INT); INSERT INTO filled VALUES (2); END",
		"SET @c = 'x'", "CALL outs(1, @b, @c, @d)",
		"SELECT @b, @c, COLLATION(@c), @d, @inside, LAST_INSERT_ID(), ROW_COUNT()",
		"CALL outs(1, 2, 3, 4)", "CALL missing()", "PREPARE s FROM 'CALL outs(2, ?, ?, ?)'",
		"EXECUTE s USING @b, @c, @d", "SELECT @b",
		"BEGIN", "CALL outs(9, @b, @c, @d)", "UPDATE t SET price = 9", "ROLLBACK", "SELECT * FROM one",
		"BEGIN", "CALL outs(9, @b, @c, @d)", "UPDATE t SET price = 9 WHERE id = 2", "COMMIT", "SELECT * FROM one",
		"CALL fills", "SELECT name FROM filled JOIN t USING (id)")

	all := func(first harness.Answer, next func() harness.Answer) (seen []string) {
		for a := first; ; a = next() {
			const flags = mysql.SERVER_MORE_RESULTS_EXISTS | mysql.SERVER_PS_OUT_PARAMS
			seen = append(seen, fmt.Sprint(a.Code(), harness.Headings(a.Columns), a.Rows, a.OK.Status&flags))
			if a.OK.Status&mysql.SERVER_MORE_RESULTS_EXISTS == 0 {
				return seen
			}
		}
	}
	var seen [2][][]string
	for i, c := range []*harness.Conn{w.Shoal, w.MySQL} {
		seen[i] = [][]string{
			all(c.Ask("CALL results(1, @out)"), c.Receive), all(c.Ask("CALL results(-1, @failed)"), c.Receive),
			c.Rows("SELECT @out, @failed")[0],
		}
	}
	require.Equal(t, seen[1], seen[0])
	p := w.Shoal.Prepare("CALL results(?, ?)")
	outs := fmt.Sprint("0 [b integer] [[7]] ", mysql.SERVER_MORE_RESULTS_EXISTS|mysql.SERVER_PS_OUT_PARAMS)
	require.Equal(t, []string{seen[1][0][0], seen[1][0][1], outs, seen[1][0][2]},
		all(p.Execute(1, nil), p.ReceiveBinary))
}
