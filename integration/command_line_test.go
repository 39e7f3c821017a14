package integration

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
)

func TestBadCommandLinesAreExplained(t *testing.T) {
	for want, arguments := range map[string][]string{
		"at least one --node":    {"serve"},
		"--node number 1":        {"serve", "--node", "mysql://root:secret@127.0.0.1:port"},
		"takes only flags":       {"serve", "mysql://root:secret@127.0.0.1"},
		"must be positive":       serveArguments(rig.nodes, "--pool-size", "0"),
		"address already in use": serveArguments(rig.nodes, "--listen", rig.proxy.address),
		"no such file":           {"serve", "--config", "missing.toml"},
		"--log-format must be":   serveArguments(rig.nodes, "--log-format", "xml"),
		"--gossip: ":             serveArguments(rig.nodes, "--gossip", "no port"),
		"--http: ":               serveArguments(rig.nodes, "--http", rig.proxy.address),
		"--nodes must be":        {"dev", "--nodes", "0"},
		"SUBCOMMANDS":            {"nonsense"},
	} {
		_, err := launchProxy(nil, arguments...)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestVersionNamesTheBuild(t *testing.T) {
	said, err := exec.Command(rig.binary, "version").Output()
	require.NoError(t, err)
	built := connect(t, rig.proxy.address, "").proxyField(rig.proxy, "version")
	require.Equal(t, []string{"shoal", built, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH},
		strings.Fields(string(said)))
}

var (
	bannerQuery = regexp.MustCompile(`SELECT [^;]+`)
	bannerNode  = regexp.MustCompile(` 127\.0\.0\.1:\d+`)
)

func TestDev(t *testing.T) {
	dir := t.TempDir()
	arguments := []string{"dev", "--nodes", "2", "--dir", dir, "--listen", "127.0.0.1:0"}
	// run starts shoal dev, and returns a client and a way to end it that waits for the nodes to go too.
	run := func() (banner string, c *connection, end func(os.Signal)) {
		dev, err := launchProxy(nil, arguments...)
		require.NoError(t, err)
		t.Cleanup(dev.stop)
		waitUntil(t, "the banner is complete", func() bool { return len(bannerNode.FindAllString(dev.log(), -1)) == 2 })
		require.Equal(t, http.StatusOK, dev.status(t, "root:", ""))
		return dev.log(), connect(t, dev.address, "shop"), func(signal os.Signal) {
			require.NoError(t, dev.command.Process.Signal(signal))
			<-dev.exited
			for _, node := range bannerNode.FindAllString(dev.log(), -1) {
				waitUntil(t, "node "+node+" is gone", func() bool {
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
		require.NotEmpty(t, c.rows(sql), sql)
	}
	_, err := launchProxy(nil, arguments...)
	require.ErrorContains(t, err, "in use by another process")
	c.exec("INSERT INTO customers VALUES (5000, 'Kept', 'NO')")
	end(os.Kill)

	_, c, end = run()
	require.Equal(t, "Kept", c.value("SELECT name FROM customers WHERE id = 5000"))
	end(os.Interrupt)

	_, err = launchProxy(nil, "dev", "--nodes", "3", "--dir", dir, "--listen", "127.0.0.1:0")
	require.ErrorContains(t, err, "holds a cluster of 2 nodes")
}
