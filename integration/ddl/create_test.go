package ddl

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/schema"
)

func TestCreateTableFromAQuery(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT PRIMARY KEY, email VARCHAR(20) NOT NULL DEFAULT 'x', n INT) CHARSET utf8mb4 PARTITION BY KEY(id)", people("t"),
		"CREATE TABLE one (id INT, n INT)", "INSERT INTO one VALUES "+harness.EightRows, "SET @least = 3")
	for _, x := range []struct{ head, placement, query string }{
		{"copy", "", "AS SELECT * FROM t ORDER BY n DESC LIMIT 5"},
		{
			"sums (UNIQUE (total))", "PARTITION BY KEY(k)",
			"SELECT t.n % 3 AS k, SUM(t.id) AS total, AVG(one.n), MAX(email) FROM t JOIN one USING (n) GROUP BY 1",
		},
		{
			"IF NOT EXISTS small (extra INT DEFAULT 7, PRIMARY KEY (k), CHECK (k >= 0))", "BROADCAST",
			"IGNORE (SELECT 0 AS k FROM one WHERE id > @least)",
		},
		{"IF NOT EXISTS small", "BROADCAST", "AS SELECT 1 AS other"},
		{
			"numbered (pk INT AUTO_INCREMENT PRIMARY KEY)", "PARTITION BY KEY()",
			"WITH c AS (SELECT id FROM t UNION SELECT 99) SELECT * FROM c ORDER BY id",
		},
	} {
		got := s.Shoal.Exec("CREATE TABLE " + x.head + " " + x.placement + " " + x.query)
		want := s.MySQL.Exec("CREATE TABLE " + x.head + " " + x.query)
		assert.Equal(t, want.OK.Info, got.OK.Info, x.head)
		assert.Equal(t, want.OK.AffectedRows, got.OK.AffectedRows, x.head)
		assert.ElementsMatch(t, s.MySQL.Rows("SHOW WARNINGS"), s.Shoal.Rows("SHOW WARNINGS"), x.head)
	}
	s.FailsAlike("CREATE TABLE bad (PRIMARY KEY (k)) SELECT 1 AS k FROM t", "CREATE TABLE bad SELECT nope FROM t",
		"CREATE TABLE copy SELECT 1",
		"CREATE TABLE bad SELECT id, id FROM t", "CREATE TABLE nowhere.bad SELECT 1")
	assert.Equal(t, schema.Sharded, s.ObservedTable("sums").Placement)
	assert.Equal(t, schema.Broadcast, s.ObservedTable("small").Placement)
}

func TestTheDefaultPlacementShardsByPrimaryKey(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Shoal.Exec("CREATE TABLE old (id INT PRIMARY KEY)", "SET shoal_default_placement = 'sharded'")
	for definition, want := range map[string]struct {
		placement schema.Placement
		warning   string
	}{
		"(a INT, b INT, PRIMARY KEY (b, a))": {schema.Sharded, ""},
		"(a INT PRIMARY KEY) BROADCAST":      {schema.Broadcast, ""},
		"LIKE old":                           {schema.Single, ""},
		"(a INT PRIMARY KEY) PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN MAXVALUE)": {schema.Single, ""},
		"(a INT UNIQUE)":                      {schema.Single, "no primary key"},
		"(a DOUBLE PRIMARY KEY)":              {schema.Single, "cannot be a shard key"},
		"(a INT PRIMARY KEY) ENGINE = MyISAM": {schema.Single, "not InnoDB"},
	} {
		s.Shoal.Exec("CREATE TABLE t " + definition)
		warnings := s.Shoal.Rows("SHOW WARNINGS")
		if want.warning == "" {
			assert.Empty(t, warnings, definition)
		} else if assert.Len(t, warnings, 1, definition) {
			assert.Contains(t, warnings[0][2], want.warning)
		}
		assert.Equal(t, want.placement, s.ObservedTable("t").Placement, definition)
		s.Shoal.Exec("DROP TABLE t")
	}
	s.Shoal.Exec("CREATE TABLE parent (id INT PRIMARY KEY)")
	s.Shoal.Exec("CREATE TABLE child (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES parent (id))")
	assert.Equal(t, schema.Sharded, s.ObservedTable("child").Placement)
	s.Shoal.Fails(mysql.ER_NO_REFERENCED_ROW_2, "INSERT INTO child VALUES (1, 1)")
}

func TestCountersFollowTheirTable(t *testing.T) {
	s := harness.NewStorageTwin(t)
	const insert = "INSERT INTO t (n) VALUES (1), (2)"
	for _, sql := range []string{
		"CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT) AUTO_INCREMENT = 40 PARTITION BY KEY(id)",
		"ALTER TABLE t AUTO_INCREMENT = 100", "ALTER TABLE t AUTO_INCREMENT = 1", "ALTER TABLE t MODIFY n BIGINT",
		"ALTER TABLE t ADD x INT",
		"RENAME TABLE t TO u, u TO t", "ALTER TABLE t BROADCAST", "TRUNCATE t",
	} {
		s.ExecOnBoth(sql)
		s.Check(insert, "DELETE FROM t WHERE n = 2", "SELECT * FROM t")
		const show = "SHOW CREATE TABLE t"
		assert.Equal(t, harness.CounterOption.FindString(s.MySQL.Rows(show)[0][1]),
			harness.CounterOption.FindString(s.Shoal.Rows(show)[0][1]), sql)
	}
}

func TestAProcedureFromBeforeShoalReachesAllNodes(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT) PARTITION BY KEY(id)", "INSERT INTO t VALUES (1), (2), (3), (4), (5), (6)",
		"CREATE PROCEDURE outer_one() CALL inner_one()", "CREATE PROCEDURE fine() DO 1")
	for _, server := range []*harness.Conn{s.Nodes[harness.HomeNode], s.MySQL} {
		server.Exec("CREATE PROCEDURE inner_one() DELETE FROM t")
	}
	s.Check("CALL outer_one()", "SELECT * FROM t")
	s.ExecOnBoth("CALL fine()", "CREATE TABLE u (id INT) PARTITION BY KEY(id)")
}
