package txn

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// together runs f for each of some clients, which are shared out among the proxies.
func together(s *harness.StorageTwin, clients int, proxies []string, f func(client int, c *harness.Conn)) {
	var running sync.WaitGroup
	for client := range clients {
		c := harness.Connect(s.T, proxies[client%len(proxies)], s.Database)
		running.Go(func() { f(client, c) })
	}
	running.Wait()
}

// askAgain repeats a statement that was the victim of a deadlock, as any client of MySQL must.
func askAgain(c *harness.Conn, sql string) harness.Answer {
	for {
		if got := c.Ask(sql); got.Code() != mysql.ER_LOCK_DEADLOCK {
			return got
		}
	}
}

func TestUniqueKeysHoldAmongConcurrentWriters(t *testing.T) {
	const clients, emails = 4, 8
	s := harness.NewStorageTwin(t)
	proxies := []string{harness.SharedProxy().Address, harness.StartProxy(t, harness.Nodes()).Address}
	s.Shoal.Exec(
		"CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, email INT UNIQUE, n INT NOT NULL DEFAULT 1) PARTITION BY KEY(id)")
	var inserted sync.Map
	together(s, clients, proxies, func(_ int, c *harness.Conn) {
		for email := range emails {
			got := askAgain(c, fmt.Sprintf("INSERT INTO t (email) VALUES (%d)", email))
			if got.Code() != mysql.ER_DUP_ENTRY && assert.Nil(t, got.Err) {
				_, again := inserted.LoadOrStore(email, true)
				assert.False(t, again, email)
			}
			assert.Nil(t, askAgain(c,
				fmt.Sprintf("INSERT INTO t (email) VALUES (%d) ON DUPLICATE KEY UPDATE n = n + 1", emails+email)).Err)
		}
	})
	assert.Equal(t, [][]string{{"1", fmt.Sprint(emails)}, {fmt.Sprint(clients), fmt.Sprint(emails)}},
		s.Shoal.Rows("SELECT n, COUNT(*) FROM t GROUP BY n ORDER BY n"))

	together(s, clients, proxies, func(client int, c *harness.Conn) {
		random := rand.New(rand.NewPCG(1, uint64(client)))
		for range 15 {
			got := askAgain(c, fmt.Sprintf([]string{
				"UPDATE t SET email = %d WHERE email = %d", "REPLACE INTO t (email) VALUES (%d), (%d)",
				"DELETE FROM t WHERE email IN (%d, %d + 20)",
				"INSERT IGNORE INTO t (email) VALUES (%d), (%d)", "UPDATE t SET id = -id - %d WHERE email = %d",
			}[random.IntN(5)], random.IntN(2*emails), random.IntN(2*emails)))
			assert.Contains(t, []uint16{0, mysql.ER_DUP_ENTRY}, got.Code(), got.Err)
		}
	})
	assert.Empty(t, s.Shoal.Rows("SELECT email + 0 AS e FROM t GROUP BY e HAVING COUNT(*) > 1"))
	s.CheckOwners(s.Table("t"))
	s.CheckEntries(s.Table("t"))
}

func TestAQueueGivesEachRowToOneWorker(t *testing.T) {
	const workers, each = 4, 5
	s := harness.NewStorageTwin(t)
	s.Shoal.Exec("CREATE TABLE job (id INT PRIMARY KEY, worker INT) PARTITION BY KEY(id)",
		harness.InsertRows("job", workers*each, func(i int) string { return fmt.Sprint(i, ", NULL") }))
	together(s, workers, []string{harness.SharedProxy().Address}, func(worker int, c *harness.Conn) {
		for range each {
			got := c.Ask(fmt.Sprintf("UPDATE job SET worker = %d WHERE worker IS NULL ORDER BY id LIMIT 1", worker))
			assert.Equal(t, "Rows matched: 1  Changed: 1  Warnings: 0", got.OK.Info, got.Err)
		}
	})
	withFullShare := fmt.Sprintf("SELECT COUNT(*) FROM (SELECT 1 FROM job GROUP BY worker HAVING COUNT(*) = %d) d", each)
	assert.Equal(t, fmt.Sprint(workers), s.Shoal.Value(withFullShare))
}

func TestIDsAreUniqueAcrossProxiesAndConsecutiveInAStatement(t *testing.T) {
	const clients, statements, rows = 4, 6, 90
	s := harness.NewStorageTwin(t)
	proxies := []string{harness.SharedProxy().Address, harness.StartProxy(t, harness.Nodes()).Address}
	// No key would stop an id from being given twice.
	s.Shoal.Exec("CREATE TABLE t (id INT AUTO_INCREMENT, statement INT, n INT, KEY (id)) PARTITION BY KEY(n)")
	together(s, clients, proxies, func(client int, c *harness.Conn) {
		for n := range statements {
			statement := client*statements + n
			got := c.Ask(harness.InsertRows("t", rows, func(i int) string {
				return fmt.Sprint("NULL, ", statement, ", ", i)
			}))
			assert.Nil(t, got.Err)
			assert.Equal(t, [][]string{{fmt.Sprint(got.OK.LastInsertID)}},
				c.Ask(fmt.Sprint("SELECT DISTINCT id - n + 1 FROM t WHERE statement = ", statement)).Rows)
		}
	})
	assert.Equal(t, fmt.Sprint(clients*statements*rows), s.Shoal.Value("SELECT COUNT(DISTINCT id) FROM t"))
}

func TestAnExplicitIDRevokesAnotherProxysBlock(t *testing.T) {
	s := harness.NewStorageTwin(t)
	proxy := harness.StartProxy(t, harness.Nodes())
	other := harness.Connect(t, proxy.Address, s.Database)
	s.Shoal.Exec("CREATE TABLE t (id INT AUTO_INCREMENT, KEY (id)) PARTITION BY KEY(id)")
	next := func(c *harness.Conn) uint64 { return c.Exec("INSERT INTO t VALUES ()").OK.LastInsertID }
	first := next(other)
	s.Shoal.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d)", first+1))
	assert.Greater(t, next(other), first+1)

	// Nor does a restart bring back the id of a row that has been deleted.
	greatest := max(next(s.Shoal), next(other))
	s.Shoal.Exec("DELETE FROM t")
	proxy.Stop()
	assert.Greater(t, next(harness.Connect(t, harness.StartProxy(t, harness.Nodes()).Address, s.Database)), greatest)
}

func TestWritesOfManyBatches(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Check("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, k INT UNIQUE, pad TEXT) PARTITION BY KEY(id)",
		harness.InsertRows("t", 1200, func(i int) string { return "NULL, " + strconv.Itoa(i) + ", ''" }),
		"INSERT INTO t (k, pad) SELECT k + 1200, '"+strings.Repeat("x", 4000)+"' FROM t ORDER BY id",
		"INSERT IGNORE INTO t (k) SELECT k * 3 FROM t WHERE k BETWEEN 797 AND 1200 ORDER BY id",
		"UPDATE t SET id = id + 10000, k = -k WHERE id % 4 = 0",
		"UPDATE t SET k = IF(id = 2399, 1, k + 100000) WHERE id > 2000 ORDER BY id",
		"DELETE FROM t WHERE pad <> '' ORDER BY id DESC LIMIT 1100",
		"INSERT INTO t VALUES ()")
	require.False(t, t.Failed())
	s.CheckRows("t")
}

func TestUpsertsWithoutGapLocksKeepEntriesAndParents(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Shoal.Exec("CREATE TABLE parent (id INT PRIMARY KEY, code INT UNIQUE, n INT DEFAULT 0) PARTITION BY KEY(id)",
		"CREATE TABLE child (id INT PRIMARY KEY, code INT, n INT DEFAULT 0, "+
			"FOREIGN KEY (code) REFERENCES parent (code) ON DELETE CASCADE ON UPDATE CASCADE) PARTITION BY KEY(id)")
	const intoParent, intoChild = "INSERT INTO parent (id, code) VALUES ", "INSERT INTO child (id, code) VALUES "
	writes := []string{
		intoParent + "(%d, %d) ON DUPLICATE KEY UPDATE n = n + 1",
		intoParent + "(%[1]d, %[2]d), (%[2]d, %[1]d) ON DUPLICATE KEY UPDATE n = n + 1",
		intoParent + "(%d, %d) ON DUPLICATE KEY UPDATE code = VALUES(code)",
		intoParent + "(%d, %d) ON DUPLICATE KEY UPDATE id = VALUES(id)",
		intoChild + "(%d, %d) ON DUPLICATE KEY UPDATE n = n + 1",
		intoChild + "(%d, %d) ON DUPLICATE KEY UPDATE code = VALUES(code)",
		"DELETE FROM parent WHERE id = %d OR code = %d", "DELETE FROM parent WHERE id IN (%d, %d)",
	}
	expected := []uint16{0, mysql.ER_DUP_ENTRY, mysql.ER_LOCK_DEADLOCK, mysql.ER_NO_REFERENCED_ROW_2}
	together(s, 4, []string{harness.SharedProxy().Address}, func(client int, c *harness.Conn) {
		random := rand.New(rand.NewPCG(3, uint64(client)))
		c.Exec("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
		for range 40 {
			got := c.Ask(fmt.Sprintf(writes[random.IntN(len(writes))], random.IntN(4), random.IntN(4)))
			assert.Contains(t, expected, got.Code(), got.Err)
			assert.Empty(t, c.Rows("SELECT id FROM child c WHERE NOT EXISTS (SELECT 1 FROM parent WHERE code = c.code) "+
				"UNION ALL SELECT code FROM parent GROUP BY code HAVING COUNT(*) > 1"))
		}
	})
	s.CheckEntries(s.Table("parent"))
}

func TestAnUpsertReportsTheRowThatArrivedWhileItWaited(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Shoal.Exec("CREATE TABLE t (id INT AUTO_INCREMENT, k INT, code INT UNIQUE, n INT, PRIMARY KEY (id, k)) "+
		"PARTITION BY KEY(k)", "INSERT INTO t VALUES (1, 1, 1, 0)", "BEGIN", "UPDATE t SET n = 5 WHERE id = 1 AND k = 1")
	other := s.Client()
	other.Exec("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
	other.Send(mysql.COM_QUERY, "INSERT INTO t VALUES (2, 1, 1, 0) ON DUPLICATE KEY UPDATE n = n + 1")
	harness.WaitUntil(t, "the upsert waits", func() bool {
		return len(s.Gather("SELECT 1 FROM performance_schema.data_lock_waits")) > 0
	})
	s.Shoal.Exec("INSERT INTO t VALUES (2, 1, 2, 0)", "COMMIT")
	assert.Equal(t, uint64(2), other.Receive().OK.LastInsertID)
	assert.Equal(t, [][]string{{"1", "5"}, {"2", "1"}}, s.Shoal.Rows("SELECT id, n FROM t ORDER BY id"))
	s.CheckEntries(s.Table("t"))
}
