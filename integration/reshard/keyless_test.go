package reshard

import (
	"fmt"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/integration/harness"
)

// newKeyless returns a table t whose rows have NULLs, and text that is equal only by its collation.
func newKeyless(t *testing.T, placement string) *harness.StorageTwin {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE top (id INT PRIMARY KEY) BROADCAST", "INSERT INTO top VALUES (0), (1), (2)",
		"CREATE TABLE t (id INT, n INT, name VARCHAR(9), day DATE, top INT, note TEXT, "+
			"FOREIGN KEY (top) REFERENCES top (id) ON DELETE SET NULL) "+placement,
		harness.InsertRows("t", 1100, func(i int) string {
			return fmt.Sprintf("%d, NULLIF(%d, 0), ELT(%d, 'a', 'A', '', 'b,'), '2020-01-01' + INTERVAL NULLIF(%d, 1) DAY, "+
				"%d, 'x%[1]d'", i, i%7, i%5, i%4, i%3)
		}))
	return s
}

func TestATableWithoutAKeyIsMovedWhileClientsWrite(t *testing.T) {
	const retype = "MODIFY id BIGINT UNSIGNED" // only columns with repeated values stay as they are
	for placement, changes := range map[string][]string{
		"": {retype}, "BROADCAST": {"ADD PRIMARY KEY (id)"},
		"PARTITION BY KEY(id)": {retype, "ADD PRIMARY KEY (id)", "DROP PRIMARY KEY"},
	} {
		s := newKeyless(t, placement)
		for round, change := range changes {
			sql := "ALTER TABLE t " + change
			changer, release := heldMove(t, s, online(sql))
			s.Check(
				fmt.Sprintf("INSERT INTO t VALUES (400%d, NULL, NULL, NULL, 2, 'new'), (450%[1]d, 1, 'Á', NULL, 2, '')", round),
				"UPDATE t SET note = CONCAT(note, '!') WHERE id % 11 = 0",
				"UPDATE t SET name = IF(name = '', NULL, ''), n = NULLIF(id % 3, 1) WHERE id % 13 = 0",
				"UPDATE t SET id = id + 5000 WHERE id % 17 = 0",
				fmt.Sprintf("DELETE FROM t WHERE id %% 19 = %d", round),
				fmt.Sprintf("DELETE FROM top WHERE id = %d", round))
			release()
			requireAnswer(s, changer, sql)
		}
	}
}

func TestRowsWithoutAKeyCountAsTheyAreAtTheCutOver(t *testing.T) {
	s := newKeyless(t, "PARTITION BY KEY(id)")
	for _, c := range []struct{ change, breaks, mends string }{
		{
			"MODIFY id SMALLINT", "INSERT INTO t (id) VALUES (99999), (99999), (4000), (4001), (4002), (4003)",
			"DELETE FROM t WHERE id = 99999",
		},
		{"ADD PRIMARY KEY (id)", "INSERT INTO t (id) VALUES (9)", "DELETE FROM t WHERE id = 9 AND note IS NOT NULL"},
	} {
		sql := "ALTER TABLE t " + c.change
		for _, write := range []string{c.breaks, c.mends} {
			changer, release := heldMove(t, s, online(sql))
			s.ExecOnBoth(write)
			release()
			requireAnswer(s, changer, sql)
		}
	}
}

func TestRowsThatNoIndexTellsApartAreCopiedUnderALock(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (flag BOOL, body TEXT) BROADCAST",
		harness.InsertRows("t", 1100, func(i int) string { return fmt.Sprint("1, ", i) }))
	s.Shoal.Fails(mysql.ER_ALTER_OPERATION_NOT_SUPPORTED_REASON, online("ALTER TABLE t MODIFY flag CHAR(1)"))
	const sql = "ALTER TABLE t MODIFY body TEXT NOT NULL"
	assert.Contains(t, s.Shoal.Fails(mysql.ER_NOT_SUPPORTED_YET, online(sql)), "100 rows are equal in (`flag`)")
	s.CheckSettled()
	s.ChangeSchema(sql)
}
