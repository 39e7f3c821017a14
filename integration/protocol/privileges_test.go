package protocol

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// onEveryServer runs a statement on the nodes and the reference, and another when the test ends.
func onEveryServer(t *testing.T, sql, undo string) {
	for _, address := range append(harness.Nodes(), harness.Reference()) {
		server := harness.Connect(t, address, "")
		server.Exec(sql)
		t.Cleanup(func() { server.Exec(undo) })
	}
}

func TestPartialRevokesAndMandatoryRolesCount(t *testing.T) {
	onEveryServer(t, "SET GLOBAL partial_revokes = ON", "SET GLOBAL partial_revokes = OFF")
	onEveryServer(t, "CREATE ROLE everyone", "DROP ROLE everyone")
	onEveryServer(t, "SET GLOBAL mandatory_roles = 'everyone', GLOBAL activate_all_roles_on_login = ON",
		"SET GLOBAL mandatory_roles = '', GLOBAL activate_all_roles_on_login = OFF")
	w, secret := harness.NewTwin(t), harness.NewTwin(t)
	secret.Check("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)", "CREATE PROCEDURE p() DO 1")
	user, db := w.NewUser(), secret.Database
	const privileges = "SELECT, INSERT, CREATE, ALTER, DROP, INDEX, LOCK TABLES, EVENT, CREATE ROUTINE, ALTER ROUTINE"
	tryAll := func() {
		t.Helper()
		theirs := w.As(user)
		for _, sql := range []string{
			"TRUNCATE %s.t", "RENAME TABLE %s.t TO mine", "CREATE INDEX i ON %s.t (id)", "ALTER TABLE %s.t COMMENT ''",
			"LOCK TABLES %s.t READ", "CREATE TABLE %s.n (id INT)", "CREATE PROCEDURE %s.q() DO 1", "DROP PROCEDURE %s.p",
			"DROP EVENT IF EXISTS %s.e", "CREATE TABLE IF NOT EXISTS copy LIKE %s.t", "DROP DATABASE %s",
		} {
			theirs.Check(fmt.Sprintf(sql, db), "UNLOCK TABLES")
		}
	}
	w.Check("GRANT "+privileges+" ON *.* TO "+user, "REVOKE "+privileges+" ON "+db+".* FROM "+user, "SHOW GRANTS FOR "+user)
	tryAll()
	w.As(user).Shoal.Fails(mysql.ER_TABLEACCESS_DENIED_ERROR, "TRUNCATE "+db+".t")
	// With partial revokes on, the name of a database is no pattern.
	w.Check("GRANT DROP ON `test%`.* TO "+user, "GRANT ALTER ON "+db+".t TO "+user)
	tryAll()
	for _, server := range []*harness.Conn{w.Node(harness.HomeNode), w.MySQL} {
		server.Exec("GRANT INDEX, CREATE ROUTINE ON " + db + ".* TO everyone")
	}
	w.Check("ALTER USER " + user + " ACCOUNT UNLOCK") // any change of an account makes Shoal ask again
	tryAll()
}

func TestTheNodesPasswordPolicyHolds(t *testing.T) {
	w := harness.NewTwin(t)
	user := w.NewUser()
	const component = " COMPONENT 'file://component_validate_password'"
	onEveryServer(t, "INSTALL"+component, "UNINSTALL"+component)
	onEveryServer(t, "SET GLOBAL validate_password.special_char_count = 3", "DO 0")
	w.Check("CREATE USER weak IDENTIFIED BY 'weak'", "CREATE USER weak", "ALTER USER "+user+" IDENTIFIED BY 'weak'",
		`CREATE USER strong IDENTIFIED BY 'Long 1 ''\\ enough'`, "DROP USER strong", "DROP USER weak",
		"CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)", "INSERT INTO t VALUES (1), (2), (3), (4)",
		"GRANT ALL ON * TO "+user)
	w.Shoal.Fails(mysql.ER_NOT_VALID_PASSWORD, "SET PASSWORD FOR "+user+" = 'weak'")
	w.As(user).Check("SET PASSWORD = 'weak'", "CREATE USER weak", "CREATE VIEW v AS TABLE t", "SELECT COUNT(*) FROM v",
		"CREATE PROCEDURE p() DO 1", "CALL p()", "DROP VIEW v", "DROP PROCEDURE p")
	assert.Empty(t, w.Node(harness.HomeNode).Rows("SELECT user FROM mysql.user WHERE user = 'shoal_password_check'"))
}

func TestShowCreateUserCanBeReplayed(t *testing.T) {
	w := harness.NewTwin(t)
	user, proxy := w.NewUser(), harness.SharedProxy().Address
	show := "SHOW CREATE USER " + user
	w.Check("GRANT SELECT ON * TO " + user)
	w.As(user).Check(show, "SHOW CREATE USER root")
	ours, theirs := w.Shoal.Value(show), w.MySQL.Value(show)
	hash := regexp.MustCompile(`(?s)\$005\$.*' REQUIRE`)
	assert.Equal(t, hash.ReplaceAllString(theirs, ""), hash.ReplaceAllString(ours, ""))

	w.Check("DROP USER " + user)
	w.Shoal.Exec(theirs)
	w.MySQL.Exec(ours)
	assert.Equal(t, theirs, w.Shoal.Value(show))
	for _, address := range []string{proxy, harness.Reference()} {
		for password, want := range map[string]uint16{"pass": 0, "wrong": mysql.ER_ACCESS_DENIED_ERROR} {
			_, code := harness.LogIn(t, address, user, password, "")
			assert.Equal(t, want, code, address)
		}
	}
	assert.Empty(t, harness.RunCLI(t, proxy, "DO 1", "-u"+user, "-ppass", "--default-auth=mysql_native_password"))

	w.Shoal.Exec("SET print_identified_with_as_hex = 1")
	inHex := w.Shoal.Value(show)
	require.Contains(t, inHex, " AS 0x2441")
	w.Shoal.Exec("DROP USER "+user, inHex)
	theirOwn, _ := harness.LogIn(t, proxy, user, "pass", "")
	theirOwn.Fails(mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, "ALTER"+inHex[len("CREATE"):])
	w.Check("ALTER USER "+user+" IDENTIFIED WITH caching_sha2_password AS 'no hash'",
		"ALTER USER "+user+" IDENTIFIED BY '' REQUIRE SSL ACCOUNT LOCK", show)
}
