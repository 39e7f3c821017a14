package sql

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestKillStopsALoop(t *testing.T) {
	w := homeTwin(t)
	const loop = "DECLARE i INT DEFAULT (SELECT COUNT(*) FROM t); DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END; " +
		"DO GET_LOCK(DATABASE(), 0); LOOP SET i = 1 - i; END LOOP; "
	w.Check("CREATE PROCEDURE spins() BEGIN "+loop+"END",
		"CREATE FUNCTION spun() RETURNS INT READS SQL DATA BEGIN "+loop+"RETURN 1; END",
		"CREATE TRIGGER spinning AFTER DELETE ON t FOR EACH ROW BEGIN "+loop+"END")
	killer, id := w.Client(), w.Shoal.Value("SELECT CONNECTION_ID()")
	for _, sql := range []string{"CALL spins()", "SELECT spun()", "DELETE FROM t"} {
		w.Shoal.Send(mysql.COM_QUERY, sql)
		awaitValue(t, killer, "SELECT IS_FREE_LOCK(DATABASE())", "0")
		killer.Exec("KILL QUERY " + id)
		assert.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, w.Shoal.Receive().Code(), sql)
		w.Shoal.Exec("DO RELEASE_ALL_LOCKS()")
	}
	w.Check("SELECT * FROM t")
}

func TestInterpretedProgramsHaveTheRightsOfDefinerOrInvoker(t *testing.T) {
	w := homeTwin(t)
	owner, caller := w.NewUser(), w.NewUser()
	w.Check("CREATE TABLE secret (id INT PRIMARY KEY) PARTITION BY KEY(id)",
		"GRANT EXECUTE, TRIGGER ON "+w.Database+".* TO "+owner, "GRANT SELECT, UPDATE ON t TO "+owner,
		"GRANT INSERT ON t TO "+caller,
		"CREATE DEFINER = "+owner+" PROCEDURE raises() UPDATE t SET price = price + 1",
		"CREATE DEFINER = "+owner+" PROCEDURE invokes() SQL SECURITY INVOKER UPDATE t SET price = 0",
		"CREATE DEFINER = "+owner+" PROCEDURE pries() SET @n = (SELECT COUNT(*) FROM secret)",
		"CREATE DEFINER = "+owner+" PROCEDURE runs(q TEXT) BEGIN SET @q = q; PREPARE s FROM @q; EXECUTE s; END",
		"CREATE DEFINER = "+owner+" FUNCTION total() RETURNS INT READS SQL DATA RETURN (SELECT SUM(price) FROM t)",
		"CREATE DEFINER = "+owner+" TRIGGER noted AFTER INSERT ON t FOR EACH ROW INSERT INTO secret VALUES (NEW.id)")
	uses := []string{
		"CALL raises()", "CALL invokes()", "CALL pries()", "SELECT total()", "SELECT SUM(price) FROM t",
		"INSERT INTO t (id) VALUES (10)", "SELECT CURRENT_USER()",
	}
	w.As(caller).Check(uses...)
	w.Check("GRANT EXECUTE ON "+w.Database+".* TO "+caller, "GRANT INSERT ON secret TO "+owner)
	w.As(caller).Check(uses...)
	w.WithResults().Check("CALL runs('UPDATE t SET name = NULL')", "CALL runs('DELETE FROM t')",
		"CALL runs('DROP TABLE secret')")
	w.Check("CALL pries()", "CALL invokes()", "REVOKE TRIGGER ON "+w.Database+".* FROM "+owner,
		"INSERT INTO t (id) VALUES (11)", "REVOKE EXECUTE ON "+w.Database+".* FROM "+owner, "CALL raises()",
		"SELECT total()", "CREATE DEFINER = nobody PROCEDURE orphan() DELETE FROM t", "CALL orphan()", "SELECT * FROM t",
		"SELECT * FROM secret")
}

func TestATriggersDefinerNeedsRightsOnTheColumnsOfItsRows(t *testing.T) {
	w := homeTwin(t)
	owner := w.NewUser()
	w.Check("GRANT TRIGGER ON t TO "+owner,
		"CREATE DEFINER = "+owner+" TRIGGER copies BEFORE UPDATE ON t FOR EACH ROW SET NEW.name = OLD.price")
	for _, right := range []string{"SELECT (id)", "SELECT (price)", "UPDATE (id)", "UPDATE (name)"} {
		w.Check("GRANT "+right+" ON t TO "+owner, "UPDATE t SET price = 9 WHERE id = 1", "SELECT * FROM t")
	}
	require.Equal(t, "1.50", w.Shoal.Value("SELECT name FROM t WHERE id = 1"))
}

func TestAHandlerRetriesAfterADeadlock(t *testing.T) {
	l := harness.NewLedger(t)
	l.Check(`CREATE PROCEDURE transfers() BEGIN
		DECLARE done INT DEFAULT 0;
		WHILE NOT done DO BEGIN
			DECLARE EXIT HANDLER FOR 1213 SET @retries = @retries + 1;
			START TRANSACTION; ` + l.Add(1, -1) + "; " + l.Add(2, 1) + `; COMMIT;
			SET done = 1;
		END; END WHILE; END`)
	// The other transaction is older and has changed more, so the procedure's is the victim.
	other := l.Client()
	other.Exec("BEGIN", l.Add(2, 5), l.Add(3, 5), l.Add(3, -5))
	l.Shoal.Exec("SET @retries = 0")
	l.Shoal.Send(mysql.COM_QUERY, "CALL transfers()")
	l.AwaitLockWaits(1)
	other.Exec(l.Add(1, -5), "COMMIT")
	require.Nil(t, l.Shoal.Receive().Err)
	assert.Equal(t, "1", l.Shoal.Value("SELECT @retries"))
	l.MySQL.Exec(l.Add(1, -6), l.Add(2, 6))
	l.Check(l.BalancesSQL())
}

func TestLoadDataFiresTriggers(t *testing.T) {
	w := homeTwin(t)
	w.Check("CREATE TRIGGER fills BEFORE INSERT ON t FOR EACH ROW SET NEW.id = NEW.id * 2, NEW.price = NEW.id",
		"CREATE TRIGGER notes AFTER INSERT ON t FOR EACH ROW INSERT INTO one (n) VALUES (NEW.id)",
		"CREATE TRIGGER drops AFTER DELETE ON t FOR EACH ROW INSERT INTO one (n) VALUES (-OLD.id)")
	for _, rest := range []string{
		"INTO TABLE t (id, name)", "REPLACE INTO TABLE t (id, @name) SET name = UPPER(@name)",
	} {
		load := harness.LoadSQL(t, "2\tx\n7\ty\n8\tz\n7\tw\n", rest)
		w.Check(load, "SELECT * FROM t", "SELECT n FROM one ORDER BY id")
	}
}

func TestFunctionsReadAllNodesAtReadCommitted(t *testing.T) {
	w := homeTwin(t)
	other := harness.JoinTwin(t, harness.SharedProxy().Address, w.Database)
	w.Check("CREATE FUNCTION below(p INT) RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM t WHERE price < p)",
		"CREATE TRIGGER counts AFTER UPDATE ON t FOR EACH ROW INSERT INTO one (n) VALUES (below(100))",
		"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
	for _, start := range []string{"DO 0", "BEGIN"} {
		w.Check(start, "SELECT id, below(id) FROM t")
		other.Check("INSERT INTO t SELECT MAX(id) + 1, 'n', 0 FROM t")
		w.Check("SELECT id, below(id) FROM t", "UPDATE t SET price = price + 50 ORDER BY id",
			"SELECT id, below(55) FROM t", "COMMIT", "SELECT n FROM one ORDER BY id")
	}
}

func TestTriggersAreShownAsTheyWereWritten(t *testing.T) {
	w := homeTwin(t)
	w.Check("CREATE TRIGGER b BEFORE INSERT ON t FOR EACH ROW SET NEW.name = 'é\\''",
		"CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW PRECEDES b l: BEGIN LEAVE l; END l",
		"CREATE TRIGGER c AFTER DELETE ON one FOR EACH ROW DELETE FROM t WHERE id = OLD.n",
		"SELECT trigger_name, action_order, action_statement, definer FROM information_schema.triggers "+
			"WHERE trigger_schema = DATABASE()")
	for _, name := range []string{"a", "b", "c"} {
		show := "SHOW CREATE TRIGGER " + name
		assert.Equal(t, w.MySQL.Rows(show)[0][:5], w.Shoal.Rows(show)[0][:5])
	}
	got, want := w.Shoal.Rows("SHOW TRIGGERS"), w.MySQL.Rows("SHOW TRIGGERS")
	require.Len(t, got, len(want))
	for i := range want {
		assert.Equal(t, want[i][:5], got[i][:5])
	}
}

func TestGetDiagnosticsCountsOnlyItsOwnConditions(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("DO 1 / 0")
	assert.Zero(t, w.Check("GET DIAGNOSTICS @n = NUMBER").OK.Warnings)
	assert.EqualValues(t, 1, w.Check("GET DIAGNOSTICS CONDITION 5 @code = MYSQL_ERRNO").OK.Warnings)
	w.Check("SHOW WARNINGS", "SELECT @n")
}

func TestAProcedureWithAResultDoesNothingForAClientThatTakesNone(t *testing.T) {
	w := homeTwin(t)
	w.Check("CREATE PROCEDURE p() BEGIN DELETE FROM t; SELECT 1; END")
	assert.EqualValues(t, mysql.ER_SP_BADSELECT, w.Check("CALL p()").Code())
	w.Check("SELECT * FROM t")
}

func TestAnUpsertCountsAChangeThatATriggerUndoes(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, k INT UNIQUE, n INT) PARTITION BY KEY(id)",
		"CREATE TRIGGER keeps BEFORE UPDATE ON t FOR EACH ROW SET NEW.n = OLD.n", "INSERT INTO t VALUES (1, 1, 0)")
	for _, capability := range []uint32{mysql.CLIENT_MULTI_RESULTS, mysql.CLIENT_FOUND_ROWS} {
		shoal := harness.Client(t, w.Database, capability)
		plain := harness.Connect(t, w.MySQL.Socket.RemoteAddr().String(), w.Database, capability)
		for _, sql := range []string{
			"INSERT INTO t VALUES (NULL, 1, 0) ON DUPLICATE KEY UPDATE n = n + 1",
			"INSERT INTO t VALUES (50, 1, 0), (NULL, 1, 0) ON DUPLICATE KEY UPDATE n = n + 1",
			"INSERT IGNORE INTO t VALUES (1, 1, 0), (1, 1, 1) ON DUPLICATE KEY UPDATE n = VALUES(n)",
			"INSERT INTO t VALUES ()",
		} {
			got, want := shoal.Ask(sql), plain.Ask(sql)
			assert.Empty(t, harness.Difference(sql, got, want), sql)
			assert.Equal(t, want.OK.Info, got.OK.Info, sql)
		}
	}
}
