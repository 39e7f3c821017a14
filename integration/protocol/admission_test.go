package protocol

import (
	"context"
	"io"
	"net"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pires/go-proxyproto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestConnectionLimitsCoverAllProxies(t *testing.T) {
	w, second := harness.NewTwin(t), harness.StartProxy(t, harness.Nodes())
	user, first := w.NewUser(), harness.SharedProxy()
	logIn := func(p *harness.Proxy, want uint16) *harness.Conn {
		t.Helper()
		c, code := harness.LogIn(t, p.Address, user, "pass", "")
		require.Equal(t, want, code)
		return c
	}
	early := logIn(first, 0)
	w.Shoal.Exec("ALTER USER " + user + " WITH MAX_USER_CONNECTIONS 2")
	assert.Equal(t, "2", logIn(second, 0).Value("SELECT @@max_user_connections"))
	logIn(first, mysql.ER_USER_LIMIT_REACHED)
	logIn(second, mysql.ER_USER_LIMIT_REACHED)
	require.NoError(t, early.Socket.Close())
	require.Eventually(t, func() bool {
		_, code := harness.LogIn(t, second.Address, user, "pass", "")
		return code == 0
	}, harness.Timeout, harness.Tick)

	w.Shoal.Exec("ALTER USER " + user + " WITH MAX_USER_CONNECTIONS 0 MAX_CONNECTIONS_PER_HOUR 2")
	logIn(first, 0)
	logIn(second, 0)
	logIn(first, mysql.ER_USER_LIMIT_REACHED)
	w.Shoal.Exec("FLUSH PRIVILEGES")
	logIn(first, 0)

	w.Shoal.Exec("SET GLOBAL max_user_connections = 3")
	defer w.Shoal.Exec("SET GLOBAL max_user_connections = DEFAULT")
	logIn(second, mysql.ER_TOO_MANY_USER_CONNECTIONS)
	assert.Equal(t, "0", w.Node(0).Value("SELECT @@global.max_user_connections"))
}

// logInBehindBalancer sends a PROXY header for a client's address, and returns USER() or the login's error.
func logInBehindBalancer(t *testing.T, address, user, from string, version byte) (string, error) {
	socket, err := net.Dial("tcp", address)
	require.NoError(t, err)
	defer socket.Close()
	header := proxyproto.HeaderProxyFromAddrs(version, &net.TCPAddr{IP: net.ParseIP(from), Port: 9}, socket.RemoteAddr())
	_, err = header.WriteTo(socket)
	require.NoError(t, err)
	c, err := client.ConnectWithDialer(t.Context(), "tcp", address, user, "pass", "",
		func(context.Context, string, string) (net.Conn, error) { return socket, nil })
	if err != nil {
		return "", err
	}
	result, err := c.Execute("SELECT USER()")
	require.NoError(t, err)
	return result.GetString(0, 0)
}

func TestOnlyListedBalancersNameTheClient(t *testing.T) {
	root := harness.Client(t, "")
	root.Exec("CREATE USER remote@'192.0.2.%' IDENTIFIED BY 'pass'")
	defer root.Exec("DROP USER remote@'192.0.2.%'")
	behind := harness.StartProxy(t, harness.Nodes(), "--proxy-protocol-from", "192.0.2.1,127.0.0.0/8").Address
	for _, version := range []byte{1, 2} {
		user, err := logInBehindBalancer(t, behind, "remote", "192.0.2.7", version)
		require.NoError(t, err)
		assert.Equal(t, "remote@192.0.2.7", user)
		_, err = logInBehindBalancer(t, behind, "remote", "198.51.100.7", version)
		require.ErrorContains(t, err, "'remote'@'198.51.100.7'")
		_, err = logInBehindBalancer(t, harness.SharedProxy().Address, "remote", "192.0.2.7", version)
		require.Error(t, err, "this proxy lists no balancer")
	}
	socket, err := net.Dial("tcp", behind)
	require.NoError(t, err)
	defer socket.Close()
	_, err = socket.Write([]byte("PROXY TCP4 nonsense\r\n"))
	require.NoError(t, err)
	reply, _ := io.ReadAll(socket)
	assert.Contains(t, string(reply), "Bad handshake")
}

func TestAdoptingTheHomeNodesAccounts(t *testing.T) {
	w := harness.NewTwin(t)
	home := w.Node(harness.HomeNode)
	w.Shoal.Exec("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)", "INSERT INTO t VALUES (1), (2)")
	const all = "old_role, `old'app`@'127.%', old_locked, old_cert, old_member"
	home.Exec("CREATE ROLE old_role", "GRANT SELECT ON "+w.Database+".* TO old_role",
		"CREATE USER `old'app`@'127.%' IDENTIFIED BY 'pass' DEFAULT ROLE old_role WITH MAX_USER_CONNECTIONS 5",
		"CREATE TABLE "+w.Database+".gone (id INT)", "GRANT INSERT ON "+w.Database+".gone TO old_role",
		"DROP TABLE "+w.Database+".gone", "CREATE USER old_locked IDENTIFIED BY 'pass' ACCOUNT LOCK",
		"CREATE USER old_cert REQUIRE X509", "CREATE USER old_member DEFAULT ROLE old_cert")
	defer home.Exec("DROP USER " + all)
	defer w.Shoal.Exec("DROP USER IF EXISTS " + all)
	adopt := func() map[string]string {
		outcomes := map[string]string{}
		for _, row := range w.Shoal.Rows("CALL shoal.adopt_accounts()") {
			outcomes[row[0]] = row[2]
		}
		return outcomes
	}
	assert.Equal(t, map[string]string{
		"old_role": "adopted", "old'app": "adopted", "old_locked": "adopted",
		"old_cert": "skipped", "old_member": "skipped", "root": "skipped",
	}, adopt())
	for _, sql := range []string{"SHOW CREATE USER `old'app`@'127.%'", "SHOW GRANTS FOR `old'app`@'127.%'",
		"SHOW CREATE USER old_locked", "SHOW CREATE USER old_role"} {
		assert.Equal(t, home.Rows(sql), w.Shoal.Rows(sql))
	}
	w.Shoal.Fails(mysql.ER_CANNOT_USER, "SHOW CREATE USER old_member")
	app, code := harness.LogIn(t, harness.SharedProxy().Address, "old'app", "pass", w.Database)
	require.Zero(t, code)
	assert.Equal(t, "2", app.Value("SELECT COUNT(*) FROM t"))
	app.Fails(mysql.ER_TABLEACCESS_DENIED_ERROR, "DELETE FROM t")
	assert.Equal(t, "skipped", adopt()["old'app"])
}
