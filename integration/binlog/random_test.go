package binlog_test

import (
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

var (
	seed = flag.Uint64("follow.seed", 1, "the seed of TestAReplicaFollowsThroughEveryChange")
	kind = flag.String("follow.kind", string(harness.SemiSync), "the replication of its nodes: semisync or group")
)

const accounts, balance = 40, 100

var randomSchema = []string{
	"CREATE TABLE kind (id INT PRIMARY KEY, name VARCHAR(20)) BROADCAST",
	`CREATE TABLE account (id INT PRIMARY KEY, region INT NOT NULL, code INT UNIQUE, balance INT NOT NULL)
		PARTITION BY KEY(region)`,
	"CREATE TABLE transfer (id BIGINT AUTO_INCREMENT PRIMARY KEY, amount INT) PARTITION BY KEY(id)",
	"CREATE TABLE audit (id BIGINT PRIMARY KEY, amount INT)",
	"CREATE TRIGGER audited AFTER INSERT ON transfer FOR EACH ROW INSERT INTO audit VALUES (NEW.id, NEW.amount)",
	`CREATE TABLE parent (id INT PRIMARY KEY, kind INT, name VARCHAR(10) UNIQUE,
		FOREIGN KEY (kind) REFERENCES kind (id) ON DELETE SET NULL) PARTITION BY KEY(id)`,
	`CREATE TABLE child (id INT PRIMARY KEY, parent INT, n INT,
		FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE) PARTITION BY KEY(id)`,
	harness.InsertRows("account", accounts, func(i int) string { return fmt.Sprint(i, ",", i, ",", i, ",", balance) }),
}

// selectFaults gives only zeros for a state that has all of each transaction or none of it.
var selectFaults = fmt.Sprint(`SELECT (SELECT SUM(balance) FROM app.account) - `, accounts*balance, `,
	(SELECT COUNT(*) - COUNT(code) FROM app.account),
	(SELECT COUNT(*) FROM app.transfer) - (SELECT COUNT(*) FROM app.audit),
	(SELECT COUNT(*) FROM app.child WHERE parent NOT IN (SELECT id FROM app.parent))`)

var schemaChanges = []string{
	"ALTER TABLE child ADD note VARCHAR(5) DEFAULT 'new'", "ALTER TABLE account MODIFY balance BIGINT NOT NULL",
	"ALTER TABLE parent MODIFY name VARCHAR(70)", "ALTER TABLE transfer ADD at DATETIME(6) DEFAULT NOW(6), ADD KEY (amount)",
	"ALTER TABLE child PARTITION BY KEY(parent)", "ALTER TABLE kind ADD position INT FIRST",
	"ALTER TABLE audit MODIFY amount BIGINT",
}

// randomTransaction returns statements that may fail.
func randomTransaction(r *rand.Rand) []string {
	a, b, p, q := 1+r.IntN(accounts), 1+r.IntN(accounts), r.IntN(30), r.IntN(30)
	choices := []string{
		"UPDATE account SET balance = balance - 3 WHERE id = $a; UPDATE account SET balance = balance + 3 WHERE id = $b; " +
			"INSERT INTO transfer (amount) VALUES (3)",
		"SELECT code INTO @a FROM account WHERE id = $a FOR UPDATE; SELECT code INTO @b FROM account WHERE id = $b FOR UPDATE; " +
			"UPDATE account SET code = NULL WHERE id = $a; UPDATE account SET code = @a WHERE id = $b; " +
			"UPDATE account SET code = @b WHERE id = $a",
		"UPDATE account SET region = region + $p WHERE id IN ($a, $b)",
		"INSERT IGNORE INTO kind (id, name) VALUES ($p % 4, 'k'); REPLACE INTO parent VALUES ($p, $p % 4, '$q')",
		"INSERT INTO parent VALUES ($p, NULL, '$a') ON DUPLICATE KEY UPDATE name = '$b'",
		"REPLACE INTO child (id, parent, n) VALUES ($a, $p, 0), ($b, $p, 0)",
		"INSERT INTO child (id, parent, n) VALUES ($a, $p, 0)",
		"UPDATE child SET n = n + 1 WHERE parent = $p; SAVEPOINT s; DELETE FROM parent WHERE id = $p; ROLLBACK TO s",
		"DELETE FROM child WHERE id = $a",
		"DELETE FROM parent WHERE id = $p",
		"UPDATE parent SET id = $q WHERE id = $p",
		"DELETE FROM kind WHERE id = $p",
	}
	text := strings.NewReplacer("$a", fmt.Sprint(a), "$b", fmt.Sprint(b), "$p", fmt.Sprint(p), "$q", fmt.Sprint(q)).
		Replace(choices[r.IntN(len(choices))])
	return strings.Split(text, "; ")
}

func commits(t *testing.T, db *sql.DB, statements []string) bool {
	tx, err := db.BeginTx(t.Context(), nil)
	if err != nil {
		return false
	}
	for _, statement := range statements {
		if _, err := tx.ExecContext(t.Context(), statement); err != nil {
			_ = tx.Rollback()
			return false
		}
	}
	return tx.Commit() == nil
}

// load is writers of the cluster, and a reader of the replica.
type load struct {
	committed, checked atomic.Int64
	stop               func()
}

func startLoad(t *testing.T, proxy, replica string) *load {
	var stopped atomic.Bool
	var running sync.WaitGroup
	l := &load{stop: func() { stopped.Store(true); running.Wait() }}
	t.Cleanup(l.stop)
	open := func(address string) *sql.DB {
		db, err := sql.Open("mysql", "root@tcp("+address+")/app")
		require.NoError(t, err)
		t.Cleanup(func() { _ = db.Close() })
		return db
	}
	for writer := range uint64(3) {
		db, r := open(proxy), rand.New(rand.NewPCG(*seed, writer))
		running.Go(func() {
			for ; !stopped.Load(); time.Sleep(10 * time.Millisecond) {
				if commits(t, db, randomTransaction(r)) {
					l.committed.Add(1)
				}
			}
		})
	}
	db := open(replica)
	running.Go(func() {
		for ; !stopped.Load() && !t.Failed(); time.Sleep(5 * time.Millisecond) {
			var faults [4]int
			// A schema change can make the query fail.
			if db.QueryRowContext(t.Context(), selectFaults).Scan(&faults[0], &faults[1], &faults[2], &faults[3]) == nil {
				assert.Zero(t, faults, "the replica shows a part of a transaction")
				l.checked.Add(1)
			}
		}
	})
	return l
}

func TestAReplicaFollowsThroughEveryChange(t *testing.T) {
	sets := harness.StartReplicaSets(t, harness.Replication(*kind), 2, 3)
	spares := harness.Addresses(harness.StartLoggedNodes(t, 2))
	nodes := []string{sets[0].Address(), sets[1].Address()}
	proxy, feeder := harness.StartProxy(t, nodes), harness.StartProxy(t, nodes)
	c, replica := harness.Connect(t, proxy.Address, ""), harness.NewFollower(t, spares[0])
	c.Exec(append([]string{"CREATE DATABASE app", "USE app"}, randomSchema...)...)
	replica.Follow(feeder.Address)
	replica.CatchUp(c)
	l := startLoad(t, proxy.Address, spares[0])

	r := rand.New(rand.NewPCG(*seed, 0))
	failOver := func(set *harness.ReplicaSet) {
		set.Primary.Kill()
		set.FailOver()
		harness.WaitUntil(t, "the cluster has recovered", func() bool {
			return c.Ask("UPDATE kind SET name = 'x'").Err == nil && c.Ask("DROP TABLE IF EXISTS nothing").Err == nil
		})
	}
	steps := []func(){
		func() { c.Exec("CALL shoal.add_node('mysql://root@"+spares[1]+"')", "CALL shoal.rebalance()") },
		func() { failOver(sets[r.IntN(len(sets))]) },
		func() { feeder.Stop(); replica.Follow(proxy.Address) },
	}
	for _, change := range schemaChanges {
		steps = append(steps, func() { c.Exec(change) })
	}
	r.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	for _, step := range append(steps, func() { c.Exec("CALL shoal.drain_node('" + spares[1] + "')") }, func() {}) {
		goal := l.committed.Load() + 50
		harness.WaitUntil(t, "the writers have gone on", func() bool { return l.committed.Load() >= goal })
		step()
		require.Empty(t, replica.Failure())
	}
	l.stop()
	replica.CheckEqual(proxy.Address, "app")
	assert.Greater(t, l.checked.Load(), int64(50))

	// This reads the logs of the new primary and of the drained node from their beginnings.
	late := harness.NewFollower(t, spares[0])
	late.Exec("STOP REPLICA", "DROP DATABASE app", "RESET BINARY LOGS AND GTIDS", "RESET REPLICA")
	late.Follow(proxy.Address)
	late.CheckEqual(proxy.Address, "app")
	t.Logf("%d commits, %d states checked", l.committed.Load(), l.checked.Load())
}
