package reshard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/localnodes"
)

// awaitPhase returns the id of the running job, once that is in a phase and has copied rows.
func awaitPhase(t *testing.T, c *harness.Conn, phase string) string {
	t.Helper()
	var rows [][]string
	harness.WaitUntil(t, "a job is "+phase, func() bool {
		rows = c.Rows("SELECT id FROM shoal.jobs WHERE rows_copied > 0 AND ended_at IS NULL AND phase = '" +
			phase + "'")
		return len(rows) > 0
	})
	return rows[0][0]
}

// growth is a cluster that began as one MySQL, and the servers that it can grow to.
type growth struct {
	t       *testing.T
	set     *localnodes.Set
	servers []string
	// proxies are the addresses of the proxies that are never killed.
	proxies []string
}

func (g *growth) client(database string) *harness.Conn {
	return harness.Connect(g.t, g.proxies[0], database)
}

func (g *growth) server(i int) *harness.Conn { return harness.Connect(g.t, g.servers[i], "") }

func (g *growth) add(i int) string { return "CALL shoal.add_node('mysql://root@" + g.servers[i] + "')" }

func (g *growth) drain(i int) string { return "CALL shoal.drain_node('" + g.servers[i] + "')" }

func (g *growth) buckets() string {
	return g.server(0).Value(
		"SELECT GROUP_CONCAT(n ORDER BY n) FROM (SELECT COUNT(*) n FROM shoal.catalog_buckets GROUP BY node_id) shares")
}

// requireConsistent checks that no job has left anything behind, and that some tables pass CHECK TABLE.
func (g *growth) requireConsistent(database string, tables ...string) {
	g.t.Helper()
	c := g.client(database)
	harness.AwaitJobs(g.t, c)
	require.Equal(g.t, "0", c.Value("SELECT moving FROM shoal.catalog_state"))
	for _, row := range c.Rows("CHECK TABLE " + strings.Join(tables, ", ")) {
		require.Equal(g.t, "OK", row[3], row[0])
	}
	for i := range g.servers {
		require.Empty(g.t, g.server(i).Rows("SHOW DATABASES LIKE 'shoal_job%'"))
	}
}

// dieAt runs a statement on a proxy that is killed at a step, and reports whether the job got that far.
func (g *growth) dieAt(step int, database, sql string) bool {
	g.t.Helper()
	doomed, err := harness.LaunchProxy(g.t, []string{fmt.Sprint("SHOAL_FAILPOINT=move.step:", step)},
		harness.ServeArguments(g.servers[:1])...)
	require.NoError(g.t, err)
	defer doomed.Stop()
	c := harness.Connect(g.t, doomed.Address, database)
	c.Send(mysql.COM_QUERY, sql)
	reply, err := c.Wire.ReadPacket()
	if err == nil {
		require.EqualValues(g.t, mysql.OK_HEADER, reply[0], "%s: %s", sql, reply)
	}
	doomed.Stop()
	home := g.server(0)
	harness.AwaitJobs(g.t, home)
	require.Equal(g.t, [][]string{{"done", harness.Null}},
		home.Rows("SELECT phase, error FROM shoal.jobs ORDER BY id DESC LIMIT 1"), "%s, killed at step %d", sql, step)
	return err != nil
}

// restartDuring kills and restarts a server while a statement's job is copying.
func (g *growth) restartDuring(server int, database, sql string) {
	g.t.Helper()
	c, watcher := g.client(database), g.client("")
	watcher.Exec("SET GLOBAL shoal_move_rate = 20")
	c.Send(mysql.COM_QUERY, sql)
	awaitPhase(g.t, watcher, "copying")
	g.set.Nodes[server].Kill()
	require.NoError(g.t, g.set.Nodes[server].Start(g.t.Context()))
	harness.WaitUntil(g.t, "the catalog is back", func() bool {
		return watcher.Ask("SET GLOBAL shoal_move_rate = DEFAULT").Err == nil
	})
	require.Nil(g.t, c.Receive().Err, sql)
}

func TestGrowing(t *testing.T) {
	set := harness.StartNodes(t, harness.NodeCount)
	servers := harness.Addresses(set)
	database := harness.NewTwin(t).Database
	w := &harness.Twin{
		T: t, Database: database,
		Shoal: harness.Connect(t, servers[0], ""), MySQL: harness.Connect(t, harness.Reference(), database),
	}
	w.Shoal.Exec("CREATE DATABASE "+database, "USE "+database)
	w.Check("ALTER DATABASE " + database + " CHARACTER SET utf8mb4")
	w.Check(shopTables...)
	w.Check("CREATE VIEW codes AS SELECT id, code FROM item", "CREATE TABLE audit (id INT)",
		"CREATE TABLE plain (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES plain (id))",
		"CREATE TRIGGER noted AFTER INSERT ON plain FOR EACH ROW INSERT INTO audit VALUES (NEW.id)",
		"CREATE FUNCTION audits() RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM audit)",
		"INSERT INTO plain VALUES (1)", "CREATE TABLE tally (id INT PRIMARY KEY, n INT)",
		"CREATE TRIGGER doubled BEFORE INSERT ON tally FOR EACH ROW SET NEW.n = NEW.n * 2",
		harness.InsertRows("tally", 20, func(i int) string { return fmt.Sprint(i, ", 1") }))
	proxies := []string{harness.StartProxy(t, servers[:1]).Address, harness.StartProxy(t, servers[:1]).Address}
	step := func(name string, f func(*growth, *harness.Twin)) {
		if !t.Failed() {
			t.Run(name, func(t *testing.T) {
				f(&growth{t, set, servers, proxies}, harness.JoinTwin(t, proxies[0], database))
			})
		}
	}
	step("one MySQL is served as it is", func(_ *growth, w *harness.Twin) {
		w.Check("INSERT INTO plain VALUES (2)", "SELECT audits()", "SELECT * FROM codes", "DELETE FROM plain")
	})
	step("under load and kills", growUnderLoad)
	step("bad calls", refuseBadCalls)
	step("copies are passed over", skipDuplicatedRows)
	step("cancelled and killed at every step", interruptNodeJobs)
}

func growUnderLoad(g *growth, w *harness.Twin) {
	load, database := startShopLoad(g.t, g.proxies, w.Database), w.Database
	underLoad := func(statements ...string) {
		for _, sql := range statements {
			load.awaitCommits(20)
			require.Zero(g.t, w.Shoal.Exec(sql).OK.Warnings, sql)
		}
	}
	load.awaitCommits(150)
	w.Shoal.Exec("SET GLOBAL shoal_move_rate = 300")
	underLoad("ALTER TABLE kind BROADCAST", g.add(1), "ALTER TABLE buyer PARTITION BY KEY(id)",
		"ALTER TABLE review PARTITION BY KEY(id)", "ALTER TABLE item PARTITION BY KEY(buyer)",
		"ALTER TABLE odd PARTITION BY KEY(id)", "ALTER TABLE tally PARTITION BY KEY(id)")
	w.Shoal.Exec("SET GLOBAL shoal_move_rate = 1000")
	underLoad("CALL shoal.rebalance()")
	require.Equal(g.t, "512,512", g.buckets())
	load.withFaults(func() {
		g.restartDuring(2, database, g.add(2))
		require.True(g.t, g.dieAt(1, database, g.add(3)))
		g.restartDuring(1, database, "CALL shoal.rebalance()")
		require.True(g.t, g.dieAt(3, database, "ALTER TABLE odd PARTITION BY KEY(s, y)"))
		g.restartDuring(0, database, "ALTER TABLE item ADD UNIQUE (n, code)")
	})
	require.Equal(g.t, "256,256,256,256", g.buckets())
	w.Shoal.Exec("SET GLOBAL shoal_move_rate = 1000")
	underLoad(g.drain(1), "SET GLOBAL shoal_move_rate = DEFAULT", "ALTER TABLE odd REMOVE PARTITIONING")
	require.Equal(g.t, "341,341,342", g.buckets())
	load.awaitCommits(20)
	load.stop()
	w.Check(shopQueries...)
	w.Check("SELECT * FROM codes", "SELECT * FROM journal")
	w.Check("INSERT INTO tally SELECT id + 100, n FROM tally", "SELECT * FROM tally") // moved rows fire no trigger
	g.requireConsistent(database, "kind", "buyer", "item", "review", "odd")
	assert.Empty(g.t, g.server(1).Rows("SHOW DATABASES WHERE `Database` IN ('shoal', '"+database+"')"),
		"the drained node is empty")
	assert.NotEqual(g.t, "0", g.server(3).Value("SELECT COUNT(*) FROM "+database+".buyer"))
	// A proxy starts even though its flags name the drained node.
	harness.Connect(g.t, harness.StartProxy(g.t, g.servers).Address, database).Exec("SELECT * FROM buyer")
	w.Shoal.Exec("DROP TABLE review, item, buyer, odd, tally")
}

func refuseBadCalls(g *growth, w *harness.Twin) {
	c, jobs := w.Shoal, "SELECT COUNT(*) FROM shoal.jobs"
	before := c.Value(jobs)
	c.Fails(mysql.ER_SP_DOES_NOT_EXIST, "CALL shoal.shrink()")
	c.Fails(mysql.ER_SP_WRONG_NO_OF_ARGS, "CALL shoal.add_node()")
	assert.NotContains(g.t, c.Fails(mysql.ER_WRONG_ARGUMENTS, "CALL shoal.add_node('root:secret@nowhere')"), "secret")
	c.Exec("SET @home = '" + g.servers[0] + "'")
	assert.Contains(g.t, c.Fails(mysql.ER_WRONG_ARGUMENTS, "CALL shoal.drain_node(@home)"), "home node")
	for _, sql := range []string{
		g.add(2), g.drain(1), "CALL shoal.add_node(NULL)", "CALL shoal.cancel_job(999999)", "CALL shoal.cancel_job(1)",
	} {
		c.Fails(mysql.ER_WRONG_ARGUMENTS, sql)
	}
	stranger := g.server(1)
	stranger.Exec("CREATE DATABASE "+w.Database, "CREATE TABLE "+w.Database+".theirs (id INT)")
	assert.Contains(g.t, c.Fails(mysql.ER_WRONG_ARGUMENTS, g.add(1)), w.Database)
	stranger.Exec("DROP DATABASE " + w.Database)
	c.Exec("CALL shoal.rebalance")
	assert.Equal(g.t, before, c.Value(jobs), "nothing had to move")

	c.Exec("CREATE USER clerk", "GRANT ALL ON "+w.Database+".* TO clerk")
	assert.Contains(g.t, harness.RunCLI(g.t, g.proxies[0], "CALL shoal.rebalance()", "-uclerk"), "ERROR 1227")
}

// skipDuplicatedRows runs statements while two nodes have the same rows: first before a cut-over, and then after it.
func skipDuplicatedRows(g *growth, w *harness.Twin) {
	w.Check("CREATE TABLE p (id INT PRIMARY KEY, n INT, code INT UNIQUE) PARTITION BY KEY(id)",
		"CREATE TABLE c (p INT, i INT, n INT, PRIMARY KEY (p, i), FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE) PARTITION BY KEY(p)",
		"CREATE TABLE b (id INT PRIMARY KEY, n INT) BROADCAST", "CREATE TABLE one (id INT, n INT)",
		"CREATE VIEW pv AS SELECT id, n FROM p",
		harness.InsertRows("p", 200, func(i int) string { return fmt.Sprint(i, ", ", i%7, ", ", i) }),
		"INSERT INTO c SELECT id, 1, n FROM p", "INSERT INTO b SELECT id, n FROM p WHERE id < 50")
	probe := func() {
		copies := 0
		for i := range g.servers {
			copies += len(g.server(i).Rows("SELECT id FROM " + w.Database + ".p"))
		}
		require.Greater(g.t, copies, len(w.MySQL.Rows("SELECT id FROM p")))
		w.Check("SELECT COUNT(*) FROM p", "SELECT * FROM pv", "SELECT * FROM p WHERE id IN (1, 2, 3, 4, 5, 6, 7, 8, 9)",
			"SELECT id FROM p ORDER BY n, id LIMIT 30",
			"SELECT * FROM p WHERE code IN (11, 12, 13, 14, 15, 16)", "SELECT * FROM b LEFT JOIN p USING (id)",
			"SELECT * FROM p LEFT JOIN c ON c.p = p.id",
			"SELECT id, (SELECT COUNT(*) FROM c WHERE c.n = b.n) FROM b",
			"SELECT id FROM b WHERE id NOT IN (SELECT p FROM c WHERE n > 2)",
			"SELECT n FROM p UNION ALL SELECT n FROM c", "SELECT SUM(n) FROM p FOR UPDATE", "CHECK TABLE p, c",
			"UPDATE p SET n = n + 1", "UPDATE pv SET n = n + 1 WHERE n > 3",
			"UPDATE p JOIN c ON c.p = p.id SET c.n = c.n + p.n WHERE p.n < 6",
			"UPDATE b JOIN p USING (id) SET b.n = b.n + p.n", "UPDATE c SET n = n + 1 WHERE n IN (SELECT n FROM b)",
			"UPDATE p SET code = code + 1000 WHERE id % 2",
			"INSERT INTO c SELECT p, i + 10, n FROM c", "INSERT INTO one SELECT id, n FROM p",
			"REPLACE INTO p SELECT id + 500, n, code FROM p WHERE id < 30",
			"INSERT INTO p SELECT id, n, NULL FROM b ON DUPLICATE KEY UPDATE n = p.n + 1",
			"DELETE FROM c WHERE n % 5 = 0 ORDER BY p, i LIMIT 20",
			"DELETE c FROM c JOIN p ON p.id = c.p WHERE p.id % 9 = 0", "DELETE FROM p WHERE id % 11 = 0",
			"DELETE FROM c WHERE i > 10",
			"TABLE p", "TABLE c", "TABLE b", "TABLE one", "DELETE FROM p WHERE id >= 500")
	}
	caller, blocker, admin := g.client(""), g.client(""), w.Shoal
	admin.Exec(g.add(1), "SET GLOBAL shoal_move_rate = 10")
	caller.Send(mysql.COM_QUERY, "CALL shoal.rebalance()")
	awaitPhase(g.t, admin, "copying")
	blocker.Exec("START TRANSACTION WITH CONSISTENT SNAPSHOT")
	admin.Exec(fullSpeed)
	awaitPhase(g.t, admin, "waiting")
	probe()
	admin.Exec("SET GLOBAL shoal_move_rate = 1")
	blocker.Exec("COMMIT")
	awaitPhase(g.t, admin, "cleaning")
	probe()
	admin.Exec(fullSpeed)
	require.Nil(g.t, caller.Receive().Err)
	g.requireConsistent(w.Database, "p", "c", "b")
	w.Check("TABLE p", "TABLE c", "DROP TABLE c, p, b, one")
	admin.Exec(g.drain(1))
}

func interruptNodeJobs(g *growth, w *harness.Twin) {
	c, database := w.Shoal, w.Database
	w.Check("CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id)",
		harness.InsertRows("t", 200, func(i int) string { return fmt.Sprint(i, ", ", i) }),
		"CREATE TABLE keyless (id INT, n INT) PARTITION BY KEY(id)", "INSERT INTO keyless SELECT id % 50, 1 FROM t",
		"INSERT IGNORE INTO kind SELECT id, '' FROM t")
	c.Exec("CREATE DEFINER = clerk VIEW theirs AS SELECT * FROM t")
	w.MySQL.Exec("CREATE VIEW theirs AS SELECT * FROM t")
	same := func() {
		g.t.Helper()
		g.requireConsistent(database, "t", "kind")
		w.Check("SELECT * FROM theirs", "SELECT * FROM kind")
	}
	cancelled := func(sql string) {
		caller := g.client(database)
		c.Exec("SET GLOBAL shoal_move_rate = 10")
		caller.Send(mysql.COM_QUERY, sql)
		c.Exec("CALL shoal.cancel_job("+awaitPhase(g.t, c, "copying")+")", "SET GLOBAL shoal_move_rate = DEFAULT")
		require.EqualValues(g.t, mysql.ER_QUERY_INTERRUPTED, caller.Receive().Code())
		require.Equal(g.t, "341,341,342", g.buckets())
		same()
	}
	cancelled(g.add(1))
	require.Empty(g.t, g.server(1).Rows("SHOW DATABASES LIKE 'shoal'"))
	cancelled(g.drain(2))

	c.Exec(g.add(1), "CALL shoal.rebalance()")
	assert.Contains(g.t, c.Rows("SHOW WARNINGS")[0][2], "keyless is copied, because it has no primary")
	assert.NotEmpty(g.t, g.server(1).Rows("SELECT * FROM "+database+".theirs"), "the view's definer is there")
	g.requireConsistent(database, "keyless")
	w.Check("SELECT * FROM keyless", "DROP TABLE keyless")

	// Odd steps come up in a drain, and even ones in a rebalancing.
	for step, killed := 1, true; killed; step += 2 {
		killed = g.dieAt(step, database, g.drain(1))
		same()
		g.dieAt(step/2+1, database, g.add(1))
		g.dieAt(step+1, database, "CALL shoal.rebalance()")
		same()
	}
	require.Equal(g.t, "256,256,256,256", g.buckets())
}
