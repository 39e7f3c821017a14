package reshard

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// online is a statement with LOCK = NONE, which only Shoal can keep to for most of these changes.
func online(sql string) string { return sql + ", LOCK = NONE" }

// MySQL names its own copy of a table in some errors, and the rows of a sharded table are numbered by node.
var copyName, rowNumber = regexp.MustCompile(`#sql-\w+`), regexp.MustCompile(`row \d+`)

// requireAnswer compares the reply to an ALTER TABLE of t with the reference's.
func requireAnswer(s *harness.StorageTwin, changer *harness.Conn, sql string) {
	s.T.Helper()
	got, want := changer.Receive(), s.MySQL.Ask(harness.Unsharded(sql))
	require.Equal(s.T, want.Code(), got.Code(), "%s: %v", sql, got.Err)
	if want.Err != nil {
		message := copyName.ReplaceAllString(want.Err.Message, "t")
		assert.Equal(s.T, rowNumber.ReplaceAllString(message, ""), rowNumber.ReplaceAllString(got.Err.Message, ""))
	}
	assert.Equal(s.T, want.OK.Info, got.OK.Info, sql)
	assert.Equal(s.T, want.OK.AffectedRows, got.OK.AffectedRows, sql)
	s.CheckSettled()
}

func TestAMoveConvertsAsMySQLDoes(t *testing.T) {
	s := harness.NewStorageTwin(t)
	const columns = `(id INT PRIMARY KEY, e ENUM('b', '2', 'a'), m SET('x', 'y'), f FLOAT, d DECIMAL(6,3), n INT,
		l VARCHAR(9) CHARSET latin1, bits BIT(8), at DATETIME(3), day DATE, v INT AS (id * 2), CONSTRAINT c CHECK (id > 0))`
	rows := harness.InsertRows("t (id, e, m, f, d, n, l, bits, at)", 12, func(i int) string {
		return fmt.Sprintf("%d, %d, %d, %[1]d.1, %[1]d.255, NULLIF(%[1]d * 20, 180), 'é%[1]d', %[1]d + 48, "+
			"'2021-03-28 01:%02[1]d:59.5'", i, i%3+1, i%4)
	})
	const strict, lax = "SET sql_mode = DEFAULT", "SET sql_mode = ''"
	s.ExecOnBoth("SET time_zone = '+05:30', timestamp = 1700000000")
	for _, placement := range []string{"BROADCAST", "PARTITION BY KEY(id)"} {
		s.ExecOnBoth("DROP TABLE IF EXISTS t", "CREATE TABLE t "+columns+" "+placement, rows)
		for _, c := range []struct{ mode, change string }{
			{strict, "MODIFY n TINYINT"},
			{strict, "MODIFY l VARCHAR(2) CHARSET latin1"},
			{strict, "MODIFY l VARBINARY(2)"},
			{strict, "MODIFY n INT NOT NULL"},
			{strict, "MODIFY n BIGINT NOT NULL"},
			{strict, "DROP PRIMARY KEY, ADD PRIMARY KEY (n)"},
			{strict, "DROP CHECK c, ADD CHECK (1 / (id - 7) < 9)"},
			{strict, "ADD CONSTRAINT small CHECK (n < 200)"},
			{strict, "ADD born DATE NOT NULL"},
			{strict, "MODIFY e ENUM('a', 'b', '2'), MODIFY m SET('y', 'z', 'x'), MODIFY f DOUBLE, MODIFY d DECIMAL(5,2)"},
			{strict, "MODIFY e INT, MODIFY m TEXT, MODIFY f VARCHAR(30), MODIFY bits CHAR(3), MODIFY at TIMESTAMP NULL"},
			{strict, "CONVERT TO CHARACTER SET utf8mb4, CHANGE id code VARCHAR(5), DROP v, DROP CHECK c, ADD w INT(3) FIRST"},
			{lax, "MODIFY n TINYINT NOT NULL, MODIFY day DATE NOT NULL, ADD made TIMESTAMP DEFAULT NOW()"},
			{strict, "MODIFY w INT, DROP PRIMARY KEY, ADD PRIMARY KEY (l, code), ADD UNIQUE (d)"},
		} {
			sql := "ALTER TABLE t " + c.change
			s.ExecOnBoth(c.mode)
			got, want := s.Shoal.Ask(online(sql)), s.MySQL.Ask(sql)
			require.Equal(t, want.Code(), got.Code(), "%s: %v", sql, got.Err)
			assert.Equal(t, want.OK.Info, got.OK.Info, sql)
			assert.Equal(t, want.OK.AffectedRows, got.OK.AffectedRows, sql)
			if placement == "BROADCAST" { // the rows of a sharded table are numbered by node
				assert.Equal(t, want.Err, got.Err, sql)
			}
			if want.Err != nil {
				continue
			}
			if placement == "BROADCAST" {
				assert.Equal(t, s.MySQL.Rows("SHOW WARNINGS"), s.Shoal.Rows("SHOW WARNINGS"), sql)
			}
			s.Check("SELECT * FROM t")
		}
		s.ExecOnBoth("SET time_zone = DEFAULT")
		s.CheckSettled()
	}
}

func TestRowsWrittenDuringAConversionCountAsTheyAreAtTheCutOver(t *testing.T) {
	s := newMovable(t, "PARTITION BY KEY(id)")
	s.ExecOnBoth("CREATE TABLE parent (id SMALLINT PRIMARY KEY, code VARCHAR(9) UNIQUE) PARTITION BY KEY(id)",
		"INSERT INTO parent SELECT id, CONCAT('c', id) FROM t", "ALTER TABLE t ADD code VARCHAR(9)",
		"UPDATE t SET code = CONCAT('C', id)")
	for _, c := range []struct{ change, breaks, mends string }{
		{"MODIFY n SMALLINT", "UPDATE t SET n = 99999 WHERE id = 7", "UPDATE t SET n = 7 WHERE id = 7"},
		{"MODIFY n SMALLINT NOT NULL", "INSERT INTO t (id) VALUES (400)", "DELETE FROM t WHERE id = 400"},
		{"ADD CHECK (n > 0)", "UPDATE t SET n = -n WHERE id < 4", "UPDATE t SET n = id, id = id + 500 WHERE id < 4"},
		{
			"MODIFY id VARCHAR(5), DROP PRIMARY KEY, ADD PRIMARY KEY (n)",
			"UPDATE t SET n = 9 WHERE id = 10", "UPDATE t SET n = 10 WHERE id = 9",
		},
		{
			"ADD FOREIGN KEY (n) REFERENCES parent (id)",
			"DELETE FROM parent WHERE id = 20", "DELETE FROM t WHERE n = 20",
		},
		{
			"ADD FOREIGN KEY (code) REFERENCES parent (code) ON DELETE CASCADE",
			"UPDATE t SET code = 'new' WHERE n = 30", "INSERT INTO parent VALUES (999, 'NEW')",
		},
	} {
		sql := "ALTER TABLE t " + c.change
		changer, release := heldMove(t, s, online(sql))
		s.ExecOnBoth(c.breaks)
		release()
		requireAnswer(s, changer, sql)

		changer, release = heldMove(t, s, online(sql))
		s.ExecOnBoth(c.mends)
		release()
		requireAnswer(s, changer, sql)
	}
	s.Check("DELETE FROM parent WHERE id = 999", "INSERT INTO t VALUES (1, 1000, NULL)")
}

func TestAConversionFollowsCascadesAndHiddenChanges(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE top (id INT PRIMARY KEY) BROADCAST", "INSERT INTO top VALUES (0), (1), (2), (3)",
		"CREATE TABLE t (code VARCHAR(9) PRIMARY KEY, top INT, n INT, "+
			"FOREIGN KEY (top) REFERENCES top (id) ON DELETE CASCADE ON UPDATE CASCADE) CHARSET latin1 PARTITION BY KEY(code)",
		harness.InsertRows("t", 300, func(i int) string { return fmt.Sprintf("'é%d', %d, %[1]d", i, i%4) }))
	const sql = "ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4, RENAME TO r"
	changer, release := heldMove(t, s, online(sql))
	s.ExecOnBoth("DELETE FROM top WHERE id = 1", "UPDATE top SET id = 9 WHERE id = 2",
		"UPDATE t SET code = UPPER(code) WHERE n < 9")
	const hidden = "DELETE FROM t WHERE n > 280"
	s.MySQL.Exec(hidden)
	for node := range harness.NodeCount {
		s.Node(node).Exec("SET binlog_format = STATEMENT", hidden)
	}
	release()
	requireAnswer(s, changer, sql)
}

// newLarge returns a table t with too many rows on each node to be changed under a lock.
func newLarge(t *testing.T, placement string) *harness.StorageTwin {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT NOT NULL, name VARCHAR(9), "+
		"UNIQUE (name), KEY k (n)) "+placement,
		harness.InsertRows("t", 4800, func(i int) string { return fmt.Sprintf("%d, %[1]d, 'n%[1]d'", i) }))
	return s
}

func TestWhatIsOnlineInMySQLLetsClientsWrite(t *testing.T) {
	for _, placement := range []string{"", "PARTITION BY KEY(id)"} {
		s := newLarge(t, placement)
		s.ExecOnBoth("CREATE TRIGGER doubles BEFORE UPDATE ON t FOR EACH ROW SET NEW.n = NEW.n * 2")
		const sql = "ALTER TABLE t ADD extra INT DEFAULT 3 AFTER id, ADD KEY (extra), MODIFY n INT NULL, DROP KEY k, LOCK = NONE"
		changer, release := heldMove(t, s, sql)
		s.Check("UPDATE t SET n = 5 WHERE id < 9", "INSERT INTO t (n) VALUES (1)", "DELETE FROM t WHERE id > 4000")
		release()
		requireAnswer(s, changer, sql)
		s.Check("UPDATE t SET n = 5 WHERE id < 9", "INSERT INTO t (n) VALUES (NULL)", "SELECT SUM(n) FROM t")
	}
}

func TestQuickChangesCopyNoRowsAndOptionsAreKeptOrRefused(t *testing.T) {
	s := newLarge(t, "PARTITION BY KEY(id)")
	tableIDs := func() [][]string {
		return s.Gather("SELECT table_id FROM information_schema.innodb_tables WHERE name = '" + s.Database + "/t'")
	}
	before := tableIDs()
	for _, change := range []string{
		"ADD a INT, ADD b INT FIRST, ALGORITHM = INSTANT", "DROP a, LOCK = NONE", "RENAME COLUMN b TO c, LOCK = NONE",
		"MODIFY name VARCHAR(40), ALGORITHM = INPLACE, LOCK = NONE", "DROP KEY k, ADD KEY k2 (n, c), LOCK = NONE",
	} {
		s.CheckExactly("ALTER TABLE t " + change)
	}
	assert.Equal(t, before, tableIDs())
	const long = "INSERT INTO t (id, n, name) VALUES (9000, 0, REPEAT('x', 40))"
	s.Check(long, strings.Replace(long, "9000", "9001", 1), "SELECT id FROM t WHERE name = REPEAT('x', 40)")

	s.ExecOnBoth("CREATE TABLE keyless (n FLOAT NOT NULL) BROADCAST", "INSERT INTO keyless SELECT n FROM t")
	for _, sql := range []string{
		"ALTER TABLE t ALGORITHM = INSTANT PARTITION BY KEY(n)", "ALTER TABLE t MODIFY n BIGINT, ALGORITHM = INPLACE",
		"ALTER TABLE keyless MODIFY n FLOAT NULL, LOCK = NONE", "ALTER TABLE keyless MODIFY n BIGINT, LOCK = NONE",
		"ALTER TABLE keyless ADD UNIQUE (n), ALGORITHM = INPLACE",
	} {
		s.Shoal.Fails(mysql.ER_ALTER_OPERATION_NOT_SUPPORTED_REASON, sql)
	}
	s.ChangeSchema("ALTER TABLE keyless MODIFY n FLOAT NULL")
}

func TestAChangeThatOnlyLooksQuickIsAMove(t *testing.T) {
	s := newLarge(t, "PARTITION BY KEY(id)")
	moves := func(sql string) {
		changer, release := heldMove(t, s, sql)
		release()
		requireAnswer(s, changer, sql)
	}
	// MySQL rebuilds a table instead of giving it a 65th version.
	for range 32 {
		s.Nodes[2].Exec("ALTER TABLE t ADD z INT", "ALTER TABLE t DROP z")
	}
	s.Shoal.Fails(mysql.ER_ALTER_OPERATION_NOT_SUPPORTED_REASON, "ALTER TABLE t ADD z INT, ALGORITHM = INSTANT")
	moves("ALTER TABLE t ADD z INT")

	s.ExecOnBoth("DROP TABLE t", "CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY RANGE (id) "+
		"(PARTITION p VALUES LESS THAN (2000))", harness.InsertRows("t", 1100, func(i int) string {
		return fmt.Sprint(i, ", 1")
	}))
	s.CheckExactly("ALTER TABLE t LOCK = NONE, ADD PARTITION (PARTITION q VALUES LESS THAN MAXVALUE)")
	moves("ALTER TABLE t ALTER n SET DEFAULT 1, ADD KEY (n)")
}

func TestValuesThatNoMoveCanCarryAreConvertedOnTheNodes(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT PRIMARY KEY, n INT, j JSON, b BLOB) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES (1, 1, NULL, 'x')", "UPDATE t SET j = JSON_ARRAY(b)")
	s.Refused(online("ALTER TABLE t MODIFY n BIGINT"))
	s.CheckExactly("ALTER TABLE t MODIFY n BIGINT")
	s.CheckSettled()
}

func TestASingleTableLosesNoWriteMadeOnTheHomeNode(t *testing.T) {
	s := newLarge(t, "")
	changer, release := heldMove(t, s, "ALTER TABLE t MODIFY n BIGINT")
	direct, stop, written := s.Node(harness.HomeNode), make(chan struct{}), make(chan int)
	go func() {
		for count := 0; ; {
			select {
			case <-stop:
				written <- count
				return
			default:
				count += int(direct.Ask("INSERT INTO t (n) VALUES (-1)").OK.AffectedRows)
			}
		}
	}()
	release()
	answer := changer.Receive()
	close(stop)
	assert.Equal(t, fmt.Sprint(<-written), s.Shoal.Value("SELECT COUNT(*) FROM t WHERE n = -1"))
	require.Nil(t, answer.Err)
}

func TestValuesThatChangePlacesAreNoDuplicates(t *testing.T) {
	s := newLarge(t, "")
	const sql = "ALTER TABLE t MODIFY n BIGINT, ADD UNIQUE (n)"
	changer, release := heldMove(t, s, online(sql))
	s.ExecOnBoth("UPDATE t SET n = (n + 999) % 4800 + 1")
	release()
	requireAnswer(s, changer, sql)
}

func TestAColumnThatStopsBeingGeneratedKeepsItsValues(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP, day DATE AS (DATE(at)) STORED) BROADCAST",
		"SET time_zone = '+09:00'", "INSERT INTO t (id, at) VALUES (1, '2020-01-02 03:00')", "SET time_zone = '+00:00'")
	s.Refused(online("ALTER TABLE t MODIFY day DATETIME"))
	s.ExecOnBoth("SET time_zone = '+09:00'", "ALTER TABLE t MODIFY day DATETIME")
	s.Check("SELECT * FROM t")
}
