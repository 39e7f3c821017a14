package integration

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
)

// forgetTheDead saves the second for which a cluster waits before it expels a proxy. Unlike an
// expulsion, it leaves that proxy's statements running on the nodes.
func (s *stored) forgetTheDead() {
	const dead = " WHERE IS_FREE_LOCK(CONCAT('shoal.proxy.', epoch))"
	home := s.nodes[schema.Home]
	alive := func() bool { return home.value("SELECT COUNT(*) FROM shoal.catalog_proxies"+dead) == "0" }
	for tries := 0; tries < 100 && alive(); tries++ {
		home.exec("DO SLEEP(0.005)")
	}
	home.exec("BEGIN", "UPDATE shoal.catalog_state SET version = version + 1", "DELETE FROM shoal.catalog_claims"+dead,
		"DELETE FROM shoal.catalog_proxies"+dead, "COMMIT")
}

func (s *stored) lastJob() (id, phase string) {
	job := s.nodes[schema.Home].rows(
		"SELECT id, phase FROM shoal.jobs WHERE statement NOT LIKE 'DROP TABLE IF EXISTS `%' ORDER BY id DESC LIMIT 1")[0]
	return job[0], job[1]
}

// crashAtEveryStep runs a change through proxies that die one step later each time, and has the shared
// proxy recover. A change that was finished is taken back by the reverse statements.
func (s *stored) crashAtEveryStep(sql string, reverse ...string) {
	finishes := 0
	for step, crashed := 1, true; crashed; step++ {
		before, _ := s.lastJob()
		doomed := proxyStoppingAt(s.t.(*testing.T), fmt.Sprint("ddl.step:", step))
		c := connect(s.t, doomed.address, s.database)
		c.send(mysql.COM_QUERY, sql)
		reply, err := c.wire.ReadPacket()
		crashed = err != nil
		if !crashed {
			require.EqualValues(s.t, mysql.OK_HEADER, reply[0], "%s: %s", sql, reply)
		}
		doomed.stop()
		s.forgetTheDead()
		s.shoal.exec("DROP PROCEDURE IF EXISTS nothing") // any change first ends the earlier ones
		waitUntil(s.t.(*testing.T), "no table is half filled", func() bool {
			return len(s.nodes[schema.Home].rows("SHOW TABLES LIKE '#%'")) == 0
		})
		s.shoal.exec("DROP PROCEDURE IF EXISTS nothing")
		awaitJobs(s.t.(*testing.T), s.nodes[schema.Home])
		id, phase := s.lastJob()
		finished := id != before && phase == "done" &&
			!strings.Contains(s.nodes[schema.Home].value("SELECT statement FROM shoal.jobs WHERE id = "+id), "#")
		if finished {
			finishes++
			s.mysql.exec(unsharded(sql))
		}
		s.checkSettled()
		if s.t.Failed() {
			s.t.Fatalf("after a crash at step %d of %s, which was then %s", step, sql, phase)
		}
		if finished {
			s.both(reverse...)
		}
	}
	assert.Greater(s.t, finishes, 1, "%s was never finished for a dead proxy", sql)
}

func TestASchemaChangeIsWholeWhereverItsProxyDies(t *testing.T) {
	const create = "CREATE TABLE t (id INT PRIMARY KEY, n INT UNIQUE) PARTITION BY KEY(id)"
	const fill = "INSERT INTO t VALUES " + eightRows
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
		"rebuild": {
			[]string{"CREATE TABLE t (id INT PRIMARY KEY, n INT)", fill},
			"ALTER TABLE t MODIFY n BIGINT PARTITION BY KEY(n)",
			[]string{"DROP TABLE t", "CREATE TABLE t (id INT PRIMARY KEY, n INT)", fill},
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
			s := newStored(t)
			s.both(x.setup...)
			named := strings.NewReplacer("{db}", s.database).Replace
			for i := range x.reverse {
				x.reverse[i] = named(x.reverse[i])
			}
			s.crashAtEveryStep(named(x.sql), x.reverse...)
		})
	}
}

func TestAJobOutlivesItsProxyAndThatProxysStatement(t *testing.T) {
	for _, pauses := range []bool{false, true} {
		s := newStored(t)
		s.both("CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id)", "INSERT INTO t VALUES "+eightRows)
		doomed, blocker := startProxy(t, rig.nodes), s.node(3)
		blocker.exec("BEGIN", "SELECT * FROM t")
		const sql = "ALTER TABLE t DROP n, ADD x INT DEFAULT 5"
		connect(t, doomed.address, s.database).send(mysql.COM_QUERY, sql)
		waiter := func() (id string) {
			return fmt.Sprint(s.nodes[3].rows(
				"SELECT id FROM information_schema.processlist WHERE state LIKE 'Waiting for table metadata%'"))
		}
		waitUntil(t, "the last node waits", func() bool { return waiter() != "[]" })
		first := waiter()
		if pauses {
			require.NoError(t, doomed.command.Process.Signal(syscall.SIGSTOP))
		} else {
			doomed.stop()
		}
		// The nodes differ, so the reader must wait.
		s.shoal.send(mysql.COM_QUERY, "SELECT * FROM t")
		waitUntil(t, "another proxy has taken over", func() bool {
			now := waiter()
			return now != "[]" && !strings.Contains(now, first[1:len(first)-1])
		})
		blocker.exec("ROLLBACK")
		s.mysql.exec(sql)
		assert.Empty(t, difference("", s.shoal.receive(), s.mysql.ask("SELECT * FROM t")))
		_ = doomed.command.Process.Signal(syscall.SIGCONT)
		s.checkSettled()
		doomed.stop()
	}
}

func TestAJobWaitsForANodeThatFails(t *testing.T) {
	set := ownNodes(t, 2)
	nodes := addresses(set)
	home, other := newFaultyLink(t, nodes[0]), newFaultyLink(t, nodes[1])
	c := connect(t, startProxy(t, []string{home.address, other.address}).address, "")
	c.exec("CREATE DATABASE d", "USE d", "CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES "+eightRows,
		"CREATE TABLE bystander (id INT)")
	columns := func(want string) {
		t.Helper()
		for _, node := range nodes {
			require.Equal(t, want, connect(t, node, "").value(
				"SELECT GROUP_CONCAT(column_name, ' ', data_type ORDER BY ordinal_position) "+
					"FROM information_schema.columns WHERE table_name = 't'"))
		}
	}
	// A lost connection alone costs the client nothing, whether or not the statement had arrived.
	other.fault.Store(&linkFault{text: "`d`.`t` ADD a INT"})
	c.exec("ALTER TABLE t ADD a INT")
	other.fault.Store(&linkFault{text: "TRUNCATE", delivered: true})
	c.exec("TRUNCATE t", "INSERT INTO t (id, n) VALUES "+eightRows)
	home.fault.Store(&linkFault{text: "`d`.`t` DROP a"})
	c.fails(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, "ALTER TABLE t DROP a")
	columns("id int,n int,a int")

	for _, x := range []struct{ at, fate, want string }{
		{"INSERT INTO `shoal_job", "undo", "id int,n int,a int"}, {"RENAME TABLE", "finish", "id int,n bigint,a int"},
	} {
		other.fault.Store(&linkFault{text: x.at, staysOff: true})
		assert.Contains(t, c.fails(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, "ALTER TABLE t MODIFY n BIGINT"),
			"Shoal will "+x.fate+" the statement")
		set.Nodes[1].Kill()
		assert.Contains(t, c.fails(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, "DROP TABLE bystander"),
			"in shoal.jobs must end")
		c.exec("INSERT INTO bystander VALUES (1)")
		if x.fate == "finish" {
			// The home node's part of the table must not pass for the whole.
			c.send(mysql.COM_QUERY, "INSERT INTO bystander SELECT id + 10 FROM t")
		}
		require.NoError(t, set.Nodes[1].Start(t.Context()))
		other.down.Store(false)
		if x.fate == "finish" {
			got := c.receive()
			assert.True(t, got.ok.AffectedRows == 8 || got.code() == mysql.ER_LOCK_WAIT_TIMEOUT, outcome(got))
		}
		waitUntil(t, "the job has ended", func() bool {
			return len(c.rows("SELECT id FROM shoal.jobs WHERE ended_at IS NULL")) == 0
		})
		columns(x.want)
		require.Equal(t, "36", c.value("SELECT SUM(n) FROM t"))
	}
}
