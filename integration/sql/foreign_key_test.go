package sql

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestForeignKeysGiveMySQLsMessages(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE p (id INT PRIMARY KEY, a CHAR(3), b DATE, UNIQUE (a, b)) PARTITION BY KEY(id)",
		"CREATE TABLE c (id INT PRIMARY KEY, p INT, a CHAR(3), b DATE, n INT, UNIQUE (p, n), "+
			"FOREIGN KEY (p) REFERENCES p (id) ON UPDATE CASCADE, "+
			"CONSTRAINT `by ``pair``` FOREIGN KEY (a, b) REFERENCES p (a, b) ON DELETE RESTRICT) PARTITION BY KEY(id)",
		"INSERT INTO p VALUES (1, 'a', '2020-01-01'), (2, 'b', '2020-01-02'), (3, 'c', NULL)",
		"INSERT INTO c VALUES (11, 1, NULL, NULL, 1), (12, NULL, 'B', '2020-01-02', 1)",
		"INSERT /*+ SET_VAR(foreign_key_checks = 0) */ INTO c VALUES (13, 9, NULL, NULL, 1)")
	s.CheckExactly("INSERT INTO c (id, p) VALUES (14, 4)", "INSERT INTO c (id, a, b) VALUES (14, 'a', '2020-01-02')",
		"DELETE FROM p WHERE id = 1", "UPDATE p SET a = 'z' WHERE id = 2", "UPDATE p SET id = 9 WHERE id = 1",
		"UPDATE IGNORE p SET id = 9 WHERE id = 1", "UPDATE c SET id = 14 WHERE id = 13", "DELETE IGNORE FROM p",
		"INSERT IGNORE INTO c (id, p) VALUES (20, 1), (21, 5), (11, 1), (22, 2), (23, 6)",
		"SET foreign_key_checks = 0", "INSERT /*+ SET_VAR(foreign_key_checks = ON) */ INTO c (id, p) VALUES (24, 7)",
		"INSERT /*+ SET_VAR(foreign_key_checks = ON) */ INTO c (id, p) VALUES (24, 1), (25, 2)",
		"SET foreign_key_checks = 1",
		harness.LoadSQL(t, "30\t1\n31\t8\n32\t2\n30\t2\n33\t\\N\n", "INTO TABLE c (id, p)"),
		harness.LoadSQL(t, "30\t2\n34\t1\n", "REPLACE INTO TABLE c (id, p)"),
		harness.LoadSQL(t, "35\t2\n36\t8\n", "REPLACE INTO TABLE c (id, p)"),
		harness.LoadSQL(t, "1\n", "REPLACE INTO TABLE p (id)"),
		"CREATE TABLE one (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES p (id))",
		harness.LoadSQL(t, "1\t1\n2\t8\n3\t2\n", "INTO TABLE one"))
	s.CheckSettled()
}

func TestABulkInsertChecksItsParentsInBatches(t *testing.T) {
	const rows = 1000
	s := harness.NewStorageTwin(t)
	s.Shoal.Exec("CREATE TABLE p (id INT PRIMARY KEY) PARTITION BY KEY(id)",
		harness.InsertRows("p", rows, func(i int) string { return fmt.Sprint(i) }),
		"CREATE TABLE far (id INT PRIMARY KEY, p INT, n INT, FOREIGN KEY (p) REFERENCES p (id)) PARTITION BY KEY(id)",
		"CREATE TABLE near (p INT, FOREIGN KEY (p) REFERENCES p (id)) PARTITION BY KEY(p)")
	insert := harness.InsertRows("far", rows, func(i int) string { return fmt.Sprint(i, ", ", 1+i*7%rows, ", 0") })
	assert.Contains(t, s.Shoal.Plan("EXPLAIN ANALYZE "+insert),
		fmt.Sprintf("LockParents %s.far  (rows=%d statements=%d)", s.Database, rows, harness.NodeCount))

	// What concerns no key that spans nodes is left to the nodes.
	assert.NotContains(t, s.Shoal.Plan("EXPLAIN INSERT INTO near VALUES (1)"), "LockParents")
	for _, sql := range []string{"UPDATE far SET n = 1 WHERE id = 1", "DELETE FROM far WHERE id = 1"} {
		assert.Contains(t, s.Shoal.Plan("EXPLAIN "+sql), "Relay", sql)
	}
	assert.Contains(t, s.Shoal.Plan("EXPLAIN DELETE FROM p WHERE id = 1"), "LockChildren "+s.Database+".far")
}
