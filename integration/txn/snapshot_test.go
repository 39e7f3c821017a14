package txn

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// checkTwinHistory has a client of each server run some statements, and then another client change every balance. The
// first must then see the same rows on both servers.
func checkTwinHistory(l *harness.Ledger, before ...string) {
	l.Check(before...)
	for _, other := range []*harness.Conn{l.Client(), harness.Connect(l.Shoal.T, harness.Reference(), l.Database)} {
		other.Exec("UPDATE account SET balance = balance + 1")
		require.NoError(l.Shoal.T, other.Socket.Close())
	}
	l.Check(l.Read(2), l.Read(0), harness.LedgerTotal, "ROLLBACK")
}

func TestASnapshotIsTakenWhenMySQLTakesIt(t *testing.T) {
	l := harness.NewLedger(t)
	l.Check("CREATE TABLE one (id INT PRIMARY KEY)", "INSERT INTO one VALUES (1)",
		"CREATE TABLE member (id INT PRIMARY KEY, mail VARCHAR(9) UNIQUE) PARTITION BY KEY(id)",
		"INSERT INTO member VALUES (1, 'a'), (2, 'b'), (3, 'c')", "CREATE TEMPORARY TABLE own (id INT)",
		"CREATE PROCEDURE locks() SELECT id INTO @id FROM one FOR UPDATE")
	for _, first := range []string{
		"SELECT * FROM one", "SELECT * FROM own", "SELECT * FROM member WHERE mail = 'b'", "SHOW TABLES", "DESCRIBE one",
		"SELECT 1 FROM information_schema.tables WHERE table_name = 'one' AND table_schema = DATABASE()",
		"SELECT * FROM one WHERE id > (SELECT COUNT(*) FROM own) FOR UPDATE",

		"SELECT 1", "SHOW VARIABLES LIKE 'autocommit'", "SELECT * FROM one FOR UPDATE", "CALL locks()",
		"SELECT * FROM member WHERE mail = 'b' FOR SHARE", "SELECT SOUNDEX(mail) FROM member FOR UPDATE",
		"UPDATE member SET id = id + 10, mail = CONCAT(mail, 'x')", "INSERT INTO member VALUES (2 + 2, 'd')",
		"INSERT INTO member SELECT id + 20, NULL FROM member", "REPLACE INTO member VALUES (9, 'a')",
		"SELECT id FROM member ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED",
	} {
		checkTwinHistory(l, "BEGIN", first)
	}
}

func TestAWrongGuessOfOneNodeNeverShowsALaterState(t *testing.T) {
	l := harness.NewLedger(t)
	writer := harness.Connect(t, harness.StartProxy(t, harness.Nodes()).Address, l.Database)
	train := func(sql string) {
		for range 1000 {
			l.Shoal.Exec("BEGIN", sql)
		}
	}
	harmless, harmful := l.Read(1), l.Read(1)+" LIMIT 1"
	train(harmless)
	l.Shoal.Exec("BEGIN", harmless)
	writer.Exec(l.Add(1, 1), l.Add(3, 1))
	require.Equal(t, "0", l.Shoal.Value(l.Read(2)), "nothing has committed there")
	require.Equal(t, "0", l.Shoal.Value(l.Read(1)))

	train(harmful)
	l.Shoal.Exec("BEGIN", harmful, l.Add(0, 7))
	writer.Exec(l.Add(2, 1))
	l.Shoal.Fails(mysql.ER_LOCK_DEADLOCK, l.Read(2))
	l.Shoal.Exec("BEGIN", harmful)
	writer.Exec(l.Add(2, 1))
	require.Equal(t, "0,1,1,1", l.Balances(l.Shoal), "the second try does not guess")
	l.Shoal.Exec("COMMIT")
}

func TestAProceduresQueryIsPartOfTheSnapshot(t *testing.T) {
	l := harness.NewLedger(t)
	l.Shoal.Exec("CREATE TABLE one (n INT)", "CREATE PROCEDURE counts() SELECT COUNT(*) INTO @n FROM one")
	l.Shoal.Exec("BEGIN", "CALL counts()")
	l.Client().Exec("BEGIN", "INSERT INTO one VALUES (1)", l.Add(0, 1), l.Add(1, -1), "COMMIT")
	require.Equal(t, "0", l.Shoal.Value(l.Read(0)))
	l.Shoal.Fails(mysql.ER_LOCK_DEADLOCK, l.Read(1))
}

func TestReadCommittedSeesItsOwnChangesAndOthersCommits(t *testing.T) {
	l := harness.NewLedger(t)
	l.Check("CREATE TABLE log (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id)", "CREATE TABLE one (n INT)",
		"CREATE TABLE copy (n INT)", "CREATE TRIGGER copies AFTER INSERT ON one FOR EACH ROW INSERT INTO copy VALUES (1)",
		"SET transaction_isolation = 'READ-COMMITTED'")
	checkTwinHistory(l, "BEGIN", harness.LedgerTotal, "INSERT INTO log SELECT id, balance FROM account",
		"SELECT * FROM log JOIN account USING (id) ORDER BY id DESC LIMIT 3, 5", "INSERT INTO one VALUES (1)",
		"SELECT COUNT(*) FROM copy, account", "SELECT id FROM log WHERE id IN (SELECT id + 35 FROM account) FOR UPDATE",
		"INSERT INTO log SELECT id + 100, n FROM log", "SELECT SQL_CALC_FOUND_ROWS id FROM log ORDER BY id LIMIT 2",
		"SELECT FOUND_ROWS()")
}

func TestALockingQueryAtReadCommittedLetsTheHolderCommit(t *testing.T) {
	l := harness.NewLedger(t)
	holder := l.Client()
	holder.Exec("BEGIN", l.Add(1, 5), l.Add(2, -5))
	l.Shoal.Exec("SET transaction_isolation = 'READ-COMMITTED'", "BEGIN")
	l.Shoal.Send(mysql.COM_QUERY, "SELECT MAX(balance), (SELECT MIN(balance) FROM account) FROM account FOR UPDATE")
	l.AwaitLockWaits(1)
	holder.Exec("COMMIT")
	require.Equal(t, [][]string{{"5", "-5"}}, l.Shoal.Receive().Rows)
	l.Shoal.Exec("COMMIT")
}

func TestWorkersSkipOnlyTheJobsThatOthersHaveTaken(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE job (id INT, owner VARCHAR(9) NOT NULL, state INT, place INT, PRIMARY KEY (id), "+
		"KEY due (state, place)) PARTITION BY KEY(owner)",
		harness.InsertRows("job", 120, func(i int) string { return fmt.Sprintf("%d, 'o%d', %d, %d", i, i%7, i%2, -i) }),
		"CREATE TABLE owner (name VARCHAR(9) PRIMARY KEY) BROADCAST",
		"INSERT INTO owner SELECT DISTINCT owner FROM job WHERE owner <> 'o3'", "ANALYZE TABLE job")
	for _, claim := range []string{
		"SELECT id FROM job FORCE INDEX (due) WHERE state = 0 ORDER BY place LIMIT 14 FOR UPDATE SKIP LOCKED",
		"SELECT id + 1 AS next, j.* FROM job j ORDER BY id DESC LIMIT 2, 1 FOR UPDATE SKIP LOCKED",
		"SELECT id FROM job FORCE INDEX (PRIMARY) STRAIGHT_JOIN owner ON name = owner ORDER BY 1 LIMIT 3 " +
			"FOR UPDATE OF job SKIP LOCKED",
		"SELECT id INTO @job FROM job ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED",
		"SELECT (SELECT id FROM job ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)",
		"SELECT COUNT(*) FROM job FORCE INDEX (PRIMARY) WHERE id < 9 LIMIT 1 FOR UPDATE SKIP LOCKED",
		"UPDATE job JOIN (SELECT id FROM job ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED) next USING (id) SET state = 7",
	} {
		var answers [2][]harness.Answer
		for i, address := range []string{harness.SharedProxy().Address, harness.Reference()} {
			var workers []*harness.Conn
			for n := range 6 {
				workers = append(workers, harness.Connect(t, address, w.Database))
				workers[n].Exec("BEGIN")
				if n == 1 && strings.Contains(claim, "due") {
					workers[0].Exec("COMMIT", "BEGIN")
					workers[n].Exec("INSERT INTO job VALUES (500, 'new', 0, -500)")
				}
				answers[i] = append(answers[i], workers[n].Exec(claim), workers[n].Exec("SELECT @job + 0"))
			}
			for _, worker := range workers {
				worker.Exec("ROLLBACK")
				require.NoError(t, worker.Socket.Close())
			}
		}
		for n, got := range answers[0] {
			require.Empty(t, harness.Difference(claim, got, answers[1][n]), "worker %d: %s", n, claim)
		}
	}
}

func TestSkippingFindsRowsThatAnUncommittedChangeElsewhereHides(t *testing.T) {
	l := harness.NewLedger(t)
	l.Shoal.Exec("CREATE TABLE queue (paused INT)", "INSERT INTO queue VALUES (0)")
	pausing := l.Client()
	pausing.Exec("BEGIN", "UPDATE queue SET paused = 1")
	l.Shoal.Exec("BEGIN")
	require.Equal(t, "0", l.Shoal.Value(
		"SELECT id FROM account, queue WHERE NOT paused ORDER BY id LIMIT 1 FOR UPDATE OF account SKIP LOCKED"))
	l.Shoal.Exec("COMMIT")
	pausing.Exec("ROLLBACK")
}

func TestAStatementsPartsReadOneState(t *testing.T) {
	l := harness.NewLedger(t)
	l.Shoal.Exec("CREATE TABLE one (n INT)", "INSERT INTO one VALUES (0)",
		"CREATE FUNCTION n() RETURNS INT READS SQL DATA RETURN (SELECT n FROM one)")
	writer, done := l.Client(), make(chan struct{})
	go func() {
		defer close(done)
		for range 150 {
			for _, sql := range []string{"BEGIN", "UPDATE one SET n = n + 1", l.Add(2, -1), l.Add(3, -1), "COMMIT"} {
				assert.Nil(t, writer.Ask(sql).Err)
			}
		}
	}()
	for running := true; running; {
		select {
		case <-done:
			running = false
		default:
		}
		l.Shoal.Exec("SET @a = (" + l.Read(2) + "), @one = 1, @b := (" + l.Read(3) + ")")
		assert.Equal(t, "1", l.Shoal.Value("SELECT @a - @b + @one"))
		assert.Equal(t, "0", l.Shoal.Value(strings.Replace(l.Read(2), "balance", "balance + n()", 1)))
	}
}

func TestAQuerysFunctionCommitsOrIsUndoneWithIt(t *testing.T) {
	l := harness.NewLedger(t)
	l.Check("CREATE TABLE one (n INT PRIMARY KEY)",
		"CREATE FUNCTION note(n INT) RETURNS INT DETERMINISTIC BEGIN INSERT INTO one VALUES (n); RETURN n; END",
		"SET @a = ("+harness.LedgerTotal+"), @n = note(100), @b = ("+harness.LedgerTotal+")",
		"SELECT SUM(note(id)) FROM account WHERE id < 9", "SELECT SUM(note(47 - id)) FROM account",
		"SELECT * FROM one")
}

func TestATransactionThatAProcedureOpensGoesOnAcrossNodes(t *testing.T) {
	l := harness.NewLedger(t)
	l.Shoal.Exec("CREATE TABLE one (n INT)", "INSERT INTO one VALUES (0)",
		"CREATE PROCEDURE opens() BEGIN START TRANSACTION; SELECT n INTO @n FROM one; UPDATE one SET n = 1; END",
		"CALL opens()", l.Add(1, 1))
	require.Equal(t, "1", l.Shoal.Value(l.Read(1)), "its own write is no commit")
	younger := l.Client()
	younger.Exec("BEGIN", l.Add(2, 1))
	l.Shoal.Send(mysql.COM_QUERY, l.Add(2, -1))
	younger.Fails(mysql.ER_LOCK_DEADLOCK, "UPDATE one SET n = 2")
	require.Nil(t, l.Shoal.Receive().Err)
	l.Shoal.Exec("COMMIT")
	require.Equal(t, "0,1,-1,0", l.Balances(younger))
}
