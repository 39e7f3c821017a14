package faults

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// removeDeadProxies deletes dead proxies from the catalog, which saves the second that a cluster waits before it expels
// one. Unlike an expulsion, it leaves their statements running on the nodes.
func removeDeadProxies(s *harness.StorageTwin) {
	const dead = " WHERE IS_FREE_LOCK(CONCAT('shoal.proxy.', epoch))"
	home := s.Nodes[harness.HomeNode]
	alive := func() bool { return home.Value("SELECT COUNT(*) FROM shoal.catalog_proxies"+dead) == "0" }
	for tries := 0; tries < 100 && alive(); tries++ {
		home.Exec("DO SLEEP(0.005)")
	}
	home.Exec("BEGIN", "UPDATE shoal.catalog_state SET version = version + 1", "DELETE FROM shoal.catalog_claims"+dead,
		"DELETE FROM shoal.catalog_proxies"+dead, "COMMIT")
}

func lastJob(s *harness.StorageTwin) (id, phase string) {
	job := s.Nodes[harness.HomeNode].Rows("SELECT id, phase FROM shoal.jobs " +
		"WHERE statement NOT RLIKE '^DROP (TABLE IF EXISTS `|PROCEDURE IF EXISTS nothing)' ORDER BY id DESC LIMIT 1")[0]
	return job[0], job[1]
}

// crashAtEveryStep runs a change through proxies that die one step later each time, and has the shared
// proxy recover. A change that was finished is taken back by the reverse statements.
func crashAtEveryStep(s *harness.StorageTwin, sql string, reverse ...string) {
	crashAtEveryStepWith(s, sql, crashOptions{}, reverse)
}

type crashOptions struct {
	// skipped is the number of first steps at which no proxy dies.
	skipped int
	// These are called after each crash, unless they are nil.
	beforeRecovery, afterRecovery func()
}

func crashAtEveryStepWith(s *harness.StorageTwin, sql string, options crashOptions, reverse []string) {
	finishes := 0
	for step, crashed := options.skipped+1, true; crashed; step++ {
		before, _ := lastJob(s)
		doomed := proxyStoppingAt(s.T.(*testing.T), fmt.Sprint("ddl.step:", step))
		c := harness.Connect(s.T, doomed.Address, s.Database)
		c.Send(mysql.COM_QUERY, sql)
		reply, err := c.Wire.ReadPacket()
		crashed = err != nil
		if !crashed {
			require.EqualValues(s.T, mysql.OK_HEADER, reply[0], "%s: %s", sql, reply)
		}
		doomed.Stop()
		if options.beforeRecovery != nil {
			options.beforeRecovery()
		}
		removeDeadProxies(s)
		s.Shoal.Exec("DROP PROCEDURE IF EXISTS nothing") // any change first ends the earlier ones
		harness.WaitUntil(s.T, "no table is half filled", func() bool {
			return len(s.Nodes[harness.HomeNode].Rows("SHOW TABLES LIKE '#%'")) == 0
		})
		s.Shoal.Exec("DROP PROCEDURE IF EXISTS nothing")
		harness.AwaitJobs(s.T, s.Nodes[harness.HomeNode])
		id, phase := lastJob(s)
		finished := id != before && phase == "done" &&
			!strings.Contains(s.Nodes[harness.HomeNode].Value("SELECT statement FROM shoal.jobs WHERE id = "+id), "#")
		if finished {
			finishes++
			s.MySQL.Exec(harness.Unsharded(sql))
		}
		s.CheckSettled()
		if options.afterRecovery != nil {
			options.afterRecovery()
		}
		if s.T.Failed() {
			s.T.Fatalf("after a crash at step %d of %s, which was then %s", step, sql, phase)
		}
		if finished {
			s.ExecOnBoth(reverse...)
		}
	}
	assert.Greater(s.T, finishes, 1, "%s was never finished for a dead proxy", sql)
}

func TestASchemaChangeIsWholeWhereverItsProxyDies(t *testing.T) {
	const create = "CREATE TABLE t (id INT PRIMARY KEY, n INT UNIQUE) PARTITION BY KEY(id)"
	const fill = "INSERT INTO t VALUES " + harness.EightRows
	for name, x := range map[string]struct {
		setup   []string
		sql     string
		reverse []string
	}{
		"create": {nil, create, []string{"DROP TABLE t"}},
		"drop":   {[]string{create, fill}, "DROP TABLE t", []string{create, fill}},
		"in place": {
			[]string{create, fill}, "ALTER TABLE t ADD x INT DEFAULT 1, RENAME COLUMN id TO pk",
			[]string{"ALTER TABLE t DROP x, RENAME COLUMN pk TO id"},
		},
		"online": {[]string{create, fill}, "ALTER TABLE t ADD KEY (n, id)", []string{"ALTER TABLE t DROP KEY n_2"}},
		"rebuild": {
			[]string{"CREATE TABLE t (id INT PRIMARY KEY, n INT)", fill},
			"ALTER TABLE t MODIFY n BIGINT, LOCK = SHARED PARTITION BY KEY(n)",
			[]string{"DROP TABLE t", "CREATE TABLE t (id INT PRIMARY KEY, n INT)", fill},
		},
		"convert": {
			[]string{create, fill}, "ALTER TABLE t MODIFY id BIGINT, RENAME TO u",
			[]string{"DROP TABLE u", create, fill},
		},
		"parent without a key": {
			[]string{
				"CREATE TABLE t (id INT UNIQUE, n INT) PARTITION BY KEY(id)", fill,
				"CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id)) PARTITION BY KEY(id)",
			},
			"ALTER TABLE t RENAME COLUMN id TO pk, ADD UNIQUE u (n, pk), LOCK = NONE",
			[]string{"ALTER TABLE t RENAME COLUMN pk TO id, DROP KEY u"},
		},
		"reshape": {
			[]string{"CREATE TABLE t (id INT PRIMARY KEY, n INT)", fill}, "ALTER TABLE t PARTITION BY KEY(id)",
			[]string{"DROP TABLE t", "CREATE TABLE t (id INT PRIMARY KEY, n INT)", fill},
		},
		"swap": {
			[]string{create, fill, "CREATE TABLE u (id INT PRIMARY KEY, n INT UNIQUE) BROADCAST"},
			"RENAME TABLE t TO x, u TO t, x TO u", nil,
		},
		"truncate": {[]string{create, fill}, "TRUNCATE t", []string{fill}},
		"query":    {[]string{create, fill}, "CREATE TABLE c SELECT * FROM t", []string{"DROP TABLE c"}},
		"database": {nil, "CREATE DATABASE {db}_2", []string{"DROP DATABASE {db}_2"}},
		"view": {
			[]string{create, "CREATE VIEW v AS SELECT id FROM t"}, "ALTER VIEW v AS SELECT n FROM t",
			[]string{"ALTER VIEW v AS SELECT id FROM t"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := harness.NewStorageTwin(t)
			s.ExecOnBoth(x.setup...)
			named := strings.NewReplacer("{db}", s.Database).Replace
			for i := range x.reverse {
				x.reverse[i] = named(x.reverse[i])
			}
			crashAtEveryStep(s, named(x.sql), x.reverse...)
		})
	}
}

func TestASingleTableLosesNoDirectWriteWhereverItsProxyDies(t *testing.T) {
	for name, x := range map[string]struct {
		setup        []string
		sql, reverse string
		skipped      int
	}{
		"alone": {nil, "ALTER TABLE t MODIFY n BIGINT", "ALTER TABLE t MODIFY n INT", 25},
		"with a child and a trigger": {
			[]string{
				"CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id))",
				"CREATE TRIGGER kept BEFORE INSERT ON t FOR EACH ROW SET NEW.n = 2",
			},
			"ALTER TABLE t RENAME COLUMN id TO pk, MODIFY n INT NOT NULL, LOCK = NONE",
			"ALTER TABLE t RENAME COLUMN pk TO id, MODIFY n INT", 34,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, rows := harness.NewStorageTwin(t), 1100 // too many to be changed in place
			s.ExecOnBoth("CREATE TABLE t (id INT PRIMARY KEY, n INT)",
				harness.InsertRows("t", rows, func(i int) string { return fmt.Sprint(i, ", 0") }))
			s.ExecOnBoth(x.setup...)
			direct := s.Node(harness.HomeNode)
			var phases []string
			write := func() {
				_, phase := lastJob(s)
				phases = append(phases, phase)
				rows++
				insert := fmt.Sprintf("INSERT INTO t VALUES (%d, 1)", rows)
				if direct.Ask(insert).Code() != mysql.ER_NO_SUCH_TABLE {
					s.MySQL.Exec(insert)
				}
			}
			crashAtEveryStepWith(s, x.sql, crashOptions{skipped: x.skipped, beforeRecovery: write}, []string{x.reverse})
			assert.Positive(t, slices.Index(phases, "deciding"), "the crashes begin before the cut-over: %v", phases)
		})
	}
}

func TestAJobOutlivesItsProxyAndThatProxysStatement(t *testing.T) {
	for _, pauses := range []bool{false, true} {
		s := harness.NewStorageTwin(t)
		s.ExecOnBoth("CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id)",
			"INSERT INTO t VALUES "+harness.EightRows)
		doomed, blocker := harness.StartProxy(t, harness.Nodes()), s.Node(3)
		blocker.Exec("BEGIN", "SELECT * FROM t")
		const sql = "ALTER TABLE t DROP n, ADD x INT DEFAULT 5"
		harness.Connect(t, doomed.Address, s.Database).Send(mysql.COM_QUERY, sql)
		waiter := func() (id string) {
			return fmt.Sprint(s.Nodes[3].Rows(
				"SELECT id FROM information_schema.processlist WHERE state LIKE 'Waiting for table metadata%'"))
		}
		harness.WaitUntil(t, "the last node waits", func() bool { return waiter() != "[]" })
		first := waiter()
		if pauses {
			require.NoError(t, doomed.Command.Process.Signal(syscall.SIGSTOP))
		} else {
			doomed.Stop()
		}
		// The nodes differ, so the reader must wait.
		s.Shoal.Send(mysql.COM_QUERY, "SELECT * FROM t")
		harness.WaitUntil(t, "another proxy has taken over", func() bool {
			now := waiter()
			return now != "[]" && !strings.Contains(now, first[1:len(first)-1])
		})
		blocker.Exec("ROLLBACK")
		s.MySQL.Exec(sql)
		assert.Empty(t, harness.Difference("", s.Shoal.Receive(), s.MySQL.Ask("SELECT * FROM t")))
		_ = doomed.Command.Process.Signal(syscall.SIGCONT)
		s.CheckSettled()
		doomed.Stop()
	}
}

func TestAnIndexThatWaitsOnANodeHoldsUpOnlyItsTable(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES "+harness.EightRows)
	waiter := func(node int) string {
		return fmt.Sprint(s.Nodes[node].Rows("SELECT id FROM information_schema.processlist " +
			"WHERE state LIKE 'Waiting for table metadata%' AND db = DATABASE()"))
	}
	// Shoal cannot see these transactions, just as it cannot wait beforehand for one that begins during the change.
	block := func(node int, c *harness.Conn, sql string) *harness.Conn {
		blocker := s.Node(node)
		blocker.Exec("BEGIN", "SELECT * FROM t")
		c.Send(mysql.COM_QUERY, sql)
		harness.WaitUntil(t, "the node waits", func() bool { return waiter(node) != "[]" })
		s.ExecOnBoth("CREATE TABLE other (a INT) PARTITION BY KEY(a)", "DROP TABLE other")
		return blocker
	}
	changer, second := s.Client(), s.Client()

	blocker := block(harness.HomeNode, changer, "ALTER TABLE t ADD KEY killed (n)")
	s.Shoal.Exec(fmt.Sprint("KILL QUERY ", changer.ID))
	require.EqualValues(t, mysql.ER_QUERY_INTERRUPTED, changer.Receive().Code())
	blocker.Exec("ROLLBACK")
	s.CheckSettled()

	blocker = block(2, changer, "ALTER TABLE t ADD KEY patient (n)")
	second.Send(mysql.COM_QUERY, "ALTER TABLE t DROP KEY patient")
	blocker.Exec("ROLLBACK")
	require.Nil(t, changer.Receive().Err)
	require.Nil(t, second.Receive().Err)
	s.CheckSettled()

	doomed := harness.StartProxy(t, harness.Nodes())
	blocker = block(3, harness.Connect(t, doomed.Address, s.Database), "ALTER TABLE t ADD KEY (n)")
	first := waiter(3)
	doomed.Stop()
	harness.WaitUntil(t, "another proxy has taken over", func() bool {
		now := waiter(3)
		return now != "[]" && !strings.Contains(now, first[1:len(first)-1])
	})
	s.ExecOnBoth("CREATE TABLE other (a INT)")
	blocker.Exec("ROLLBACK")
	s.MySQL.Exec("ALTER TABLE t ADD KEY (n)")
	harness.AwaitJobs(t, s.Shoal)
	s.CheckSettled()
}

func TestAJobWaitsForANodeThatFails(t *testing.T) {
	set := harness.StartNodes(t, 2)
	nodes := harness.Addresses(set)
	home, other := newFaultyLink(t, nodes[0]), newFaultyLink(t, nodes[1])
	c := harness.Connect(t, harness.StartProxy(t, []string{home.address, other.address}).Address, "")
	c.Exec("CREATE DATABASE d", "USE d", "CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES "+harness.EightRows,
		"CREATE TABLE bystander (id INT)")
	columns := func(want string) {
		t.Helper()
		for _, node := range nodes {
			require.Equal(t, want, harness.Connect(t, node, "").Value(
				"SELECT GROUP_CONCAT(column_name, ' ', data_type ORDER BY ordinal_position) "+
					"FROM information_schema.columns WHERE table_name = 't'"))
		}
	}
	// A lost connection alone costs the client nothing, whether or not the statement had arrived.
	other.fault.Store(&linkFault{text: "`d`.`t` ADD a INT"})
	c.Exec("ALTER TABLE t ADD a INT")
	other.fault.Store(&linkFault{text: "TRUNCATE", delivered: true})
	c.Exec("TRUNCATE t", "INSERT INTO t (id, n) VALUES "+harness.EightRows)
	home.fault.Store(&linkFault{text: "`d`.`t` DROP a"})
	c.Fails(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, "ALTER TABLE t DROP a")
	columns("id int,n int,a int")

	for _, x := range []struct{ at, fate, want string }{
		{"INSERT INTO `shoal_job", "undo", "id int,n int,a int"}, {"RENAME TABLE", "finish", "id int,n bigint,a int"},
	} {
		other.fault.Store(&linkFault{text: x.at, staysOff: true})
		const rebuild = "ALTER TABLE t MODIFY n BIGINT, LOCK = SHARED"
		assert.Contains(t, c.Fails(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, rebuild), "Shoal will "+x.fate+" the statement")
		set.Nodes[1].Kill()
		assert.Contains(t, c.Fails(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, "DROP TABLE bystander"),
			"in shoal.jobs must end")
		c.Exec("INSERT INTO bystander VALUES (1)")
		if x.fate == "finish" {
			// The statement must not read only the home node's rows of t.
			c.Send(mysql.COM_QUERY, "INSERT INTO bystander SELECT id + 10 FROM t")
		}
		require.NoError(t, set.Nodes[1].Start(t.Context()))
		other.down.Store(false)
		if x.fate == "finish" {
			got := c.Receive()
			assert.True(t, got.OK.AffectedRows == 8 || got.Code() == mysql.ER_LOCK_WAIT_TIMEOUT, harness.Outcome(got))
		}
		harness.WaitUntil(t, "the job has ended", func() bool {
			return len(c.Rows("SELECT id FROM shoal.jobs WHERE ended_at IS NULL")) == 0
		})
		columns(x.want)
		require.Equal(t, "36", c.Value("SELECT SUM(n) FROM t"))
	}
}

func TestTriggersSurviveWhereverTheProxyDies(t *testing.T) {
	s := harness.NewStorageTwin(t)
	setup := []string{
		"CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT INTO t VALUES " + harness.EightRows,
		"CREATE TRIGGER second BEFORE UPDATE ON t FOR EACH ROW SET NEW.n = NEW.n * 2",
		"CREATE TRIGGER first BEFORE UPDATE ON t FOR EACH ROW PRECEDES second SET NEW.n = NEW.id + 1",
	}
	s.ExecOnBoth(setup...)
	check := func() { s.Check("UPDATE t SET n = 0", "SELECT * FROM t") }
	crashAtEveryStepWith(s, "ALTER TABLE t PARTITION BY KEY(id)", crashOptions{afterRecovery: check},
		append([]string{"DROP TABLE t"}, setup...))
}
