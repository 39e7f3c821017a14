package admin

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestBadCommandLinesAreExplained(t *testing.T) {
	for want, arguments := range map[string][]string{
		"at least one --node":    {"serve"},
		"--node number 1":        {"serve", "--node", "mysql://root:secret@127.0.0.1:port"},
		"takes only flags":       {"serve", "mysql://root:secret@127.0.0.1"},
		"must be positive":       harness.ServeArguments(harness.Nodes(), "--pool-size", "0"),
		"address already in use": harness.ServeArguments(harness.Nodes(), "--listen", harness.SharedProxy().Address),
		"no such file":           {"serve", "--config", "missing.toml"},
		"--log-format must be":   harness.ServeArguments(harness.Nodes(), "--log-format", "xml"),
		"--gossip: ":             harness.ServeArguments(harness.Nodes(), "--gossip", "no port"),
		"--http: ":               harness.ServeArguments(harness.Nodes(), "--http", harness.SharedProxy().Address),
		"--nodes must be":        {"dev", "--nodes", "0"},
		"SUBCOMMANDS":            {"nonsense"},
	} {
		_, err := harness.LaunchProxy(t, nil, arguments...)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestVersionNamesTheBuild(t *testing.T) {
	said, err := exec.Command(harness.Binary(), "version").Output()
	require.NoError(t, err)
	built := harness.Client(t, "").ProxyField(harness.SharedProxy(), "version")
	require.Equal(t, []string{"shoal", built, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH},
		strings.Fields(string(said)))
}

var (
	bannerQuery = regexp.MustCompile(`SELECT [^;]+`)
	bannerNode  = regexp.MustCompile(` 127\.0\.0\.1:\d+`)
)

func TestDev(t *testing.T) {
	dir := harness.DataDir(t)
	arguments := []string{"dev", "--nodes", "2", "--dir", dir, "--listen", "127.0.0.1:0"}
	// run starts shoal dev, and returns a client and a way to end it that waits for the nodes to go too.
	run := func() (banner string, c *harness.Conn, end func(os.Signal)) {
		dev, err := harness.LaunchProxy(t, nil, arguments...)
		require.NoError(t, err)
		harness.WaitUntil(t, "the banner is complete", func() bool {
			return len(bannerNode.FindAllString(dev.Log(), -1)) == 2
		})
		require.Equal(t, http.StatusOK, status(t, dev, "root:", ""))
		return dev.Log(), harness.Connect(t, dev.Address, "shop"), func(signal os.Signal) {
			require.NoError(t, dev.Command.Process.Signal(signal))
			<-dev.Exited
			for _, node := range bannerNode.FindAllString(dev.Log(), -1) {
				harness.WaitUntil(t, "node "+node+" is gone", func() bool {
					socket, err := net.Dial("tcp", node[1:])
					return err != nil || socket.Close() != nil
				})
			}
		}
	}

	banner, c, end := run()
	queries := bannerQuery.FindAllString(banner, -1)
	require.Len(t, queries, 3)
	for _, sql := range queries {
		require.NotEmpty(t, c.Rows(sql), sql)
	}
	_, err := harness.LaunchProxy(t, nil, arguments...)
	require.ErrorContains(t, err, "in use by another process")
	c.Exec("INSERT INTO customers VALUES (5000, 'Kept', 'NO')")
	end(os.Kill)

	_, c, end = run()
	require.Equal(t, "Kept", c.Value("SELECT name FROM customers WHERE id = 5000"))
	end(os.Interrupt)

	_, err = harness.LaunchProxy(t, nil, "dev", "--nodes", "3", "--dir", dir, "--listen", "127.0.0.1:0")
	require.ErrorContains(t, err, "holds a cluster of 2 nodes")
}
