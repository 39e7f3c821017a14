package binlog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// logs runs some statements, and checks what the log shows of them. $a, $b and $c stand for ids on the three nodes,
// and $A, $B and $C for further ones.
type logs func(statements string, want ...string)

func TestTheLogIsThatOfOneServer(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 1)
	replica := harness.NewFollower(t, c.servers[3].Address())
	replica.Follow(c.proxy.Address)
	ids := c.idsByNode()
	withIDs := strings.NewReplacer("$a", ids[0][0], "$b", ids[1][0], "$c", ids[2][0],
		"$A", ids[0][1], "$B", ids[1][1], "$C", ids[2][1]).Replace
	for name, test := range map[string]func(*cluster, logs){
		"order": checkOrder, "moved rows": checkMovedRows, "copies": checkCopies, "foreign keys": checkForeignKeys,
		"schema changes": checkSchemaChanges, "programs": checkPrograms, "all types": checkAllTypes,
	} {
		t.Run(name, func(t *testing.T) {
			database := strings.ReplaceAll(name, " ", "_") + "_db"
			c.Exec("CREATE DATABASE " + database)
			own := &cluster{harness.Connect(t, c.proxy.Address, database), t, c.servers, c.nodes, c.proxy}
			r := readFrom(t, c.proxy.Address, own.position())
			test(own, func(statements string, want ...string) {
				t.Helper()
				r.until(own.position())
				own.Exec(strings.Split(withIDs(statements), "; ")...)
				for i := range want {
					want[i] = withIDs(want[i])
				}
				assert.Equal(t, want, r.until(own.position()), statements)
			})
			harness.NewFollower(t, c.servers[3].Address()).CheckEqual(c.proxy.Address, database)
		})
	}
	assert.Empty(t, replica.Rows("SHOW DATABASES LIKE 'shoal%'"))
}

func checkOrder(c *cluster, logs logs) {
	c.Exec("CREATE TABLE t (id INT PRIMARY KEY, code INT UNIQUE) PARTITION BY KEY(id)")
	logs("INSERT INTO t VALUES ($c, 1); INSERT INTO t VALUES ($a, 2); INSERT INTO t VALUES ($b, NULL)",
		"insert t [$c 1]", "insert t [$a 2]", "insert t [$b <nil>]")
	logs("BEGIN; DELETE FROM t WHERE id = $c; UPDATE t SET code = 1 WHERE id = $a; INSERT INTO t VALUES ($C, 2); "+
		"UPDATE t SET code = 3 WHERE id = $a; UPDATE t SET code = 1 WHERE id = $b; COMMIT",
		"delete t [$c 1]; update t [$a 2] to [$a 1]; insert t [$C 2]; update t [$a 1] to [$a 3]; "+
			"update t [$b <nil>] to [$b 1]")
	logs("BEGIN; DELETE FROM t WHERE id = $C; DELETE FROM t WHERE id = $b; SAVEPOINT s; INSERT INTO t VALUES ($c, 7); "+
		"INSERT INTO t VALUES ($B, 8); ROLLBACK TO s; INSERT INTO t VALUES ($A, 2); COMMIT",
		"delete t [$C 2]; delete t [$b 1]; insert t [$A 2]")
	logs("REPLACE INTO t VALUES ($c, 3)", "delete t [$a 3]; insert t [$c 3]")
	logs("BEGIN; INSERT INTO t VALUES ($B, 9); REPLACE INTO t VALUES ($a, 9), ($B, NULL); COMMIT",
		"insert t [$B 9]; delete t [$B 9]; insert t [$a 9]; insert t [$B <nil>]")
	c.Exec("DELETE FROM t")
	logs("BEGIN; INSERT INTO t VALUES ($a, 5), ($b, 6); ROLLBACK")
	logs("BEGIN; SAVEPOINT s; INSERT INTO t VALUES ($a, 5), ($b, 6); ROLLBACK TO s; COMMIT")
	c.Exec("BEGIN", "INSERT INTO t VALUES (1, 1)")
	c.Fails(mysql.ER_INSIDE_TRANSACTION_PREVENTS_SWITCH_SQL_LOG_BIN, "SET sql_log_bin = 0")
	c.Exec("COMMIT", "CREATE TRIGGER hide BEFORE DELETE ON t FOR EACH ROW BEGIN "+
		"SET @n = (SELECT COUNT(*) FROM t); SET sql_log_bin = 0; END")
	c.Fails(mysql.ER_STORED_FUNCTION_PREVENTS_SWITCH_SQL_LOG_BIN, "DELETE FROM t")
}

func checkMovedRows(c *cluster, logs logs) {
	c.Exec("CREATE TABLE t (id INT PRIMARY KEY, owner INT) PARTITION BY KEY(owner)")
	logs("INSERT INTO t VALUES (1, $a); INSERT INTO t VALUES (2, $b)", "insert t [1 $a]", "insert t [2 $b]")
	logs("UPDATE t SET owner = $a + $b - owner ORDER BY id", "update t [1 $a] to [1 $b]; update t [2 $b] to [2 $a]")
	logs("BEGIN; UPDATE t SET owner = $c WHERE id = 1; UPDATE t SET owner = $b, id = 3 WHERE id = 1; COMMIT",
		"update t [1 $b] to [1 $c]; update t [1 $c] to [3 $b]")
	c.Exec("CREATE TABLE many (id INT PRIMARY KEY, was INT, pad TEXT) PARTITION BY KEY(id)",
		harness.InsertRows("many", 500, func(i int) string { return fmt.Sprintf("%d, %[1]d, REPEAT('x', %[1]d)", i) }))
	r := readFrom(c.t, c.proxy.Address, c.position())
	c.Exec("UPDATE many SET id = 2000 - id")
	changes := strings.Split(r.next(), "; ")
	require.Len(c.t, changes, 500)
	for _, change := range changes {
		var id, was int
		_, err := fmt.Sscanf(change, "update many [%d %d", &id, &was)
		require.NoError(c.t, err)
		assert.Contains(c.t, change, fmt.Sprintf(" to [%d %d ", 2000-id, was))
	}
}

func checkCopies(c *cluster, logs logs) {
	c.Exec("CREATE TABLE kind (id INT PRIMARY KEY) BROADCAST",
		"CREATE TABLE t (id INT PRIMARY KEY, kind INT, FOREIGN KEY (kind) REFERENCES kind (id) ON DELETE CASCADE) "+
			"PARTITION BY KEY(id)")
	logs("BEGIN; INSERT INTO kind VALUES (1); INSERT INTO t VALUES ($c, 1); INSERT INTO kind VALUES (2); "+
		"UPDATE t SET kind = 2; DELETE FROM kind WHERE id = 2; COMMIT",
		"insert kind [1]; insert t [$c 1]; insert kind [2]; update t [$c 1] to [$c 2]; delete kind [2]")
	logs(harness.LoadSQL(c.t, "5\n", "INTO TABLE kind"), "insert kind [5]")
}

func checkForeignKeys(c *cluster, logs logs) {
	c.Exec("CREATE TABLE parent (id INT PRIMARY KEY) PARTITION BY KEY(id)",
		"CREATE TABLE child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES parent (id) "+
			"ON DELETE CASCADE) PARTITION BY KEY(id)")
	// With its clock ahead, the parent's node would come last unless the lock left a trace.
	id := c.idsByNode()[2][0]
	before, direct := c.position(), harness.Connect(c.t, c.nodes[2], "foreign_keys_db")
	direct.Exec("SET original_commit_timestamp = (UNIX_TIMESTAMP() + 3600) * 1000000",
		"INSERT INTO parent VALUES ("+id+")")
	logs("INSERT INTO child VALUES ($a, $c)", "insert child [$a $c]")
	assert.Equal(c.t, "insert parent ["+id+"]", readFrom(c.t, c.proxy.Address, before).next())
	logs("DELETE FROM parent", "delete parent [$c]; delete child [$a $c]")
}

func checkSchemaChanges(c *cluster, logs logs) {
	logs("CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id)", "CREATE TABLE t (id INT PRIMARY KEY, n INT)")
	logs("CREATE TABLE b (id INT PRIMARY KEY) /*!99999 BROADCAST */", "CREATE TABLE b (id INT PRIMARY KEY)")
	logs("INSERT INTO t VALUES ($b, 1); ALTER TABLE t MODIFY n BIGINT; UPDATE t SET n = 1 << 40",
		"insert t [$b 1]", "ALTER TABLE t MODIFY n BIGINT", "update t [$b 1] to [$b 1099511627776]")
	logs("ALTER TABLE t PARTITION BY KEY(n); ALTER TABLE t BROADCAST; ALTER TABLE t PARTITION BY KEY(id)")
	logs("CREATE UNIQUE INDEX n ON t (n)", "CREATE UNIQUE INDEX n ON t (n)")
	logs("ALTER TABLE t ADD m INT, ALGORITHM = INSTANT", "ALTER TABLE `schema_changes_db`.`t` ADD m INT")
	require.NotNil(c.t, c.Ask("ALTER TABLE t MODIFY n TINYINT").Err)
	require.NotNil(c.t, c.Ask("CREATE TABLE bad (f FLOAT) PARTITION BY KEY(nothing)").Err)
	logs("SET time_zone = '+05:00', sql_mode = 'ANSI_QUOTES', NAMES latin1; "+
		"ALTER TABLE \"t\" ADD at DATETIME(6) DEFAULT NOW(6), ADD s CHAR(1) DEFAULT '\xe4'",
		"ALTER TABLE \"t\" ADD at DATETIME(6) DEFAULT NOW(6), ADD s CHAR(1) DEFAULT '\xe4'")
	c.Exec("SET NAMES utf8mb4, explicit_defaults_for_timestamp = 0", "CREATE TABLE legacy (at TIMESTAMP)",
		"CREATE TABLE copied PARTITION BY KEY(id) SELECT * FROM t", "RENAME TABLE t TO u", "TRUNCATE b",
		"CREATE TABLE single (id INT PRIMARY KEY)", "INSERT INTO single VALUES (1)",
		"ALTER TABLE single ADD at DATETIME(6) DEFAULT NOW(6)")
	logs("DROP TABLE b", "DROP TABLE b")
	c.Exec("CREATE TEMPORARY TABLE draft (id INT PRIMARY KEY)", "CREATE TABLE kept LIKE draft",
		"CREATE TABLE engines LIKE information_schema.engines", "SET sql_generate_invisible_primary_key = ON",
		"CREATE TABLE keyless (n INT)", "INSERT INTO keyless VALUES (7)", "ALTER TABLE keyless ALTER my_row_id SET VISIBLE")
}

func checkPrograms(c *cluster, logs logs) {
	c.Exec("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)", "CREATE TABLE audit (id INT PRIMARY KEY)",
		"CREATE USER author", "GRANT ALL ON programs_db.* TO author")
	const trigger = "TRIGGER added AFTER INSERT ON t FOR EACH ROW INSERT INTO audit VALUES (NEW.id)"
	logs("CREATE "+trigger, "CREATE DEFINER = `root`@`localhost` "+trigger)
	logs("INSERT INTO t VALUES ($c), ($b)", "insert t [$c]; insert audit [$c]; insert t [$b]; insert audit [$b]")
	logs("CREATE DEFINER = author PROCEDURE p() DO 1", "CREATE DEFINER = `author`@`%` PROCEDURE p() DO 1")
	logs("CREATE SQL SECURITY INVOKER VIEW v AS SELECT 1",
		"CREATE DEFINER = `root`@`localhost` SQL SECURITY INVOKER VIEW v AS SELECT 1")
	require.NotNil(c.t, c.Ask("CREATE PROCEDURE p() DO 2").Err)
	c.Exec("SET sql_mode = 'ANSI,TRADITIONAL,NO_UNSIGNED_SUBTRACTION,NO_AUTO_VALUE_ON_ZERO,"+
		"NO_BACKSLASH_ESCAPES,ALLOW_INVALID_DATES,HIGH_NOT_PRECEDENCE,PAD_CHAR_TO_FULL_LENGTH,TIME_TRUNCATE_FRACTIONAL'",
		"SET NAMES latin2 COLLATE latin2_bin", "CREATE PROCEDURE q() DO 1")
	replica := harness.NewFollower(c.t, c.servers[3].Address())
	replica.CatchUp(c.Conn)
	const settings = "SELECT sql_mode, character_set_client, collation_connection FROM information_schema.routines " +
		"WHERE routine_name = 'q'"
	assert.Equal(c.t, c.Rows(settings), replica.Rows(settings))
	logs("DROP PROCEDURE p; GRANT SELECT ON *.* TO author", "DROP PROCEDURE p")
}

// checkAllTypes moves rows, since only then must the log find where each value ends.
func checkAllTypes(c *cluster, _ logs) {
	c.Exec(`CREATE TABLE t (id INT PRIMARY KEY, a TINYINT, b SMALLINT, c MEDIUMINT, d BIGINT UNSIGNED, e FLOAT, f DOUBLE,
		g DECIMAL(65, 30), h DECIMAL(10, 3), i BIT(1), j BIT(16), k BIT(17), l YEAR, m DATE, n TIME(1), o DATETIME(4),
		p TIMESTAMP(5), q CHAR(3), r CHAR(255), s BINARY(2), t VARCHAR(10), u VARCHAR(300), v TINYTEXT, w MEDIUMBLOB,
		x JSON, y POINT, z ENUM('a', 'b'), aa SET('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i'), ab INT AS (a + 1),
		ac INT AS (b + 1) STORED, ad CHAR(0), KEY ((a + b)), KEY ((CAST(x->'$.k' AS UNSIGNED ARRAY)))
	) PARTITION BY KEY(id)`, harness.InsertRows("t", 20, func(i int) string {
		return fmt.Sprint(i, `, 1, 2, 3, 4, 1.5, 2.5, -1.25, 3.125, 1, 258, 65537, 2020, '2020-01-02', '-01:02:03.4',
			'2020-01-02 03:04:05.6789', '2020-01-02 03:04:05.67891', 'ü', REPEAT('ü', 200), 'b', 'v', REPEAT('w', 300),
			'text', REPEAT('x', 70000), '{"k": [1, 2]}', POINT(1, 2), 'b', 'a,i', DEFAULT, DEFAULT, ''`)
	}), "INSERT INTO t (id) VALUES (50), (51), (52)", "UPDATE t SET id = id + 100")
}
