package reshard

import (
	"flag"
	"fmt"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

var deathStride = flag.Int("death.stride", 9, "1 kills each node at each step of each job, and more skips some")

// proxyThatKills starts a proxy that kills a server when its job reaches a step.
func (g *growth) proxyThatKills(victim *harness.Conn, step int) *harness.Proxy {
	killer, err := harness.LaunchProxy(g.t, []string{
		fmt.Sprint("SHOAL_FAILPOINT=move.step:", step), fmt.Sprint("SHOAL_FAILPOINT_VICTIM=", victim.ServerProcess()),
	},
		harness.ServeArguments(g.servers[:1])...)
	require.NoError(g.t, err)
	return killer
}

// nodeDiesAt runs a statement during which a node is killed at a step and then restarted. It reports
// whether the job got that far.
func (g *growth) nodeDiesAt(step, server int, database, sql string) (died bool) {
	g.t.Helper()
	victim := g.server(server)
	killer := g.proxyThatKills(victim, step)
	defer killer.Stop()
	c, replies := harness.Connect(g.t, killer.Address, database), make(chan []byte, 1)
	c.Send(mysql.COM_QUERY, sql)
	go func() {
		reply, _ := c.Wire.ReadPacket() // without the home node, the proxy may drop its clients
		replies <- reply
	}()
	harness.WaitUntil(g.t, "the node has died or the job has ended", func() bool {
		ended := len(replies) > 0
		victim.Send(mysql.COM_PING, "")
		_, err := victim.Wire.ReadPacket()
		died = err != nil
		return died || ended
	})
	if died {
		g.set.Nodes[server].Kill()
		require.NoError(g.t, g.set.Nodes[server].Start(g.t.Context()))
	}
	home, what := g.server(0), fmt.Sprintf("%s, with server %d killed at step %d", sql, server, step)
	harness.AwaitJobs(g.t, home)
	require.Equal(g.t, [][]string{{"done", harness.Null}},
		home.Rows("SELECT phase, error FROM shoal.jobs ORDER BY id DESC LIMIT 1"), what)
	if reply := <-replies; len(reply) > 0 {
		require.EqualValues(g.t, mysql.OK_HEADER, reply[0], "%s: %s", what, reply)
	}
	return died
}

func TestAJobSurvivesTheDeathOfANodeAtAnyStep(t *testing.T) {
	set := harness.StartNodes(t, 2)
	servers := harness.Addresses(set)
	g := &growth{t, set, servers, []string{harness.StartProxy(t, servers[:1]).Address}}
	database := harness.NewTwin(t).Database
	g.client("").Exec("CREATE DATABASE " + database)
	w := harness.JoinTwin(t, g.proxies[0], database)
	w.Check(shopTables...)
	w.Shoal.Exec("ALTER TABLE kind BROADCAST", "ALTER TABLE odd PARTITION BY KEY(id)")
	load := startShopLoad(t, g.proxies, database)
	load.awaitCommits(150)
	jobs := []string{
		g.add(1), "CALL shoal.rebalance()", "ALTER TABLE odd PARTITION BY KEY(s, y)",
		"ALTER TABLE odd PARTITION BY KEY(id)", g.drain(1),
	}
	// The loop counts each step twice, once for the death of each server.
	for moment, died := 0, true; died; moment += *deathStride {
		died = false
		for turn, sql := range jobs {
			load.withFaults(func() { died = g.nodeDiesAt(moment/2+1, (moment+turn)%2, database, sql) || died })
			g.requireConsistent(database, "kind", "odd")
		}
		require.Empty(t, g.server(1).Rows("SHOW DATABASES LIKE 'shoal'"), "the drained node is empty")
	}
	load.stop()
	w.Shoal = g.client(database)
	w.Check(shopQueries...)
}

func TestADrainEmptiesANodeThatReturnsAndWarnsOfOneThatDoesNot(t *testing.T) {
	set := harness.StartNodes(t, 2)
	servers := harness.Addresses(set)
	g := &growth{t, set, servers, []string{harness.StartProxy(t, servers).Address}}
	const removal = 5 // of a node without tables, this is the step at which it has left the catalog
	require.True(t, g.nodeDiesAt(removal, 1, "", g.drain(1)))
	require.Empty(t, g.server(1).Rows("SHOW DATABASES LIKE 'shoal'"))

	g.client("").Exec(g.add(1), "CALL shoal.rebalance()")
	c := harness.Connect(t, g.proxyThatKills(g.server(1), removal).Address, "")
	require.EqualValues(t, 1, c.Exec(g.drain(1)).OK.Warnings)
	warning := c.Rows("SHOW WARNINGS")[0][2]
	require.Contains(t, warning, servers[1]+" has left the cluster")
	require.Equal(t, [][]string{{"done", warning}},
		c.Rows("SELECT phase, error FROM shoal.jobs ORDER BY id DESC LIMIT 1"))
	c.Exec("CREATE DATABASE unhindered")
}
