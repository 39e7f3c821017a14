// Package integration tests the shoal binary against real MySQL servers.
//
// All tests share four nodes, one proxy and one plain MySQL as the reference. The servers are started
// from $MYSQL_BIN or PATH. To reuse running ones, set SHOAL_TEST_NODES to five host:port addresses with
// a passwordless root, separated by commas: the nodes and then the reference. Tests drop their
// databases afterwards, but Shoal's catalog stays.
package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shoal-sql/shoal/internal/localnodes"
)

const shardCount = 4

// rig is what the tests share. Servers are given as host:port.
var rig struct {
	binary    string
	nodes     []string
	reference string
	proxy     *proxyProcess
}

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, "integration:", err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	dir, err := os.MkdirTemp("", "shoal-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	rig.binary = filepath.Join(dir, "shoal")
	if output, err := exec.Command("go", "build", "-tags", "failpoints", "-o", rig.binary,
		"../cmd/shoal").CombinedOutput(); err != nil {
		return fmt.Errorf("building shoal: %w\n%s", err, output)
	}
	servers := strings.FieldsFunc(os.Getenv("SHOAL_TEST_NODES"), func(r rune) bool { return r == ',' })
	if len(servers) == 0 {
		set, err := localnodes.Start(context.Background(), dir, shardCount+1)
		if err != nil {
			return err
		}
		defer set.Kill()
		servers = addresses(set)
	}
	if len(servers) != shardCount+1 {
		return fmt.Errorf("SHOAL_TEST_NODES must name %d servers", shardCount+1)
	}
	rig.nodes, rig.reference = servers[:shardCount], servers[shardCount]
	rig.proxy, err = launchProxy(nil, serveArguments(rig.nodes, "--allow-empty-password")...)
	if err != nil {
		return err
	}
	defer rig.proxy.stop()

	failed := m.Run() != 0
	log := rig.proxy.log()
	if failed || strings.Contains(log, "panic") || strings.Contains(log, "DATA RACE") {
		return errors.New("the tests failed or the proxy reported a fault; its log:\n" + log)
	}
	return nil
}

func addresses(set *localnodes.Set) []string {
	var list []string
	for _, node := range set.Nodes {
		list = append(list, node.Address())
	}
	return list
}
