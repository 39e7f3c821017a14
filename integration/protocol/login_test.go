package protocol

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestTheMySQLClient(t *testing.T) {
	w, proxy := harness.NewTwin(t), harness.SharedProxy().Address
	script := `
		USE ` + w.Database + `
		-- a comment
		CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(10))%s;
		INSERT INTO t VALUES (1, 'één'), (2, NULL), (3, 'three');
		SELECT * FROM t ORDER BY id;
		SELECT COUNT(name), 1/0 FROM t WHERE id = 1;
		SELECT nothing FROM t;
		SHOW TABLES;`
	flags := []string{"--force", "--table", "--show-warnings", "--comments", "--default-character-set=utf8mb4"}
	want := harness.RunCLI(t, harness.Reference(), fmt.Sprintf(script, ""), flags...)
	require.Contains(t, want, "| één   |")
	require.Equal(t, want, harness.RunCLI(t, proxy, fmt.Sprintf(script, " PARTITION BY KEY(id)"), flags...))

	require.Contains(t, harness.RunCLI(t, proxy, "", "missing"), "ERROR 1049 (42000): Unknown database 'missing'")
	require.Contains(t, harness.RunCLI(t, proxy, "", "-pnot-empty"), "ERROR 1045")
}

func TestLoginWithAPassword(t *testing.T) {
	const password = "a pässword longer than the twenty bytes of a salt"
	node := harness.Addresses(harness.StartNodes(t, 1))
	_, err := harness.LaunchProxy(t, []string{"SHOAL_ROOT_PASSWORD="}, harness.ServeArguments(node)...)
	require.ErrorContains(t, err, "SHOAL_ROOT_PASSWORD")

	// Each proxy starts with a cold cache. Only the first is told the password.
	environment := []string{"SHOAL_ROOT_PASSWORD=" + password}
	for _, flags := range [][]string{
		{},
		{"--ssl-mode=DISABLED", "--get-server-public-key"},
		{"--default-auth=sha256_password"},
		{"--default-auth=sha256_password", "--ssl-mode=DISABLED", "--get-server-public-key"},
	} {
		proxy, err := harness.LaunchProxy(t, environment, harness.ServeArguments(node)...)
		require.NoError(t, err)
		environment = nil
		login := func(more ...string) string {
			return harness.RunCLI(t, proxy.Address, "SELECT 7", append(more, flags...)...)
		}
		const denied = "ERROR 1045 (28000): Access denied for user '%s'@'127.0.0.1' (using password: %s)\n"
		for range 2 {
			require.Equal(t, fmt.Sprintf(denied, "root", "YES"), login("-pwrong", "missing"), flags)
			require.Equal(t, fmt.Sprintf(denied, "nobody", "YES"), login("-unobody", "-p"+password), flags)
			require.Equal(t, fmt.Sprintf(denied, "root", "NO"), login(), flags)
			require.Equal(t, "7\n7\n", login("-p"+password), flags)
		}
		require.Equal(t, "7\n7\n", harness.RunCLI(t, proxy.Address, "SELECT 7", "-p"+password, "--ssl-mode=DISABLED"),
			"a challenge is enough now")
		proxy.Stop()
	}

	t.Run("from a configuration file, with a driver", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "shoal.toml")
		require.NoError(t, os.WriteFile(file,
			fmt.Appendf(nil, "listen = 'overridden'\nnode = ['mysql://root@%s']\npool-size = 2\n", node[0]), 0o600))
		proxy, err := harness.LaunchProxy(t, []string{"SHOAL_LISTEN=127.0.0.1:0"}, "serve", "--config", file)
		require.NoError(t, err)
		defer proxy.Stop()
		config := mysql.NewConfig()
		config.Addr, config.User, config.Passwd, config.InterpolateParams = proxy.Address, "root", password, true
		connector, err := mysql.NewConnector(config)
		require.NoError(t, err)
		db := sql.OpenDB(connector)
		defer db.Close()
		var echoed string
		require.NoError(t, db.QueryRow("SELECT ?", `it's \ fine`).Scan(&echoed))
		require.Equal(t, `it's \ fine`, echoed)
	})
}
