// Package harness runs the shoal binary and real MySQL servers for the integration tests, and compares their answers.
//
// The tests of one package share four nodes, one proxy and one plain MySQL as the reference, each started when it is
// first needed. The servers come from $MYSQL_BIN or PATH. To reuse running ones, set SHOAL_TEST_NODES to five
// host:port addresses with a passwordless root, separated by commas: the nodes and then the reference. Tests drop
// their databases afterwards, but Shoal's catalog stays.
package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/shoal-sql/shoal/internal/localnodes"
)

// NodeCount is the number of nodes in the shared cluster.
const NodeCount = 4

// HomeNode is the position of the home node in a list of nodes.
const HomeNode = 0

// shared is what the tests of a package have started.
var shared struct {
	dir     string
	servers *localnodes.Set
	proxy   *Proxy
}

// Main runs a package's tests and stops what they shared. Each package calls it from TestMain.
func Main(m *testing.M) {
	shared.dir = must(os.MkdirTemp("", "shoal-test-"))
	exit(m.Run())
}

func exit(code int) {
	if shared.proxy != nil {
		shared.proxy.Stop()
		if log := shared.proxy.Log(); strings.Contains(log, "panic") || strings.Contains(log, "DATA RACE") {
			fmt.Fprintln(os.Stderr, "The proxy reported a fault. Its log:\n"+log)
			code = 1
		}
	}
	if shared.servers != nil {
		shared.servers.Kill()
	}
	_ = os.RemoveAll(shared.dir)
	os.Exit(code)
}

// must ends the tests if something that they share cannot be started.
func must[T any](value T, err error) T {
	if err != nil {
		fmt.Fprintln(os.Stderr, "harness:", err)
		exit(1)
	}
	return value
}

// Binary returns the path of the shoal binary, built with failpoints.
func Binary() string { return builtBinary() }

// Nodes returns the host:port of each node of the shared cluster, whose catalog then exists.
func Nodes() []string {
	SharedProxy()
	return servers()[:NodeCount:NodeCount]
}

// Reference returns the host:port of the plain MySQL.
func Reference() string { return servers()[NodeCount] }

// SharedProxy returns the proxy of the shared cluster.
func SharedProxy() *Proxy { return sharedProxy() }

var builtBinary = sync.OnceValue(func() string { return must(build()) })

var servers = sync.OnceValue(func() []string { return must(startServers()) })

var sharedProxy = sync.OnceValue(func() *Proxy {
	shared.proxy = must(LaunchProxy(nil, ServeArguments(servers()[:NodeCount], "--allow-empty-password")...))
	return shared.proxy
})

func build() (string, error) {
	path := filepath.Join(shared.dir, "shoal")
	output, err := exec.Command("go", "build", "-tags", "failpoints", "-o", path, "../../cmd/shoal").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building shoal: %w\n%s", err, output)
	}
	return path, nil
}

func startServers() (addresses []string, err error) {
	if list := os.Getenv("SHOAL_TEST_NODES"); list != "" {
		addresses = strings.Split(list, ",")
		if len(addresses) != NodeCount+1 {
			return nil, fmt.Errorf("SHOAL_TEST_NODES must name %d servers", NodeCount+1)
		}
		return addresses, nil
	}
	set, err := localnodes.Start(context.Background(), shared.dir, NodeCount+1)
	if err != nil {
		return nil, err
	}
	shared.servers = set
	return Addresses(set), nil
}
