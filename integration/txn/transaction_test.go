package txn

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestReadersNeverSeeHalfATransfer(t *testing.T) {
	l := harness.NewLedger(t)
	other := harness.StartProxy(t, harness.Nodes())
	var clients errgroup.Group
	for i := range 4 {
		c := harness.Connect(t, []string{harness.SharedProxy().Address, other.Address}[i%2], l.Database)
		random := rand.New(rand.NewPCG(5, uint64(i)))
		clients.Go(func() error {
			for range 100 {
				from := random.IntN(39)
				for _, sql := range []string{
					"BEGIN", fmt.Sprint("UPDATE account SET balance = balance - 1 WHERE id = ", from),
					fmt.Sprint("UPDATE account SET balance = balance + 1 WHERE id = ", from+1+random.IntN(39-from)),
					"COMMIT",
				} {
					if got := c.Ask(sql); got.Err != nil {
						return got.Err
					}
				}
			}
			return nil
		})
	}
	done := make(chan error, 1)
	go func() { done <- clients.Wait() }()
	l.Shoal.Exec("CREATE TABLE scratch (n INT)")
	const write = "INSERT INTO scratch VALUES (1)"
	for running := true; running; running = len(done) == 0 {
		for _, before := range [][]string{
			{}, {"BEGIN"}, {"BEGIN", write}, {"START TRANSACTION WITH CONSISTENT SNAPSHOT", l.Read(1)},
			{"BEGIN", l.Read(1)}, {"SET shoal_snapshot = strict", "BEGIN", l.Read(1)},
			{"SET transaction_isolation = 'READ-COMMITTED'"},
			{"SET transaction_isolation = 'READ-COMMITTED'", "BEGIN", harness.LedgerTotal, l.Read(2)},
			{"SET transaction_isolation = 'READ-COMMITTED'", "BEGIN", write},
			{"SET transaction_isolation = 'READ-COMMITTED'", "BEGIN", write, harness.LedgerTotal},
			{"SET transaction_isolation = 'READ-COMMITTED'", "BEGIN", "INSERT INTO account VALUES (99, 0)"},
			{"SET transaction_isolation = 'SERIALIZABLE'"},
		} {
			l.Shoal.Exec(before...)
			require.Equal(t, "0", l.Shoal.Value(harness.LedgerTotal), before)
			l.Shoal.Exec("ROLLBACK", "SET transaction_isolation = DEFAULT, shoal_snapshot = DEFAULT")
		}
	}
	require.NoError(t, <-done)
}

func TestWhatEachIsolationLevelSees(t *testing.T) {
	l := harness.NewLedger(t)
	writer := l.Client()
	for i, c := range []struct {
		before []string
		sees   bool
	}{
		{[]string{"BEGIN"}, true},
		{[]string{"BEGIN", harness.LedgerTotal}, false},
		{[]string{"BEGIN", l.Read(3)}, false},
		{[]string{"BEGIN", l.Read(0)}, false},
		{[]string{"BEGIN", l.Read(0) + " FOR UPDATE"}, true},
		{[]string{"SET shoal_snapshot = 'off'", "BEGIN", l.Read(0)}, true},
		{[]string{"SET shoal_snapshot = 'strict'", "BEGIN", l.Read(0)}, false},
		{[]string{"START TRANSACTION WITH CONSISTENT SNAPSHOT"}, false},
		{[]string{"SET autocommit = 0", harness.LedgerTotal}, false},
		{[]string{"BEGIN", "SAVEPOINT s", harness.LedgerTotal, "ROLLBACK TO s"}, false},
		{[]string{"SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "BEGIN", harness.LedgerTotal}, true},
		{
			[]string{"SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "BEGIN", "COMMIT", "BEGIN", harness.LedgerTotal},
			false,
		},
		{[]string{"BEGIN", l.Read(3), "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"}, false},
	} {
		reader := l.Client()
		reader.Exec(c.before...)
		writer.Exec(l.Add(3, 1))
		want := i
		if c.sees {
			want++
		}
		require.Equal(t, strconv.Itoa(want), reader.Value(l.Read(3)), c.before)
		require.Equal(t, strconv.Itoa(i+1), reader.Value(l.Read(3)+" FOR SHARE"), c.before)
		reader.Exec("ROLLBACK")
	}
}

// A node refuses to read a table that was rebuilt after the snapshot was taken.
func TestAQueryInAutocommitOutlivesARebuildOfItsTable(t *testing.T) {
	l := harness.NewLedger(t)
	c, node, watcher := l.Client(), l.Node(harness.NodeCount-1), l.Node(harness.NodeCount-1)
	rebuildUnder := func(sql string) harness.Answer {
		node.Exec("LOCK TABLES account WRITE")
		c.Send(mysql.COM_QUERY, sql)
		harness.WaitUntil(t, "the query waits for the table", func() bool { return watcher.WaitingForTables() == "1" })
		node.Exec("ALTER TABLE account FORCE, ALGORITHM = COPY", "UNLOCK TABLES")
		return c.Receive()
	}
	const count = "SELECT COUNT(*) FROM account"
	want := c.Rows(count)
	require.Equal(t, want, rebuildUnder(count).Rows)
	c.Exec("BEGIN")
	require.EqualValues(t, mysql.ER_TABLE_DEF_CHANGED, rebuildUnder(count).Code(),
		"a transaction cannot change its snapshot")
	c.Exec("ROLLBACK")
}

func TestLockingReadsHoldOnEveryNode(t *testing.T) {
	l := harness.NewLedger(t)
	other := l.Client()
	for _, lock := range [][]string{
		{"BEGIN", harness.LedgerTotal + " FOR UPDATE"},
		{"SET TRANSACTION ISOLATION LEVEL SERIALIZABLE", "BEGIN", harness.LedgerTotal},
	} {
		l.Shoal.Exec(lock...)
		for node := range harness.NodeCount {
			const lockedNoWait = 3572
			other.Fails(lockedNoWait, l.Read(node)+" FOR UPDATE NOWAIT")
		}
		require.Empty(t, other.Rows("SELECT id FROM account FOR UPDATE SKIP LOCKED"))
		l.Shoal.Exec("COMMIT")
		require.Len(t, other.Rows("SELECT id FROM account FOR UPDATE NOWAIT"), 40)
	}
}

func TestTheStatusTellsOfTheTransaction(t *testing.T) {
	l := harness.NewLedger(t)
	const flags = mysql.SERVER_STATUS_IN_TRANS | mysql.SERVER_STATUS_AUTOCOMMIT | mysql.SERVER_STATUS_IN_TRANS_READONLY
	for _, sql := range []string{
		harness.LedgerTotal,
		"BEGIN", l.Read(1), "COMMIT",
		"START TRANSACTION READ ONLY", harness.LedgerTotal, "ROLLBACK",
		"SET autocommit = 0", "SELECT 1", l.Read(2), "COMMIT", harness.LedgerTotal, "COMMIT",
		l.Add(1, 1), "CREATE TABLE other (a INT)", "DELETE FROM account", "SET autocommit = 1",
	} {
		require.Equal(t, l.MySQL.Exec(sql).OK.Status&flags, l.Shoal.Exec(sql).OK.Status&flags, sql)
	}
}

func TestAFunctionsWriteIsPartOfTheTransaction(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE one (n INT)",
		"CREATE FUNCTION note() RETURNS INT DETERMINISTIC BEGIN INSERT INTO one VALUES (1); RETURN 1; END",
		"SET autocommit = 0", "SELECT note()", "ROLLBACK", "SELECT COUNT(*) FROM one", "SELECT note()", "COMMIT",
		"SELECT COUNT(*) FROM one", "COMMIT")
}

func TestSavepointsAtRandom(t *testing.T) {
	l := harness.NewLedger(t)
	random := rand.New(rand.NewPCG(7, 7))
	l.Check("SET autocommit = 0")
	for range 1200 {
		name := string(rune('a' + random.IntN(4)))
		choices := []string{
			l.Add(random.IntN(harness.NodeCount), 1+random.IntN(9)), l.Add(random.IntN(harness.NodeCount), -1),
			l.Read(random.IntN(harness.NodeCount)),
			"SAVEPOINT " + name, "SAVEPOINT " + strings.ToUpper(name), "ROLLBACK TO " + name,
			"ROLLBACK WORK TO SAVEPOINT " + name,
			"RELEASE SAVEPOINT " + name, "UPDATE account SET balance = balance + 1 WHERE id < 9",
			fmt.Sprintf("UPDATE account SET balance = IF(id = %d, NULL, 7)", random.IntN(40)), harness.LedgerTotal,
			[]string{"COMMIT", "ROLLBACK", harness.LedgerTotal, harness.LedgerTotal}[random.IntN(4)],
		}
		l.Check(choices[random.IntN(len(choices))])
		if t.Failed() {
			break
		}
	}
	l.Check("COMMIT", "SELECT * FROM account", "COMMIT")
}

func TestACrossNodeDeadlockHasOneVictim(t *testing.T) {
	l := harness.NewLedger(t)
	other := harness.StartProxy(t, harness.Nodes())
	ring := []*harness.Conn{l.Client(), harness.Connect(t, other.Address, l.Database), l.Client()}
	for node, c := range ring {
		c.Exec("BEGIN", l.Add(node, 1))
	}
	for node, c := range ring {
		c.Send(mysql.COM_QUERY, l.Add((node+1)%len(ring), 10))
	}
	require.EqualValues(t, mysql.ER_LOCK_DEADLOCK, ring[2].Receive().Code(), "the youngest loses")
	require.Zero(t, ring[2].Exec("DO 0").OK.Status&mysql.SERVER_STATUS_IN_TRANS)
	for _, c := range []*harness.Conn{ring[1], ring[0]} {
		require.Nil(t, c.Receive().Err)
		c.Exec("COMMIT")
	}
	require.Equal(t, "1,11,10,0", l.Balances(l.Shoal))
}

func TestADeadlockOnOneNodeRollsBackAll(t *testing.T) {
	l := harness.NewLedger(t)
	second := l.Node(0).Value("SELECT MAX(id) FROM account")
	other := l.Client()
	other.Exec("BEGIN", "UPDATE account SET balance = 5 WHERE id = "+second)
	l.Shoal.Exec("BEGIN", l.Add(1, 1), l.Read(0)+" FOR UPDATE")
	other.Send(mysql.COM_QUERY, l.Add(0, 100))
	l.AwaitLockWaits(1)
	l.Shoal.Fails(mysql.ER_LOCK_DEADLOCK, "UPDATE account SET balance = 6 WHERE id = "+second)
	require.Nil(t, other.Receive().Err)
	other.Exec("COMMIT")
	l.Shoal.Exec("COMMIT")
	require.Equal(t, "100,0,0,0", l.Balances(l.Shoal))
}

func TestATransactionOutlivesATimeoutAndAKill(t *testing.T) {
	l := harness.NewLedger(t)
	other := l.Client()
	other.Exec("BEGIN", l.Add(2, 100))
	l.Shoal.Exec("SET innodb_lock_wait_timeout = 1", "BEGIN", l.Add(0, 1))
	l.Shoal.Fails(mysql.ER_LOCK_WAIT_TIMEOUT, "UPDATE account SET balance = 7")
	l.Shoal.Exec("SET innodb_lock_wait_timeout = 50")
	l.Shoal.Send(mysql.COM_QUERY, "UPDATE account SET balance = 8")
	l.AwaitLockWaits(1)
	other.Exec(fmt.Sprint("KILL QUERY ", l.Shoal.ID))
	require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, l.Shoal.Receive().Code())
	other.Exec("ROLLBACK")
	l.Shoal.Exec(l.Add(1, -1), "COMMIT")
	require.Equal(t, "1,-1,0,0", l.Balances(other))
}

func TestALeavingClientRollsBack(t *testing.T) {
	l := harness.NewLedger(t)
	for _, leave := range []func(*harness.Conn){
		func(c *harness.Conn) { require.NoError(t, c.Socket.Close()) },
		func(c *harness.Conn) { c.Send(mysql.COM_RESET_CONNECTION, ""); c.Receive() },
	} {
		c := l.Client()
		c.Exec(l.Transfer()...)
		leave(c)
		require.Equal(t, "0", l.Shoal.Value("SELECT MAX(ABS(balance)) FROM account FOR UPDATE"))
	}
}

func TestMoreTransactionsThanConnections(t *testing.T) {
	l := harness.NewLedger(t)
	small := harness.StartProxy(t, harness.Nodes(), "--pool-size", "2")
	var clients errgroup.Group
	for i := range 12 {
		c := harness.Connect(t, small.Address, l.Database)
		clients.Go(func() error {
			for range 10 {
				for _, sql := range []string{
					"BEGIN", l.Read(i % harness.NodeCount), l.Add(0, 1), l.Add(1+i%3, -1), "COMMIT",
					harness.LedgerTotal,
				} {
					if got := c.Ask(sql); got.Err != nil {
						return got.Err
					}
				}
			}
			return nil
		})
	}
	require.NoError(t, clients.Wait())
	require.Equal(t, "120,-40,-40,-40", l.Balances(l.Shoal))
}

func TestShoalsOwnVariables(t *testing.T) {
	other := harness.StartProxy(t, harness.Nodes())
	c := harness.Client(t, "")
	c.Exec("SET GLOBAL shoal_snapshot = 'STRICT'")
	defer c.Exec("SET GLOBAL shoal_snapshot = DEFAULT")
	const both = "SELECT @@shoal_snapshot, @@global.shoal_snapshot"
	require.Equal(t, [][]string{{"default", "strict"}}, c.Rows(both))
	require.Equal(t, [][]string{{"strict", "strict"}}, harness.Connect(t, other.Address, "").Rows(both))
	c.Fails(mysql.ER_WRONG_VALUE_FOR_VAR, "SET shoal_snapshot = 'loose'")
	c.Fails(mysql.ER_UNKNOWN_SYSTEM_VARIABLE, "SET shoal_snapshots = 'off'")
}
