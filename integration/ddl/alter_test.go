package ddl

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/schema"
)

// people returns twenty rows (id, email, n), of which only the last has a big n.
func people(table string) string {
	return harness.InsertRows(table, 20, func(i int) string {
		return fmt.Sprintf("%d, 'p%d@é.test', %d", i, i-1, i%20+i/20*1000)
	})
}

func TestRowsSurviveEveryChangeOfPlacement(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', time_zone = '+05:30'",
		`CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, k VARCHAR(9), f FLOAT, f2 FLOAT(7,3), d DOUBLE, n DECIMAL(30,10), u BIGINT UNSIGNED ZEROFILL,
		b BIT(64), y YEAR, e ENUM('', '2', '😀'), m SET('a', 'b'), day DATE, at DATETIME(6), ts TIMESTAMP(3) NULL ON UPDATE NOW(3), tm TIME(2),
		l CHAR(4) CHARSET latin1, w VARCHAR(4) CHARSET utf16, bin BINARY(4), body BLOB, j JSON, g GEOMETRY, hidden INT INVISIBLE,
		v INT AS (y + 1), st INT AS (y * 2) STORED, `+"`a``b`"+
			` INT DEFAULT 7, CONSTRAINT smile CHECK (k <> '😀'), CHECK (y < 100) NOT ENFORCED,
		UNIQUE (d), UNIQUE (e, tm), UNIQUE (body(2)), UNIQUE (ts), UNIQUE ((CONCAT(k, 'é')))) CHARSET utf8mb4`,
		`INSERT INTO t (id, k, f, f2, d, n, u, b, y, e, m, day, at, ts, tm, l, w, bin, body, j, g, hidden) VALUES
		(0, 'a\\''', 16777217, 1.2345, 0.1e0 + 0.2e0, -1e-10, 18446744073709551615, ~0, 0, '😀', 'a,b', '0000-00-00', '2020-02-31 01:02:03.000004',
			'2021-10-31 01:30:00.123', '-838:59:59', 'é', '😀', X'00FF5C27', X'E05C00', '{"a": [1, 2.5, "x\\"😀", null, true]}', ST_GeomFromText('POINT(1 2)', 4326), 1),
		(1, 'b ', 3.402823466e38, 0, -0e0, 0, 0, 0, 2155, 'bad', '', '2020-01-01', 0, 0, 0, '', '', '', '',
			JSON_OBJECT('a b', 1.10, 'q"', JSON_ARRAY(DATE'2020-01-02', TIME'01:02:03.5', TIMESTAMP'2020-01-02 03:04:05', X'00FF', 12345.67,
				CAST(1 AS UNSIGNED), CAST(1 << 40 AS SIGNED), 0.9999999999999999e0 / 3, 1e-320, CAST(5 AS DECIMAL))), NULL, 2),
		(2, 'c', 1e-45, NULL, 5e-324, NULL, NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, CAST(2.50 AS JSON), NULL, NULL),
		(30, NULL, 16777216, NULL, 1.7976931348623157e308, NULL, NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null', NULL, NULL)`,
		"INSERT INTO t (id) VALUES (50)", "DELETE FROM t WHERE id = 50", "SET time_zone = DEFAULT")
	const unseen = `SELECT id, hidden, CAST(f AS DOUBLE), e + 0, HEX(w), UNIX_TIMESTAMP(ts), (SELECT GROUP_CONCAT(JSON_TYPE(x))
		FROM JSON_TABLE(JSON_ARRAY(j), '$**[*]' COLUMNS (x JSON PATH '$')) x) FROM t`
	for _, step := range []struct {
		clause string
		want   schema.Placement
	}{
		{"PARTITION BY KEY(id)", schema.Sharded}, {"PARTITION BY KEY(k, day) PARTITIONS 4", schema.Sharded},
		{"BROADCAST", schema.Broadcast},
		{"PARTITION BY KEY(e)", schema.Sharded}, {"REMOVE PARTITIONING", schema.Single},
	} {
		assert.Equal(t, "Records: 4  Duplicates: 0  Warnings: 0", s.Shoal.Exec("ALTER TABLE t "+step.clause).OK.Info)
		s.CheckSettled()
		require.Equal(t, step.want, s.ObservedTable("t").Placement)
		if step.want != schema.Broadcast {
			assert.ElementsMatch(t, s.MySQL.Rows(unseen), s.Gather(unseen), step.clause)
		}
		assert.Contains(t, s.Shoal.Rows("SHOW CREATE TABLE t")[0][1], " AUTO_INCREMENT=51 ", step.clause)
	}
	s.Check("INSERT INTO t (k) VALUES ('next')", "UPDATE t SET k = '😀'")

	s.ExecOnBoth("CREATE TABLE opaque (id INT, j JSON, b BLOB)", "INSERT INTO opaque VALUES (1, NULL, 'x')",
		"UPDATE opaque SET j = JSON_ARRAY(b)")
	s.Refused("ALTER TABLE opaque PARTITION BY KEY(id)")
	s.CheckSettled()
}

func TestManyAndLargeRowsMove(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT PRIMARY KEY, body LONGBLOB)", "SET cte_max_recursion_depth = 30000",
		"INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000) "+
			"SELECT i, REPEAT(UNHEX(MD5(i)), IF(i = 7, 1200000, 9)) FROM n",
		"ALTER TABLE t PARTITION BY KEY(id)", "SELECT COUNT(*), SUM(CRC32(body)) FROM t")
	s.CheckOwners(s.ObservedTable("t"))
	assert.Equal(t, [][]string{{"done", "30000"}},
		s.Shoal.Rows("SELECT phase, rows_copied FROM shoal.jobs ORDER BY id DESC LIMIT 1"))
}

func TestAnAlterThatFailsOnOneShardChangesNone(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT PRIMARY KEY, email VARCHAR(20), n INT) CHARSET utf8mb4", people("t"),
		"UPDATE t SET email = NULL WHERE id = 20",
		"UPDATE t SET email = 'P0@E.TEST' WHERE id = 19", "CREATE TABLE parent (id INT PRIMARY KEY) BROADCAST",
		harness.InsertRows("parent", 19, func(i int) string { return fmt.Sprint(i) }),
		"CREATE TABLE other (n INT, CONSTRAINT taken CHECK (n > 0))", "ALTER TABLE t PARTITION BY KEY(id)")
	for _, id := range []string{"19", "20"} {
		require.NotEqual(t, s.Owners("t", "id = 1"), s.Owners("t", "id = "+id))
	}
	require.NotEqual(t, []int{harness.HomeNode}, s.Owners("t", "id = 20"))
	s.FailsAlike(
		"ALTER TABLE t MODIFY n TINYINT",
		"ALTER TABLE t MODIFY email VARCHAR(20) NOT NULL",
		"ALTER TABLE t ADD extra INT FIRST, ADD CHECK (n < 100)",
		"ALTER TABLE t ADD INDEX ((CAST(999 - n AS UNSIGNED) + CAST(n AS UNSIGNED) * 18446744073709552))",
		"ALTER TABLE t ADD born DATE NOT NULL",
		"ALTER TABLE t ADD CONSTRAINT taken CHECK (n >= 0)",
		"ALTER TABLE t MODIFY nope INT",
		"ALTER TABLE t MODIFY n BIGINT, ALGORITHM = INPLACE",
		"ALTER TABLE t MODIFY n BIGINT, RENAME TO other",
		"ALTER TABLE t MODIFY n BIGINT, RENAME TO nowhere.t",
		"ALTER TABLE t MODIFY n BIGINT, RENAME TO `a `",
		"ALTER TABLE t DROP PARTITION p",
		"CREATE INDEX i ON t",
	)
	assert.Equal(t, "Cannot add or update a child row: a foreign key constraint fails (`"+s.Database+
		"`.`t`, CONSTRAINT `t_ibfk_1` FOREIGN KEY (`n`) REFERENCES `parent` (`id`))",
		s.Shoal.Fails(mysql.ER_NO_REFERENCED_ROW_2, "ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES parent (id)"))
	for _, sql := range []string{
		"CREATE UNIQUE INDEX u ON t (email)", "ALTER TABLE t ADD UNIQUE u (email) PARTITION BY KEY(n)",
	} {
		assert.Regexp(t, `^Duplicate entry '(?i:p0@[eé].test)' for key 't.u'$`, s.Shoal.Fails(mysql.ER_DUP_ENTRY, sql))
	}
	s.CheckSettled()
}

func TestGlobalIndexesFollowTheirTable(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT PRIMARY KEY, email VARCHAR(20), n INT) CHARSET utf8mb4", people("t"),
		"ALTER TABLE t PARTITION BY KEY(id)")
	s.ChangeSchema("CREATE UNIQUE INDEX u USING BTREE ON t (email) COMMENT 'x' ALGORITHM = INPLACE LOCK = SHARED")
	entries := func(table string) string { return s.ObservedTable(table).GlobalIndexes[0].Entries.Table }
	built := entries("t")
	s.ChangeSchema("ALTER TABLE t RENAME INDEX u TO by_email, RENAME COLUMN email TO mail, RENAME COLUMN id TO pk, ADD extra INT DEFAULT 3 FIRST, RENAME TO r",
		"CREATE INDEX by_n ON r (n)", "RENAME TABLE r TO t")
	assert.Equal(t, built, entries("t"), "nothing so far needed new entries")
	s.ChangeSchema("ALTER TABLE t MODIFY mail VARCHAR(30)", "ALTER TABLE t CONVERT TO CHARACTER SET latin1, RENAME r",
		"ALTER TABLE r DROP PRIMARY KEY, ADD PRIMARY KEY (n), MODIFY pk VARCHAR(9)",
		"ALTER TABLE r DROP pk PARTITION BY KEY(mail)",
		"CREATE TABLE twin LIKE r", "DROP INDEX `PRIMARY` ON twin", "TRUNCATE r", "DROP TABLE r")
}

func TestAlterGivesMySQLsRepliesAndIDs(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("SET timestamp = 1700000000",
		"CREATE TABLE t (a INT PRIMARY KEY, email VARCHAR(20), n INT) PARTITION BY KEY(a)", people("t"),
		"CREATE TABLE b (a INT PRIMARY KEY, email VARCHAR(20), n INT) BROADCAST", people("b"), "SET sql_mode = ''")
	for _, table := range []string{"t", "b"} {
		for _, change := range []string{
			"ADD at TIMESTAMP DEFAULT NOW(), ADD w INT(3)", "MODIFY n TINYINT", "ADD id SERIAL FIRST",
			"AUTO_INCREMENT = 500",
			"CHANGE n w TINYINT, CHANGE w n INT", "DROP w, ADD w TINYINT AFTER email",
		} {
			sql := "ALTER TABLE " + table + " " + change
			got, want := s.Shoal.Exec(sql), s.MySQL.Exec(sql)
			assert.Equal(t, want.OK.Info, got.OK.Info, sql)
			assert.Len(t, s.Shoal.Rows("SHOW WARNINGS"), int(want.OK.Warnings), sql)
		}
		s.CheckSettled()
		assert.Contains(t, s.Shoal.Rows("SHOW CREATE TABLE " + table)[0][1], " AUTO_INCREMENT=500 ")
	}
	s.Shoal.Exec("SET sql_log_bin = 0", "ALTER TABLE b ADD token CHAR(36) DEFAULT (UUID())")
	assert.Len(t, s.SameOnAll("SELECT DISTINCT token FROM b"), 20)
}

func TestForeignKeysOutliveARebuild(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE customer (id INT PRIMARY KEY, email VARCHAR(20), n INT)", people("customer"),
		"CREATE TABLE purchase (id INT PRIMARY KEY, customer INT, FOREIGN KEY (customer) REFERENCES customer (id) ON DELETE CASCADE)",
		"INSERT INTO purchase VALUES "+harness.EightRows,
		"CREATE TABLE tree (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES tree (id))",
		"INSERT INTO tree VALUES (2, NULL), (1, 2)", "CREATE TABLE note (id INT, customer INT)",
		"INSERT INTO note VALUES (9, 1), (8, 2), (7, 3), (6, 99)")
	s.ChangeSchema("ALTER TABLE customer PARTITION BY KEY(id)", "ALTER TABLE purchase PARTITION BY KEY(customer)",
		"ALTER TABLE tree PARTITION BY KEY(id)",
		"ALTER TABLE tree ADD twin INT, ADD FOREIGN KEY (twin) REFERENCES tree (id) BROADCAST",
		"ALTER TABLE customer MODIFY n BIGINT, RENAME TO buyer",
		"ALTER TABLE buyer RENAME COLUMN id TO pk")
	s.ChangeSchema("ALTER TABLE buyer RENAME COLUMN pk TO id, ADD UNIQUE (email), RENAME TO client",
		"ALTER TABLE client RENAME COLUMN id TO pk, RENAME TO buyer")
	const tie = "ALTER TABLE note ADD FOREIGN KEY (customer) REFERENCES buyer (pk) PARTITION BY KEY(customer)"
	s.FailsAlike("ALTER TABLE buyer MODIFY pk BIGINT", "ALTER TABLE buyer DROP PRIMARY KEY", "DROP TABLE buyer",
		"TRUNCATE buyer", tie)
	s.ChangeSchema("DELETE FROM note WHERE customer = 99", tie)
	s.Check("INSERT INTO note VALUES (1, 99)", "DELETE FROM buyer WHERE pk = 1", "DELETE FROM tree WHERE id = 2")
	assert.Len(t, s.ObservedTable("buyer").Children, 2)
}

func TestTablesWithTextForeignKeysAreConvertedOneByOne(t *testing.T) {
	s := harness.NewStorageTwin(t)
	const old = " CHARSET utf8mb3 COLLATE utf8mb3_unicode_ci "
	s.ExecOnBoth("CREATE TABLE land (code CHAR(2) PRIMARY KEY)"+old+"BROADCAST",
		"CREATE TABLE town (name VARCHAR(20) PRIMARY KEY, land CHAR(2) DEFAULT 'de', zip INT UNIQUE, "+
			"size INT AS (LENGTH(name)) STORED, FOREIGN KEY (land) REFERENCES land (code))"+old+"PARTITION BY KEY(name)",
		"CREATE TABLE road (id INT AUTO_INCREMENT PRIMARY KEY, town VARCHAR(20) NOT NULL, land CHAR(2), "+
			"FOREIGN KEY (town) REFERENCES town (name) ON DELETE CASCADE, FOREIGN KEY (land) REFERENCES land (code))"+
			old+"PARTITION BY KEY(id)",
		"CREATE TABLE mayor (id INT AUTO_INCREMENT PRIMARY KEY, town VARCHAR(20), "+
			"FOREIGN KEY (town) REFERENCES town (name) ON DELETE CASCADE)"+old,
		"CREATE TRIGGER numbers BEFORE INSERT ON town FOR EACH ROW SET NEW.zip = NEW.zip + 100",
		"INSERT INTO land VALUES ('de'), ('fr')",
		"INSERT INTO town (name, zip) VALUES ('Köln', 1), ('Bonn', 2), ('Ulm', 3), ('Jena', 4), ('Kiel', 5), ('Hof', 6)",
		"INSERT INTO road (town, land) SELECT name, land FROM town ORDER BY zip",
		"INSERT INTO mayor (town) VALUES ('Köln'), ('Ulm'), ('Kiel')")
	const convert = " CONVERT TO CHARACTER SET utf8mb4"
	s.FailsAlike("ALTER TABLE town" + convert)
	s.ExecOnBoth("SET foreign_key_checks = 0")
	s.ChangeSchema("ALTER TABLE town" + convert)
	s.Check("SET foreign_key_checks = 1", "INSERT INTO road (town) VALUES ('Köln')", "DELETE FROM town WHERE zip = 105",
		"INSERT INTO road (town) VALUES ('Gera')", "INSERT INTO town (name, zip) VALUES ('Gera', 7)",
		"DELETE FROM land WHERE code = 'de'", "SET foreign_key_checks = 0")
	s.FailsAlike("ALTER TABLE town MODIFY zip BIGINT, RENAME TO city", "ALTER TABLE town MODIFY name VARCHAR(2)")
	s.Check("INSERT INTO road (town) VALUES ('Ulm')", "DELETE FROM road ORDER BY id DESC LIMIT 1")
	s.Shoal.Exec("ALTER TABLE road REMOVE PARTITIONING")
	assert.Equal(t, "1", s.Shoal.Value("SELECT LAST_INSERT_ID() < auto_increment FROM information_schema.tables "+
		"WHERE table_schema = DATABASE() AND table_name = 'road'"))
	s.ChangeSchema("ALTER TABLE road PARTITION BY KEY(town)", "ALTER TABLE road"+convert, "ALTER TABLE land"+convert,
		"ALTER TABLE mayor"+convert)
	s.Check("SET foreign_key_checks = 1", "DELETE FROM town WHERE name = 'koln'", "SELECT * FROM road ORDER BY town",
		"INSERT INTO mayor (town) VALUES ('Hof')", "SELECT * FROM mayor ORDER BY id")
	s.CheckSettled()
}

func TestMySQLsOwnPartitionsGiveWayToShards(t *testing.T) {
	s := harness.NewStorageTwin(t)
	const ranges = "PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (5), PARTITION high VALUES LESS THAN MAXVALUE)"
	s.ExecOnBoth("CREATE TABLE t (id INT, n INT) "+ranges, "INSERT INTO t VALUES "+harness.EightRows,
		"CREATE TABLE swapped (id INT, n INT)",
		"ALTER TABLE t EXCHANGE PARTITION low WITH TABLE swapped")
	s.Shoal.Exec("ALTER TABLE t PARTITION BY KEY(id)")
	s.MySQL.Exec("ALTER TABLE t REMOVE PARTITIONING")
	s.CheckSettled()
	s.ChangeSchema("ALTER TABLE t " + ranges)
	s.Check("ALTER TABLE t CHECK PARTITION low")
	s.ChangeSchema("ALTER TABLE t BROADCAST", "ALTER TABLE t TRUNCATE PARTITION low", "ALTER TABLE t REMOVE PARTITIONING")
	s.FailsAlike("ALTER TABLE t REMOVE PARTITIONING")
	assert.Equal(t, schema.Single, s.ObservedTable("t").Placement)
}

func TestATableMadeOnTheHomeNodeCanBeSharded(t *testing.T) {
	s := harness.NewStorageTwin(t)
	for _, c := range []*harness.Conn{s.Nodes[harness.HomeNode], s.MySQL} {
		c.Exec("CREATE TABLE t (id INT, n INT)", "INSERT INTO t VALUES "+harness.EightRows)
	}
	s.Check("SELECT * FROM t")
	for _, c := range []*harness.Conn{s.Nodes[harness.HomeNode], s.MySQL} {
		c.Exec("ALTER TABLE t ADD unseen INT", "UPDATE t SET unseen = id")
	}
	s.ChangeSchema("ALTER TABLE t ADD KEY (n) PARTITION BY KEY(id)")
}

func TestReadersGoOnAndWritersWaitDuringARebuild(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT INTO t VALUES "+harness.EightRows)
	changer, writer, blocker := s.Client(), s.Client(), s.Node(2)
	stall := func() {
		blocker.Exec("LOCK TABLES t WRITE")
		changer.Send(mysql.COM_QUERY, "ALTER TABLE t PARTITION BY KEY(id)")
		harness.WaitUntil(t, "the job waits", func() bool {
			return len(s.Nodes[2].Rows(
				"SELECT 1 FROM information_schema.processlist WHERE state LIKE 'Waiting for table metadata%'")) > 0
		})
	}
	id := changer.Value("SELECT CONNECTION_ID()")
	stall()
	s.Shoal.Exec("KILL QUERY " + id)
	require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, changer.Receive().Code())
	stall()
	s.Check("SELECT * FROM t")
	writer.Send(mysql.COM_QUERY, "INSERT INTO t VALUES "+strings.ReplaceAll(harness.EightRows, "(", "(1"))
	blocker.Exec("UNLOCK TABLES")
	require.Nil(t, changer.Receive().Err)
	require.Nil(t, writer.Receive().Err)
	s.MySQL.Exec("INSERT INTO t VALUES " + strings.ReplaceAll(harness.EightRows, "(", "(1"))
	s.CheckSettled()
}
