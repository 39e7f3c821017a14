package reshard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func instant(sql string) string { return sql + ", ALGORITHM = INSTANT" }

var withoutOptions = strings.NewReplacer(online(""), "", instant(""), "").Replace

// acceptsAlike makes some changes of t in turn. MySQL must accept each, and Shoal those that are no exceptions.
func acceptsAlike(s *harness.StorageTwin, changes []string, exceptions ...string) {
	s.T.Helper()
	for _, change := range changes {
		s.ExecOnBoth("ALTER TABLE t " + change)
	}
	for _, change := range exceptions {
		sql := "ALTER TABLE t " + change
		s.MySQL.Exec(sql)
		s.Shoal.Fails(mysql.ER_ALTER_OPERATION_NOT_SUPPORTED_REASON, sql)
		s.Shoal.Exec(withoutOptions(sql))
	}
	s.CheckSettled()
}

// The changes are those in the tables of "Online DDL Operations" in MySQL's manual, and mixes of them.
func TestWhatMySQLChangesOnlineOrInstantlyShoalDoesToo(t *testing.T) {
	for _, c := range []struct {
		placement string
		rows      int
	}{{"", 1100}, {"PARTITION BY KEY(id)", 4800}} {
		s := harness.NewStorageTwin(t)
		s.ExecOnBoth("CREATE TABLE parent (id INT PRIMARY KEY) BROADCAST", "INSERT INTO parent VALUES (1)",
			"CREATE TABLE t (id INT NOT NULL, n INT NOT NULL, p INT, name VARCHAR(9), e ENUM('a'), KEY k (p)) "+c.placement,
			harness.InsertRows("t", c.rows, func(i int) string { return fmt.Sprintf("%d, %[1]d, 1, 'n%[1]d', 'a'", i) }),
			"SET foreign_key_checks = 0")
		acceptsAlike(s, []string{
			online("ADD KEY k2 (name)"), online("RENAME INDEX k2 TO k3"), online("ALTER INDEX k3 INVISIBLE"),
			online("DROP KEY k3"), instant("ADD a INT, ADD b INT FIRST"), instant("RENAME COLUMN a TO c"),
			instant("DROP c"), instant("ALTER b SET DEFAULT 1"), instant("MODIFY e ENUM('a', 'b')"),
			online("MODIFY name VARCHAR(20)"), instant("ADD v INT AS (n + 1)"), instant("DROP v"),
			online("AUTO_INCREMENT = 9000"), online("STATS_PERSISTENT = 0"), online("FORCE"),
			online("ADD CONSTRAINT fk FOREIGN KEY (p) REFERENCES parent (id)"),
			online("ADD x INT, ADD KEY (x), DROP KEY k, ADD KEY k (p, n), MODIFY n INT NULL, MODIFY b INT AFTER n"),
			online("DROP FOREIGN KEY fk"), online("ADD PRIMARY KEY (id), MODIFY n INT NOT NULL"),
		})
		s.ExecOnBoth("SET foreign_key_checks = 1", "ALTER TABLE t ADD FULLTEXT words (name)",
			"CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id)) "+c.placement)
		acceptsAlike(s, []string{
			online("RENAME COLUMN id TO pk"), online("RENAME COLUMN pk TO id, ADD UNIQUE (n), DROP KEY words"),
		},
			// The column that the child refers to takes the name of another.
			online("RENAME COLUMN id TO b, RENAME COLUMN b TO id, ADD KEY (e)"))
		require.NotNil(t, s.Shoal.Ask("INSERT INTO child VALUES (-1)").Err)
		s.Check("INSERT INTO child VALUES (1)", "DELETE FROM t WHERE b = 1")
	}

	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT) PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (2000))",
		harness.InsertRows("t", 1100, func(i int) string { return fmt.Sprint(i) }))
	acceptsAlike(s, []string{
		"LOCK = NONE, ADD PARTITION (PARTITION b VALUES LESS THAN MAXVALUE)", "LOCK = NONE, TRUNCATE PARTITION b",
		"LOCK = NONE, DROP PARTITION b",
	})

	// The binary log gives the values of no column exactly.
	s.ExecOnBoth("DROP TABLE t", "CREATE TABLE t (x DOUBLE) BROADCAST",
		harness.InsertRows("t", 1100, func(i int) string { return fmt.Sprint(i) }))
	acceptsAlike(s, nil, online("ADD PRIMARY KEY (x)"))
}
