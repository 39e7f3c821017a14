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
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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
	proxy   atomic.Pointer[Proxy]
}

// Main runs a package's tests and stops what they shared. Each package calls it from TestMain.
func Main(m *testing.M) {
	shared.dir = must(os.MkdirTemp(os.Getenv("SHOAL_TEST_DATA"), "shoal-test-"))
	exit(m.Run())
}

func exit(code int) {
	if proxy := shared.proxy.Load(); proxy != nil {
		proxy.Stop()
		// A fault may have been logged while no test was connected.
		if fault := faultIn(proxy.Log()); fault != "" {
			fmt.Fprintf(os.Stderr, "The shared proxy reported a fault (%s):\n%s\n", saveLog(proxy.Log()), fault)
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
	p := must(spawnProxy(nil, ServeArguments(servers()[:NodeCount], "--allow-empty-password")))
	shared.proxy.Store(must(p, p.awaitReady()))
	return p
})

// build compiles shoal, unless scripts/run-tests has done so for all packages.
func build() (string, error) {
	if path := os.Getenv("SHOAL_TEST_BINARY"); path != "" {
		return path, nil
	}
	path := filepath.Join(shared.dir, "shoal")
	race := fmt.Sprint("-race=", raceDetector())
	command := exec.Command("go", "build", race, "-tags", "failpoints", "-o", path, "../../cmd/shoal")
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building shoal: %w\n%s", err, output)
	}
	return path, nil
}

// raceDetector reports whether the tests were built with -race.
func raceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func startServers() (addresses []string, err error) {
	if list := os.Getenv("SHOAL_TEST_NODES"); list != "" {
		addresses = strings.Split(list, ",")
		if len(addresses) != NodeCount+1 {
			return nil, fmt.Errorf("SHOAL_TEST_NODES must name %d servers", NodeCount+1)
		}
		return addresses, nil
	}
	count := NodeCount + 1
	if isFollowed {
		count++
	}
	set, err := startSet(context.Background(), shared.dir, count)
	if err != nil {
		return nil, err
	}
	shared.servers = set
	return Addresses(set), nil
}
