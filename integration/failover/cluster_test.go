package failover

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/localnodes"
)

var kinds = []harness.Replication{harness.SemiSync, harness.Group}

// cluster is some replica sets, and the proxies in front of them. It has the database d.
type cluster struct {
	t       *testing.T
	sets    []*harness.ReplicaSet
	proxies []*harness.Proxy
}

func startCluster(t *testing.T, kind harness.Replication, nodes, servers, proxies int, flags ...string) *cluster {
	c := &cluster{t: t, sets: harness.StartReplicaSets(t, kind, nodes, servers)}
	for range proxies {
		c.proxies = append(c.proxies, harness.StartProxy(t, c.addresses(), flags...))
	}
	harness.Connect(t, c.proxies[0].Address, "").Exec("CREATE DATABASE d")
	return c
}

func (c *cluster) addresses() (addresses []string) {
	for _, set := range c.sets {
		addresses = append(addresses, set.Address())
	}
	return addresses
}

func (c *cluster) client(proxy int) *harness.Conn {
	return harness.Connect(c.t, c.proxies[proxy].Address, "d")
}

// createCounters makes a sharded table, and returns the id of a row on each node.
func (c *cluster) createCounters() (ids []string) {
	c.client(0).Exec("CREATE TABLE counter (id INT PRIMARY KEY, n INT NOT NULL) PARTITION BY KEY(id)",
		harness.InsertRows("counter", 20, func(id int) string { return fmt.Sprint(id, ", 0") }))
	for _, set := range c.sets {
		ids = append(ids, set.Value(set.Primary, "SELECT MIN(id) FROM d.counter"))
	}
	return ids
}

func (c *cluster) awaitRecovery() {
	for _, set := range c.sets {
		primary := harness.Connect(c.t, set.Primary.Address(), "")
		harness.WaitUntil(c.t, "no branch is in doubt", func() bool { return len(primary.Rows("XA RECOVER")) == 0 })
	}
}

func (c *cluster) signal(server *localnodes.Node, signal syscall.Signal) {
	require.NoError(c.t, server.Signal(signal))
}
