package protocol

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// TestMariaDB has what is peculiar to MariaDB. `make test-mariadb` runs other tests on it.
func TestMariaDB(t *testing.T) {
	folder, err := exec.Command("../../scripts/get-mariadb", "--installed").Output()
	require.NoError(t, err, "scripts/get-mariadb installs MariaDB")
	harness.SharedProxy() // the shared cluster must start on MySQL
	t.Setenv("MYSQL_BIN", strings.TrimSpace(string(folder)))
	nodes := harness.Addresses(harness.StartNodes(t, 2))

	t.Run("it does not mix with MySQL", func(t *testing.T) {
		const refusal = "a cluster must be all MySQL or all MariaDB"
		for _, mixed := range [][]string{{nodes[0], harness.Reference()}, {harness.Reference(), nodes[0]}} {
			_, err := harness.LaunchProxy(t, nil, harness.ServeArguments(mixed, "--allow-empty-password")...)
			require.ErrorContains(t, err, refusal)
			require.Empty(t, harness.Connect(t, mixed[0], "").Rows("SHOW DATABASES LIKE 'shoal'"),
				"nothing was created")
		}
		require.Contains(t, harness.Client(t, "").Fails(mysql.ER_WRONG_ARGUMENTS,
			"CALL shoal.add_node('mysql://root@"+nodes[0]+"')"), refusal)
	})

	t.Run("what only it has is refused", func(t *testing.T) {
		harness.Connect(t, nodes[0], "").Exec("CREATE DATABASE d",
			"CREATE TABLE d.versioned (id INT PRIMARY KEY) WITH SYSTEM VERSIONING")
		c := harness.Connect(t, harness.StartProxy(t, nodes).Address, "d")
		c.Exec("CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id)",
			"INSERT INTO t VALUES "+harness.EightRows,
			"CREATE TABLE hosts (id INT PRIMARY KEY, address INET6)",
			"INSERT INTO hosts VALUES (1, '10::'), (2, '9::')",
			"CREATE OR REPLACE VIEW v AS SELECT id FROM t", "ANALYZE TABLE t")
		for _, sql := range []string{
			"CREATE OR REPLACE TABLE t (id INT)", "CREATE OR REPLACE DATABASE d", "ANALYZE DELETE FROM t",
			"ANALYZE FORMAT=JSON DELETE FROM t",
			"ALTER IGNORE TABLE t ADD UNIQUE (n)", "ALTER TABLE t CHANGE IF EXISTS id k INT",
			"RENAME TABLE IF EXISTS t TO u",
			"CREATE PROCEDURE p() EXECUTE IMMEDIATE 'DELETE FROM t'", "DELETE FROM t RETURNING id",
			"SET sql_mode = ORACLE",
			"CREATE TABLE u (id UUID PRIMARY KEY) PARTITION BY KEY(id)", "ALTER TABLE hosts BROADCAST",
			"ALTER TABLE t ADD address INET4",
			"CREATE TABLE u (id INT, s CHAR(9) COLLATE utf8mb4_uca1400_ai_ci) PARTITION BY KEY(id)",
			"SELECT address FROM hosts JOIN t USING (id) ORDER BY address",
			"ALTER TABLE versioned PARTITION BY KEY(id)",
		} {
			c.Fails(mysql.ER_NOT_SUPPORTED_YET, sql)
		}
		c.Fails(mysql.ER_WRONG_VALUE_COUNT_ON_ROW, "INSERT INTO t SELECT 9")
		c.Fails(mysql.ER_WRONG_VALUE_COUNT_ON_ROW, "INSERT INTO t (id) SELECT id + 100, n FROM t")
		require.Equal(t, "8", c.Value("SELECT COUNT(*) FROM v"))
		require.Equal(t, "9::", c.Value("SELECT MIN(address) FROM hosts"))
	})
}
