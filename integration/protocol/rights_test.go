package protocol

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestQueriesAndWritesNeedWhatMySQLAsks(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE open (id INT PRIMARY KEY, v INT, hidden INT) PARTITION BY KEY(id)",
		"CREATE TABLE secret (id INT PRIMARY KEY) PARTITION BY KEY(id)",
		"CREATE TABLE one (id INT)", "INSERT INTO open VALUES (1,1,1),(2,2,2),(3,3,3),(4,4,4),(5,5,5)",
		"INSERT INTO secret VALUES (1),(2),(5)",
		"CREATE VIEW allowed AS SELECT id FROM secret",
		"CREATE SQL SECURITY INVOKER VIEW invoked AS SELECT id FROM secret",
		"CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC RETURN 2 * n",
		"CREATE PROCEDURE fill() INSERT INTO one VALUES (1)",
		"CREATE PROCEDURE fill_as_caller() SQL SECURITY INVOKER INSERT INTO one VALUES (2)")
	user, file := w.NewUser(), writeFile(t, "7\t7\n")
	statements := []string{
		"SELECT SUM(v) FROM open", "SELECT v FROM open WHERE id = 2", "SELECT * FROM open",
		"SELECT id FROM open WHERE hidden = 1",
		"SELECT COUNT(*) FROM secret", "SELECT id FROM open WHERE id IN (SELECT id FROM secret)", "TABLE secret",
		"SELECT * FROM missing",
		"SELECT COUNT(*) FROM allowed", "SELECT * FROM allowed WHERE id = 5", "SELECT COUNT(*) FROM invoked",
		"SELECT id /*!, hidden */ FROM open",
		"SET @n = (SELECT COUNT(*) FROM secret)", "DO (SELECT MAX(id) FROM secret)",
		"PREPARE p FROM 'SELECT id FROM secret WHERE id = ?'", "SET @id = 1", "EXECUTE p USING @id",
		"UPDATE open SET v = v + 1", "UPDATE open SET hidden = 0 WHERE id = 1", "DELETE FROM secret WHERE id = 9",
		"INSERT INTO secret VALUES (1)",
		"INSERT INTO open (id, v) VALUES (1, 1) ON DUPLICATE KEY UPDATE v = 9", "REPLACE INTO open (id) VALUES (1)",
		"LOAD DATA LOCAL INFILE '" + file + "' INTO TABLE open (id, v)",
		"SELECT twice(2)", "CALL fill()", "CALL fill_as_caller()", "SELECT COUNT(*) FROM one",
		"SHOW TABLES", "DESCRIBE open", "SHOW COLUMNS FROM secret", "SHOW CREATE DATABASE mysql", "USE mysql",
		"SELECT user FROM mysql.user WHERE FALSE",
		"SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()",
		"SELECT COUNT(*) FROM information_schema.columns WHERE table_schema = DATABASE()",
		"SELECT LOAD_FILE('/nonexistent')", "SELECT 1 INTO OUTFILE '/nonexistent/f'", "SET sql_log_bin = 0",
		"SELECT CURRENT_USER()",
		"LOCK TABLES open READ", "UNLOCK TABLES",
		"CREATE TEMPORARY TABLE mine (a INT)", "INSERT INTO mine VALUES (1)",
		"SELECT a FROM mine JOIN secret ON id = a", "DROP TEMPORARY TABLE mine",
	}
	for _, grant := range []string{
		"GRANT SELECT (id, v) ON open TO %s", "GRANT SELECT ON allowed TO %s", "GRANT SELECT ON invoked TO %s",
		"GRANT UPDATE (v), INSERT ON open TO %s",
		"GRANT EXECUTE, CREATE TEMPORARY TABLES ON * TO %s", "GRANT SELECT, LOCK TABLES ON * TO %s",
		"GRANT ALL ON * TO %s", "REVOKE SELECT, INSERT ON * FROM %s",
	} {
		w.Check(fmt.Sprintf(grant, user))
		w.As(user).Check(statements...)
		if t.Failed() {
			t.Fatal("after", grant)
		}
	}
}

func TestSchemaChangesNeedWhatMySQLAsks(t *testing.T) {
	w := harness.NewTwin(t)
	user := w.NewUser()
	w.Check("CREATE TABLE t (id INT PRIMARY KEY, v INT)", "CREATE TABLE parent (id INT PRIMARY KEY)",
		"CREATE TABLE doomed (id INT)", "CREATE TABLE old (id INT)",
		"CREATE PROCEDURE theirs() DO 1", "CREATE TRIGGER tr BEFORE INSERT ON t FOR EACH ROW DO 1")
	elsewhere := w.Database + "_other"
	statements := []string{
		"CREATE TABLE n (id INT PRIMARY KEY) PARTITION BY KEY(id)", "CREATE TABLE copy LIKE t",
		"CREATE TABLE filled AS SELECT id FROM t",
		"CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES parent (id))", "CREATE TABLE " + elsewhere +
			".n (id INT)",
		"ALTER TABLE t COMMENT 'x'", "CREATE INDEX i ON t (v)", "DROP INDEX i ON t", "ALTER TABLE old RENAME TO new",
		"RENAME TABLE new TO old",
		"TRUNCATE doomed", "DROP TABLE IF EXISTS doomed, mysql.nothing", "DROP TABLE doomed", "CHECKSUM TABLE parent",
		"CREATE VIEW v AS SELECT id FROM t", "CREATE OR REPLACE VIEW v AS SELECT v FROM t",
		"CREATE VIEW leak AS SELECT user FROM mysql.user",
		"CREATE DEFINER = root@localhost VIEW borrowed AS SELECT 1", "DROP VIEW v",
		"CREATE PROCEDURE mine() DO 1", "CALL mine()", "DROP PROCEDURE mine", "ALTER PROCEDURE theirs COMMENT 'x'",
		"DROP TRIGGER tr",
		"CREATE DATABASE " + elsewhere, "DROP DATABASE " + elsewhere, "ALTER DATABASE CHARACTER SET utf8mb4",
		"CREATE USER intruder", "GRANT ALL ON *.* TO " + user, "DROP USER root@localhost", "FLUSH TABLES",
	}
	for _, privilege := range []string{
		"UPDATE", "CREATE", "ALTER", "INDEX", "SELECT", "CREATE VIEW", "INSERT", "CREATE ROUTINE", "DROP",
		"REFERENCES, TRIGGER, ALTER ROUTINE",
	} {
		w.Check(fmt.Sprintf("GRANT %s ON * TO %s", privilege, user))
		w.As(user).Check(statements...)
		if t.Failed() {
			t.Fatal("after", privilege)
		}
	}
}

func TestWhatAUserDefinesHasOnlyItsRights(t *testing.T) {
	w := harness.NewTwin(t)
	user := w.NewUser()
	w.Check("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)", "INSERT INTO t VALUES (1),(2),(3),(4),(5),(6)",
		"CREATE TABLE secret (id INT)",
		"GRANT CREATE VIEW, CREATE ROUTINE ON * TO "+user, "GRANT SELECT ON t TO "+user)
	w.As(user).Check("CREATE VIEW v AS SELECT id FROM t", "CREATE PROCEDURE p() DELETE FROM secret", "CALL p()")
	w.Check("GRANT SELECT ON v TO " + user)
	reads := []string{
		"SELECT COUNT(*) FROM v", "SELECT id FROM v WHERE id = 1", "SELECT id FROM v WHERE id = 2",
		"SELECT id FROM v WHERE id = 3",
	}
	theirs := w.As(user)
	theirs.Check(reads...)
	w.Check("REVOKE SELECT ON t FROM " + user)
	theirs.Check(reads...)
	w.Check("DROP VIEW v", "DROP PROCEDURE p")
}

func TestAnOrdinaryAccountStaysOutOfShoalsAffairs(t *testing.T) {
	w := harness.NewTwin(t)
	user := w.NewUser()
	w.Shoal.Exec("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)",
		"CREATE PROCEDURE p() SQL SECURITY INVOKER DO 1",
		"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, CREATE VIEW, CREATE ROUTINE, EXECUTE ON *.* TO "+user)
	c, _ := harness.LogIn(t, harness.SharedProxy().Address, user, "pass", w.Database)
	for _, sql := range []string{
		"SELECT * FROM shoal.catalog_nodes", "SELECT * FROM `shoal` . catalog_accounts", "USE shoal",
		"SHOW TABLES FROM shoal", "DROP DATABASE shoal",
		"DELETE FROM shoal.commit_decisions", "CREATE VIEW v AS TABLE shoal.catalog_nodes",
		"CREATE TABLE c LIKE shoal.catalog_nodes",
		"CREATE PROCEDURE q() SELECT * FROM shoal.catalog_nodes",
		"SET @p = (SELECT password FROM shoal.catalog_nodes LIMIT 1)",
		"PREPARE p FROM 'TABLE shoal.catalog_nodes'", "EXPLAIN SELECT * FROM shoal.catalog_nodes",
		"KILL (SELECT MAX(node_id) FROM shoal.catalog_nodes)",
	} {
		c.Fails(mysql.ER_DBACCESS_DENIED_ERROR, sql)
	}
	_, code := harness.LogIn(t, harness.SharedProxy().Address, user, "pass", "shoal")
	require.EqualValues(t, mysql.ER_DBACCESS_DENIED_ERROR, code)
	w.Shoal.Fails(mysql.ER_DBACCESS_DENIED_ERROR, "GRANT SELECT ON shoal.* TO "+user)
	// A statement must be denied if MySQL would parse it differently from the text whose rights were checked.
	c.Exec("SELECT x'41' 'a'")
	c.Fails(mysql.ER_DBACCESS_DENIED_ERROR, `SELECT x'41''\' ', (SELECT 1 FROM shoal.catalog_nodes LIMIT 1) -- '`)
	c.Fails(mysql.ER_PARSE_ERROR, "SET @a = TABLE t UNION SELECT 1")
	c.Exec("SET NAMES latin1, sql_mode = 'ANSI_QUOTES'")
	c.Fails(mysql.ER_PARSE_ERROR, "SELECT 1 FROM \xa0shoal.catalog_nodes")
	c.Fails(mysql.ER_DBACCESS_DENIED_ERROR, "SELECT @\"a\\\", (SELECT 1 FROM shoal.catalog_nodes LIMIT 1) -- \"\n")
	c.Exec("SET NAMES utf8mb4, sql_mode = DEFAULT")
	c.Fails(mysql.ER_NOT_SUPPORTED_YET, "XA RECOVER")
	c.Fails(mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, "SET GLOBAL shoal_snapshot = 'off'")
	c.Fails(mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, "ALTER USER root IDENTIFIED BY 'mine'")
	c.Fails(mysql.ER_KILL_DENIED_ERROR, fmt.Sprint("KILL QUERY ", w.Shoal.ID))
	require.Len(t, c.Rows("SHOW PROCESSLIST"), 1)
	require.Equal(t, "1", c.Value("SELECT COUNT(*) FROM information_schema.processlist"))
	c.Exec("BEGIN", "INSERT INTO t VALUES (1)", "SHOW TABLES", "SHOW TABLE STATUS", "SHOW CREATE TABLE t",
		"SELECT * FROM information_schema.tables WHERE table_name = 't'")
	c.Exec("CALL p()", "COMMIT", "CALL p()")
}

func TestAccountStatements(t *testing.T) {
	w := harness.NewTwin(t)
	user, other := w.NewUser(), w.NewUser()
	names := strings.NewReplacer("$1", user, "$2", other, "$d", w.Database)
	check := func(side *harness.Twin, statements ...string) {
		for _, sql := range statements {
			sql = names.Replace(sql)
			got, want := side.Shoal.Ask(sql), side.MySQL.Ask(sql)
			assert.Empty(t, harness.Difference(sql, got, want), sql)
			if got.Err != nil && want.Err != nil && got.Code() != mysql.ER_PARSE_ERROR {
				assert.Equal(t, strings.ReplaceAll(want.Err.Message, "localhost", "127.0.0.1"), got.Err.Message, sql)
			}
		}
	}
	check(w, "CREATE TABLE t (id INT)", "CREATE USER $1", "CREATE USER IF NOT EXISTS $1", "SHOW WARNINGS",
		"CREATE USER '$1'@'10.%', `$1`@'10.0.0.0/8' IDENTIFIED BY 'x'",
		"GRANT SELECT (id), INSERT ON t TO '$1'@'10.%', $1 WITH GRANT OPTION", "GRANT SELECT ON t TO nobody",
		"GRANT NONSENSE ON", "GRANT SELECT ON missing TO $1",
		"SHOW GRANTS FOR $1@'10.%'", "RENAME USER $1@'10.%' TO $1@'11.%'", "RENAME USER $1@'10.%' TO x",
		"RENAME USER $1 TO $2", "SHOW GRANTS FOR $1@'11.%'",
		"SHOW GRANTS FOR nobody", "REVOKE DELETE ON t FROM $2", "REVOKE DELETE ON * FROM $2",
		"REVOKE ALL, GRANT OPTION FROM $1@'11.%'", "SHOW GRANTS FOR $1@'11.%'",
		"ALTER USER nobody ACCOUNT LOCK", "ALTER USER IF EXISTS nobody IDENTIFIED BY 'x'",
		"SET PASSWORD FOR nobody = 'x'",
		"DROP USER $1@'11.%', nobody", "DROP USER IF EXISTS $1@'11.%', nobody, $1@'10.0.0.0/8'",
		"CREATE USER "+strings.Repeat("x", 33), "CREATE USER")
	check(w.As(user), "SHOW GRANTS", "SHOW GRANTS FOR CURRENT_USER()", "SHOW GRANTS FOR $2", "GRANT INSERT ON t TO $2",
		"GRANT DELETE ON t TO $2",
		"DELETE FROM t", "DROP TABLE t", "DROP DATABASE $d", "ALTER USER $2 IDENTIFIED BY 'x'",
		"ALTER USER CURRENT_USER() ACCOUNT UNLOCK", "SET PASSWORD = 'pass'")
	w.Refused("GRANT root TO "+user, "CREATE USER ''@'%'", "REVOKE SELECT ON *.* FROM root")
}

func TestWhoGetsIn(t *testing.T) {
	w, second := harness.NewTwin(t), harness.StartProxy(t, harness.Nodes())
	user := w.NewUser()
	tries := func(password string) (codes []uint16) {
		for _, address := range []string{harness.SharedProxy().Address, second.Address} {
			_, code := harness.LogIn(t, address, user, password, "")
			native := harness.RunCLI(t, address, "DO 1", "-u"+user, "-p"+password,
				"--default-auth=mysql_native_password",
				"--ssl-mode=DISABLED")
			require.Equal(t, code == 0, native == "", native)
			codes = append(codes, code)
		}
		return codes
	}
	in, denied, locked := []uint16{0, 0}, []uint16{1045, 1045}, []uint16{3118, 3118}
	require.Equal(t, denied, tries("wrong"))
	require.Equal(t, in, tries("pass"))
	require.Equal(t, in, tries("pass"))
	w.Shoal.Exec("ALTER USER " + user + " IDENTIFIED WITH mysql_native_password BY 'nëw one'")
	require.Equal(t, denied, tries("pass"))
	require.Equal(t, in, tries("nëw one"))
	w.Shoal.Exec("ALTER USER " + user + " ACCOUNT LOCK")
	require.Equal(t, locked, tries("nëw one"))
	w.Shoal.Exec("ALTER USER " + user + " REQUIRE SSL ACCOUNT UNLOCK")
	require.Equal(t, denied, tries("nëw one"))
	require.Empty(t, harness.RunCLI(t, second.Address, "DO 1", "-u"+user, "-pnëw one"))

	// The most specific host wins, and an account of another host does not count.
	w.Shoal.Exec(fmt.Sprintf("CREATE USER %[1]s@'127.0.%%' IDENTIFIED BY 'near', %[1]s@'10.1.1.1' IDENTIFIED BY 'far'",
		user))
	require.Equal(t, denied, tries("far"))
	c, _ := harness.LogIn(t, second.Address, user, "near", "")
	require.Equal(t, user+"@127.0.%", c.Value("SELECT CURRENT_USER()"))
	w.Shoal.Exec(fmt.Sprintf("DROP USER %[1]s@'127.0.%%', %[1]s@'10.1.1.1'", user))
	c.Fails(mysql.ER_ACCESS_DENIED_ERROR, "SELECT 1")

	stored := w.Node(0).Value(
		"SELECT HEX(CONCAT(password_hash, native_seal, shadow_password)) FROM shoal.catalog_accounts WHERE user = '" +
			user + "'")
	for _, unsalted := range []string{"'nëw one'", "UNHEX(SHA1('nëw one'))", "UNHEX(SHA1(UNHEX(SHA1('nëw one'))))"} {
		require.NotContains(t, stored, w.MySQL.Value("SELECT HEX("+unsalted+")"))
	}
	require.NotContains(t, harness.SharedProxy().Log()+second.Log(), "nëw one")
}

func TestTLSOnBothSides(t *testing.T) {
	folder := harness.Connect(t, harness.Nodes()[0], "").Value("SELECT @@datadir")
	var authorities []byte
	for _, node := range harness.Nodes() {
		authority, err := os.ReadFile(harness.Connect(t, node, "").Value("SELECT @@datadir") + "ca.pem")
		require.NoError(t, err)
		authorities = append(authorities, authority...)
	}
	trusted := writeFile(t, string(authorities))
	secure := harness.StartProxy(t, harness.Nodes(), "--tls-cert", folder+"server-cert.pem", "--tls-key",
		folder+"server-key.pem",
		"--require-tls",
		"--node-tls", "verify-ca", "--node-ca", trusted)
	require.Contains(t, harness.RunCLI(t, secure.Address, "DO 1", "--ssl-mode=DISABLED"), "ERROR 3159")
	require.Contains(t, harness.RunCLI(t, harness.SharedProxy().Address, "DO 1", "--ssl-mode=VERIFY_CA",
		"--ssl-ca="+trusted), "ERROR 2026")
	const nodeSide = "SELECT variable_value FROM performance_schema.status_by_thread WHERE thread_id = PS_CURRENT_THREAD_ID() AND variable_name = 'Ssl_version'"
	require.Equal(t, "TLSv1.3\n",
		harness.RunCLI(t, secure.Address, nodeSide, "-N", "--ssl-mode=VERIFY_CA", "--ssl-ca="+trusted))

	_, err := harness.LaunchProxy(t, nil,
		harness.ServeArguments(harness.Nodes(), "--node-tls", "verify-identity", "--node-ca", trusted)...)
	require.ErrorContains(t, err, "cannot validate certificate for 127.0.0.1")
	_, err = harness.LaunchProxy(t, nil,
		harness.ServeArguments(harness.Nodes(), "--node-tls", "verify-ca", "--node-ca", folder+"client-cert.pem")...)
	require.ErrorContains(t, err, "unknown authority")
}

func writeFile(t *testing.T, content string) string {
	name := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

func TestALoginAsksNoNodeForADatabaseThatItHasUsed(t *testing.T) {
	w := harness.NewLoggedTwin(t)
	user, other := w.NewUser(), harness.StartProxy(t, harness.Nodes()).Address
	logIn := func() uint16 {
		_, code := harness.LogIn(t, other, user, "pass", w.Database)
		return code
	}
	grant := "GRANT SELECT ON " + w.Database + ".* TO " + user
	require.EqualValues(t, mysql.ER_DBACCESS_DENIED_ERROR, logIn())
	w.Shoal.Exec(grant)
	require.NotEmpty(t, w.Requests(w.Database, func() { require.Zero(t, logIn()) }))
	require.Empty(t, w.Requests(w.Database, func() { require.Zero(t, logIn()) }))

	w.Shoal.Exec("REVOKE SELECT ON " + w.Database + ".* FROM " + user)
	require.EqualValues(t, mysql.ER_DBACCESS_DENIED_ERROR, logIn())
	w.Shoal.Exec(grant)
	require.Zero(t, logIn())
	w.Shoal.Exec("DROP DATABASE " + w.Database)
	require.EqualValues(t, mysql.ER_BAD_DB_ERROR, logIn())
	w.Shoal.Exec("CREATE DATABASE " + w.Database)
	require.Zero(t, logIn())
}
