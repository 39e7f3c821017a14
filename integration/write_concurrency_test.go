package integration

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
)

// together runs f for each of some clients, which are shared out among the proxies.
func (s *stored) together(clients int, proxies []string, f func(client int, c *connection)) {
	var running sync.WaitGroup
	for client := range clients {
		c := connect(s.t, proxies[client%len(proxies)], s.database)
		running.Go(func() { f(client, c) })
	}
	running.Wait()
}

// askAgain repeats a statement that was the victim of a deadlock, as any client of MySQL must.
func (c *connection) askAgain(sql string) answer {
	for {
		if got := c.ask(sql); got.code() != mysql.ER_LOCK_DEADLOCK {
			return got
		}
	}
}

func TestUniqueKeysHoldAmongConcurrentWriters(t *testing.T) {
	const clients, emails = 4, 8
	s := newStored(t)
	proxies := []string{rig.proxy.address, startProxy(t, rig.nodes).address}
	s.shoal.exec(
		"CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, email INT UNIQUE, n INT NOT NULL DEFAULT 1) PARTITION BY KEY(id)")
	var inserted sync.Map
	s.together(clients, proxies, func(_ int, c *connection) {
		for email := range emails {
			if got := c.askAgain(fmt.Sprintf("INSERT INTO t (email) VALUES (%d)",
				email)); got.code() != mysql.ER_DUP_ENTRY && assert.Nil(t, got.err) {
				_, again := inserted.LoadOrStore(email, true)
				assert.False(t, again, email)
			}
			assert.Nil(t, c.askAgain(fmt.Sprintf("INSERT INTO t (email) VALUES (%d) ON DUPLICATE KEY UPDATE n = n + 1",
				emails+email)).err)
		}
	})
	assert.Equal(t, [][]string{{"1", fmt.Sprint(emails)}, {fmt.Sprint(clients), fmt.Sprint(emails)}},
		s.shoal.rows("SELECT n, COUNT(*) FROM t GROUP BY n ORDER BY n"))

	s.together(clients, proxies, func(client int, c *connection) {
		random := rand.New(rand.NewPCG(1, uint64(client)))
		for range 15 {
			got := c.askAgain(fmt.Sprintf([]string{
				"UPDATE t SET email = %d WHERE email = %d", "REPLACE INTO t (email) VALUES (%d), (%d)",
				"DELETE FROM t WHERE email IN (%d, %d + 20)",
				"INSERT IGNORE INTO t (email) VALUES (%d), (%d)", "UPDATE t SET id = -id - %d WHERE email = %d",
			}[random.IntN(5)], random.IntN(2*emails), random.IntN(2*emails)))
			assert.Contains(t, []uint16{0, mysql.ER_DUP_ENTRY}, got.code(), got.err)
		}
	})
	assert.Empty(t, s.shoal.rows("SELECT email + 0 AS e FROM t GROUP BY e HAVING COUNT(*) > 1"))
	s.checkOwners(s.table("t"))
	s.checkEntries(s.table("t"))
}

func TestAQueueGivesEachRowToOneWorker(t *testing.T) {
	const workers, each = 4, 5
	s := newStored(t)
	s.shoal.exec("CREATE TABLE job (id INT PRIMARY KEY, worker INT) PARTITION BY KEY(id)",
		insertRows("job", workers*each, func(i int) string { return fmt.Sprint(i, ", NULL") }))
	s.together(workers, []string{rig.proxy.address}, func(worker int, c *connection) {
		for range each {
			got := c.ask(fmt.Sprintf("UPDATE job SET worker = %d WHERE worker IS NULL ORDER BY id LIMIT 1", worker))
			assert.Equal(t, "Rows matched: 1  Changed: 1  Warnings: 0", got.ok.Info, got.err)
		}
	})
	assert.Equal(t, fmt.Sprint(workers),
		s.shoal.value(fmt.Sprintf("SELECT COUNT(*) FROM (SELECT 1 FROM job GROUP BY worker HAVING COUNT(*) = %d) d",
			each)))
}

func TestIDsAreUniqueAcrossProxiesAndConsecutiveInAStatement(t *testing.T) {
	const clients, statements, rows = 4, 6, 90
	s := newStored(t)
	proxies := []string{rig.proxy.address, startProxy(t, rig.nodes).address}
	// No key would stop an id from being given twice.
	s.shoal.exec("CREATE TABLE t (id INT AUTO_INCREMENT, statement INT, n INT, KEY (id)) PARTITION BY KEY(n)")
	s.together(clients, proxies, func(client int, c *connection) {
		for n := range statements {
			statement := client*statements + n
			got := c.ask(insertRows("t", rows, func(i int) string { return fmt.Sprint("NULL, ", statement, ", ", i) }))
			assert.Nil(t, got.err)
			assert.Equal(t, [][]string{{fmt.Sprint(got.ok.LastInsertID)}},
				c.ask(fmt.Sprint("SELECT DISTINCT id - n + 1 FROM t WHERE statement = ", statement)).rows)
		}
	})
	assert.Equal(t, fmt.Sprint(clients*statements*rows), s.shoal.value("SELECT COUNT(DISTINCT id) FROM t"))
}

func TestAnExplicitIDRevokesAnotherProxysBlock(t *testing.T) {
	s := newStored(t)
	proxy := startProxy(t, rig.nodes)
	other := connect(t, proxy.address, s.database)
	s.shoal.exec("CREATE TABLE t (id INT AUTO_INCREMENT, KEY (id)) PARTITION BY KEY(id)")
	next := func(c *connection) uint64 { return c.exec("INSERT INTO t VALUES ()").ok.LastInsertID }
	first := next(other)
	s.shoal.exec(fmt.Sprintf("INSERT INTO t VALUES (%d)", first+1))
	assert.Greater(t, next(other), first+1)

	// Nor does a restart bring back the id of a row that has been deleted.
	greatest := max(next(s.shoal), next(other))
	s.shoal.exec("DELETE FROM t")
	proxy.stop()
	assert.Greater(t, next(connect(t, startProxy(t, rig.nodes).address, s.database)), greatest)
}

func TestWritesOfManyBatches(t *testing.T) {
	s := newStored(t)
	s.check("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, k INT UNIQUE, pad TEXT) PARTITION BY KEY(id)",
		insertRows("t", 1200, func(i int) string { return "NULL, " + strconv.Itoa(i) + ", ''" }),
		"INSERT INTO t (k, pad) SELECT k + 1200, '"+strings.Repeat("x", 4000)+"' FROM t ORDER BY id",
		"INSERT IGNORE INTO t (k) SELECT k * 3 FROM t WHERE k BETWEEN 797 AND 1200 ORDER BY id",
		"UPDATE t SET id = id + 10000, k = -k WHERE id % 4 = 0",
		"UPDATE t SET k = IF(id = 2399, 1, k + 100000) WHERE id > 2000 ORDER BY id",
		"DELETE FROM t WHERE pad <> '' ORDER BY id DESC LIMIT 1100",
		"INSERT INTO t VALUES ()")
	require.False(t, t.Failed())
	s.checkRows("t")
}
