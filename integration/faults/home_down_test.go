package faults

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/localnodes"
)

const unavailable = mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE

// outage is a cluster whose home node is to go down, with a row on each node.
type outage struct {
	t     *testing.T
	home  *localnodes.Node
	proxy *harness.Proxy
	ids   []string
}

func (o *outage) logIn(user, database string) *harness.Conn {
	o.t.Helper()
	c, code := harness.LogIn(o.t, o.proxy.Address, user, map[bool]string{true: "pass"}[user != "root"], database)
	require.Zero(o.t, code, user)
	return c
}

// sql puts the ids of the rows on the other two nodes in place of $1 and $2.
func (o *outage) sql(text string) string {
	return strings.NewReplacer("$1", o.ids[1], "$2", o.ids[2]).Replace(text)
}

func (o *outage) readiness() int {
	page := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(o.proxy.Log())
	response, err := http.Get(page + "/readyz")
	require.NoError(o.t, err)
	defer response.Body.Close()
	return response.StatusCode
}

// rights has statements that MySQL allows an account, and some that it does not.
var rights = []struct {
	user            string
	allowed, denied []string
}{{
	"app",
	[]string{
		"SELECT n, SOUNDEX(code) FROM t WHERE id = $1 FOR UPDATE", "UPDATE t SET n = n WHERE id IN ($1, $2)",
		"SELECT MAX(name) FROM land", "DELETE FROM t WHERE id = $1 AND n < 0", "SET NAMES latin1, sql_mode = ''",
		"SET @x = ABS(-1)", "SET TRANSACTION READ ONLY",
	},
	[]string{
		"SELECT * FROM other.s", "SELECT (SELECT 1 FROM other . s)", "SELECT other.f()", "SELECT other.everywhere()",
		"SELECT * FROM mysql.user", "SELECT * FROM shoal.fenced_proxies", "SET sql_log_bin = 0", "USE other",
		"SELECT 1 INTO OUTFILE '/nonexistent/f'", "SELECT * FROM broken WHERE id = $1",
	},
}, {
	"reader",
	[]string{"SELECT * FROM t WHERE id = $1", "SELECT code FROM t WHERE id = $2 FOR SHARE"},
	[]string{
		"SELECT * FROM land", "SELECT * FROM t WHERE id = $1 FOR UPDATE", "UPDATE t SET n = 1 WHERE id = $1",
		"REPLACE INTO t VALUES ($1, 0, 'de')", "WITH w AS (SELECT 1) DELETE FROM t WHERE id = $1",
		"SELECT 1 FROM t JOIN land USING (code) WHERE id = $1", "SET @x = (SELECT MAX(name) FROM land)",
	},
}, {
	"adder",
	[]string{"INSERT IGNORE INTO t VALUES ($1, 0, 'de')"},
	[]string{"INSERT INTO t VALUES ($1, 0, 'de') ON DUPLICATE KEY UPDATE n = 1", "REPLACE t VALUES ($1, 0, 'de')"},
}, {
	"narrow",
	[]string{"SELECT n FROM t WHERE id = $1", "SELECT COUNT(*) FROM t WHERE id = $2"},
	[]string{
		"SELECT * FROM t WHERE id = $1", "SELECT n FROM t WHERE id = $1 ORDER BY `CODE`",
		"SELECT n FROM t WHERE id = $1 AND t.code = 'de'",
	},
}, {
	// The grant on the database hides that on the pattern.
	"patterned", []string{"SELECT * FROM other.s"}, []string{"SELECT * FROM t WHERE id = $1"},
}, {
	"member", []string{"SELECT name FROM land"}, []string{"SELECT * FROM other.s"},
}}

func TestOtherNodesServeWhileTheHomeNodeIsDown(t *testing.T) {
	set := harness.StartNodes(t, 3)
	nodes := harness.Addresses(set)
	o := &outage{t: t, home: set.Nodes[0]}
	o.proxy = harness.StartProxy(t, nodes, "--node-timeout", "2s", "--http=127.0.0.1:0")
	harness.StartProxy(t, nodes, "--node-timeout", "2s")
	root := o.logIn("root", "")
	root.Exec("CREATE DATABASE d", "CREATE DATABASE other", "USE d",
		"CREATE TABLE t (id INT PRIMARY KEY, n INT, code CHAR(2)) PARTITION BY KEY(id)",
		"CREATE TABLE land (code CHAR(2) PRIMARY KEY, name VARCHAR(20)) BROADCAST",
		"CREATE TABLE other.s (id INT PRIMARY KEY) BROADCAST", "CREATE TABLE one (id INT)", "INSERT INTO one VALUES (1)",
		harness.InsertRows("t", 30, func(id int) string { return fmt.Sprint(id, ", 0, 'de'") }),
		"INSERT INTO land VALUES ('de', 'Germany'), ('fr', 'France')",
		"CREATE FUNCTION other.f() RETURNS INT DETERMINISTIC RETURN 1")
	for _, node := range nodes {
		direct := harness.Connect(t, node, "d")
		direct.Exec("CREATE FUNCTION other.everywhere() RETURNS INT DETERMINISTIC RETURN 1")
		o.ids = append(o.ids, direct.Value("SELECT MIN(id) FROM t"))
	}
	for _, r := range rights {
		root.Exec("CREATE USER " + r.user + " IDENTIFIED BY 'pass'")
	}
	root.Exec("GRANT ALL ON d.* TO app", "GRANT SELECT ON d.t TO reader", "GRANT SELECT, INSERT ON d.t TO adder",
		"GRANT SELECT (id, n) ON d.t TO narrow", "GRANT SELECT, INSERT ON `%`.* TO patterned",
		"GRANT INSERT ON d.* TO patterned",
		"CREATE ROLE active, idle", "GRANT SELECT ON d.* TO active", "GRANT SELECT ON *.* TO idle",
		"GRANT active, idle TO member", "SET DEFAULT ROLE active TO member",
		"CREATE DEFINER = narrow VIEW broken AS SELECT id, code FROM t", "SELECT 1")

	require.NoError(t, o.home.Signal(syscall.SIGSTOP))
	harness.WaitUntil(t, "the proxy finds the node silent", func() bool { return root.Ask("TABLE one").Err != nil })
	o.checkWork("hung")
	require.NoError(t, o.home.Signal(syscall.SIGCONT))
	o.awaitHome(root)

	o.killHome()
	killed := time.Now()
	o.checkWork("dead")
	o.checkRights(func(sql string, code uint16) { assert.EqualValues(t, unavailable, code, sql) })
	harness.WaitUntil(t, "the proxy has been out of touch for long", func() bool {
		require.Equal(t, http.StatusOK, o.readiness())
		return time.Since(killed) > 6*time.Second
	})
	require.Equal(t, http.StatusOK, o.readiness())

	require.NoError(t, o.home.Start(t.Context()))
	o.awaitHome(root)
	o.checkRights(func(sql string, code uint16) { assert.NotContains(t, []uint16{0, unavailable}, code, sql) })

	root.Exec("REVOKE ALL ON `%`.* FROM patterned", "SET GLOBAL partial_revokes = ON",
		"GRANT SELECT ON *.* TO reader", "REVOKE SELECT ON other.* FROM reader", "SELECT 1")
	o.logIn("root", "") // a login reads the new defaults
	o.killHome()
	reader := o.logIn("reader", "d")
	reader.Exec("SELECT MIN(name) FROM land")
	reader.Fails(unavailable, "SELECT * FROM other.s")

	set.Nodes[1].Kill()
	set.Nodes[2].Kill()
	harness.WaitUntil(t, "/readyz is red", func() bool { return o.readiness() == http.StatusServiceUnavailable })
}

func (o *outage) killHome() {
	outages := func() int { return strings.Count(o.proxy.Log(), "a node is down") }
	before := outages()
	o.home.Kill()
	harness.WaitUntil(o.t, "the proxy finds the node dead", func() bool { return outages() > before })
}

func (o *outage) awaitHome(root *harness.Conn) {
	harness.WaitUntil(o.t, "the home node is used again", func() bool {
		return root.Ask("SET GLOBAL max_sort_length = DEFAULT").Err == nil
	})
	o.logIn("root", "") // a login reads the new defaults
}

// checkWork runs statements that the alias makes new to the proxy.
func (o *outage) checkWork(alias string) {
	t := o.t
	for _, user := range []string{"root", "app"} {
		c, as := o.logIn(user, "d"), " "+alias+user
		c.Exec("USE d", "SET NAMES utf8mb4", "SET time_zone = '+02:00', @v = 2 + 3", "SET autocommit = 1",
			"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", "SELECT @@version_comment, @@max_allowed_packet")
		c.Exec("BEGIN", o.sql("UPDATE t"+as+" SET n = 1 WHERE id = $1"), o.sql("UPDATE t"+as+" SET n = 2 WHERE id = $2"),
			"SELECT * FROM land"+as, "COMMIT")
		for sql, want := range map[string]string{
			"SELECT FROM_UNIXTIME(0)": "1970-01-01 02:00:00",
			"SELECT @v":               "5",
			"SELECT (SELECT name FROM land WHERE code = 'fr')":                                       "France",
			"SELECT (SELECT CONCAT(MAX(name), @v) FROM land)":                                        "Germany5",
			"SELECT (SELECT SUM(n) FROM t WHERE id IN ($1, $2))":                                     "3",
			"SELECT (SELECT SOUNDEX(MAX(code)) FROM t WHERE id IN ($1, $2))":                         "D000",
			"SELECT (SELECT name FROM t JOIN land USING (code) WHERE id = $1)":                       "Germany",
			"SELECT (SELECT COUNT(*) FROM land l LEFT JOIN t ON t.code = l.code AND id IN ($1, $2))": "3",
		} {
			answer := c.Ask(o.sql(sql + as))
			if assert.Zero(t, answer.Code(), "%s: %v", sql, answer.Err) {
				assert.Equal(t, [][]string{{want}}, answer.Rows, sql)
			}
		}
		c.Exec(o.sql("PREPARE p FROM 'SELECT n"+as+" FROM t WHERE id = ?'"), o.sql("SET @id = $2"))
		assert.Equal(t, "2", c.Value("EXECUTE p USING @id"))
		c.Exec(o.sql("DELETE FROM t WHERE id = $1"), o.sql("INSERT INTO t (id, n, code) VALUES ($1, 0, 'de')"))
		// Another node has no rows of a single table, and must not answer for it.
		for _, sql := range []string{
			"SELECT * FROM one", "SELECT * FROM land, one", "SELECT * FROM t", "SELECT * FROM land FOR UPDATE",
			"UPDATE land SET name = ''", "SELECT other.f()", "SELECT GET_LOCK('a', 0)", "SET sql_mode = DEFAULT",
			"SELECT COUNT(*) FROM information_schema.routines", "USE nowhere",
		} {
			assert.EqualValues(t, unavailable, c.Ask(sql).Code(), sql)
		}
	}
	o.logIn("root", "other").Fails(mysql.ER_BAD_FIELD_ERROR, "SELECT nothing FROM s")
}

func (o *outage) checkRights(checkDenial func(sql string, code uint16)) {
	for _, r := range rights {
		c := o.logIn(r.user, "d")
		for _, sql := range r.denied {
			checkDenial(r.user+": "+sql, c.Ask(o.sql(sql)).Code())
		}
		for _, sql := range r.allowed {
			answer := c.Ask(o.sql(sql))
			assert.Zero(o.t, answer.Code(), "%s: %s: %v", r.user, sql, answer.Err)
		}
	}
}
