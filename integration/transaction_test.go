package integration

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// ledger is a sharded table of balances that add up to zero, with one known row on each node.
type ledger struct {
	*twin
	on []string
}

const total = "SELECT SUM(balance) FROM account"

func newLedger(t *testing.T) *ledger {
	l := &ledger{twin: newTwin(t)}
	l.check("CREATE TABLE account (id INT PRIMARY KEY, balance INT NOT NULL DEFAULT 0) PARTITION BY KEY(id)")
	var rows []string
	for id := range 40 {
		rows = append(rows, fmt.Sprintf("(%d)", id))
	}
	l.check("INSERT INTO account (id) VALUES " + strings.Join(rows, ","))
	for node := range shardCount {
		l.on = append(l.on, l.node(node).value("SELECT MIN(id) FROM account"))
	}
	return l
}

func (l *ledger) client() *connection { return connect(l.t, rig.proxy.address, l.database) }

func (l *ledger) add(node, amount int) string {
	return fmt.Sprintf("UPDATE account SET balance = balance + %d WHERE id = %s", amount, l.on[node])
}

func (l *ledger) read(node int) string { return "SELECT balance FROM account WHERE id = " + l.on[node] }

// transfer is a transaction that writes on three nodes and reads on the fourth, up to its COMMIT.
func (l *ledger) transfer() []string {
	return []string{"BEGIN", l.add(3, 1), l.add(1, -3), l.read(0) + " FOR UPDATE", l.add(2, 2)}
}

func (l *ledger) balances(c *connection) string { return c.value(l.balancesSQL()) }

func (l *ledger) balancesSQL() string {
	return "SELECT GROUP_CONCAT(balance ORDER BY FIELD(id, " + strings.Join(l.on, ",") +
		")) FROM account WHERE id IN (" + strings.Join(l.on, ",") + ")"
}

// awaitLockWaits returns once so many statements wait for row locks on the nodes.
func (l *ledger) awaitLockWaits(want int) {
	var nodes []*connection
	for node := range shardCount {
		nodes = append(nodes, l.node(node))
	}
	waitUntil(l.t.(*testing.T), "statements wait for locks", func() bool {
		waits := 0
		for _, node := range nodes {
			waits += len(node.rows(
				"/*!80000 SELECT DISTINCT requesting_engine_transaction_id FROM performance_schema.data_lock_waits */" +
					"/*M! SELECT 1 FROM information_schema.global_status JOIN mysql.seq_1_to_99 ON seq <= variable_value WHERE variable_name = 'innodb_row_lock_current_waits' */"))
		}
		return waits >= want
	})
}

func TestReadersNeverSeeHalfATransfer(t *testing.T) {
	l := newLedger(t)
	other := startProxy(t, rig.nodes)
	var clients errgroup.Group
	for i := range 4 {
		c, random := connect(t, []string{rig.proxy.address, other.address}[i%2], l.database),
			rand.New(rand.NewPCG(5, uint64(i)))
		clients.Go(func() error {
			for range 100 {
				from := random.IntN(39)
				for _, sql := range []string{
					"BEGIN", fmt.Sprint("UPDATE account SET balance = balance - 1 WHERE id = ", from),
					fmt.Sprint("UPDATE account SET balance = balance + 1 WHERE id = ", from+1+random.IntN(39-from)),
					"COMMIT",
				} {
					if got := c.ask(sql); got.err != nil {
						return got.err
					}
				}
			}
			return nil
		})
	}
	done := make(chan error, 1)
	go func() { done <- clients.Wait() }()
	l.shoal.exec("CREATE TABLE scratch (n INT)")
	const write = "INSERT INTO scratch VALUES (1)"
	for running := true; running; running = len(done) == 0 {
		for _, before := range [][]string{
			{}, {"BEGIN"}, {"BEGIN", write}, {"START TRANSACTION WITH CONSISTENT SNAPSHOT", l.read(1)},
			{"SET shoal_snapshot = strict", "BEGIN", l.read(1)},
			{"SET transaction_isolation = 'READ-COMMITTED'"},
			{"SET transaction_isolation = 'READ-COMMITTED'", "BEGIN", total, l.read(2)},
			{"SET transaction_isolation = 'READ-COMMITTED'", "BEGIN", write},
			{"SET transaction_isolation = 'READ-COMMITTED', shoal_snapshot = strict", "BEGIN", write, total},
			{"SET transaction_isolation = 'SERIALIZABLE'"},
		} {
			l.shoal.exec(before...)
			require.Equal(t, "0", l.shoal.value(total), before)
			l.shoal.exec("ROLLBACK", "SET transaction_isolation = DEFAULT, shoal_snapshot = DEFAULT")
		}
	}
	require.NoError(t, <-done)
}

func TestWhatEachIsolationLevelSees(t *testing.T) {
	l := newLedger(t)
	writer := l.client()
	for i, c := range []struct {
		before []string
		sees   bool
	}{
		{[]string{"BEGIN"}, true},
		{[]string{"BEGIN", total}, false},
		{[]string{"BEGIN", l.read(3)}, false},
		{[]string{"BEGIN", l.read(0)}, true}, // node 3 is pinned when it is reached
		{[]string{"SET shoal_snapshot = 'strict'", "BEGIN", l.read(0)}, false},
		{[]string{"START TRANSACTION WITH CONSISTENT SNAPSHOT"}, false},
		{[]string{"SET autocommit = 0", total}, false},
		{[]string{"BEGIN", "SAVEPOINT s", total, "ROLLBACK TO s"}, false},
		{[]string{"SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "BEGIN", total}, true},
		{[]string{"SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "BEGIN", "COMMIT", "BEGIN", total}, false},
		{[]string{"BEGIN", l.read(3), "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"}, false},
	} {
		reader := l.client()
		reader.exec(c.before...)
		writer.exec(l.add(3, 1))
		want := i
		if c.sees {
			want++
		}
		require.Equal(t, strconv.Itoa(want), reader.value(l.read(3)), c.before)
		require.Equal(t, strconv.Itoa(i+1), reader.value(l.read(3)+" FOR SHARE"), c.before)
		reader.exec("ROLLBACK")
	}
}

// A node refuses to read a table that was rebuilt after the snapshot was taken.
func TestAQueryInAutocommitOutlivesARebuildOfItsTable(t *testing.T) {
	l := newLedger(t)
	c, node, watcher := l.client(), l.node(shardCount-1), l.node(shardCount-1)
	rebuildUnder := func(sql string) answer {
		node.exec("LOCK TABLES account WRITE")
		c.send(mysql.COM_QUERY, sql)
		waitUntil(t, "the query waits for the table", func() bool { return watcher.waitingForTables() == "1" })
		node.exec("ALTER TABLE account FORCE, ALGORITHM = COPY", "UNLOCK TABLES")
		return c.receive()
	}
	const count = "SELECT COUNT(*) FROM account"
	want := c.rows(count)
	require.Equal(t, want, rebuildUnder(count).rows)
	c.exec("BEGIN")
	require.EqualValues(t, mysql.ER_TABLE_DEF_CHANGED, rebuildUnder(count).code(),
		"a transaction cannot change its snapshot")
	c.exec("ROLLBACK")
}

func TestLockingReadsHoldOnEveryNode(t *testing.T) {
	l := newLedger(t)
	other := l.client()
	for _, lock := range [][]string{
		{"BEGIN", total + " FOR UPDATE"}, {"SET TRANSACTION ISOLATION LEVEL SERIALIZABLE", "BEGIN", total},
	} {
		l.shoal.exec(lock...)
		for node := range shardCount {
			const lockedNoWait = 3572
			other.fails(lockedNoWait, l.read(node)+" FOR UPDATE NOWAIT")
		}
		require.Empty(t, other.rows("SELECT id FROM account FOR UPDATE SKIP LOCKED"))
		l.shoal.exec("COMMIT")
		require.Len(t, other.rows("SELECT id FROM account FOR UPDATE NOWAIT"), 40)
	}
}

func TestTheStatusTellsOfTheTransaction(t *testing.T) {
	l := newLedger(t)
	const flags = mysql.SERVER_STATUS_IN_TRANS | mysql.SERVER_STATUS_AUTOCOMMIT | mysql.SERVER_STATUS_IN_TRANS_READONLY
	for _, sql := range []string{
		total, "BEGIN", l.read(1), "COMMIT", "START TRANSACTION READ ONLY", total, "ROLLBACK",
		"SET autocommit = 0", "SELECT 1",
		l.read(2), "COMMIT", total, "COMMIT", l.add(1, 1), "CREATE TABLE other (a INT)", "DELETE FROM account",
		"SET autocommit = 1",
	} {
		require.Equal(t, l.mysql.exec(sql).ok.Status&flags, l.shoal.exec(sql).ok.Status&flags, sql)
	}
}

func TestAFunctionsWriteIsPartOfTheTransaction(t *testing.T) {
	w := newTwin(t)
	w.check("CREATE TABLE one (n INT)",
		"CREATE FUNCTION note() RETURNS INT DETERMINISTIC BEGIN INSERT INTO one VALUES (1); RETURN 1; END",
		"SET autocommit = 0", "SELECT note()", "ROLLBACK", "SELECT COUNT(*) FROM one", "SELECT note()", "COMMIT",
		"SELECT COUNT(*) FROM one", "COMMIT")
}

func TestSavepointsAtRandom(t *testing.T) {
	l := newLedger(t)
	random := rand.New(rand.NewPCG(7, 7))
	l.check("SET autocommit = 0")
	for range 1200 {
		name := string(rune('a' + random.IntN(4)))
		choices := []string{
			l.add(random.IntN(shardCount), 1+random.IntN(9)), l.add(random.IntN(shardCount), -1),
			l.read(random.IntN(shardCount)),
			"SAVEPOINT " + name, "SAVEPOINT " + strings.ToUpper(name), "ROLLBACK TO " + name,
			"ROLLBACK WORK TO SAVEPOINT " + name,
			"RELEASE SAVEPOINT " + name, "UPDATE account SET balance = balance + 1 WHERE id < 9",
			fmt.Sprintf("UPDATE account SET balance = IF(id = %d, NULL, 7)", random.IntN(40)), total,
			[]string{"COMMIT", "ROLLBACK", total, total}[random.IntN(4)],
		}
		l.check(choices[random.IntN(len(choices))])
		if t.Failed() {
			break
		}
	}
	l.check("COMMIT", "SELECT * FROM account", "COMMIT")
}

func TestACrossNodeDeadlockHasOneVictim(t *testing.T) {
	l := newLedger(t)
	other := startProxy(t, rig.nodes)
	ring := []*connection{l.client(), connect(t, other.address, l.database), l.client()}
	for node, c := range ring {
		c.exec("BEGIN", l.add(node, 1))
	}
	for node, c := range ring {
		c.send(mysql.COM_QUERY, l.add((node+1)%len(ring), 10))
	}
	require.EqualValues(t, mysql.ER_LOCK_DEADLOCK, ring[2].receive().code(), "the youngest loses")
	require.Zero(t, ring[2].exec("DO 0").ok.Status&mysql.SERVER_STATUS_IN_TRANS)
	for _, c := range []*connection{ring[1], ring[0]} {
		require.Nil(t, c.receive().err)
		c.exec("COMMIT")
	}
	require.Equal(t, "1,11,10,0", l.balances(l.shoal))
}

func TestADeadlockOnOneNodeRollsBackAll(t *testing.T) {
	l := newLedger(t)
	second := l.node(0).value("SELECT MAX(id) FROM account")
	other := l.client()
	other.exec("BEGIN", "UPDATE account SET balance = 5 WHERE id = "+second)
	l.shoal.exec("BEGIN", l.add(1, 1), l.read(0)+" FOR UPDATE")
	other.send(mysql.COM_QUERY, l.add(0, 100))
	l.awaitLockWaits(1)
	l.shoal.fails(mysql.ER_LOCK_DEADLOCK, "UPDATE account SET balance = 6 WHERE id = "+second)
	require.Nil(t, other.receive().err)
	other.exec("COMMIT")
	l.shoal.exec("COMMIT")
	require.Equal(t, "100,0,0,0", l.balances(l.shoal))
}

func TestATransactionOutlivesATimeoutAndAKill(t *testing.T) {
	l := newLedger(t)
	other := l.client()
	other.exec("BEGIN", l.add(2, 100))
	l.shoal.exec("SET innodb_lock_wait_timeout = 1", "BEGIN", l.add(0, 1))
	l.shoal.fails(mysql.ER_LOCK_WAIT_TIMEOUT, "UPDATE account SET balance = 7")
	l.shoal.exec("SET innodb_lock_wait_timeout = 50")
	l.shoal.send(mysql.COM_QUERY, "UPDATE account SET balance = 8")
	l.awaitLockWaits(1)
	other.exec(fmt.Sprint("KILL QUERY ", l.shoal.id))
	require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, l.shoal.receive().code())
	other.exec("ROLLBACK")
	l.shoal.exec(l.add(1, -1), "COMMIT")
	require.Equal(t, "1,-1,0,0", l.balances(other))
}

func TestALeavingClientRollsBack(t *testing.T) {
	l := newLedger(t)
	for _, leave := range []func(*connection){
		func(c *connection) { require.NoError(t, c.socket.Close()) },
		func(c *connection) { c.send(mysql.COM_RESET_CONNECTION, ""); c.receive() },
	} {
		c := l.client()
		c.exec(l.transfer()...)
		leave(c)
		require.Equal(t, "0", l.shoal.value("SELECT MAX(ABS(balance)) FROM account FOR UPDATE"))
	}
}

func TestMoreTransactionsThanConnections(t *testing.T) {
	l := newLedger(t)
	small := startProxy(t, rig.nodes, "--pool-size", "2")
	var clients errgroup.Group
	for i := range 12 {
		c := connect(t, small.address, l.database)
		clients.Go(func() error {
			for range 10 {
				for _, sql := range []string{
					"BEGIN", l.read(i % shardCount), l.add(0, 1), l.add(1+i%3, -1), "COMMIT", total,
				} {
					if got := c.ask(sql); got.err != nil {
						return got.err
					}
				}
			}
			return nil
		})
	}
	require.NoError(t, clients.Wait())
	require.Equal(t, "120,-40,-40,-40", l.balances(l.shoal))
}

func TestShoalsOwnVariables(t *testing.T) {
	other := startProxy(t, rig.nodes)
	c := connect(t, rig.proxy.address, "")
	c.exec("SET GLOBAL shoal_snapshot = 'STRICT'")
	defer c.exec("SET GLOBAL shoal_snapshot = DEFAULT")
	const both = "SELECT @@shoal_snapshot, @@global.shoal_snapshot"
	require.Equal(t, [][]string{{"default", "strict"}}, c.rows(both))
	require.Equal(t, [][]string{{"strict", "strict"}}, connect(t, other.address, "").rows(both))
	c.fails(mysql.ER_WRONG_VALUE_FOR_VAR, "SET shoal_snapshot = 'loose'")
	c.fails(mysql.ER_UNKNOWN_SYSTEM_VARIABLE, "SET shoal_snapshots = 'off'")
}
