package sql

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestCallReportsTheTransactionThatItLeavesOpen(t *testing.T) {
	w := homeTwin(t)
	w.Check("CREATE PROCEDURE opens() BEGIN START TRANSACTION; INSERT INTO one (n) VALUES (1); END",
		"CREATE PROCEDURE ends() COMMIT")
	other := w.Client()
	require.NotZero(t, w.Check("CALL opens()").OK.Status&mysql.SERVER_STATUS_IN_TRANS)
	require.Equal(t, "0", other.Value("SELECT COUNT(*) FROM one"))
	require.Zero(t, w.Check("CALL ends()").OK.Status&mysql.SERVER_STATUS_IN_TRANS)
	require.Equal(t, "1", other.Value("SELECT COUNT(*) FROM one"))

	// A client that leaves takes its procedure's transaction with it.
	other.Exec("CALL opens()")
	require.NoError(t, other.Socket.Close())
	require.Equal(t, "1", w.Shoal.Value("SELECT COUNT(*) FROM one FOR UPDATE"))
}

func TestProgramsNeverNameShoalsOwnAccount(t *testing.T) {
	w := homeTwin(t)
	user := w.NewUser()
	w.Check("GRANT ALL ON "+w.Database+".* TO "+user,
		"CREATE TABLE signed (id INT PRIMARY KEY, who VARCHAR(99) DEFAULT (USER())) PARTITION BY KEY(id)",
		"CREATE TABLE audit (who VARCHAR(99))",
		"CREATE TRIGGER signs AFTER DELETE ON one FOR EACH ROW INSERT INTO audit VALUES (USER())",
		"CREATE FUNCTION caller() RETURNS TEXT NO SQL RETURN SESSION_USER()",
		"CREATE FUNCTION my_id() RETURNS BIGINT NO SQL RETURN CONNECTION_ID()")
	as := w.As(user)
	as.Check("INSERT INTO signed (id) VALUES (1), (2), (3), (4)", "SELECT SUBSTRING_INDEX(who, '@', 1) FROM signed",
		"INSERT INTO one (n) VALUES (1)", "SELECT my_id() = CONNECTION_ID()",
		"CREATE VIEW owner AS SELECT id, CURRENT_USER() name FROM signed",
		"CREATE PROCEDURE whoami() SET @name = CURRENT_USER()")
	as.Check("DELETE FROM one", "SELECT caller() = USER()", "CALL whoami()", "SELECT @name")
	w.Check("SELECT name FROM owner WHERE id = 1", "SELECT name FROM owner", "CALL whoami()", "SELECT @name",
		"SELECT SUBSTRING_INDEX(who, '@', 1) FROM audit")
}

func TestProgramsMadeOnANodeAreInterpreted(t *testing.T) {
	w := homeTwin(t)
	w.Check("CREATE TABLE copied (id INT PRIMARY KEY) BROADCAST", "INSERT INTO one (n) VALUES (1)")
	for _, server := range []*harness.Conn{w.Node(harness.HomeNode), w.MySQL} {
		server.Exec("CREATE FUNCTION count_all() RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM t)",
			"CREATE FUNCTION count_twice() RETURNS INT READS SQL DATA RETURN 2 * count_all()",
			"CREATE PROCEDURE calls_function() SET @twice = count_twice()", "CREATE VIEW counted AS SELECT count_all() n",
			"CREATE TRIGGER spreads AFTER UPDATE ON one FOR EACH ROW INSERT INTO copied VALUES (NEW.id)")
	}
	w.Check("SELECT count_all()", "SELECT count_twice() FROM t", "SET @n = count_all()", "CALL calls_function()",
		"INSERT INTO one (n) VALUES (count_all())", "SELECT n, @n, @twice FROM counted", "SELECT n FROM one")
	harness.WaitUntil(t, "the trigger is taken over", func() bool {
		return w.Shoal.Ask("UPDATE one SET n = 2 WHERE id = 0").Err == nil
	})
	w.Check("UPDATE one SET n = 2")
	require.Equal(t, "2", w.Node(2).Value("SELECT COUNT(*) FROM copied"))

	// Nothing announces a trigger, so it is found by polling.
	w.Node(2).Exec("CREATE TRIGGER alters BEFORE INSERT ON copied FOR EACH ROW SET NEW.id = -NEW.id")
	harness.WaitUntil(t, "the trigger is found", func() bool {
		return w.Shoal.Ask("DELETE FROM copied WHERE id = 0").Code() == mysql.ER_NOT_SUPPORTED_YET
	})
	w.Refused("INSERT INTO copied VALUES (1)")
}

func TestLoadDataLeavesItsVariablesAndDefaults(t *testing.T) {
	w := harness.NewTwin(t)
	file := filepath.Join(t.TempDir(), "sacks.csv")
	require.NoError(t, os.WriteFile(file, []byte("1,a,10\n2,b,20\n3,c,-1\n4,d,40\n5,e,50\n"), 0o600))
	for i, placement := range []string{"", " BROADCAST", " PARTITION BY KEY(id)"} {
		for n, columns := range []string{"(id, @name, @kg) SET grams = @kg", "(@id, @name, grams) SET id = @id + 5"} {
			table := fmt.Sprintf("sack%d%d", i, n)
			load := "LOAD DATA LOCAL INFILE '" + file + "' INTO TABLE " + table + " FIELDS TERMINATED BY ',' " + columns
			w.Check("CREATE TABLE "+table+" (id INT PRIMARY KEY, grams INT CHECK (grams > 0), "+
				"loader BIGINT DEFAULT (CONNECTION_ID()))"+placement, "SET @id = 0, @name = 0, @kg = 0")
			require.Equal(t, w.MySQL.Exec(load).OK.Info, w.Shoal.Exec(load).OK.Info, load)
			w.Check("SELECT @id, @name, @kg, LAST_INSERT_ID()", "SELECT id, grams, loader = CONNECTION_ID() FROM "+table)
		}
	}
}

func TestAProcedureSharesItsCallersSavepoints(t *testing.T) {
	w := homeTwin(t)
	w.Check("CREATE PROCEDURE marks() SAVEPOINT s", "CREATE PROCEDURE undoes() ROLLBACK TO s",
		"CREATE PROCEDURE tries() BEGIN CALL marks(); INSERT INTO one (n) VALUES (1); CALL undoes(); END",
		"BEGIN", "UPDATE t SET price = 7", "CALL tries()", "SELECT n FROM one", "CALL marks()", "DELETE FROM t")
	w.Check("CALL undoes()", "SELECT SUM(price) FROM t", "ROLLBACK")
}

func TestATableCalledUserIsNotTheFunction(t *testing.T) {
	w := homeTwin(t)
	user := w.NewUser()
	w.Check("GRANT ALL ON "+w.Database+".* TO "+user, "CREATE TABLE user (name TEXT)",
		"CREATE PROCEDURE signs_up() INSERT INTO user (name) VALUES ('a')")
	w.As(user).Check("CALL signs_up()", "SELECT name FROM user")
}

func TestAProcedureSetsTheLevelOfTheNextTransaction(t *testing.T) {
	w := homeTwin(t)
	w.Check("CREATE PROCEDURE prepares() SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
		"CREATE PROCEDURE begins() BEGIN CALL prepares(); START TRANSACTION; END")
	other := harness.JoinTwin(t, harness.SharedProxy().Address, w.Database)
	for _, start := range [][]string{{"CALL prepares()", "BEGIN"}, {"BEGIN"}, {"CALL begins()"}, {"BEGIN"}} {
		w.Check(start...)
		w.Check("SELECT SUM(price) FROM t")
		other.Check("UPDATE t SET price = price + 1")
		w.Check("SELECT SUM(price) FROM t", "COMMIT")
	}
}

func TestAProgramNeverGetsTheIdOfShoalsConnection(t *testing.T) {
	w := homeTwin(t)
	w.Check("CREATE FUNCTION is_mine() RETURNS INT NO SQL RETURN IS_USED_LOCK(DATABASE()) = CONNECTION_ID()",
		"CREATE FUNCTION id_if_held() RETURNS BIGINT NO SQL "+
			"RETURN IF(IS_USED_LOCK(DATABASE()) IS NULL, 0, CONNECTION_ID())",
		"CREATE FUNCTION id_if_mine() RETURNS BIGINT NO SQL RETURN IF(is_mine(), CONNECTION_ID(), 0)",
		"CREATE FUNCTION holder() RETURNS BIGINT NO SQL RETURN IS_USED_LOCK(DATABASE())",
		"DO GET_LOCK(DATABASE(), 0)", "SELECT is_mine()", "SELECT id_if_held() = CONNECTION_ID()")
	w.Check("SELECT id_if_mine() = CONNECTION_ID(), holder() = CONNECTION_ID()")
}

func TestCurrentUserInAProgramIsShoalsAccount(t *testing.T) {
	w := homeTwin(t)
	require.NotEqual(t, w.Shoal.Value("SELECT CURRENT_USER()"), w.Node(harness.HomeNode).Value("SELECT CURRENT_USER()"))
	w.Check("CREATE FUNCTION definer() RETURNS TEXT NO SQL RETURN CURRENT_USER()",
		"CREATE FUNCTION invoker() RETURNS TEXT NO SQL SQL SECURITY INVOKER RETURN CURRENT_USER()")
	w.Check("SELECT definer() = CURRENT_USER(), invoker() = CURRENT_USER()")
}

func TestTablesThatAnotherNodesEventChangesAreRefused(t *testing.T) {
	w := homeTwin(t)
	w.Check("CREATE TABLE copied (id INT PRIMARY KEY) BROADCAST")
	w.Node(2).Exec("CREATE EVENT purges ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DELETE FROM copied")
	isRefused := func(sql string) bool { return w.Shoal.Ask(sql).Code() == mysql.ER_NOT_SUPPORTED_YET }
	harness.WaitUntil(t, "the event is found", func() bool { return isRefused("SELECT id FROM copied") })
	w.Refused("INSERT INTO copied VALUES (1)")
	w.Check("SELECT COUNT(*) FROM t")
	w.Node(2).Exec("DROP EVENT purges")
	harness.WaitUntil(t, "the event is gone", func() bool { return !isRefused("SELECT id FROM copied") })
}

func TestAColumnThatTheCatalogLacksGivesAnError(t *testing.T) {
	w := homeTwin(t)
	w.Check("INSERT INTO one (n) VALUES (1)")
	w.Node(harness.HomeNode).Exec("ALTER TABLE one ADD later INT")
	w.Shoal.Fails(mysql.ER_TABLE_DEF_CHANGED, "SELECT one.*, total FROM one, (SELECT SUM(price) total FROM t) d")
}
