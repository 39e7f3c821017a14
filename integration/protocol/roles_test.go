package protocol

import (
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// withRoles returns a function that checks statements in which $u is a new user, and $a, $b and $c are new roles.
func withRoles(w *harness.Twin, user string) func(side *harness.Twin, statements ...string) {
	names := strings.NewReplacer("$u", user, "$a", user+"a", "$b", user+"b", "$c", user+"c", "$d", w.Database)
	check := func(side *harness.Twin, statements ...string) {
		w.T.Helper()
		for _, sql := range statements {
			side.Check(names.Replace(sql))
		}
	}
	check(w, "CREATE ROLE $a, $b, $c")
	w.T.Cleanup(func() { check(w, "DROP ROLE IF EXISTS $a, $b, $c") })
	return check
}

func TestRolesGivePrivilegesWhileActive(t *testing.T) {
	w := harness.NewTwin(t)
	user := w.NewUser()
	check := withRoles(w, user)
	check(w, "CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)", "INSERT INTO t VALUES (1), (2), (3)",
		"CREATE ROLE $a", "CREATE ROLE IF NOT EXISTS $a", "SHOW CREATE USER $a", "GRANT SHOW VIEW ON $d.* TO $u",
		"GRANT SELECT ON t TO $a", "GRANT INSERT, ALTER ON $d.* TO $b", "GRANT RELOAD ON *.* TO $c", "GRANT $c TO $b",
		"GRANT $b, $a TO $u", "GRANT nobody TO $u", "GRANT $a TO nobody", "GRANT $b TO $c", "SET DEFAULT ROLE $c TO $u",
		"SHOW GRANTS FOR $u", "SHOW GRANTS FOR $u USING $a, $b", "SHOW GRANTS FOR $u USING $c")
	try := func(side *harness.Twin, statements ...string) {
		t.Helper()
		for _, sql := range statements {
			check(side, sql, "SELECT CURRENT_ROLE()", "SELECT id, CURRENT_ROLE() FROM t", "INSERT INTO t VALUES (1)",
				"ALTER TABLE t COMMENT ''", "FLUSH PRIVILEGES", "SHOW GRANTS", "SET @a = 1", "SHOW TABLES")
		}
	}
	first := w.As(user)
	try(first, "DO 0", "SET ROLE $a", "SET ROLE $c", "SET ROLE ALL", "SET ROLE ALL EXCEPT $a", "SET ROLE NONE",
		"GRANT $a TO $c", "CREATE ROLE more", "DROP ROLE $a", "SET DEFAULT ROLE $a TO $u")
	second := w.As(user)
	try(second, "DO 0", "SET ROLE NONE", "SET ROLE DEFAULT")
	check(w, "REVOKE $a FROM $u")
	check(second, "SELECT * FROM t")
	check(w, "GRANT $a TO $u WITH ADMIN OPTION", "ALTER USER $u DEFAULT ROLE ALL", "SHOW GRANTS FOR $u",
		"GRANT DROP ROLE ON *.* TO $u")
	third := w.As(user)
	try(third, "GRANT $a TO $c")
	check(third, "DROP ROLE $c", "DROP ROLE $u", "FLUSH PRIVILEGES")
	check(w, "SET DEFAULT ROLE NONE TO $u", "SET GLOBAL activate_all_roles_on_login = ON")
	defer check(w, "SET GLOBAL activate_all_roles_on_login = OFF, mandatory_roles = ''")
	try(w.As(user), "DO 0")
	check(w, "REVOKE $a FROM $u", "SET GLOBAL mandatory_roles = '$a'")
	check(w.As(user), "SELECT id, CURRENT_ROLE() FROM t")
	check(w, "GRANT $b TO CURRENT_USER", "SET ROLE $b", "SELECT CURRENT_ROLE()", "SET ROLE NONE")
}

func TestAccountsRestoreFromTheirHashes(t *testing.T) {
	w := harness.NewTwin(t)
	user := w.NewUser()
	check := withRoles(w, user)
	check(w, "GRANT $a TO $u", "SET DEFAULT ROLE $a TO $u",
		"ALTER USER $u WITH MAX_USER_CONNECTIONS 7 MAX_CONNECTIONS_PER_HOUR 90")
	fromMySQL, fromShoal := w.MySQL.Value("SHOW CREATE USER "+user), w.Shoal.Value("SHOW CREATE USER "+user)
	check(w, "DROP USER $u")
	w.Shoal.Exec(fromMySQL)
	w.MySQL.Exec(fromShoal)
	assert.Equal(t, fromMySQL, w.Shoal.Value("SHOW CREATE USER "+user))
	assert.Equal(t, fromShoal, w.MySQL.Value("SHOW CREATE USER "+user))

	hash := w.MySQL.Value("SELECT CONCAT('*', UPPER(SHA1(UNHEX(SHA1('old')))))")
	w.Shoal.Fails(mysql.ER_PASSWORD_FORMAT, "ALTER USER "+user+" IDENTIFIED WITH mysql_native_password AS '*12'")
	w.Shoal.Exec("ALTER USER " + user + " IDENTIFIED WITH mysql_native_password AS '" + hash + "'")
	for _, plugin := range []string{"mysql_native_password", "caching_sha2_password"} {
		logIn := func(password string) string {
			return harness.RunCLI(t, harness.SharedProxy().Address, "DO 1", "-u"+user, "-p"+password,
				"--default-auth="+plugin)
		}
		assert.Contains(t, logIn(hash), "ERROR 1045", plugin)
		assert.Empty(t, logIn("old"), plugin)
	}
	assert.Contains(t, w.Shoal.Value("SHOW CREATE USER "+user), "'mysql_native_password' AS '"+hash+"'")
	assert.NotContains(t, w.Node(0).Value("SELECT password_hash FROM shoal.catalog_accounts WHERE user = '"+user+"'"),
		hash[1:])

	w.Shoal.Exec("ALTER USER " + user + "a ACCOUNT UNLOCK")
	_, code := harness.LogIn(t, harness.SharedProxy().Address, user+"a", "", "")
	require.EqualValues(t, mysql.ER_MUST_CHANGE_PASSWORD_LOGIN, code, "a role has no password")
}
