package admin

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestTheDocumentedPrivilegesAreEnough(t *testing.T) {
	page, err := os.ReadFile("../../docs/security.md")
	require.NoError(t, err)
	grant := regexp.MustCompile(`GRANT SELECT[^;]* TO shoal WITH GRANT OPTION`).Find(page)
	require.NotEmpty(t, grant)
	nodes := harness.Addresses(harness.StartNodes(t, 2))
	for _, address := range nodes {
		harness.Connect(t, address, "").Exec("CREATE USER shoal IDENTIFIED BY 'secret'", string(grant))
	}
	start := func() *harness.Proxy {
		p, err := harness.LaunchProxy(t, nil, "serve", "--listen", "127.0.0.1:0", "--allow-empty-password",
			"--node", "mysql://shoal:secret@"+nodes[0])
		require.NoError(t, err)
		return p
	}
	first, second := start(), start()
	root := harness.Connect(t, first.Address, "")
	root.Exec("CREATE DATABASE d", "USE d", "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT UNIQUE)",
		"INSERT INTO t (n) VALUES (1), (2), (3), (4), (5), (6), (7), (8)", "CREATE TABLE one (id INT PRIMARY KEY)",
		"CREATE ROLE writer", "GRANT ALL ON d.* TO writer", "CREATE USER app IDENTIFIED BY 'pass' DEFAULT ROLE writer",
		"CREATE VIEW own AS SELECT n FROM t", "CREATE DEFINER = app VIEW theirs AS SELECT n FROM t",
		"CALL shoal.add_node('mysql://shoal:secret@"+nodes[1]+"')", "ALTER TABLE t PARTITION BY KEY(id)",
		"CALL shoal.rebalance()", "ALTER TABLE t MODIFY n BIGINT", "ANALYZE TABLE t", "OPTIMIZE TABLE t",
		"FLUSH TABLES", "FLUSH PRIVILEGES", "SET PERSIST sort_buffer_size = 65536", "RESET PERSIST",
		"SET GLOBAL log_bin_trust_function_creators = ON",
		"CALL shoal.adopt_accounts()", "SELECT * FROM sys.innodb_lock_waits", "SELECT * FROM shoal.tables",
		"SHOW PROCESSLIST", "SHOW GLOBAL STATUS")
	assert.Contains(t, root.Value("SHOW GRANTS"), "`root`@`%`")
	assert.Contains(t, root.Rows("SHOW CREATE VIEW own")[0][1], "DEFINER=`root`@`%`")

	app, code := harness.LogIn(t, second.Address, "app", "pass", "d")
	require.Zero(t, code)
	app.Exec("CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC RETURN 2 * n",
		"CREATE TRIGGER doubling BEFORE INSERT ON one FOR EACH ROW SET NEW.id = twice(NEW.id)",
		"CREATE EVENT e ON SCHEDULE EVERY 1 DAY DISABLE DO DO 1", "CREATE VIEW v AS SELECT n FROM t",
		"CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES one (id))", "INSERT INTO one VALUES (1)",
		"CREATE TEMPORARY TABLE scratch SELECT n FROM t", "LOCK TABLES t WRITE", "UNLOCK TABLES",
		"BEGIN", "UPDATE t SET n = n + 100", "COMMIT", "BEGIN", "DELETE FROM t")
	// The first proxy must fence the second, whose transaction is open.
	second.Stop()
	root.Exec("CREATE INDEX i ON t (id, n)", "CALL shoal.drain_node('"+nodes[1]+"')")
	assert.Equal(t, "836", root.Value("SELECT SUM(n) FROM theirs"))
	root.Exec("DROP DATABASE d", "DROP USER app, writer")
	assert.NotRegexp(t, `(?i)denied|lacks`, first.Log()+second.Log())
}
