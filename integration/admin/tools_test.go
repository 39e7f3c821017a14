package admin

import (
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/localnodes"
)

// runTool runs a client program against the shared proxy as root, and returns its standard output.
// scripts/get-percona-toolkit installs Percona's.
func runTool(t *testing.T, program string, arguments ...string) string {
	t.Helper()
	host, port, err := net.SplitHostPort(harness.SharedProxy().Address)
	require.NoError(t, err)
	if last := &arguments[len(arguments)-1]; strings.HasPrefix(*last, "D=") {
		*last += ",h=" + host + ",P=" + port // a DSN takes no port from the flags
	}
	command := exec.Command(program, append([]string{"--host=" + host, "--port=" + port, "--user=root"}, arguments...)...)
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	require.NoError(t, err, "%s%s", output, &complaints)
	return string(output)
}

func TestADumpRestoresIntoMySQLAndShoal(t *testing.T) {
	w, restored := harness.NewTwin(t), harness.NewTwin(t)
	user := w.NewUser()
	w.Check("GRANT ALL ON *.* TO " + user)
	tables := map[string]string{
		"plain":  "(id INT PRIMARY KEY) PARTITION BY KEY(id)",
		"member": "(id INT PRIMARY KEY, email VARCHAR(30) UNIQUE) PARTITION BY KEY(id) PARTITIONS 3",
		"post":   "(id INT PRIMARY KEY, body TEXT, FULLTEXT (body)) PARTITION BY KEY(id)",
		"place":  "(id INT PRIMARY KEY, at POINT) COMMENT '*/' PARTITION BY KEY(id)",
		"wide":   "(id INT, a VARCHAR(500), b VARCHAR(500)) PARTITION BY KEY(a, b)",
		"parent": "(id INT PRIMARY KEY) PARTITION BY KEY(id)",
		"sign":   "(id INT PRIMARY KEY) BROADCAST",
	}
	for name, definition := range tables {
		w.Shoal.Exec("CREATE TABLE "+name+" "+definition, "INSERT INTO "+name+" (id) VALUES (1), (2), (3)")
	}
	tables["child"] = "(id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES parent (id)) PARTITION BY KEY(id)"
	w.Shoal.Exec("CREATE TABLE child "+tables["child"], "INSERT INTO child SELECT id FROM parent",
		"CREATE TABLE one (id INT)")
	w.As(user).Shoal.Exec("CREATE VIEW v AS SELECT id FROM member", "CREATE PROCEDURE p() SELECT 'it\\'s'",
		"CREATE TRIGGER doubling BEFORE INSERT ON one FOR EACH ROW SET NEW.id = 2 * NEW.id",
		"CREATE EVENT e ON SCHEDULE EVERY 1 DAY DISABLE DO DO 1")
	program, err := localnodes.Program("mysqldump")
	require.NoError(t, err)
	dump := runTool(t, program, "--single-transaction", "--routines", "--events", w.Database)
	assert.NotContains(t, dump, "shoal_")
	for _, address := range []string{harness.Reference(), harness.SharedProxy().Address} {
		require.Empty(t, harness.RunCLI(t, address, dump, restored.Database))
	}
	for name := range tables {
		assert.Equal(t, w.Shoal.Rows("SHOW CREATE TABLE "+name), restored.Shoal.Rows("SHOW CREATE TABLE "+name))
		restored.Check("SELECT id FROM " + name + " ORDER BY id")
	}
	restored.Check("SELECT * FROM v ORDER BY id", "INSERT INTO one VALUES (4)", "SELECT * FROM one", "SHOW CREATE VIEW v",
		"SHOW CREATE TABLE v", "SHOW CREATE PROCEDURE p")
	for _, sql := range []string{
		"SELECT definer FROM information_schema.views WHERE table_schema = DATABASE()",
		"SELECT definer FROM information_schema.routines WHERE routine_schema = DATABASE()",
		"SELECT definer FROM information_schema.triggers WHERE trigger_schema = DATABASE()",
		"SELECT definer FROM information_schema.events WHERE event_schema = DATABASE()",
	} {
		assert.Equal(t, user+"@%", restored.Shoal.Value(sql+" AND definer LIKE 'u%'"))
	}
	assert.Len(t, restored.Shoal.Rows("SHOW TRIGGERS WHERE Definer = '"+user+"@%'"), 1)
}

func TestPerconaOnlineSchemaChange(t *testing.T) {
	w := withItems(t)
	w.Check("CREATE TABLE one (id INT PRIMARY KEY, price INT)", "INSERT INTO one SELECT id, price FROM item")
	for _, table := range []string{"one", "item"} {
		w.Shoal.Exec("ANALYZE TABLE " + table)
		output := runTool(t, "pt-online-schema-change", "--alter=ADD note INT DEFAULT 5", "--chunk-size=90", "--execute",
			"--statistics", "--no-version-check", "D="+w.Database+",t="+table)
		assert.Regexp(t, `INSERT +5\n`, output, "it copies in chunks")
		w.MySQL.Exec("ALTER TABLE " + table + " ADD note INT DEFAULT 5")
		w.Check("SELECT * FROM "+table+" ORDER BY id", "SHOW TABLES", "SHOW TRIGGERS")
	}
}

func TestPerconaShowGrants(t *testing.T) {
	w := harness.NewTwin(t)
	user := w.NewUser()
	w.Check("CREATE TABLE t (id INT)", "CREATE ROLE auditor", "GRANT SELECT ON t TO auditor", "GRANT auditor TO "+user,
		"GRANT INSERT (id) ON t TO "+user, "SET DEFAULT ROLE auditor TO "+user)
	defer w.Check("DROP ROLE auditor")
	w.Check("SELECT user, host, account_locked FROM mysql.user WHERE user IN ('auditor', '"+user+"') ORDER BY 1",
		"SELECT * FROM mysql.role_edges WHERE from_user = 'auditor'",
		"SELECT * FROM mysql.default_roles WHERE user = '"+user+"'",
		"SELECT user, table_priv FROM mysql.tables_priv WHERE db = DATABASE() ORDER BY 1",
		"SELECT * FROM information_schema.table_privileges WHERE table_schema = DATABASE()")
	grants := w.Shoal.Rows("SHOW GRANTS FOR " + user)
	script := runTool(t, "pt-show-grants", "--ignore=root")
	assert.NotContains(t, script, "shoal_")
	w.Shoal.Exec("DROP USER auditor, " + user)
	require.Empty(t, harness.RunCLI(t, harness.SharedProxy().Address, script))
	assert.Equal(t, grants, w.Shoal.Rows("SHOW GRANTS FOR "+user))
	assert.Equal(t, "0", w.As(user).Shoal.Value("SELECT COUNT(*) FROM t"))
}
