package ddl

import (
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/schema"
)

func TestPlacementClausesRestoreFromShowCreateTable(t *testing.T) {
	s := harness.NewStorageTwin(t)
	for clause, want := range map[string]string{
		"":                                     "",
		"BROADCAST":                            "\n/*!99999 BROADCAST */",
		"ENGINE=InnoDB /*!99999 broadcast */;": "\n/*!99999 BROADCAST */",
		"COMMENT 'BROADCAST' /* BROADCAST */":  "",
		"PARTITION BY KEY()":                   "\n/*!50100 PARTITION BY KEY (b,a) */",
		"PARTITION BY LINEAR HASH(A)":          "\n/*!50100 PARTITION BY KEY (a) */",
		"/*!50100 PARTITION BY KEY */ /*!50611 ALGORITHM = 1 */ /*!50100 (b) PARTITIONS 8 */": "\n/*!50100 PARTITION BY KEY (b)\nPARTITIONS 8 */",
		"PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN MAXVALUE)":                      "",
	} {
		s.Shoal.Exec("CREATE TABLE t (a INT, b INT, PRIMARY KEY (b, a)) " + clause)
		shown := s.Shoal.Rows("SHOW CREATE TABLE t")[0][1]
		assert.Equal(t, s.SameOnAll("SHOW CREATE TABLE t")[0][1]+want, shown, clause)
		s.MySQL.Exec(shown, "DROP TABLE t")
		s.Shoal.Exec("CREATE TABLE twin LIKE t", "DROP TABLE t", shown)
		assert.Equal(t, shown, s.Shoal.Rows("SHOW CREATE TABLE t")[0][1], clause)
		want := strings.Replace(shown, "`t`", "`twin`", 1)
		assert.Equal(t, want, s.Shoal.Rows("SHOW CREATE TABLE twin")[0][1], clause)
		s.Shoal.Exec("DROP TABLE t, twin")
		assert.Empty(t, s.Gather("SHOW TABLES"))
	}
	assert.Empty(t, s.Nodes[0].Rows("SELECT * FROM shoal.catalog_placements WHERE table_schema = '"+s.Database+"'"))
}

func TestAShardKeyIsQuotedAsMySQLQuotesIt(t *testing.T) {
	s := harness.NewStorageTwin(t)
	const create = "CREATE TABLE t (`order` INT, status INT, `a b` INT, é INT, x_1 INT) PARTITION BY KEY(`order`, status, `a b`, é, x_1)"
	s.MySQL.Exec(create)
	s.Shoal.Exec(create)
	s.Check("SHOW CREATE TABLE t")
}

func TestACreateThatFailsOnOneNodeLeavesNothing(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Nodes[2].Exec("CREATE TABLE t (stray INT)")
	s.Shoal.Fails(mysql.ER_TABLE_EXISTS_ERROR, "CREATE TABLE IF NOT EXISTS t (id INT) PARTITION BY KEY(id)")
	assert.Equal(t, [][]string{{"stray"}},
		s.Gather("SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE()"))
	assert.Nil(t, s.Table("t"))

	s.Shoal.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id INT) PARTITION BY KEY(id)")
	s.Nodes[3].Exec("CREATE TABLE u (stray INT)")
	s.Shoal.Fails(mysql.ER_TABLE_EXISTS_ERROR, "RENAME TABLE t TO u")
	s.SameOnAll("SHOW CREATE TABLE t")
	assert.Equal(t, schema.Sharded, s.Table("t").Placement)
	assert.Nil(t, s.Table("u"))
}

func TestRenameAndTruncateKeepThePlacement(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Check("CREATE TABLE a (id INT, n INT) PARTITION BY KEY(id)", "CREATE TABLE b LIKE a",
		"CREATE TABLE c (id INT, n INT) BROADCAST",
		"INSERT INTO a VALUES "+harness.EightRows, "INSERT INTO c VALUES "+harness.EightRows,
		"RENAME TABLE a TO tmp, b TO a, tmp TO b", "ALTER TABLE c RENAME TO d", "RENAME TABLE d TO a",
		"INSERT INTO a VALUES "+harness.EightRows, "INSERT INTO b VALUES "+harness.EightRows,
		"INSERT INTO d VALUES (9,9)",
		"CREATE TABLE c (id INT, n INT)", "INSERT INTO c VALUES "+harness.EightRows)
	s.ChangeSchema("RENAME TABLE a TO tmp, d TO a, tmp TO d")
	for _, name := range []string{"a", "b", "c", "d"} {
		s.CheckRows(name)
		s.Check("TRUNCATE " + name)
		assert.Empty(t, s.Gather("SELECT * FROM "+name))
	}
	assert.Equal(t, schema.Single, s.Table("c").Placement)
	assert.Equal(t, schema.Broadcast, s.Table("a").Placement)
}

func TestViewsAreOnEveryNodeAndInTheCatalog(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT, name VARCHAR(9)) CHARSET utf8mb4 PARTITION BY KEY(id)",
		"CREATE VIEW v AS SELECT id FROM t",
		"ALTER VIEW v (n) AS SELECT id FROM t WHERE name = '😀' WITH CHECK OPTION")
	s.SameOnAll("SHOW CREATE VIEW v")
	view := s.Table("v")
	assert.Equal(t, "n", view.Columns[0].Name)
	assert.Equal(t, strings.ReplaceAll("select `db`.`t`.`id` AS `id` from `db`.`t` where (`db`.`t`.`name` = '😀')", "db",
		s.Database), view.View)
	s.Check("DROP VIEW t", "DROP TABLE v", "DROP VIEW v", "DROP VIEW IF EXISTS v")
	assert.Equal(t, [][]string{{"t"}}, s.SameOnAll("SHOW TABLES"))
}

func TestDropDatabaseForgetsItsTables(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Check("CREATE TABLE t (id INT, n INT) PARTITION BY KEY(id)", "DROP DATABASE "+s.Database,
		"CREATE TABLE t (id INT)",
		"CREATE DATABASE "+s.Database+" CHARACTER SET latin1", "CREATE DATABASE "+s.Database, "USE "+s.Database,
		"CREATE TABLE t (id INT, n CHAR(1))", "INSERT INTO t VALUES "+harness.EightRows)
	for _, node := range s.Nodes {
		node.Exec("USE " + s.Database)
	}
	assert.Contains(t, s.SameOnAll("SHOW CREATE TABLE t")[0][1], "latin1")
	assert.Equal(t, schema.Single, s.Table("t").Placement)
	s.CheckRows("t")
}

func TestClientsCannotChangeTheCatalog(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Check("CREATE TABLE t (id INT)")
	statements := []string{
		"DROP DATABASE shoal", "ALTER DATABASE `shoal` READ ONLY = 1", "CREATE TABLE shoal.t (id INT)",
		"DROP TABLE t, shoal.catalog_nodes",
		"TRUNCATE shoal.catalog_buckets", "ALTER TABLE shoal.catalog_state ADD x INT",
		"CREATE INDEX i ON shoal.catalog_state (version)",
		"RENAME TABLE shoal.catalog_state TO mine", "ALTER TABLE t RENAME shoal.t",
		"CREATE VIEW v AS SELECT * FROM shoal.node_identity",
		"CREATE TABLE c (id TINYINT, FOREIGN KEY (id) REFERENCES shoal.catalog_state (id))",
		"INSERT INTO shoal.catalog_buckets VALUES (-1, 0)",
	}
	for _, sql := range statements {
		s.Shoal.Fails(mysql.ER_DBACCESS_DENIED_ERROR, sql)
	}
	s.Shoal.Exec("USE shoal")
	for _, sql := range []string{
		"ALTER DATABASE READ ONLY = 1", "DROP TABLE catalog_nodes", "REPLACE catalog_buckets VALUES (-1, 0)",
	} {
		s.Shoal.Fails(mysql.ER_DBACCESS_DENIED_ERROR, sql)
	}
	assert.Equal(t, [][]string{{"t"}}, s.SameOnAll("SHOW TABLES"))
}
